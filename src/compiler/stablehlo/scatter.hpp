#pragma once

#include "compiler/ir/graph.hpp"
#include "compiler/stablehlo/builder.hpp"
#include "compiler/stablehlo/platform.hpp"

// Combining values into an array at given positions. All operands are flat, and a position that is out of range is left
// out.

namespace tenure::stablehlo {

/// `base` with values at distinct positions.
Value scatter_at(Builder& builder, const Value& base, const Value& positions, const Value& values);

/// `op` is Copy, Add or Maximum. The positions of a Copy are distinct.
Value emit_scatter(Builder& builder, ir::Op op, const Value& base, const Value& positions, const Value& values,
                   Platform platform);

}  // namespace tenure::stablehlo
