#pragma once

#include "io/formats/member.hpp"
#include "library/streaming/chunked_elements.hpp"
#include "tenure/io.hpp"

namespace tenure::io {

/// The elements of a member that is a grid of chunks, and has some elements. Chunks are decoded on all threads.
std::shared_ptr<const streaming::ChunkedElements> chunk_reader(const Member& member, const Payload& payload,
                                                               const LoadOptions& options);

/// All the elements as a new tensor.
Tensor copy_of(const streaming::ChunkedElements& elements, DType dtype, const Shape& shape, runtime::Context& context);

}  // namespace tenure::io
