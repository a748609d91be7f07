#pragma once

#include "compiler/schedules/linalg/routines.hpp"
#include "library/linalg/problems.hpp"

// When and how LAPACK or cuSOLVER takes a factorisation.

namespace tenure::linalg {

namespace routine = schedules::linalg::routine;

/// Whether the routine is installed, and faster for such matrices than a blocked algorithm. It takes them one at a
/// time.
bool suits_routine(std::string_view name, const Tensor& a);
/// Whether routines are better than the kernel for small matrices too.
bool prefers_routines(const Problem& problem, const Tensor& a);

/// `a` has one batch axis, and `others` are the routine's further inputs. `entries` are its further results for one
/// matrix. Matrices are passed and given as they are, not transposed.
Tensors run_routine(std::string_view name, std::uint32_t flags, const Tensor& a, const Tensors& others,
                    const std::vector<schedules::Composite::Result>& entries);

}  // namespace tenure::linalg
