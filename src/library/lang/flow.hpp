#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "compiler/trace/trace.hpp"

namespace tenure::lang {

/// The blocks of a kernel that is being traced. The IR has no jumps, so an early exit clears flags, and what follows
/// the exit is put under a test of them. A block's number is the instruction that opens it.
class Flow {
 public:
  ir::ValueId begin_if(const trace::Value& condition);
  ir::ValueId begin_else();
  /// A counted loop is sure to end.
  ir::ValueId begin_loop(const std::function<trace::Value()>& condition, bool is_counted);
  void end_block(ir::ValueId block);
  void end_kernel();

  enum class Exit : std::uint8_t { Break, Continue, Return };

  void leave(Exit exit);

  bool is_visible(ir::ValueId id) const {
    return id >= std::ssize(is_hidden_) || !is_hidden_[static_cast<std::size_t>(id)];
  }

  /// A loop that searches an array would go on for ever past its end. So a loop that is not counted, and has a checked
  /// read, has a second test, which a fault fails.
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
    /// The tests of flags that are open in it.
    int guards = 0;
    /// Whether the item goes on with what follows the block. Each block has a flag of its own, so that an exit at which
    /// items part ways does not make an earlier one seem to.
    std::optional<trace::Variable> goes_on = std::nullopt;
    /// Whether anything clears that flag.
    bool is_left = false;

    // Of a loop.
    std::optional<trace::Variable> is_running = std::nullopt;
    ir::ValueId running_test = ir::no_value;
    ir::ValueId fault_test = ir::no_value;
    ir::ValueId body = ir::no_value;
    bool is_counted = false;
    bool is_broken = false;
    bool has_checked_read = false;
  };

  /// What `begin_else` takes back.
  struct EndedIf {
    Block block;
    ir::ValueId end = 0;
    ir::ValueId next = 0;
  };

  Block& open(Kind kind, ir::Op op, std::initializer_list<trace::Value> operands = {});
  void check_depth() const;
  void open_guard(const trace::Value& condition);
  void close_guards();
  void end_loop(const Block& loop);
  std::size_t innermost_trip() const;

  std::vector<Block> open_ = std::vector<Block>(1);
  std::vector<bool> is_hidden_;
  std::optional<EndedIf> ended_if_;
  std::vector<FaultExit> fault_exits_;
};

/// Makes an instruction that has no result do nothing.
inline void erase(ir::Kernel& kernel, ir::ValueId id) { kernel.code[static_cast<std::size_t>(id)] = {}; }

}  // namespace tenure::lang
