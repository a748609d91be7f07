#pragma once

#include "engine/graph/streamed.hpp"
#include "runtime/context.hpp"
#include "tenure/tensor.hpp"

// Evaluates graphs over files that may be larger than memory. See docs/streaming.md.

namespace tenure::streaming {

/// A tensor that is read from `file` whenever something needs it, and only as far as that does.
Tensor streamed_tensor(runtime::Context& context, DType dtype, const Shape& shape,
                       std::shared_ptr<const graph::FileElements> file);

/// For a streamed tensor: throws the MemoryError that writing it would begin with.
void check_writing_fits(const Tensor& tensor);

}  // namespace tenure::streaming
