#pragma once

#include "io/formats/member.hpp"

// Takes a zip archive, and returns where its members are. Both functions throw BadContent.

namespace tenure::io {

/// The files of a zip archive, in the directory's order. No two overlap.
std::vector<ZipEntry> read_zip_directory(const InputFile& file);

struct ZipData {
  std::uint64_t offset_bytes = 0;
  std::optional<Deflated> deflated = std::nullopt;
};

/// Where an entry's bytes start, which only its local header tells. The entry must be stored or deflated.
ZipData find_zip_data(const InputFile& file, const ZipEntry& entry);

}  // namespace tenure::io
