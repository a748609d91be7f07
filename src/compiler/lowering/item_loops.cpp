#include "compiler/lowering/item_loops.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/shape.hpp"
#include "compiler/lowering/item_lanes.hpp"

namespace tenure::lowering {
namespace {

using ir::Instruction;
using ir::Op;
using ir::ValueId;
using tracing::Value;

/// Marks the cuts between phases: the barriers, and the control instructions of every block that contains a barrier.
/// These run once for the whole group.
std::vector<bool> find_cuts(const ir::Kernel& kernel) {
  struct Block {
    std::vector<ValueId> control;
    bool has_barrier = false;
  };

  std::vector<bool> is_cut(kernel.code.size());
  std::vector<Block> open(1);
  for (ValueId id = 0; id < kernel.size(); ++id) {
    const Op op = kernel[id].op;
    if (ir::op_class(op) != ir::OpClass::Control) continue;
    if (op == Op::If || op == Op::Loop) open.emplace_back();
    open.back().control.push_back(id);
    if (op == Op::Barrier) {
      is_cut[static_cast<std::size_t>(id)] = true;
      for (Block& block : open) block.has_barrier = true;
    }
    if (op != Op::EndIf && op != Op::EndLoop) continue;
    for (const ValueId member : open.back().control) is_cut[static_cast<std::size_t>(member)] = open.back().has_barrier;
    open.pop_back();
  }
  return is_cut;
}

/// Counts the loads and stores that would be gathers or scatters with this many lanes.
std::int64_t count_scattered_accesses(const ir::Kernel& kernel, int lanes) {
  const std::vector<ir::Uniformity> uniformities = ir::analyze_uniformity(kernel, lanes);
  return std::ranges::count_if(kernel.code, [&](const Instruction& each) {
    if (each.op != Op::Load && each.op != Op::Store) return false;
    const std::optional<std::int64_t> step = uniformities[static_cast<std::size_t>(each.operands[0])].step;
    return !step || (*step != 0 && *step != 1);
  });
}

/// The number of lanes is the subgroup size if the kernel has subgroup exchanges. Otherwise fewer may be better: the
/// group may be small, or each row of a narrow group may fill a shorter vector, which avoids gathers.
int choose_lanes(const ir::Kernel& kernel, const ir::Target& target) {
  int lanes = target.user_subgroup_size();
  const auto is_exchange = [](const Instruction& each) { return ir::op_class(each.op) == ir::OpClass::Subgroup; };
  if (std::ranges::any_of(kernel.code, is_exchange)) return lanes;
  while (lanes / 2 >= kernel.group_size) lanes /= 2;
  const bool halving_pays =
      lanes > 4 && 2 * count_scattered_accesses(kernel, lanes / 2) < count_scattered_accesses(kernel, lanes);
  return halving_pays ? lanes / 2 : lanes;
}

class ItemLoops {
 public:
  ItemLoops(const ir::Kernel& source, int lanes)
      : source_(source),
        lanes_(lanes),
        subgroup_count_(ceil_div(source.group_size, lanes)),
        uniformities_(ir::analyze_uniformity(source, lanes)),
        items_(source, uniformities_, lanes) {}

  void trace() {
    find_phases();
    place_private_memories();
    place_kept_values();
    for (const Phase& phase : phases_) {
      run_phase(phase);
      if (phase.end < source_.size()) run_cut(source_[phase.end]);
    }
  }

 private:
  /// The instructions between two cuts, or between a cut and the start or end of the kernel.
  struct Phase {
    ValueId begin = 0;
    ValueId end = 0;
    /// The values and variables of earlier phases that this one uses.
    std::set<ValueId> imports = {};
    /// The values and variables that it defines or sets, and that are live after it.
    std::set<ValueId> exports = {};
  };

  /// Where a value is kept between phases: in one variable if it is uniform over the group, otherwise at an offset in a
  /// scratch array.
  struct SpillSlot {
    std::optional<tracing::Variable> common = std::nullopt;
    std::int64_t offset = 0;
  };

  const ir::Uniformity& uniformity(ValueId id) const { return uniformities_[static_cast<std::size_t>(id)]; }
  bool is_source(ValueId id) const { return ir::op_class(source_[id].op) == ir::OpClass::Source; }

  void find_phases() {
    const std::vector<bool> is_cut = find_cuts(source_);
    std::vector<std::size_t> phase_of;
    phases_.emplace_back();
    for (ValueId id = 0; id < source_.size(); ++id) {
      const Instruction& instruction = source_[id];
      if (is_cut[static_cast<std::size_t>(id)]) {
        phases_.back().end = id;
        phases_.push_back({id + 1});
      }
      phase_of.push_back(phases_.size() - 1);
      Phase& phase = phases_.back();
      for (const ValueId operand : instruction.operands) {
        if (operand == ir::no_value || operand >= phase.begin || is_source(operand)) continue;
        phases_[phase_of[static_cast<std::size_t>(operand)]].exports.insert(operand);
        if (id >= phase.begin) phase.imports.insert(operand);
        if (instruction.op == Op::Set && operand == instruction.operands[0]) phase.exports.insert(operand);
      }
    }
    phases_.back().end = source_.size();
  }

  void place_private_memories() {
    for (std::size_t id = 0; id < source_.memories.size(); ++id) {
      if (source_.memories[id].space != ir::Space::Private) continue;
      const auto uses_it = [&](const Phase& phase) {
        return std::any_of(source_.code.begin() + phase.begin, source_.code.begin() + phase.end,
                           [&](const Instruction& each) {
                             return ir::op_class(each.op) == ir::OpClass::Memory && each.attribute == id;
                           });
      };
      const bool is_kept = std::ranges::count_if(phases_, uses_it) > 1;
      if (is_kept) items_.keep_per_subgroup(id);
      ir::Memory& memory = tracing::current_kernel().memories[id];
      memory.space = ir::Space::Shared;
      memory.element_count *= lanes_ * (is_kept ? subgroup_count_ : 1);
    }
  }

  /// One subgroup's values of the same type are adjacent, so that they occupy few cache lines and cache sets.
  void place_kept_values() {
    for (const Phase& phase : phases_) {
      for (const ValueId id : phase.exports) {
        if (spill_slots_.contains(id)) continue;
        const ir::Type type = items_.type_of(id);
        if (uniformity(id).is_uniform) {
          spill_slots_[id].common.emplace(Value(0).as(type));
        } else {
          std::int64_t& size = record_sizes_[{type.dtype, type.lanes}];
          spill_slots_[id].offset = std::exchange(size, size + type.lanes);
        }
      }
    }
    for (const auto& [type, size] : record_sizes_)
      records_.emplace(type, tracing::Array::shared(type.first, size * subgroup_count_));
  }

  std::pair<const tracing::Array&, Value> record_of(ValueId id, const Value& subgroup) const {
    const ir::Type type = items_.type_of(id);
    const std::pair key(type.dtype, type.lanes);
    return {records_.at(key), subgroup * record_sizes_.at(key) + spill_slots_.at(id).offset};
  }

  /// Whether every subgroup would compute the same values in this phase, so that it need run only once.
  bool is_uniform(const Phase& phase) const {
    for (ValueId id = phase.begin; id < phase.end; ++id) {
      const auto differs = [&](ValueId value) { return value != ir::no_value && !uniformity(value).is_uniform; };
      if (differs(id) || std::ranges::any_of(source_[id].operands, differs)) return false;
      if (source_[id].op == Op::Store) return false;
    }
    return true;
  }

  void run_phase(const Phase& phase) {
    // Read the uniform variables before the loop, so that every subgroup sees the values from before the phase.
    std::map<ValueId, Value> common_values;
    for (const ValueId id : phase.imports) {
      if (const SpillSlot& slot = spill_slots_.at(id); slot.common) common_values[id] = slot.common->get();
    }
    const auto run_subgroup = [&](const Value& subgroup) {
      items_.begin(subgroup);
      for (const ValueId id : phase.imports) {
        if (spill_slots_.at(id).common) {
          items_.provide(id, common_values.at(id));
        } else {
          const auto [record, index] = record_of(id, subgroup);
          items_.provide(id, record.load_run(index, items_.type_of(id).lanes));
        }
      }
      for (ValueId id = phase.begin; id < phase.end; ++id) items_.translate(id);
      for (const ValueId id : phase.exports) {
        if (const SpillSlot& slot = spill_slots_.at(id); slot.common) {
          slot.common->set(items_.read(id));
        } else {
          const auto [record, index] = record_of(id, subgroup);
          record.store(index, items_.read(id));
        }
      }
    };
    if (subgroup_count_ == 1 || is_uniform(phase)) return run_subgroup(0);
    tracing::for_range(int64, 0, subgroup_count_, 1, run_subgroup);
  }

  void run_cut(const Instruction& cut) {
    const ValueId condition = cut.operands[0];
    if (condition != ir::no_value) {
      tracing::emit(cut.op, {},
                    {is_source(condition) ? items_.read(condition) : spill_slots_.at(condition).common.value().get()});
    } else if (cut.op != Op::Barrier) {
      tracing::emit(cut.op, {});
    }
  }

  const ir::Kernel& source_;
  const int lanes_;
  const std::int64_t subgroup_count_;
  const std::vector<ir::Uniformity> uniformities_;
  ItemLanes items_;
  std::vector<Phase> phases_;
  std::map<ValueId, SpillSlot> spill_slots_;
  /// Keyed by dtype and lane count: how many elements each subgroup keeps between phases, and the array that holds
  /// them.
  std::map<std::pair<DType, int>, std::int64_t> record_sizes_;
  std::map<std::pair<DType, int>, tracing::Array> records_;
};

}  // namespace

bool needs_item_loops(const ir::Kernel& kernel) {
  return kernel.group_size > 1 || std::ranges::count(kernel.memories, ir::Space::Private, &ir::Memory::space) != 0;
}

ir::Kernel loop_over_items(const ir::Kernel& kernel, const ir::Target& target) {
  ir::Kernel start = kernel.without_code();
  start.group_size = 1;
  return tracing::build_kernel(target, start, [&] { ItemLoops(kernel, choose_lanes(kernel, target)).trace(); });
}

}  // namespace tenure::lowering
