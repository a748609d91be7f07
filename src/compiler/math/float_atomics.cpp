#include "compiler/math/float_atomics.hpp"

#include "compiler/trace/trace.hpp"

namespace tenure::math {
namespace {

using ir::Op;
using tracing::Value;

bool adds_floats(const ir::Memory& memory, const ir::Target& target) {
  if (memory.space == ir::Space::Shared) return target.shared_float_atomic_add;
  return memory.dtype == float32 ? target.float32_atomic_add : target.float64_atomic_add;
}

/// Performs the atomic as a compare-and-swap loop, and returns the old bits.
Value update_by_swapping(const ir::Instruction& atomic) {
  const tracing::Array bits = tracing::Array::existing(atomic.attribute);
  const Value index = Value::from_id(atomic.operands[0]);
  const Value operand = Value::from_id(atomic.operands[1]);
  const Op op = atomic.op == Op::AtomicAdd ? Op::Add : atomic.op == Op::AtomicMin ? Op::Minimum : Op::Maximum;
  const tracing::Variable old(bits.load(index));
  const auto has_failed = [&] {
    const Value expected = old.get();
    const Value wanted = bitcast(tracing::apply(op, {bitcast(expected, operand.dtype()), operand}), expected.dtype());
    const Value found = bits.atomic(Op::AtomicCas, index, wanted, expected);
    old.set(found);
    return found != expected;
  };
  tracing::while_loop(has_failed, [] {});
  return old.get();
}

ir::ValueId access_bits(ir::Instruction access) {
  const DType dtype = access.type.dtype;
  const Op op = access.op;
  if (op == Op::AtomicAdd || op == Op::AtomicMin || op == Op::AtomicMax)
    return bitcast(update_by_swapping(access), dtype).id();
  access.type.dtype = unsigned_like(dtype);
  const std::size_t value_count = op == Op::Load ? 0 : op == Op::AtomicCas ? 2 : 1;
  for (std::size_t position = 1; position <= value_count; ++position)
    access.operands[position] = bitcast(Value::from_id(access.operands[position]), access.type.dtype).id();
  const ir::ValueId id = tracing::current_kernel().append(access);
  return op == Op::Store ? id : bitcast(Value::from_id(id), dtype).id();
}

}  // namespace

ir::Kernel swap_float_atomics(const ir::Kernel& kernel, const ir::Target& target) {
  ir::Kernel start = kernel.without_code();
  for (const ir::Instruction& each : kernel.code) {
    if (!ir::is_atomic(each.op) || !is_float(each.type.dtype)) continue;
    if (each.op != Op::AtomicAdd || !adds_floats(kernel.memories[each.attribute], target))
      start.memories[each.attribute].dtype = unsigned_like(each.type.dtype);
  }
  return tracing::build_kernel(target, start, [&] {
    std::vector<ir::ValueId> renamed;
    for (const ir::Instruction& original : kernel.code) {
      const ir::Instruction instruction = ir::with_operands(original, renamed);
      const bool is_retyped = ir::op_class(instruction.op) == ir::OpClass::Memory &&
                              start.memories[instruction.attribute].dtype != instruction.type.dtype;
      renamed.push_back(is_retyped ? access_bits(instruction) : tracing::current_kernel().append(instruction));
    }
  });
}

}  // namespace tenure::math
