#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#pragma GCC visibility push(default)
namespace tenure {

/// Later versions may add formats.
enum class FileFormat : std::uint8_t {
  Npy,
  Npz,
  Safetensors,
  /// A checkpoint's JSON index, with its shards beside it.
  ShardedSafetensors,
  Zarr,
  /// Also NetCDF-4.
  Hdf5,
  Gguf,
  PyTorch,
};

/// A short name in lower case, such as "npz".
std::string_view format_name(FileFormat format);

using Metadata = std::map<std::string, std::string>;
/// Each value is JSON text. NaN and the infinities are the strings "NaN", "Infinity" and "-Infinity".
using Attributes = std::map<std::string, std::string>;

/// The dtype of a member that Tenure cannot compute with, such as strings, but can copy as bytes.
struct ForeignDType {
  /// Whose dtype it is: `Npy` for NumPy's, `Safetensors` or `Gguf`.
  FileFormat format = FileFormat::Npy;
  /// As that format writes it. For NumPy that is a Python literal, such as `'<U3'` with its quotes.
  std::string name = {};
  bool fortran_order = false;
  /// Of the whole member.
  std::uint64_t size_bytes = 0;

  friend bool operator==(const ForeignDType&, const ForeignDType&) = default;
};

}  // namespace tenure
#pragma GCC visibility pop
