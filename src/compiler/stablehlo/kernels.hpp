#pragma once

#include "compiler/schedules/composite.hpp"
#include "compiler/stablehlo/array.hpp"

// Takes a composite that StableHLO has no op for, and emits its own kernels in lockstep, so that it is written only
// once. Their loads are gathers and their stores scatters, which is far slower than a device's own kernel.

namespace tenure::stablehlo {

/// Gives its results.
Values emit_kernels(Builder& builder, const schedules::Composite& composite, const std::vector<Array>& inputs);

}  // namespace tenure::stablehlo
