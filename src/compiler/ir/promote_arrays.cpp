#include <map>

#include "compiler/ir/passes.hpp"

namespace tenure::ir {
namespace {

std::vector<bool> find_promoted(const Kernel& kernel) {
  std::vector<bool> is_promoted;
  is_promoted.reserve(kernel.memories.size());
  for (const Memory& memory : kernel.memories) is_promoted.push_back(memory.space == Space::Private);
  for (const Instruction& access : kernel.code) {
    if (op_class(access.op) != OpClass::Memory) continue;
    const Instruction& index = kernel[access.operands[0]];
    const auto count = static_cast<std::uint64_t>(kernel.memories[access.attribute].element_count);
    const bool is_plain =
        !is_atomic(access.op) && access.type.lanes == 1 && access.operands[access.op == Op::Load ? 1 : 2] == no_value;
    if (!is_plain || index.op != Op::Constant || index.attribute >= count) is_promoted[access.attribute] = false;
  }
  return is_promoted;
}

}  // namespace

Kernel promote_arrays(const Kernel& kernel) {
  const std::vector<bool> is_promoted = find_promoted(kernel);
  Kernel result = kernel.without_code();
  result.memories.clear();
  std::vector<std::uint64_t> renumbered;
  for (std::size_t memory = 0; memory < kernel.memories.size(); ++memory) {
    renumbered.push_back(result.memories.size());
    if (!is_promoted[memory]) result.memories.push_back(kernel.memories[memory]);
  }

  std::vector<ValueId> renamed;
  // Keyed by memory and element index.
  std::map<std::pair<std::uint64_t, std::uint64_t>, ValueId> variables;
  for (const Instruction& original : kernel.code) {
    Instruction instruction = with_operands(original, renamed);
    const bool is_access = op_class(instruction.op) == OpClass::Memory;
    if (is_access && is_promoted[instruction.attribute]) {
      const ValueId stored = instruction.operands[1];
      const auto [entry, is_new] =
          variables.try_emplace({instruction.attribute, kernel[original.operands[0]].attribute}, result.size());
      const Op op = is_new ? Op::Variable : instruction.op == Op::Load ? Op::Get : Op::Set;
      instruction = {op, instruction.type,
                     is_new ? Operands{stored, no_value, no_value} : Operands{entry->second, stored, no_value}};
    } else if (is_access) {
      instruction.attribute = renumbered[instruction.attribute];
    }
    renamed.push_back(result.append(instruction));
  }
  return result;
}

}  // namespace tenure::ir
