#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "compiler/trace/trace.hpp"

// Takes the branches, loops and early exits of a user's kernel, and emits structured control flow in the IR.

namespace tenure::lang {

/// Tracks the open branches and loops (blocks) of a kernel that is being traced. The IR has no jumps, so `break_`,
/// `continue_` and `return_` clear flags, and the code after them is guarded by those flags. A block is identified by
/// the instruction that opens it.
class Flow {
 public:
  ir::ValueId begin_if(const tracing::Value& condition);
  ir::ValueId begin_else();
  /// `is_counted` marks a `range` loop, which always terminates.
  ir::ValueId begin_loop(const std::function<tracing::Value()>& condition, bool is_counted);
  void end_block(ir::ValueId block);
  void end_kernel();

  enum class Exit : std::uint8_t { Break, Continue, Return };

  void leave(Exit exit);

  bool is_visible(ir::ValueId id) const {
    return id >= std::ssize(is_hidden_) || !is_hidden_[static_cast<std::size_t>(id)];
  }

  /// A `while_` loop that searches an array could run forever once it is past the end. So if such a loop has a
  /// bounds-checked read, it gets an extra test that exits after a fault.
  struct FaultExit {
    ir::ValueId loop;
    ir::ValueId test;
  };

  void note_checked_read();
  const std::vector<FaultExit>& fault_exits() const { return fault_exits_; }

 private:
  enum class Kind : std::uint8_t { Kernel, If, Else, Condition, Loop };

  struct Block {
    Kind kind = Kind::Kernel;
    ir::ValueId begin = 0;
    /// The number of `if`s on exit flags that are open in this block.
    int guards = 0;
    /// Whether the item continues with the code after the block. Each block has its own flag, so that a divergent exit
    /// does not make an earlier, uniform exit look divergent.
    std::optional<tracing::Variable> goes_on = std::nullopt;
    /// Whether any early exit clears `goes_on`.
    bool is_left = false;

    // The members from here on are for loops only.
    std::optional<tracing::Variable> is_running = std::nullopt;
    ir::ValueId running_test = ir::no_value;
    ir::ValueId fault_test = ir::no_value;
    ir::ValueId body = ir::no_value;
    bool is_counted = false;
    bool is_broken = false;
    bool has_checked_read = false;
  };

  /// The `if` that has just ended, which `begin_else` reopens.
  struct EndedIf {
    Block block;
    ir::ValueId end = 0;
    ir::ValueId next = 0;
  };

  Block& open(Kind kind, ir::Op op, std::initializer_list<tracing::Value> operands = {});
  void check_depth() const;
  void open_guard(const tracing::Value& condition);
  void close_guards();
  void end_loop(const Block& loop);
  std::size_t innermost_loop() const;

  std::vector<Block> open_ = std::vector<Block>(1);
  std::vector<bool> is_hidden_;
  std::optional<EndedIf> ended_if_;
  std::vector<FaultExit> fault_exits_;
};

/// Replaces an instruction that has no result with a no-op.
inline void erase(ir::Kernel& kernel, ir::ValueId id) { kernel.code[static_cast<std::size_t>(id)] = {}; }

}  // namespace tenure::lang
