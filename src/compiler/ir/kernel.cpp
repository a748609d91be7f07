#include "compiler/ir/kernel.hpp"

#include <algorithm>

namespace tenure::ir {

bool is_passed_between_items(const Kernel& kernel, std::size_t memory) {
  const auto reads = [&](const Instruction& each) {
    return (each.op == Op::Load || is_atomic(each.op)) && each.attribute == memory;
  };
  return kernel.memories[memory].space == Space::Output && std::ranges::any_of(kernel.code, reads) &&
         std::ranges::count(kernel.code, Op::Barrier, &Instruction::op) != 0;
}

bool is_worth_unrolling(const Kernel& kernel, ValueId loop) {
  constexpr std::uint64_t max_trips = 32;
  constexpr std::uint64_t max_instructions = 4096;
  const std::uint64_t trips = kernel[loop].attribute;
  if (trips == 0 || trips > max_trips) return false;
  std::uint64_t instructions = 0;
  for (ValueId id = loop + 1; kernel[id].op != Op::EndLoop; ++id) {
    const Op op = kernel[id].op;
    if (op == Op::Loop || op == Op::Barrier || op_class(op) == OpClass::Function) return false;
    if (op != Op::Get && op != Op::Set && op_class(op) != OpClass::Source) instructions += trips;
  }
  return instructions <= max_instructions;
}

Hash hash_of(const Kernel& kernel) {
  KeyBuilder key;
  key.add(kernel.group_size, kernel.resident_groups, kernel.argument_count, kernel.memories.size());
  for (const Memory& memory : kernel.memories)
    key.add(KeyBuilder::packed(memory.space, memory.dtype), memory.argument_slot, memory.element_count);
  const auto pair = [](std::uint32_t low, std::uint32_t high) { return std::uint64_t{high} << 32 | low; };
  for (const auto& [op, type, operands, attribute] : kernel.code) {
    const auto head = static_cast<std::uint32_t>(KeyBuilder::packed(op, type.dtype) | type.lanes << 16);
    key.add(pair(head, operands[0]), pair(operands[1], operands[2]), attribute);
  }
  return key.hash();
}

}  // namespace tenure::ir
