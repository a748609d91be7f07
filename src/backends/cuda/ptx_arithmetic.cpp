#include "backends/cuda/ptx_arithmetic.hpp"

#include <optional>

#include "backends/cuda/ptx_division.hpp"
#include "backends/cuda/ptx_wide_integers.hpp"
#include "base/dtype.hpp"
#include "base/error.hpp"
#include "compiler/ir/hints.hpp"

namespace tenure::cuda {
namespace {

using ir::Op;
using ir::ValueId;

class ArithmeticEmitter {
 public:
  ArithmeticEmitter(PtxBody& body, const ir::Instruction& instruction)
      : body_(body),
        kernel_(body.kernel()),
        op_(instruction.op),
        operands_(instruction.operands),
        attribute_(instruction.attribute),
        dtype_(instruction.type.dtype),
        from_(kernel_[operands_[0]].type.dtype) {}

  std::string run() {
    switch (op_) {
      case Op::Copy: return operand(0);
      case Op::Bitcast: return wrapped(body_.in_register(from_, operand(0)));
      case Op::Convert: return convert();
      case Op::Select: return select();
      case Op::HalfToFloat: return body_.compute(dtype_, "cvt.f32.f16", body_.in_register(from_, operand(0)));
      case Op::FloatToHalf: return apply("cvt.rn.f16.f32");
      case Op::PackFloats:
        return body_.compute(dtype_,
                             static_cast<DType>(attribute_) == float16 ? "cvt.rn.f16x2.f32" : "cvt.rn.bf16x2.f32",
                             operand(1), operand(0));
      default: break;
    }
    if (from_ == bool_) return logic();
    if (ir::is_comparison(op_)) return compare();
    return is_float(dtype_) ? floating() : integer();
  }

 private:
  const std::string& operand(std::size_t position) const { return body_[operands_[position]]; }
  const ir::Instruction& source(std::size_t position) const { return kernel_[operands_[position]]; }
  std::string predicate(std::string_view opcode, const auto&... operands) {
    return body_.compute(bool_, formatted("{}.pred", opcode), operands...);
  }

  [[noreturn]] void refuse() const {
    broken(formatted("the PTX emitter cannot translate {} of {}", ir::op_name(op_), dtype_name(from_)));
  }

  /// One instruction on all the operands.
  std::string apply(std::string_view opcode) {
    std::vector<std::string> all;
    for (const ValueId id : operands_) {
      if (id != ir::no_value) all.push_back(body_[id]);
    }
    return body_.compute(dtype_, opcode, joined(all));
  }

  std::string typed(std::string_view name) const { return formatted("{}.{}", name, ptx_type(register_dtype(from_))); }
  std::string untyped(std::string_view name) const { return formatted("{}.{}", name, register_type(dtype_)); }

  /// Extends a narrow integer again, after an instruction that may have left its range.
  std::string wrapped(const std::string& result) {
    if (itemsize(dtype_) >= 4) return result;
    return body_.compute(dtype_, formatted("cvt.{}.{}", ptx_type(register_dtype(dtype_)), ptx_type(dtype_)), result);
  }

  std::string convert() {
    if (from_ == dtype_) return operand(0);
    if (dtype_ == bool_)
      return body_.compute(bool_, typed(is_float(from_) ? "setp.neu" : "setp.ne"), operand(0), ptx_literal(from_, 0));
    if (from_ == bool_) {
      const Bits one = is_float(dtype_) ? float_bits(dtype_, 1) : 1;
      return body_.compute(dtype_, "selp." + ptx_type(register_dtype(dtype_)), ptx_literal(dtype_, one),
                           ptx_literal(dtype_, 0), operand(0));
    }
    const auto cvt = [&](std::string_view rounding, DType to) {
      return apply(typed(formatted("cvt{}.{}", rounding, ptx_type(to))));
    };
    if (is_float(dtype_)) return cvt(from_ == float32 ? "" : ".rn", dtype_);
    if (is_float(from_)) return wrapped(cvt(".rzi", register_dtype(dtype_)));
    const bool keeps_register = register_type(from_) == register_type(dtype_);
    const bool keeps_value = itemsize(from_) < itemsize(dtype_) && (is_signed(dtype_) || !is_signed(from_));
    const std::string resized = keeps_register ? operand(0) : resize();
    return keeps_value ? resized : wrapped(resized);
  }

  /// Between 32 and 64 bits. Both types take the sign of the source: when the driver merges `cvt.s64.u32` into a shift,
  /// it extends the sign.
  std::string resize() {
    if (itemsize(dtype_) < 8) return apply("cvt.u32.u64");
    return apply(is_signed(from_) ? "cvt.s64.s32" : "cvt.u64.u32");
  }

  std::string select() {
    if (dtype_ == bool_) {
      const std::string chosen = predicate("and", operand(0), operand(1));
      return predicate("or", chosen, predicate("and", predicate("not", operand(0)), operand(2)));
    }
    const std::string type = ptx_type(register_dtype(dtype_));
    // The lesser or the greater of two integers is one instruction.
    const ir::Instruction& test = source(0);
    if (is_integer(dtype_) && (test.op == Op::Less || test.op == Op::LessEqual)) {
      const auto is_between = [&](ValueId a, ValueId b) { return test.operands[0] == a && test.operands[1] == b; };
      const bool is_least = is_between(operands_[1], operands_[2]);
      if (is_least || is_between(operands_[2], operands_[1]))
        return body_.compute(dtype_, (is_least ? "min." : "max.") + type, operand(1), operand(2));
    }
    return body_.compute(dtype_, "selp." + type, operand(1), operand(2), operand(0));
  }

  std::string logic() {
    switch (op_) {
      case Op::And: return apply("and.pred");
      case Op::Or: return apply("or.pred");
      case Op::Not: return apply("not.pred");
      case Op::Xor:
      case Op::NotEqual: return apply("xor.pred");
      case Op::Equal: return predicate("not", apply("xor.pred"));
      case Op::Less: return predicate("and", predicate("not", operand(0)), operand(1));
      case Op::LessEqual: return predicate("or", predicate("not", operand(0)), operand(1));
      default: refuse();
    }
  }

  std::string compare() {
    switch (op_) {
      case Op::Equal: return apply(typed("setp.eq"));
      case Op::NotEqual: return apply(typed(is_float(from_) ? "setp.neu" : "setp.ne"));
      case Op::Less: return apply(typed("setp.lt"));
      default: return apply(typed("setp.le"));
    }
  }

  std::string floating() {
    const std::string type = ptx_type(dtype_);
    switch (op_) {
      case Op::Add: return apply("add.rn." + type);
      case Op::Sub: return apply("sub.rn." + type);
      case Op::Mul: return apply("mul.rn." + type);
      case Op::Div: return divide_floats();
      case Op::Fma: return apply("fma.rn." + type);
      case Op::Neg: return apply("neg." + type);
      case Op::FloatAbs: return apply("abs." + type);
      case Op::Sqrt: return apply("sqrt.rn." + type);
      case Op::Rsqrt: return apply("rsqrt.approx." + type);
      case Op::FastExp2: return apply("ex2.approx.ftz." + type);
      case Op::Least: return apply("min.NaN." + type);
      case Op::Greatest: return apply("max.NaN." + type);
      case Op::Floor: return apply(typed("cvt.rmi." + type));
      case Op::Ceil: return apply(typed("cvt.rpi." + type));
      case Op::Trunc: return apply(typed("cvt.rzi." + type));
      default: refuse();
    }
  }

  /// What `div.rn` does when no exponent is extreme, without its test and its branch to a subroutine. The reciprocal is
  /// refined by a step of Newton's method, and the quotient by its exact remainder, which rounds it correctly.
  std::string divide_in_range() {
    const auto fma = [&](const auto&... operands) { return body_.compute(float32, "fma.rn.f32", operands...); };
    const std::string negated = body_.compute(float32, "neg.f32", operand(1));
    const std::string estimate = body_.compute(float32, "rcp.approx.ftz.f32", operand(1));
    const std::string reciprocal =
        fma(estimate, fma(negated, estimate, ptx_literal(float32, float_bits(float32, 1))), estimate);
    const std::string quotient = body_.compute(float32, "mul.rn.f32", operand(0), reciprocal);
    return fma(reciprocal, fma(negated, quotient, operand(0)), quotient);
  }

  std::string divide_floats() {
    if (dtype_ == float32 && attribute_ == ir::division_in_range) return divide_in_range();
    // A reciprocal rounds as the division does, and takes fewer instructions.
    const bool is_reciprocal = source(0).op == Op::Constant && float_value(dtype_, source(0).attribute) == 1;
    return is_reciprocal ? body_.compute(dtype_, typed("rcp.rn"), operand(1)) : apply(typed("div.rn"));
  }

  std::string integer() {
    switch (op_) {
      case Op::Add: return wrapped(apply(typed("add")));
      case Op::Sub: return wrapped(apply(typed("sub")));
      case Op::Mul: return wrapped(apply(typed("mul.lo")));
      case Op::Neg: return wrapped(apply(itemsize(dtype_) == 8 ? "neg.s64" : "neg.s32"));
      case Op::And: return apply(untyped("and"));
      case Op::Or: return apply(untyped("or"));
      case Op::Xor: return apply(untyped("xor"));
      case Op::Not: return wrapped(apply(untyped("not")));
      case Op::Shl: return wrapped(apply("shl.b32"));
      case Op::Shr: return body_.compute(dtype_, typed("shr"), operand(0), shift_count());
      default: refuse();
    }
  }

  /// It always has 32 bits.
  std::string shift_count() {
    if (itemsize(dtype_) < 8) return operand(1);
    if (source(1).op == Op::Constant) return ptx_literal(uint32, source(1).attribute & 63);
    return body_.compute(uint32, "cvt.u32.u64", operand(1));
  }

  PtxBody& body_;
  const ir::Kernel& kernel_;
  Op op_;
  ir::Operands operands_;
  std::uint64_t attribute_;
  /// Of the result, and of the first operand.
  DType dtype_;
  DType from_;
};

}  // namespace

std::string emit_arithmetic(PtxBody& body, const ir::Instruction& instruction) {
  if (instruction.op == Op::Div && is_integer(instruction.type.dtype)) return emit_integer_division(body, instruction);
  if (std::optional<std::string> result = emit_on_words(body, instruction)) return *std::move(result);
  return ArithmeticEmitter(body, instruction).run();
}

}  // namespace tenure::cuda
