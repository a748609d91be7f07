#pragma once

#include <vector>

#include "compiler/ir/graph.hpp"
#include "compiler/schedules/call.hpp"

// Takes the sizes and buffers of a Sort node, chooses a method, and returns its launches.

namespace tenure::schedules {

/// The second input of a Sort node: a packed `int64` matrix with `count` columns, and one row or one for each row of
/// keys. Only those places must get what a full sort puts there, with no greater key before them and no smaller one
/// after.
struct SortRanks {
  std::size_t slot = 0;
  std::int64_t count = 0;
  bool differ_by_row = false;
};

/// Packed rows of keys, and as many results. Only a target without groups takes signed keys, or makes use of ranks.
struct SortTask {
  DType key = uint32;
  ir::SortResult result = ir::SortResult::Positions;
  std::int64_t rows = 1;
  std::int64_t length = 1;
  std::size_t keys_slot = 0;
  std::size_t result_slot = 0;
  std::optional<SortRanks> ranks = std::nullopt;
};

/// The kernels of a Sort node. Positions have the dtype `ir::position_dtype(task.length)`.
std::vector<Call> plan_sort(const SortTask& task, const ir::Target& target, const NewSlot& new_slot);

}  // namespace tenure::schedules
