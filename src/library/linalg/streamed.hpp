#pragma once

#include <functional>

#include "compiler/schedules/composite.hpp"
#include "library/linalg/matrices.hpp"

// Factorisations of matrices that stay in their files.

namespace tenure::linalg {

/// Defers `function`, which streaming later applies to a few entries of the batch at a time. `entries` are its results
/// for one entry.
Tensors matrix_by_matrix(std::string_view name, const Tensors& inputs,
                         const std::vector<schedules::Composite::Result>& entries,
                         const std::function<Tensors(const Tensors&)>& function);

/// R of one tall matrix, in one pass and in memory that does not grow with its rows.
Tensor streamed_r(const Tensor& x);

/// Evaluates those that are streamed, together, or throws a MemoryError that names the function.
void hold(std::string_view name, const Tensors& tensors);

}  // namespace tenure::linalg
