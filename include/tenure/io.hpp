#pragma once

#include <optional>
#include <string>

#include "tenure/tensor.hpp"

// A path is a string, to which `std::filesystem::path` converts: <filesystem> would slow every user's build.

namespace tenure {

struct LoadOptions {
  /// By default the default device.
  std::optional<Device> device = std::nullopt;
};

/// Reads a `.npy` file. Later changes to the file do not matter. Throws FileError if it cannot be read, is damaged or
/// holds a dtype that Tenure lacks.
Tensor load(const std::string& path, const LoadOptions& options = {});

struct SaveOptions {
  /// Whether a file that exists may be replaced.
  bool overwrite = true;
};

/// Evaluates `tensor` and writes it in the format that the extension names: `.npy`. The path holds either the whole old
/// file or the whole new one at every moment, and the new one is on the disk when this returns.
void save(const std::string& path, const Tensor& tensor, const SaveOptions& options = {});

/// Throws the FileError that `save` would throw for this path now, so that it can be refused before any costly work.
void check_save(const std::string& path, const SaveOptions& options = {});

}  // namespace tenure
