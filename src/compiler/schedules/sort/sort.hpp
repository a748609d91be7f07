#pragma once

#include <vector>

#include "compiler/ir/graph.hpp"
#include "compiler/schedules/call.hpp"

// Takes the sizes and buffers of a Sort node, chooses a radix sort or a sorting network, and returns its launches.

namespace tenure::schedules {

/// Packed rows of unsigned keys, and as many results.
struct SortTask {
  DType key = uint32;
  ir::SortResult result = ir::SortResult::Positions;
  std::int64_t rows = 1;
  std::int64_t length = 1;
  std::size_t keys_slot = 0;
  std::size_t result_slot = 0;
};

/// The kernels of a Sort node. Positions have the dtype `ir::position_dtype(task.length)`.
std::vector<Call> plan_sort(const SortTask& task, const ir::Target& target, const NewSlot& new_slot);

}  // namespace tenure::schedules
