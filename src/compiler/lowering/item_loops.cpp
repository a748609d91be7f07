#include "compiler/lowering/item_loops.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/shape.hpp"
#include "compiler/lowering/item_lanes.hpp"

namespace tenure::lowering {
namespace {

using trace::Value;
using ir::Instruction;
using ir::Op;
using ir::ValueId;

/// The barriers, and the control instructions of the blocks that hold one. These run once for the group.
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

/// The accesses that take each lane apart, for so many lanes.
std::int64_t count_scattered_accesses(const ir::Kernel& kernel, int lanes) {
  const std::vector<ir::Uniformity> uniformities = ir::analyze_uniformity(kernel, lanes);
  return std::ranges::count_if(kernel.code, [&](const Instruction& each) {
    if (each.op != Op::Load && each.op != Op::Store) return false;
    const std::optional<std::int64_t> step = uniformities[static_cast<std::size_t>(each.operands[0])].step;
    return !step || (*step != 0 && *step != 1);
  });
}

/// A subgroup's size, unless the kernel does not care. Then the rows of a narrow group may each fill a shorter vector.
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
    find_stretches();
    place_private_memories();
    place_kept_values();
    for (const Stretch& stretch : stretches_) {
      run_stretch(stretch);
      if (stretch.end < source_.size()) run_cut(source_[stretch.end]);
    }
  }

 private:
  /// The instructions before a cut, or before the kernel's end.
  struct Stretch {
    ValueId begin = 0;
    ValueId end = 0;
    /// The values and variables of earlier stretches that it uses.
    std::set<ValueId> imports = {};
    /// Those that it makes or sets, and that live beyond it.
    std::set<ValueId> exports = {};
  };

  /// Where a value waits between stretches: in one variable for the group, or in a part of an array.
  struct Home {
    std::optional<trace::Variable> common = std::nullopt;
    std::int64_t offset = 0;
  };

  const ir::Uniformity& uniformity(ValueId id) const { return uniformities_[static_cast<std::size_t>(id)]; }
  bool is_source(ValueId id) const { return ir::op_class(source_[id].op) == ir::OpClass::Source; }

  void find_stretches() {
    const std::vector<bool> is_cut = find_cuts(source_);
    std::vector<std::size_t> stretch_of;
    stretches_.emplace_back();
    for (ValueId id = 0; id < source_.size(); ++id) {
      const Instruction& instruction = source_[id];
      if (is_cut[static_cast<std::size_t>(id)]) {
        stretches_.back().end = id;
        stretches_.push_back({id + 1});
      }
      stretch_of.push_back(stretches_.size() - 1);
      Stretch& stretch = stretches_.back();
      for (const ValueId operand : instruction.operands) {
        if (operand == ir::no_value || operand >= stretch.begin || is_source(operand)) continue;
        stretches_[stretch_of[static_cast<std::size_t>(operand)]].exports.insert(operand);
        if (id >= stretch.begin) stretch.imports.insert(operand);
        if (instruction.op == Op::Set && operand == instruction.operands[0]) stretch.exports.insert(operand);
      }
    }
    stretches_.back().end = source_.size();
  }

  void place_private_memories() {
    for (std::size_t id = 0; id < source_.memories.size(); ++id) {
      if (source_.memories[id].space != ir::Space::Private) continue;
      const auto uses_it = [&](const Stretch& stretch) {
        return std::any_of(source_.code.begin() + stretch.begin, source_.code.begin() + stretch.end,
                           [&](const Instruction& each) {
                             return ir::op_class(each.op) == ir::OpClass::Memory && each.attribute == id;
                           });
      };
      const bool is_kept = std::ranges::count_if(stretches_, uses_it) > 1;
      if (is_kept) items_.keep_apart(id);
      ir::Memory& memory = trace::current_kernel().memories[id];
      memory.space = ir::Space::Shared;
      memory.element_count *= lanes_ * (is_kept ? subgroup_count_ : 1);
    }
  }

  /// A subgroup's values of one type are neighbours, which keeps them on few cache lines and sets.
  void place_kept_values() {
    for (const Stretch& stretch : stretches_) {
      for (const ValueId id : stretch.exports) {
        if (homes_.contains(id)) continue;
        const ir::Type type = items_.type_of(id);
        if (uniformity(id).is_uniform) {
          homes_[id].common.emplace(Value(0).as(type));
        } else {
          std::int64_t& size = record_sizes_[{type.dtype, type.lanes}];
          homes_[id].offset = std::exchange(size, size + type.lanes);
        }
      }
    }
    for (const auto& [type, size] : record_sizes_)
      records_.emplace(type, trace::Array::shared(type.first, size * subgroup_count_));
  }

  std::pair<const trace::Array&, Value> record_of(ValueId id, const Value& subgroup) const {
    const ir::Type type = items_.type_of(id);
    const std::pair key(type.dtype, type.lanes);
    return {records_.at(key), subgroup * record_sizes_.at(key) + homes_.at(id).offset};
  }

  /// Whether every subgroup would do the same, so that one can do it for all.
  bool is_uniform(const Stretch& stretch) const {
    for (ValueId id = stretch.begin; id < stretch.end; ++id) {
      const auto differs = [&](ValueId value) { return value != ir::no_value && !uniformity(value).is_uniform; };
      if (differs(id) || std::ranges::any_of(source_[id].operands, differs)) return false;
      if (source_[id].op == Op::Store) return false;
    }
    return true;
  }

  void run_stretch(const Stretch& stretch) {
    // Each subgroup starts from what the common variables held before the first one ran.
    std::map<ValueId, Value> common_values;
    for (const ValueId id : stretch.imports) {
      if (const Home& home = homes_.at(id); home.common) common_values[id] = home.common->get();
    }
    const auto run_subgroup = [&](const Value& subgroup) {
      items_.begin(subgroup);
      for (const ValueId id : stretch.imports) {
        if (homes_.at(id).common) {
          items_.provide(id, common_values.at(id));
        } else {
          const auto [record, index] = record_of(id, subgroup);
          items_.provide(id, record.load_run(index, items_.type_of(id).lanes));
        }
      }
      for (ValueId id = stretch.begin; id < stretch.end; ++id) items_.translate(id);
      for (const ValueId id : stretch.exports) {
        if (const Home& home = homes_.at(id); home.common) {
          home.common->set(items_.read(id));
        } else {
          const auto [record, index] = record_of(id, subgroup);
          record.store(index, items_.read(id));
        }
      }
    };
    if (subgroup_count_ == 1 || is_uniform(stretch)) return run_subgroup(0);
    trace::for_range(int64, 0, subgroup_count_, 1, run_subgroup);
  }

  void run_cut(const Instruction& cut) {
    const ValueId condition = cut.operands[0];
    if (condition != ir::no_value) {
      trace::emit(cut.op, {},
                {is_source(condition) ? items_.read(condition) : homes_.at(condition).common.value().get()});
    } else if (cut.op != Op::Barrier) {
      trace::emit(cut.op, {});
    }
  }

  const ir::Kernel& source_;
  const int lanes_;
  const std::int64_t subgroup_count_;
  const std::vector<ir::Uniformity> uniformities_;
  ItemLanes items_;
  std::vector<Stretch> stretches_;
  std::map<ValueId, Home> homes_;
  /// By dtype and lanes: the elements that each subgroup keeps, and the array that holds them.
  std::map<std::pair<DType, int>, std::int64_t> record_sizes_;
  std::map<std::pair<DType, int>, trace::Array> records_;
};

}  // namespace

bool needs_item_loops(const ir::Kernel& kernel) {
  return kernel.group_size > 1 || std::ranges::count(kernel.memories, ir::Space::Private, &ir::Memory::space) != 0;
}

ir::Kernel loop_over_items(const ir::Kernel& kernel, const ir::Target& target) {
  ir::Kernel start = kernel.without_code();
  start.group_size = 1;
  return trace::build_kernel(target, start, [&] { ItemLoops(kernel, choose_lanes(kernel, target)).trace(); });
}

}  // namespace tenure::lowering
