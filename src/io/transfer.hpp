#pragma once

#include "runtime/byte_stream.hpp"
#include "tenure/tensor.hpp"

namespace tenure::io {

/// A new tensor of the packed row-major elements that `source` holds from offset 0. The reads run in parallel, and
/// have all ended when this returns.
Tensor read_tensor(const runtime::ByteSource& source, const Shape& shape, DType dtype, const Device& device);

/// Evaluates `tensor` and gives its elements to `sink` in row-major order, with no host copy of the whole.
void write_tensor(const Tensor& tensor, runtime::ByteSink& sink);

}  // namespace tenure::io
