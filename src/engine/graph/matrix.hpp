#pragma once

#include <optional>

#include "compiler/ir/layout.hpp"
#include "runtime/backend.hpp"

namespace tenure::graph {

/// A tensor of shape (..., rows, columns) as a BLAS library takes it, if its layout allows that. The address is left 0.
std::optional<runtime::MatrixOperand> as_matrices(const Shape& shape, const ir::Layout& layout);

}  // namespace tenure::graph
