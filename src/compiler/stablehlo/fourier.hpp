#pragma once

#include "compiler/schedules/fft/lines.hpp"
#include "compiler/stablehlo/array.hpp"

namespace tenure::stablehlo {

/// The composite as StableHLO's `fft`, with the padding, the scale and the order of axes that the op lacks.
Value emit_fft(Builder& builder, const schedules::fft::Lines& lines, Value input);

/// The composite in a field, which StableHLO has no op for, as passes of radix 2. The result is packed.
Value emit_ntt(Builder& builder, const schedules::fft::Lines& lines, const Array& input);

}  // namespace tenure::stablehlo
