#include <algorithm>

#include "compiler/ir/passes.hpp"

namespace tenure::ir {
namespace {

class LoopRotator {
 public:
  explicit LoopRotator(const Kernel& kernel)
      : source_(kernel), renamed_(kernel.code.size(), no_value), is_hoisted_(kernel.code.size()) {}

  Kernel run() && {
    copy_range(0, source_.size());
    return std::move(result_);
  }

 private:
  static bool is_arithmetic(Op op) {
    return is_elementwise(op) || op_class(op) == OpClass::Source || op_class(op) == OpClass::Lanes;
  }

  ValueId& renamed(ValueId id) { return renamed_[static_cast<std::size_t>(id)]; }
  void copy(ValueId id) { renamed(id) = result_.append(with_operands(source_[id], renamed_)); }
  void control(Op op, ValueId condition = no_value) { result_.append({op, {}, {condition, no_value, no_value}}); }

  /// The EndIf or EndLoop of the block that starts here.
  ValueId end_of(ValueId start) const {
    ValueId id = start;
    for (int depth = 1; depth > 0;) {
      const Op op = source_[++id].op;
      depth += op == Op::If || op == Op::Loop ? 1 : op == Op::EndIf || op == Op::EndLoop ? -1 : 0;
    }
    return id;
  }

  void copy_range(ValueId first, ValueId end) {
    for (ValueId id = first; id < end; ++id) {
      if (source_[id].op == Op::Loop && body_of(id) > id + 1) {
        rotate(id);
        id = end_of(id);
      } else if (!is_hoisted_[static_cast<std::size_t>(id)]) {
        copy(id);
      }
    }
  }

  /// A loop's head is the tests that it starts with, as far as they can be repeated. This is what follows it.
  ValueId body_of(ValueId loop) const {
    ValueId body = loop + 1;
    for (ValueId id = body;; ++id) {
      const Op op = source_[id].op;
      if (op == Op::BreakUnless) body = id + 1;
      if (op != Op::BreakUnless && op != Op::Get && !is_arithmetic(op)) return body;
    }
  }

  /// Copies the head without its exits, and returns whether the loop goes on.
  ValueId copy_head(ValueId loop) {
    ValueId goes_on = no_value;
    for (ValueId id = loop + 1, body = body_of(loop); id < body; ++id) {
      if (source_[id].op != Op::BreakUnless) {
        copy(id);
        continue;
      }
      const ValueId condition = renamed(source_[id].operands[0]);
      goes_on = goes_on == no_value ? condition : result_.append({Op::And, {bool_}, {goes_on, condition, no_value}});
    }
    return goes_on;
  }

  void rotate(ValueId loop) {
    control(Op::If, copy_head(loop));
    hoist_from(loop);
    copy(loop);
    copy_head(loop);
    copy_range(body_of(loop), end_of(loop));
    control(Op::BreakUnless, copy_head(loop));
    control(Op::EndLoop);
    control(Op::EndIf);
  }

  /// Moves what is slow and the same in every trip out of the loop, if the first trip is sure to reach it. Cheap
  /// arithmetic stays, since keeping its result would take a register.
  void hoist_from(ValueId loop) {
    const ValueId body = body_of(loop);
    std::vector<bool> is_invariant(source_.code.size());
    const auto is_outside = [&](ValueId id) { return id < loop || is_invariant[static_cast<std::size_t>(id)]; };
    for (ValueId id = loop + 1; source_[id].op != Op::EndLoop; ++id) {
      const Instruction& each = source_[id];
      if (each.op == Op::BreakUnless && id >= body) return;
      if (each.op == Op::If || each.op == Op::Loop) id = end_of(id);
      const bool reads_input = each.op == Op::Load && source_.memories[each.attribute].space == Space::Input;
      if (!(reads_input || is_arithmetic(each.op)) || !std::ranges::all_of(each.operands, is_outside)) continue;
      is_invariant[static_cast<std::size_t>(id)] = true;
      if (reads_input || each.op == Op::Div || each.op == Op::Sqrt) hoist(id, body);
    }
  }

  /// With what it needs of the body. The head has been copied in front of the loop already.
  void hoist(ValueId id, ValueId body) {
    if (id < body || is_hoisted_[static_cast<std::size_t>(id)]) return;
    for (const ValueId operand : source_[id].operands) hoist(operand, body);
    copy(id);
    is_hoisted_[static_cast<std::size_t>(id)] = true;
  }

  const Kernel& source_;
  Kernel result_ = source_.without_code();
  std::vector<ValueId> renamed_;
  std::vector<bool> is_hoisted_;
};

}  // namespace

Kernel rotate_loops(const Kernel& kernel) { return LoopRotator(kernel).run(); }

}  // namespace tenure::ir
