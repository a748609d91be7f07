#pragma once

#include <functional>

#include "compiler/ir/target.hpp"
#include "compiler/trace/value.hpp"

// The tracing front end in which kernels are written. C++ code that uses these arrays, variables and control-flow
// functions runs once, and produces an `ir::Kernel`.

namespace tenure::tracing {

using Block = std::function<void()>;

/// Runs `body` and returns `start` with the instructions that it traced.
ir::Kernel build_kernel(const ir::Target& target, ir::Kernel start, const Block& body);

ir::Kernel& current_kernel();
const ir::Target& current_target();

/// Declares the kernel's next argument as a scalar.
Value scalar_argument(DType dtype);
Value group_id(DType dtype);
Value item_id(DType dtype);

/// An array of elements. Indices are `int32` or `int64`, and may be negative. A mask is a bool, or the literal `true`.
class Array {
 public:
  /// These two declare the kernel's next argument as an address.
  static Array input(DType dtype) { return {ir::Space::Input, dtype, 0}; }
  static Array output(DType dtype) { return {ir::Space::Output, dtype, 0}; }
  static Array shared(DType dtype, std::int64_t element_count) { return {ir::Space::Shared, dtype, element_count}; }
  static Array local(DType dtype, std::int64_t element_count) { return {ir::Space::Private, dtype, element_count}; }
  /// An array that the kernel has already declared.
  static Array existing(std::uint64_t memory) { return {current_kernel().memories[memory].dtype, memory}; }

  std::uint64_t memory() const { return memory_; }
  /// An input's memory, read as `uint32` words.
  Array as_words() const;

  /// One element for each lane of `index`.
  Value load(const Value& index, const Value& mask = true) const { return load_run(index, index.lanes(), mask); }
  /// `lanes` consecutive elements, from the scalar `index` on.
  Value load_run(const Value& index, int lanes, const Value& mask = true) const;
  /// With a scalar index, the lanes of `value` go to consecutive elements.
  void store(const Value& index, const Value& value, const Value& mask = true) const;
  /// Prefetches the cache line of an element, which may lie outside the array.
  void prefetch(const Value& index) const;
  /// See `ir::Memory::bypasses_cache`.
  void bypass_cache() const { current_kernel().memories[memory_].bypasses_cache = true; }
  /// Op::AtomicAdd or Op::AtomicMax, for each lane of `index`.
  void combine(ir::Op op, const Value& index, const Value& value, const Value& mask = true) const;
  /// Any atomic on one element; it gives the old value. Only Op::AtomicCas takes `expected`.
  Value atomic(ir::Op op, const Value& index, const Value& value, const Value& expected = {}) const;

 private:
  Array(DType dtype, std::uint64_t memory) : dtype_(dtype), memory_(memory) {}
  Array(ir::Space space, DType dtype, std::int64_t element_count);

  DType dtype_;
  std::uint64_t memory_;
};

/// A mutable local, which keeps the type of its first value.
class Variable {
 public:
  explicit Variable(const Value& initial);

  /// The one that an Op::Variable of the current kernel declares.
  static Variable from_id(ir::ValueId id);

  ir::ValueId id() const { return variable_.id(); }
  Value get() const;
  void set(const Value& value) const;

 private:
  Variable() = default;

  Value variable_;
};

/// Conditions are scalar bools; a literal one is decided while tracing.
void if_then(const Value& condition, const Block& then_block, const Block& else_block = {});
void while_loop(const std::function<Value()>& condition, const Block& body);
/// Like `while_loop`, for a body that changes nothing once the condition is false. On a target that limits loop
/// iterations, the body is unrolled several times.
void until_settled(const std::function<Value()>& condition, const Block& body);
/// `for (i = begin; i < end; i += step)`, with `i` of dtype `dtype`.
void for_range(DType dtype, const Value& begin, const Value& end, const Value& step,
               const std::function<void(const Value&)>& body);
void barrier();

}  // namespace tenure::tracing
