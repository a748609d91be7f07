#pragma once

#include <optional>

#include "backends/cuda/ptx_body.hpp"

// Takes an instruction on 64-bit integers, and writes it on their 32-bit words where the driver could get it wrong.
//
// The driver's compiler (seen in CUDA 12.9 and 13.0) views sums, shifts and products by constants as linear
// combinations, and reuses one for another if their coefficients agree in the low 32 bits. So it computes
// `(((x << 16) + x) << 16) + 1` as `(x << 16) + 1`. It does not look through words, so whatever could multiply a
// coefficient is written on words. That is also how the hardware computes it.

namespace tenure::cuda {

/// Returns the operand that holds the result, or nothing if the instruction is safe as it is.
std::optional<std::string> emit_on_words(PtxBody& body, const ir::Instruction& instruction);

}  // namespace tenure::cuda
