#pragma once

#include "compiler/ir/graph.hpp"
#include "compiler/stablehlo/array.hpp"

namespace tenure::stablehlo {

/// An Elementwise node. What StableHLO lacks, or defines in another way, comes from the math library's scalar IR.
Array emit_elementwise(Builder& builder, const ir::Operation& operation, std::vector<Array> operands);

}  // namespace tenure::stablehlo
