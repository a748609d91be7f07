#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "compiler/ir/uniformity.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::lowering {

/// Traces the instructions of one item for a whole subgroup, with a lane for each item. A value with a step is kept as
/// that of the first item, so an index that counts items reaches consecutive elements. Where items part ways, both ways
/// are run under masks, unless no item takes one. So some lane is always active.
class ItemLanes {
 public:
  ItemLanes(const ir::Kernel& source, const std::vector<ir::Uniformity>& uniformities, int lanes);

  /// Starts on a stretch of instructions with no barrier, for the subgroup of that number.
  void begin(const trace::Value& subgroup);
  void translate(ir::ValueId id);

  /// Of what stands for an instruction's result.
  ir::Type type_of(ir::ValueId id) const;
  /// That value; for an Op::Variable, the variable's present value.
  trace::Value read(ir::ValueId id) const;
  /// Supplies the result of an instruction of another stretch.
  void provide(ir::ValueId id, const trace::Value& value);
  /// Has each subgroup keep its own copy of a Private memory, which several stretches use.
  void keep_apart(std::uint64_t memory) { is_kept_apart_[memory] = true; }

 private:
  struct OpenBlock {
    /// The mask outside it.
    trace::Value active;
    /// Of an If at which items part ways.
    std::optional<trace::Value> condition = std::nullopt;
    /// The items that are still in such a Loop.
    std::optional<trace::Variable> remaining = std::nullopt;
  };

  /// A first element and its followers, or one element for each lane, or one for all.
  struct Place {
    trace::Value index;
    bool is_single = false;
  };

  const ir::Uniformity& uniformity(ir::ValueId id) const { return uniformities_[static_cast<std::size_t>(id)]; }
  trace::Value value(ir::ValueId id) const;
  /// With all its lanes.
  trace::Value spread(ir::ValueId id) const;
  trace::Value in_form_of(ir::ValueId wanted, ir::ValueId id) const;
  trace::Value copy(ir::ValueId id) const;

  trace::Value exchange(ir::ValueId id);
  void control(ir::ValueId id);
  void set(ir::ValueId id) const;

  Place place_of(const ir::Instruction& access) const;
  trace::Value mask_with(ir::ValueId own) const;
  trace::Value load(const ir::Instruction& access, ir::Type type) const;
  void store(const ir::Instruction& access) const;
  trace::Value atomic(const ir::Instruction& access);
  /// An array of one element for each lane, which is free again after the current instruction.
  trace::Array lane_array(DType dtype, int purpose);

  const ir::Kernel& source_;
  const std::vector<ir::Uniformity>& uniformities_;
  const int lanes_;
  std::vector<trace::Value> values_;
  std::vector<bool> is_kept_apart_;
  std::map<std::pair<DType, int>, trace::Array> lane_arrays_;
  std::vector<OpenBlock> open_;
  trace::Value subgroup_;
  /// The literal `true` while every lane is.
  trace::Value active_;
};

}  // namespace tenure::lowering
