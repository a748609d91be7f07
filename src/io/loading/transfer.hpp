#pragma once

#include "io/formats/member.hpp"
#include "runtime/transfer/byte_stream.hpp"
#include "tenure/io.hpp"

// Turns members of a file into tensors, and a tensor into bytes for a sink.

namespace tenure::io {

/// The members as new tensors. All are checked before a device starts or memory is allocated, and every read has ended
/// when this returns, unless they are streamed.
std::vector<Tensor> read_tensors(std::span<const Member* const> members, const LoadOptions& options);

/// Evaluates `tensor` and gives its elements to `sink` in row-major order, with no host copy of the whole.
void write_tensor(const Tensor& tensor, runtime::ByteSink& sink, const Progress& progress);

}  // namespace tenure::io
