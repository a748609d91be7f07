#pragma once

#include "io/formats/member.hpp"
#include "tenure/tensor.hpp"

// Takes the bytes of GGUF's quantised blocks, and returns their weights as a lazy `float32` expression.

namespace tenure::io {

/// The last axis of `bytes` is a row's blocks. Unless they are streamed, the weights are decoded anew in each kernel
/// that uses them.
Tensor dequantized(const Tensor& bytes, const Quantized& quantized);

}  // namespace tenure::io
