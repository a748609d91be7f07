#pragma once

#include <string_view>

#include "summary.hpp"
#include "tenure/io.hpp"

namespace tenure::cli {

/// What `info` says of one file.
struct FileInfo {
  std::string path;
  std::string_view format;
  Metadata metadata;
  Attributes attributes;
  std::vector<MemberInfo> members = {};
  /// With `--stats`, one for each member. It is none if the member could not be read.
  std::vector<std::optional<Summary>> summaries = {};
  /// Of the tensors, as they are in memory.
  std::uint64_t size_bytes = 0;
};

}  // namespace tenure::cli
