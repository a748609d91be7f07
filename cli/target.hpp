#pragma once

#include <string>

#include "arguments.hpp"
#include "tenure/io.hpp"

namespace tenure::cli {

/// Where a command writes tensors. The path "-" is stdout, which takes a `.npy`.
class Target {
 public:
  /// Throws FileError for whatever can be refused before any work.
  Target(std::string path, const OutputFlags& flags);

  const std::string& path() const { return path_; }
  FileFormat format() const { return format_; }

  void write(const Tensor& tensor) const;
  void write(const NamedTensors& tensors) const;
  /// Writes members that were made from `origin`, with its metadata if the format has a place for that; else a note
  /// says so.
  void write(const std::vector<DeferredTensor>& members, const Archive& origin, Progress progress) const;
  void note_lost_metadata(const Archive& origin) const;

 private:
  SaveOptions options(Progress progress) const;
  bool holds_metadata() const { return format_ != FileFormat::Npy && format_ != FileFormat::Npz; }

  std::string path_;
  SaveOptions options_;
  FileFormat format_ = FileFormat::Npy;
};

}  // namespace tenure::cli
