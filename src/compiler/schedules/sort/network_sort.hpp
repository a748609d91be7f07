#pragma once

#include "compiler/schedules/sort/sort.hpp"

// Sorts keys on the CPU with vector minimum and maximum: a bitonic network sorts each block in the cache, and then
// merge passes double the length of the sorted runs. It moves only keys, and equal keys are indistinguishable, so it
// need not be stable.

namespace tenure::schedules {

/// Whether that is faster than a radix sort.
bool suits_network(DType key, std::int64_t row_length, const ir::Target& target);

/// Not for `ir::SortResult::Positions`.
std::vector<Call> plan_network_sort(const SortTask& task, const ir::Target& target, const NewSlot& new_slot);

}  // namespace tenure::schedules
