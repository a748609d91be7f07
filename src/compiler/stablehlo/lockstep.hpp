#pragma once

#include <optional>

#include "compiler/ir/kernel.hpp"
#include "compiler/stablehlo/builder.hpp"

// Takes a kernel without vectors, and emits ops that run all its items in lockstep: each of its values becomes a tensor
// with an element for each item. Branches become selects, a loop runs until every item is done, and a barrier is
// nothing.

namespace tenure::stablehlo {

/// Whether an elementwise op needs no expansion into others.
bool is_native(ir::Op op);

/// A subclass decides what memory is.
class Lockstep {
 public:
  Lockstep(Builder& builder, const ir::Kernel& kernel, Shape shape)
      : builder_(builder), kernel_(kernel), shape_(std::move(shape)), values_(kernel.code.size()) {}
  Lockstep(const Lockstep&) = delete;
  Lockstep& operator=(const Lockstep&) = delete;
  virtual ~Lockstep() = default;

  void run() { run_block(0); }

 protected:
  /// The value of a load, an argument, an id or an exchange.
  virtual Value fetch(const ir::Instruction& instruction) = 0;
  virtual void store(const ir::Instruction& instruction) = 0;
  /// The tensor that stores to this memory replace, if there is one.
  virtual Value* contents_of(std::uint64_t /*memory*/) { return nullptr; }

  Value& at(ir::ValueId id) { return values_[static_cast<std::size_t>(id)]; }

  Builder& builder_;
  const ir::Kernel& kernel_;
  const Shape shape_;
  /// The mask of active items; empty while all are active.
  std::optional<Value> active_;

 private:
  /// Translates instructions up to the end of the current block, and returns the instruction that ends it.
  ir::ValueId run_block(ir::ValueId id);
  ir::ValueId run_if(ir::ValueId id);
  ir::ValueId run_loop(ir::ValueId loop);
  /// The variables from before a loop that it sets, and the memories that it stores to.
  std::vector<Value*> changed_by(ir::ValueId loop);
  void narrow(const Value& condition);
  Values any(const Value& flags);
  /// An optimisation barrier: returns the same number, but XLA cannot merge the op that made it with the next, as it
  /// would in `a * b + c` and `log(exp(x))`.
  Value fenced(const Value& x);
  Value compute(const ir::Instruction& instruction);
  Value compute(const ir::Instruction& instruction, const Values& operands);

  /// Indexed by ValueId. For an Op::Variable it is the current value.
  Values values_;
};

}  // namespace tenure::stablehlo
