#pragma once

#include "engine/graph/streamed.hpp"
#include "runtime/context.hpp"
#include "tenure/tensor.hpp"

// The entry points of streaming, which evaluates graphs over files that may be larger than memory. See
// docs/streaming.md.
//
// A job copies the pending graph (job_graph.hpp) and lists the goals, which are the boxes of tensors that it must
// compute (goal.hpp). It groups those into passes over the files (passes.hpp), cuts each pass into blocks, fits runs of
// blocks into memory as segments (budget.hpp), and runs them (run.hpp).

namespace tenure::streaming {

/// A tensor whose elements stay in `file`. Each evaluation reads only the parts that it needs.
Tensor streamed_tensor(runtime::Context& context, DType dtype, const Shape& shape,
                       std::shared_ptr<const graph::FileElements> file);

/// Throws MemoryError if `tensor` is streamed and writing it would not fit in memory.
void check_writing_fits(const Tensor& tensor);

}  // namespace tenure::streaming
