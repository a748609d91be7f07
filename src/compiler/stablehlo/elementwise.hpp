#pragma once

#include "compiler/ir/graph.hpp"
#include "compiler/stablehlo/array.hpp"

// Takes an elementwise operation and its operands, and emits the StableHLO ops that compute it.

namespace tenure::stablehlo {

/// Emits an Elementwise node, given its operands. Ops that StableHLO lacks, or defines differently, are expanded by the
/// math library.
Array emit_elementwise(Builder& builder, const ir::Operation& operation, std::vector<Array> operands);

}  // namespace tenure::stablehlo
