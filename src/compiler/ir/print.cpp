#include "base/dtype.hpp"
#include "base/format.hpp"
#include "compiler/ir/kernel.hpp"

namespace tenure::ir {
namespace {

std::string print_type(Type type) {
  return type.lanes == 1 ? std::string(dtype_name(type.dtype)) : formatted("{}x{}", dtype_name(type.dtype), type.lanes);
}

std::string print_attribute(const Instruction& instruction) {
  const DType dtype = instruction.type.dtype;
  switch (instruction.op) {
    case Op::Constant:
      return is_float(dtype) ? formatted(" {}", float_value(dtype, instruction.attribute))
                             : formatted(" {}", integer_value(dtype, instruction.attribute));
    case Op::Argument:
    case Op::Extract:
    case Op::Insert:
    case Op::LanesXor:
    case Op::LanesUp:
    case Op::ItemsXor:
    case Op::ItemsUp: return formatted(" #{}", instruction.attribute);
    default:
      if (op_class(instruction.op) == OpClass::Matrix) return formatted(" #{:x}", instruction.attribute);
      return op_class(instruction.op) == OpClass::Memory ? formatted(" m{}", instruction.attribute) : "";
  }
}

}  // namespace

std::string print(const Kernel& kernel) {
  std::string text = formatted("kernel: {} items a group, {} arguments\n", kernel.group_size, kernel.argument_count);
  for (std::size_t id = 0; id < kernel.memories.size(); ++id) {
    const Memory& memory = kernel.memories[id];
    text += formatted("m{}: {} ", id, dtype_name(memory.dtype));
    text += is_argument(memory.space)
                ? formatted("{} #{}\n", memory.space == Space::Input ? "input" : "output", memory.argument_slot)
                : formatted("{}[{}]\n", memory.space == Space::Shared ? "shared" : "private", memory.element_count);
  }
  std::size_t depth = 0;
  for (ValueId id = 0; id < kernel.size(); ++id) {
    const Instruction& instruction = kernel[id];
    const Op op = instruction.op;
    if (depth > 0 && (op == Op::Else || op == Op::EndIf || op == Op::EndLoop)) --depth;
    text.append(2 * depth, ' ');
    if (has_result(op)) text += formatted("%{}: {} = ", id, print_type(instruction.type));
    text += formatted("{}{}", op_name(op), print_attribute(instruction));
    for (const ValueId operand : instruction.operands) {
      if (operand != no_value) text += formatted(" %{}", operand);
    }
    text += '\n';
    if (op == Op::If || op == Op::Else || op == Op::Loop) ++depth;
  }
  return text;
}

}  // namespace tenure::ir
