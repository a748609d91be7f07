#pragma once

#include <cstddef>
#include <vector>

#include "compiler/interpreter/loops.hpp"
#include "compiler/ir/kernel.hpp"
#include "compiler/ir/target.hpp"

// Takes an elementwise op, and applies it to arrays in host memory with no compiler. It interprets the IR that a kernel
// would be generated from, one instruction at a time for many elements, so the bits are the same.

namespace tenure::interpreter {

class ElementProgram {
 public:
  /// `first` is the dtype of the first operand, which decides those of the others. The program lives as long as the
  /// process. `target` must be the host's. Thread-safe.
  static const ElementProgram& of(ir::Op op, DType result, DType first, const ir::Target& target);

  /// Takes what a `Loop` takes, but a bool may be any byte, and all operands may be uniform if `count` is 1. The thread
  /// must be in the default floating-point mode.
  void run(void* result, const LoopOperands& operands, std::size_t count, unsigned uniform) const {
    if (only_loop_ == nullptr) return run_steps(result, operands, count, uniform);
    only_loop_(result, operands, count, count > 1 ? uniform : 0);
  }

  /// Whether it is one primitive, such as an addition, which a kernel does no faster.
  bool is_one_loop() const { return only_loop_ != nullptr; }
  std::int64_t instruction_count() const { return std::ssize(steps_); }

 private:
  /// One instruction. Its values are named by the positions of the steps that make them.
  struct Step {
    ir::Op op = ir::Op::Copy;
    Loop loop = nullptr;
    ir::Operands operands = ir::no_operands;
    /// A constant's bits; for control flow, the step to go on after; for a load, the operand of the program.
    std::uint64_t attribute = 0;
    /// For a load or a store: which part of each element, of how many.
    int part = 0;
    int part_count = 1;
    std::size_t value_bytes = 0;
    /// Which strip of scratch memory holds the value. With none, it goes straight to the result.
    int strip = -1;
  };

  class Run;

  ElementProgram(ir::Op op, DType result, DType first, const ir::Target& target);
  void translate(const ir::Kernel& kernel, const std::vector<DType>& operands, DType result);
  void link_control_flow();
  void assign_strips();
  void run_steps(void* result, const LoopOperands& operands, std::size_t count, unsigned uniform) const;

  std::vector<Step> steps_;
  int strip_count_ = 0;
  /// If the op is a single primitive on its operands, as an addition is.
  Loop only_loop_ = nullptr;
};

}  // namespace tenure::interpreter
