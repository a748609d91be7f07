#include <map>
#include <tuple>

#include "compiler/ir/passes.hpp"

namespace tenure::ir {
namespace {

/// Whether equal operands always give an equal result.
bool is_pure(const Kernel& kernel, const Instruction& instruction) {
  if (instruction.op == Op::Load) return kernel.memories[instruction.attribute].space == Space::Input;
  const OpClass of = op_class(instruction.op);
  return is_elementwise(instruction.op) || of == OpClass::Source || of == OpClass::Lanes;
}

/// A Set counts only if its variable is read. In a loop that read can stand before the Set, where a backward walk
/// meets it too late, so the walk is repeated.
std::vector<bool> find_used(const Kernel& kernel) {
  std::vector<bool> used(kernel.code.size());
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    for (std::size_t id = kernel.code.size(); id-- > 0;) {
      const Instruction& instruction = kernel.code[id];
      if (instruction.op == Op::Set ? used[static_cast<std::size_t>(instruction.operands[0])]
                                    : has_effect(instruction.op))
        used[id] = true;
      if (!used[id]) continue;
      for (const ValueId operand : instruction.operands) {
        if (operand == no_value || used[static_cast<std::size_t>(operand)]) continue;
        used[static_cast<std::size_t>(operand)] = true;
        has_grown = has_grown || kernel[operand].op == Op::Variable;
      }
    }
  }
  return used;
}

}  // namespace

Kernel simplify(const Kernel& kernel) {
  using Key = std::tuple<Op, DType, int, Operands, std::uint64_t>;
  const std::vector<bool> used = find_used(kernel);
  Kernel result = kernel.without_code();
  std::vector<ValueId> renamed(kernel.code.size(), no_value);
  std::map<Key, ValueId> visible;
  std::vector<std::vector<Key>> defined_in_block(1);

  for (std::size_t id = 0; id < kernel.code.size(); ++id) {
    if (!used[id]) continue;
    const Instruction instruction = with_operands(kernel.code[id], renamed);
    const Op op = instruction.op;
    if (op == Op::Else || op == Op::EndIf || op == Op::EndLoop) {
      for (const Key& key : defined_in_block.back()) visible.erase(key);
      defined_in_block.pop_back();
    }
    if (op == Op::If || op == Op::Else || op == Op::Loop) defined_in_block.emplace_back();

    if (op == Op::Copy) {
      renamed[id] = instruction.operands[0];
    } else if (is_pure(kernel, instruction)) {
      const Key key{op, instruction.type.dtype, instruction.type.lanes, instruction.operands, instruction.attribute};
      const auto [entry, is_new] = visible.try_emplace(key, no_value);
      if (is_new) {
        entry->second = result.append(instruction);
        defined_in_block.back().push_back(key);
      }
      renamed[id] = entry->second;
    } else {
      renamed[id] = result.append(instruction);
    }
  }
  return result;
}

}  // namespace tenure::ir
