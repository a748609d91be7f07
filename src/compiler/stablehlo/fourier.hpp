#pragma once

#include "compiler/schedules/fft/lines.hpp"
#include "compiler/stablehlo/builder.hpp"

namespace tenure::stablehlo {

/// The composite as StableHLO's `fft`, with the padding, the scale and the order of axes that the op lacks.
Value emit_fft(Builder& builder, const schedules::fft::Lines& lines, Value input);

}  // namespace tenure::stablehlo
