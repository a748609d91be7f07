#pragma once

#include "compiler/schedules/linalg/on_chip.hpp"

// What a team does with one small matrix, for each kind of problem.

namespace tenure::schedules::linalg {

/// The results for one matrix.
std::vector<Composite::Result> entry_results(const Problem& problem);
/// At least the shared memory that the matrices of a group take.
std::int64_t on_chip_bytes(const Problem& problem, const Team::Shape& team);

void trace_small_problem(const Problem& problem, const Team& team, const BatchEntry& entry);

}  // namespace tenure::schedules::linalg
