#pragma once

#include "compiler/schedules/sort/sort.hpp"

// Sorts short rows of keys on the CPU, by a bitonic network of vector minimum and maximum. It moves only keys, and
// equal keys are indistinguishable, so it need not be stable.

namespace tenure::schedules {

/// Whether that is faster than a bucket sort.
bool suits_network(DType key, std::int64_t row_length, const ir::Target& target);

/// Not for `ir::SortResult::Positions`.
Call plan_network_sort(const SortTask& task);

/// The last step for `ir::SortResult::FloatKeys`, after either sort: it puts the zeros back in their original order.
Call plan_zero_order(const SortTask& task);

}  // namespace tenure::schedules
