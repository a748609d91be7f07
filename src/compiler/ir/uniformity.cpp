#include "compiler/ir/uniformity.hpp"

#include <algorithm>
#include <bit>

#include "base/dtype.hpp"

namespace tenure::ir {
namespace {

constexpr Uniformity divergent{.is_uniform = false, .step = std::nullopt};
/// The bound on a step. It is small enough that the product of two steps cannot overflow, and that a step has the same
/// value in every integer dtype for which steps are tracked (32 bits or more).
constexpr std::int64_t max_step = 1 << 20;

/// The uniformity of a value that is either `a` or `b`, where the choice is uniform over the items that `agreement`
/// names.
Uniformity either(const Uniformity& a, const Uniformity& b, UniformScope agreement) {
  if (agreement == UniformScope::Item || a.step != b.step) return divergent;
  return {a.is_uniform && b.is_uniform && agreement == UniformScope::Group, a.step, std::min(a.zero_bits, b.zero_bits)};
}

class Analysis {
 public:
  Analysis(const Kernel& kernel, int subgroup_size)
      : kernel_(kernel),
        lane_bits_(std::countr_zero(static_cast<unsigned>(subgroup_size))),
        all_(kernel.code.size()),
        scope_depths_(kernel.code.size()) {}

  std::vector<Uniformity> run() && {
    find_scope_depths();
    for (is_first_pass_ = true; pass(); is_first_pass_ = false) {
    }
    return std::move(all_);
  }

 private:
  Uniformity& at(ValueId id) { return all_[static_cast<std::size_t>(id)]; }
  std::size_t& scope_depth(ValueId variable) { return scope_depths_[static_cast<std::size_t>(variable)]; }

  /// Finds, for each variable, the nesting depth from which divergent control flow can make it non-uniform. The blocks
  /// that enclose its declaration cannot. Nor can a loop at the same level as the declaration that contains all its
  /// uses, as with a loop counter: an item that has left the loop never reads the variable again.
  void find_scope_depths() {
    constexpr ValueId unused = -2;
    std::vector<ValueId> only_loop(kernel_.code.size(), unused);
    for (ValueId id = 0; id < kernel_.size(); ++id) {
      const Op op = kernel_[id].op;
      if (op == Op::Variable) scope_depth(id) = open_.size();
      if (op == Op::Get || op == Op::Set) {
        const ValueId variable = kernel_[id].operands[0];
        const std::size_t depth = scope_depth(variable);
        const ValueId loop = depth < open_.size() && kernel_[open_[depth]].op == Op::Loop ? open_[depth] : no_value;
        ValueId& known = only_loop[static_cast<std::size_t>(variable)];
        known = known == unused || known == loop ? loop : no_value;
      }
      follow_blocks(id);
    }
    for (std::size_t id = 0; id < only_loop.size(); ++id) scope_depths_[id] += only_loop[id] >= 0 ? 1 : 0;
  }

  void follow_blocks(ValueId id) {
    const Op op = kernel_[id].op;
    if (op == Op::If || op == Op::Loop) open_.push_back(id);
    if (op == Op::EndIf || op == Op::EndLoop) open_.pop_back();
  }

  UniformScope control_from(std::size_t depth) {
    UniformScope control = UniformScope::Group;
    for (; depth < open_.size(); ++depth) control = std::max(control, at(open_[depth]).control);
    return control;
  }

  /// One pass of the fixed-point iteration; returns whether anything changed. Only variables and loops carry
  /// information backwards, and they only ever become less uniform, so the iteration ends.
  bool pass() {
    bool has_changed = false;
    const auto worsen = [&](ValueId id, const Uniformity& worse) {
      has_changed = has_changed || !(at(id) == worse);
      at(id) = worse;
    };
    for (ValueId id = 0; id < kernel_.size(); ++id) {
      const Instruction& instruction = kernel_[id];
      const auto [a, b, c] = instruction.operands;
      switch (instruction.op) {
        case Op::Variable:
          at(id) =
              is_first_pass_ ? either(at(a), at(a), UniformScope::Group) : either(at(id), at(a), UniformScope::Group);
          break;
        case Op::Set:
          at(id).control = control_from(scope_depth(a));
          worsen(a, either(at(a), at(b), at(id).control));
          break;
        case Op::If: at(id).control = at(a).uniform_scope(); break;
        case Op::BreakUnless:
          worsen(open_.back(), {.control = std::max(at(open_.back()).control, at(a).uniform_scope())});
          break;
        case Op::Loop: break;
        default: at(id) = result_of(instruction); at(id).control = control_from(0);
      }
      follow_blocks(id);
    }
    return has_changed;
  }

  Uniformity result_of(const Instruction& instruction) {
    const Op op = instruction.op;
    const auto [a, b, c] = instruction.operands;
    switch (op) {
      case Op::Constant:
        return {.zero_bits = is_integer(instruction.type.dtype) ? std::countr_zero(instruction.attribute) : 0};
      case Op::ItemId: return kernel_.group_size == 1 ? Uniformity{} : Uniformity{false, 1, lane_bits_};
      case Op::Get: return at(a);
      case Op::Select: return either(at(b), at(c), at(a).uniform_scope());
      case Op::ItemsAt:
        if (at(a).step == 0) return at(a);
        return at(b).step == 0 ? Uniformity{.is_uniform = false} : divergent;
      case Op::Load:
        if (kernel_.memories[instruction.attribute].space == Space::Private) return divergent;
        break;
      default: break;
    }
    if (is_atomic(op)) return divergent;

    Uniformity result;
    bool is_subgroup_uniform = true;
    for (const ValueId operand : instruction.operands) {
      if (operand == no_value) continue;
      if (!at(operand).step) return divergent;
      result.is_uniform = result.is_uniform && at(operand).is_uniform;
      is_subgroup_uniform = is_subgroup_uniform && at(operand).step == 0;
    }
    const DType dtype = instruction.type.dtype;
    if (is_elementwise(op) && is_integer(dtype) && itemsize(dtype) >= 4) {
      result.zero_bits = std::min(zero_bits_of(instruction), 64);
      if (!is_subgroup_uniform) result.step = step_of(instruction);
      return result.step && std::abs(*result.step) <= max_step ? result : divergent;
    }
    return is_subgroup_uniform ? result : divergent;
  }

  std::optional<std::int64_t> constant(ValueId id) const {
    const Instruction& instruction = kernel_[id];
    if (instruction.op != Op::Constant) return std::nullopt;
    return integer_value(instruction.type.dtype, instruction.attribute);
  }

  int zero_bits_of(const Instruction& instruction) {
    const auto [a, b, c] = instruction.operands;
    switch (instruction.op) {
      case Op::Add:
      case Op::Sub: return std::min(at(a).zero_bits, at(b).zero_bits);
      case Op::Mul: return at(a).zero_bits + at(b).zero_bits;
      case Op::And: return std::max(at(a).zero_bits, at(b).zero_bits);
      case Op::Shl: return at(a).zero_bits + static_cast<int>(constant(b).value_or(0));
      case Op::Neg: return at(a).zero_bits;
      case Op::Convert: return is_integer(kernel_[a].type.dtype) ? at(a).zero_bits : 0;
      default: return 0;
    }
  }

  /// Whether the value is a multiple of the subgroup size plus the item's position in its subgroup.
  bool counts_lanes(ValueId id) { return at(id).step == 1 && at(id).zero_bits >= lane_bits_; }

  /// The step of the result, given that every operand has a step and at least one is not zero. A step is returned only
  /// if the first item's result is the op applied to the first item's operands.
  std::optional<std::int64_t> step_of(const Instruction& instruction) {
    const auto [a, b, c] = instruction.operands;
    const DType dtype = instruction.type.dtype;
    const std::int64_t step = *at(a).step;
    const std::optional<std::int64_t> number = b != no_value ? constant(b) : std::nullopt;
    const std::int64_t lane_mask = (std::int64_t{1} << lane_bits_) - 1;
    const auto scaled = [](std::int64_t base, std::optional<std::int64_t> factor) {
      return factor && *factor >= -max_step && *factor <= max_step ? std::optional(base * *factor) : std::nullopt;
    };
    switch (instruction.op) {
      case Op::Add: return step + *at(b).step;
      case Op::Sub: return step - *at(b).step;
      case Op::Neg: return -step;
      case Op::Mul: return number ? scaled(step, number) : scaled(*at(b).step, constant(a));
      case Op::Shl: return number ? scaled(step, std::int64_t{1} << std::min<std::int64_t>(*number, 32)) : std::nullopt;
      case Op::Convert:
        // Widening does not keep the step in general: the narrow value may have wrapped around between two items.
        if (itemsize(dtype) <= itemsize(kernel_[a].type.dtype) || counts_lanes(a)) return step;
        return std::nullopt;
      default: break;
    }
    if (!number || !counts_lanes(a)) return std::nullopt;
    if (instruction.op == Op::And && (*number & lane_mask) == lane_mask) return 1;
    const bool drops_lanes = (instruction.op == Op::Shr && *number >= lane_bits_) ||
                             ((instruction.op == Op::And || (instruction.op == Op::Div && is_unsigned(dtype))) &&
                              (*number & lane_mask) == 0);
    return drops_lanes ? std::optional(0) : std::nullopt;
  }

  const Kernel& kernel_;
  const int lane_bits_;
  std::vector<Uniformity> all_;
  std::vector<std::size_t> scope_depths_;
  /// The Ifs and Loops around the current instruction.
  std::vector<ValueId> open_;
  bool is_first_pass_ = true;
};

}  // namespace

std::vector<Uniformity> analyze_uniformity(const Kernel& kernel, int subgroup_size) {
  return Analysis(kernel, subgroup_size).run();
}

}  // namespace tenure::ir
