#include "compiler/math/expand.hpp"

#include "base/error.hpp"
#include "compiler/math/arithmetic.hpp"
#include "compiler/math/functions.hpp"
#include "compiler/math/narrow_float.hpp"
#include "compiler/math/threefry.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::math {

using ir::Op;

namespace {

tracing::Value expansion(const ir::Instruction& instruction) {
  const tracing::Value a = tracing::Value::from_id(instruction.operands[0]);
  const tracing::Value b = ir::operand_count(instruction.op) > 1 ? tracing::Value::from_id(instruction.operands[1]) : a;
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
    case Op::Gcd: return gcd(a, b);
    case Op::Round: return round(a);
    case Op::CopySign: return copy_sign(a, b);
    case Op::NextAfter: return next_after(a, b);
    case Op::LogAddExp: return log_add_exp(a, b);
    case Op::Threefry: return threefry(a, b);
    case Op::ClampIndex: return clamp_index(a, b);
    case Op::BadIndex: return bad_index(a, b);
    case Op::Exp: return exp(a);
    case Op::Log: return log(a);
    case Op::Sin: return sin(a);
    case Op::Cos: return cos(a);
    case Op::Tanh: return tanh(a);
    case Op::Expm1: return expm1(a);
    case Op::Log1p: return log1p(a);
    case Op::Log2: return log2(a);
    case Op::Log10: return log10(a);
    case Op::Tan: return tan(a);
    case Op::Sinh: return sinh(a);
    case Op::Cosh: return cosh(a);
    case Op::Asin: return asin(a);
    case Op::Acos: return acos(a);
    case Op::Atan: return atan(a);
    case Op::Asinh: return asinh(a);
    case Op::Acosh: return acosh(a);
    case Op::Atanh: return atanh(a);
    case Op::Erf: return erf(a);
    case Op::Erfc: return erfc(a);
    case Op::Rsqrt: return 1 / sqrt(a);
    case Op::Atan2: return atan2(a, b);
    case Op::Hypot: return hypot(a, b);
    case Op::Pow: return pow(a, b);
    case Op::Fmod: return fmod(a, b);
    case Op::HalfToFloat: return decode_float(a, float_layout(float16));
    case Op::FloatToHalf: return encode_float(a, float_layout(float16));
    default: broken(formatted("{} has no expansion", ir::op_name(instruction.op)));
  }
}

bool is_expanded(const ir::Instruction& instruction, const ir::Target& target) {
  const Op op = instruction.op;
  if (op == Op::Rsqrt && instruction.type.dtype == float32 && target.reciprocal_sqrt) return false;
  if (op == Op::HalfToFloat || op == Op::FloatToHalf) return !target.half_conversions;
  const ir::OpClass of = ir::op_class(op);
  return of == ir::OpClass::Composite || (of == ir::OpClass::Function && !target.native_functions);
}

template <class Test>
ir::Kernel expand_where(const ir::Kernel& kernel, const ir::Target& target, const Test& is_wanted) {
  return tracing::build_kernel(target, kernel.without_code(), [&] {
    std::vector<ir::ValueId> renamed;
    for (const ir::Instruction& original : kernel.code) {
      const ir::Instruction instruction = ir::with_operands(original, renamed);
      renamed.push_back(is_wanted(instruction) ? expansion(instruction).id()
                                               : tracing::current_kernel().append(instruction));
    }
  });
}

}  // namespace

ir::Kernel expand(const ir::Kernel& kernel, const ir::Target& target) {
  return expand_where(kernel, target, [&](const ir::Instruction& each) { return is_expanded(each, target); });
}

ir::Kernel expand(const ir::Kernel& kernel, const ir::Target& target, bool (*is_native)(Op)) {
  return expand_where(kernel, target, [&](const ir::Instruction& each) {
    const ir::OpClass of = ir::op_class(each.op);
    return (of == ir::OpClass::Composite || of == ir::OpClass::Function) && !is_native(each.op);
  });
}

}  // namespace tenure::math
