#include "io/npy.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/shape.hpp"
#include "io/npy_header.hpp"
#include "io/payload_source.hpp"
#include "io/transfer.hpp"
#include "tenure/manipulation.hpp"

namespace tenure::io {
namespace {

/// Runs a parser of the header, and adds the file's path to its error.
template <class Result>
Result parse_in(const InputFile& file, Result (*parse)(std::string_view), std::string_view text) {
  try {
    return parse(text);
  } catch (const FileError& error) {
    file.reject(error.what());
  }
}

Shape reversed(Shape shape) {
  std::reverse(shape.begin(), shape.end());
  return shape;
}

}  // namespace

Tensor read_npy(const InputFile& file, const std::optional<Device>& device) {
  const NpyPreamble preamble = parse_in(file, parse_npy_preamble, file.read_text(0, max_npy_preamble_bytes));
  const std::string dict = file.read_text(preamble.dict_offset_bytes, preamble.dict_size_bytes);
  if (dict.size() < preamble.dict_size_bytes) file.reject("the file is truncated: it ends inside its header");
  const NpyArray array = parse_in(file, parse_npy_dict, dict);

  // More bytes may follow, as when NumPy has saved several arrays to one open file.
  const std::uint64_t start_bytes = preamble.dict_offset_bytes + preamble.dict_size_bytes;
  const std::uint64_t present_bytes = file.size_bytes() - start_bytes;
  const std::uint64_t needed_bytes = byte_size(array.shape, array.dtype);
  if (present_bytes < needed_bytes) {
    file.reject(formatted("the file is truncated: shape {} of {} needs {} bytes of data, but it has {}",
                          to_string(array.shape), dtype_name(array.dtype), needed_bytes, present_bytes));
  }

  const PayloadSource payload(file, start_bytes, array.dtype, array.byte_order);
  const Device target = device ? *device : default_device();
  if (!array.fortran_order) return read_tensor(payload, array.shape, array.dtype, target);

  // Column-major elements are the row-major ones of the transpose.
  Shape axes = array.shape;
  std::iota(axes.begin(), axes.end(), 0);
  return permute_dims(read_tensor(payload, reversed(array.shape), array.dtype, target), reversed(axes));
}

void write_npy(const Tensor& tensor, AtomicFile& file) {
  const std::string header = format_npy_header(tensor.dtype(), tensor.shape());
  file.reserve(header.size() + byte_size(tensor.shape(), tensor.dtype()));
  file.write(std::as_bytes(std::span(header)));
  write_tensor(tensor, file);
}

}  // namespace tenure::io
