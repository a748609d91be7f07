#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "compiler/ir/uniformity.hpp"
#include "compiler/trace/trace.hpp"

// Takes the scalar instructions of one item, and traces vector instructions that run a whole subgroup on the CPU.

namespace tenure::lowering {

/// Vectorises a kernel across its items, with one vector lane for each item of a subgroup.
///
/// A value that is linear in the item id (it has a `step`) is kept as a scalar, the first item's value, so that a
/// unit-stride index becomes one contiguous access. At a divergent branch both sides run under masks, and a side that
/// no item takes is skipped. So at least one lane is always active.
class ItemLanes {
 public:
  ItemLanes(const ir::Kernel& source, const std::vector<ir::Uniformity>& uniformities, int lanes);

  /// Starts a phase (a run of instructions with no barrier) for the subgroup with this index.
  void begin(const tracing::Value& subgroup);
  void translate(ir::ValueId id);

  /// The type of an instruction's translated result: a scalar if the value has a step, otherwise a vector.
  ir::Type type_of(ir::ValueId id) const;
  /// An instruction's translated result; for an Op::Variable, the variable's current value.
  tracing::Value read(ir::ValueId id) const;
  /// Supplies the result of an instruction that belongs to another phase.
  void provide(ir::ValueId id, const tracing::Value& value);
  /// Gives each subgroup its own copy of a Private memory. This is needed when several phases use the memory.
  void keep_per_subgroup(std::uint64_t memory) { is_per_subgroup_[memory] = true; }

 private:
  struct OpenBlock {
    /// The active mask outside the block.
    tracing::Value active;
    /// The condition of a divergent If.
    std::optional<tracing::Value> condition = std::nullopt;
    /// The items that have not yet left a divergent Loop.
    std::optional<tracing::Variable> remaining = std::nullopt;
  };

  /// Where an access goes. A vector `index` has one element for each lane. A scalar is the first of consecutive
  /// elements, or with `is_single` one element for all lanes.
  struct Place {
    tracing::Value index;
    bool is_single = false;
  };

  const ir::Uniformity& uniformity(ir::ValueId id) const { return uniformities_[static_cast<std::size_t>(id)]; }
  tracing::Value value(ir::ValueId id) const;
  /// The value as a full vector, even if it is kept as a scalar and a step.
  tracing::Value spread(ir::ValueId id) const;
  tracing::Value in_form_of(ir::ValueId wanted, ir::ValueId id) const;
  tracing::Value copy(ir::ValueId id) const;

  tracing::Value exchange(ir::ValueId id);
  void control(ir::ValueId id);
  void set(ir::ValueId id) const;

  Place place_of(const ir::Instruction& access) const;
  tracing::Value mask_with(ir::ValueId own) const;
  tracing::Value load(const ir::Instruction& access, ir::Type type) const;
  void store(const ir::Instruction& access) const;
  tracing::Value atomic(const ir::Instruction& access);
  /// A scratch array with one element for each lane. It may be reused after the current instruction.
  tracing::Array lane_array(DType dtype, int purpose);

  const ir::Kernel& source_;
  const std::vector<ir::Uniformity>& uniformities_;
  const int lanes_;
  std::vector<tracing::Value> values_;
  std::vector<bool> is_per_subgroup_;
  std::map<std::pair<DType, int>, tracing::Array> lane_arrays_;
  std::vector<OpenBlock> open_;
  tracing::Value subgroup_;
  /// The mask of active lanes; the literal `true` while all are active.
  tracing::Value active_;
};

}  // namespace tenure::lowering
