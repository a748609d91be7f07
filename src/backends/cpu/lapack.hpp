#pragma once

#include <string_view>

#include "runtime/routine.hpp"

// Runs the routines of compiler/schedules/linalg/routines.hpp with a LAPACK, if one is installed. NumPy's wheel has
// one.

namespace tenure::cpu {

/// The first call looks for the library. One that is not optimised serves only `geev`, which nothing else can run.
bool has_lapack_routine(std::string_view name);
void run_lapack(const runtime::RoutineCall& call);

}  // namespace tenure::cpu
