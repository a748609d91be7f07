#include "math/expand.hpp"

#include "base/error.hpp"
#include "dsl/trace.hpp"
#include "math/arithmetic.hpp"
#include "math/functions.hpp"

namespace tenure::math {

using ir::Op;

namespace {

dsl::Value expansion(const ir::Instruction& instruction) {
  const dsl::Value a = dsl::Value::from_id(instruction.operands[0]);
  const dsl::Value b = ir::operand_count(instruction.op) > 1 ? dsl::Value::from_id(instruction.operands[1]) : a;
  switch (instruction.op) {
    case Op::Cast: return cast(a, instruction.type.dtype);
    case Op::Abs: return abs(a);
    case Op::Minimum: return minimum(a, b);
    case Op::Maximum: return maximum(a, b);
    case Op::FloorDivide: return floor_divide(a, b);
    case Op::Remainder: return remainder(a, b);
    case Op::ShiftLeft: return shift_left(a, b);
    case Op::ShiftRight: return shift_right(a, b);
    case Op::IntegerPow: return integer_pow(a, b);
    case Op::Exp: return exp(a);
    case Op::Log: return log(a);
    case Op::Sin: return sin(a);
    case Op::Cos: return cos(a);
    case Op::Tanh: return tanh(a);
    case Op::Pow: return pow(a, b);
    case Op::Fmod: return fmod(a, b);
    default: broken(formatted("{} has no expansion", ir::op_name(instruction.op)));
  }
}

}  // namespace

ir::Kernel expand(const ir::Kernel& kernel, const ir::Target& target) {
  return dsl::trace(target, kernel.without_code(), [&] {
    std::vector<ir::ValueId> renamed;
    for (const ir::Instruction& original : kernel.code) {
      const ir::Instruction instruction = ir::with_operands(original, renamed);
      const ir::OpClass of = ir::op_class(instruction.op);
      const bool expands = of == ir::OpClass::Composite || (of == ir::OpClass::Function && !target.native_functions);
      renamed.push_back(expands ? expansion(instruction).id() : dsl::current_kernel().append(instruction));
    }
  });
}

}  // namespace tenure::math
