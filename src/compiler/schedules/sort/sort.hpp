#pragma once

#include <vector>

#include "compiler/ir/graph.hpp"
#include "compiler/schedules/call.hpp"
#include "compiler/schedules/composite.hpp"

// Takes the sizes and buffers of a sort, chooses a method, and returns its launches.

namespace tenure::schedules {

/// The second input of a sort: a packed `int64` matrix with `count` columns, and one row or one for each row of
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

/// Stably sorts each row of a packed matrix of integer keys in ascending order; only the CPU takes signed ones. With a
/// second input of ranks, a device may put just the keys of those ranks in their places. Positions have the dtype that
/// `ir::position_dtype` gives for the rows' length.
struct Sort final : Composite {
  static constexpr std::string_view routine_name = "sort";

  explicit Sort(ir::SortResult wanted) : result(wanted) {}

  std::string_view name() const override { return routine_name; }
  void add_attributes(KeyBuilder& key) const override { key.add(result); }
  std::vector<CompositeLaunch> plan(const std::vector<CompositeOperand>& inputs,
                                    const std::vector<CompositeOperand>& outputs, const ir::Target& target,
                                    const NewSlot& new_slot) const override;

  ir::SortResult result;
};

std::vector<Call> plan_sort(const SortTask& task, const ir::Target& target, const NewSlot& new_slot);

}  // namespace tenure::schedules
