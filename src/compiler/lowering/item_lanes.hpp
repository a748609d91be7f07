#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "compiler/ir/variation.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::kernels {

/// Traces the instructions of one item for a whole subgroup, with a lane for each item. A value with a step is kept as
/// that of the first item, so an index that counts items reaches consecutive elements. Where items part ways, both ways
/// are run under masks, unless no item takes one. So some lane is always active.
class ItemLanes {
 public:
  ItemLanes(const ir::Kernel& source, const std::vector<ir::Variation>& variations, int lanes);

  /// Starts on a stretch of instructions with no barrier, for the subgroup of that number.
  void begin(const dsl::Value& subgroup);
  void translate(ir::ValueId id);

  /// Of what stands for an instruction's result.
  ir::Type type_of(ir::ValueId id) const;
  /// That value; for an Op::Variable, the variable's present value.
  dsl::Value read(ir::ValueId id) const;
  /// Supplies the result of an instruction of another stretch.
  void provide(ir::ValueId id, const dsl::Value& value);
  /// Has each subgroup keep its own copy of a Private memory, which several stretches use.
  void keep_apart(std::uint64_t memory) { is_kept_apart_[memory] = true; }

 private:
  struct OpenBlock {
    /// The mask outside it.
    dsl::Value active;
    /// Of an If at which items part ways.
    std::optional<dsl::Value> condition = std::nullopt;
    /// The items that are still in such a Loop.
    std::optional<dsl::Variable> remaining = std::nullopt;
  };

  /// A first element and its followers, or one element for each lane, or one for all.
  struct Place {
    dsl::Value index;
    bool is_single = false;
  };

  const ir::Variation& variation(ir::ValueId id) const { return variations_[static_cast<std::size_t>(id)]; }
  dsl::Value value(ir::ValueId id) const;
  /// With all its lanes.
  dsl::Value spread(ir::ValueId id) const;
  dsl::Value in_form_of(ir::ValueId wanted, ir::ValueId id) const;
  dsl::Value copy(ir::ValueId id) const;

  dsl::Value exchange(ir::ValueId id);
  void control(ir::ValueId id);
  void set(ir::ValueId id) const;

  Place place_of(const ir::Instruction& access) const;
  dsl::Value mask_with(ir::ValueId own) const;
  dsl::Value load(const ir::Instruction& access, ir::Type type) const;
  void store(const ir::Instruction& access) const;
  dsl::Value atomic(const ir::Instruction& access);
  /// An array of one element for each lane, which is free again after the current instruction.
  dsl::Array lane_array(DType dtype, int purpose);

  const ir::Kernel& source_;
  const std::vector<ir::Variation>& variations_;
  const int lanes_;
  std::vector<dsl::Value> values_;
  std::vector<bool> is_kept_apart_;
  std::map<std::pair<DType, int>, dsl::Array> lane_arrays_;
  std::vector<OpenBlock> open_;
  dsl::Value subgroup_;
  /// The literal `true` while every lane is.
  dsl::Value active_;
};

}  // namespace tenure::kernels
