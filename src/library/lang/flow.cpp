#include "library/lang/flow.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "library/lang/tracer.hpp"

namespace tenure::lang {
namespace {

using ir::Op;
using ir::ValueId;

/// The nesting limit. SPIR-V allows 1023, but compilers recurse over the nesting.
constexpr int max_depth = 200;

ValueId next_id() { return tracing::current_kernel().size(); }
tracing::Value truth(bool value) { return tracing::constant(bool_, value); }

/// Whether anything that the loop does can change its condition, which lies between `begin` and `body`.
bool can_end(ValueId begin, ValueId body) {
  const ir::Kernel& kernel = tracing::current_kernel();
  std::set<ValueId> changed;
  for (ValueId id = begin; id < kernel.size(); ++id) {
    if (kernel[id].op == Op::Set) changed.insert(kernel[id].operands[0]);
  }
  return std::any_of(kernel.code.begin() + begin, kernel.code.begin() + body, [&](const ir::Instruction& each) {
    if (ir::op_class(each.op) == ir::OpClass::Memory) return kernel.memories[each.attribute].space != ir::Space::Input;
    return each.op == Op::Get && changed.contains(each.operands[0]);
  });
}

[[noreturn]] void refuse_host_exit() {
  refuse<ValueError>("a loop of the kernel was left with the host's `break` or `return`; write break_() or return_()");
}

}  // namespace

Flow::Block& Flow::open(Kind kind, Op op, std::initializer_list<tracing::Value> operands) {
  check_depth();
  const tracing::Variable goes_on(truth(true));
  return open_.emplace_back(Block{.kind = kind, .begin = tracing::emit(op, {}, operands).id(), .goes_on = goes_on});
}

void Flow::check_depth() const {
  int depth = 0;
  for (const Block& block : open_) depth += 1 + block.guards;
  if (depth > max_depth) refuse<ValueError>("branches, loops and early exits are nested more than {} deep", max_depth);
}

ValueId Flow::begin_if(const tracing::Value& condition) { return open(Kind::If, Op::If, {condition}).begin; }

ValueId Flow::begin_else() {
  if (!ended_if_ || ended_if_->next != next_id()) refuse<ValueError>("else_ must directly follow an if_");
  const EndedIf ended = *std::exchange(ended_if_, std::nullopt);
  if (ended.block.is_left) --open_.back().guards;
  tracing::current_kernel().code.resize(static_cast<std::size_t>(ended.end));
  Block& block = open_.emplace_back(ended.block);
  block.kind = Kind::Else;
  block.begin = tracing::emit(Op::Else, {}).id();
  return block.begin;
}

ValueId Flow::begin_loop(const std::function<tracing::Value()>& condition, bool is_counted) {
  const tracing::Variable is_running(truth(true));
  const ValueId begin = open(Kind::Condition, Op::Loop).begin;
  open_.back().running_test = tracing::emit(Op::BreakUnless, {}, {is_running.get()}).id();
  const std::optional<FaultLog>& faults = Tracer::current().faults;
  if (faults && !is_counted) open_.back().fault_test = tracing::emit(Op::BreakUnless, {}, {faults->is_clean()}).id();
  const tracing::Value holds = condition();
  if (open_.back().begin != begin) refuse_host_exit();
  Block& loop = open_.back();
  loop.body = tracing::emit(Op::BreakUnless, {}, {holds}).id();
  loop.kind = Kind::Loop;
  loop.is_counted = is_counted;
  loop.is_running = is_running;
  return begin;
}

void Flow::end_loop(const Block& loop) {
  ir::Kernel& kernel = tracing::current_kernel();
  if (!loop.is_counted && !loop.is_broken && !can_end(std::max(loop.running_test, loop.fault_test), loop.body))
    refuse<ValueError>(
        "a while_ loop would never end, for nothing in it changes its condition; keep what changes in a variable");
  if (!loop.is_broken) erase(kernel, loop.running_test);
  if (loop.fault_test != ir::no_value && loop.has_checked_read) {
    fault_exits_.push_back({loop.begin, loop.fault_test});
  } else if (loop.fault_test != ir::no_value) {
    erase(kernel, loop.fault_test);
  }
}

void Flow::end_block(ValueId number) {
  if (open_.size() == 1 || open_.back().begin != number) refuse_host_exit();
  close_guards();
  const Block block = open_.back();
  open_.pop_back();
  if (block.kind == Kind::Loop) end_loop(block);
  const ValueId end = next_id();
  is_hidden_.resize(static_cast<std::size_t>(end));
  std::fill(is_hidden_.begin() + block.begin, is_hidden_.end(), true);
  tracing::emit(block.kind == Kind::Loop ? Op::EndLoop : Op::EndIf, {});
  if (block.is_left) open_guard(block.goes_on->get());
  ended_if_ = block.kind == Kind::If ? std::optional(EndedIf{block, end, next_id()}) : std::nullopt;
}

void Flow::end_kernel() {
  if (open_.size() != 1) refuse_host_exit();
  close_guards();
}

std::size_t Flow::innermost_loop() const {
  std::size_t level = open_.size() - 1;
  while (open_[level].kind == Kind::If || open_[level].kind == Kind::Else) --level;
  return level;
}

void Flow::open_guard(const tracing::Value& condition) {
  check_depth();
  tracing::emit(Op::If, {}, {condition});
  ++open_.back().guards;
}

void Flow::close_guards() {
  std::vector<ir::Instruction>& code = tracing::current_kernel().code;
  for (int& guards = open_.back().guards; guards > 0; --guards) {
    if (code.back().op == Op::If) {
      code.back() = {};
    } else {
      tracing::emit(Op::EndIf, {});
    }
  }
}

void Flow::leave(Exit exit) {
  const std::size_t target = exit == Exit::Return ? 0 : innermost_loop();
  if (exit != Exit::Return && target == 0) refuse<ValueError>("break_ and continue_ need a loop around them");
  if (std::any_of(open_.begin() + static_cast<std::ptrdiff_t>(target), open_.end(),
                  [](const Block& block) { return block.kind == Kind::Condition; }))
    refuse<ValueError>("the condition of a while_ loop cannot be left early");
  for (std::size_t level = target; level < open_.size(); ++level) {
    Block& block = open_[level];
    if (level > target) {
      block.goes_on->set(false);
      block.is_left = true;
    }
    if (!block.is_running || exit == Exit::Continue) continue;
    block.is_running->set(false);
    block.is_broken = true;
  }
  open_guard(truth(false));
}

void Flow::note_checked_read() {
  for (Block& block : open_) block.has_checked_read = true;
}

}  // namespace tenure::lang
