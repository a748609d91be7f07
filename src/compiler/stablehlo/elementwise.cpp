#include "compiler/stablehlo/elementwise.hpp"

#include <cmath>
#include <optional>

#include "base/error.hpp"
#include "compiler/ir/passes.hpp"
#include "compiler/lowering/element_kernel.hpp"
#include "compiler/math/expand.hpp"

namespace tenure::stablehlo {
namespace {

using ir::Instruction;
using ir::Op;
using ir::ValueId;

/// The StableHLO op that computes the same for real operands, or null. log1p and expm1 are left out: on a CPU, XLA's
/// are over 100 ULP and over 5 ULP out.
const char* native_name(Op op) {
  switch (op) {
    case Op::Add: return "add";
    case Op::Sub: return "subtract";
    case Op::Mul: return "multiply";
    case Op::Div: return "divide";
    case Op::Neg: return "negate";
    case Op::FloatAbs: return "abs";
    case Op::Sqrt: return "sqrt";
    case Op::Floor: return "floor";
    case Op::Ceil: return "ceil";
    case Op::Round: return "round_nearest_even";
    case Op::And: return "and";
    case Op::Or: return "or";
    case Op::Xor: return "xor";
    case Op::Not: return "not";
    case Op::Shl: return "shift_left";
    case Op::Select: return "select";
    case Op::Exp: return "exponential";
    case Op::Log: return "log";
    case Op::Sin: return "sine";
    case Op::Cos: return "cosine";
    case Op::Tan: return "tan";
    case Op::Tanh: return "tanh";
    case Op::Rsqrt: return "rsqrt";
    case Op::Atan2: return "atan2";
    case Op::Pow: return "power";
    case Op::Fmod: return "remainder";
    default: return nullptr;
  }
}

bool is_native(Op op) { return native_name(op) != nullptr || op == Op::HalfToFloat || op == Op::FloatToHalf; }

bool rounds(Op op) {
  return op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Div || op == Op::Sqrt || op == Op::Convert ||
         op == Op::Cast || ir::op_class(op) == ir::OpClass::Function;
}

/// Translates a scalar kernel into ops on whole tensors. Branches become selects, and a loop runs until every element
/// is done.
class Translator {
 public:
  Translator(Builder& builder, const ir::Kernel& kernel, const Shape& shape, Values arguments)
      : builder_(builder),
        kernel_(kernel),
        shape_(shape),
        arguments_(std::move(arguments)),
        values_(kernel.code.size()) {}

  /// What the kernel stores, in that order.
  Values run() && {
    run_block(0);
    return std::move(results_);
  }

 private:
  Value& at(ValueId id) { return values_[static_cast<std::size_t>(id)]; }

  /// Translates instructions up to the end of the current block, and returns the instruction that ends it.
  ValueId run_block(ValueId id) {
    for (; id < kernel_.size(); ++id) {
      const auto [a, b, c] = kernel_[id].operands;
      switch (kernel_[id].op) {
        case Op::Else:
        case Op::EndIf:
        case Op::EndLoop: return id;
        case Op::If: id = run_if(id); break;
        case Op::Loop: id = run_loop(id); break;
        case Op::BreakUnless: narrow(at(a)); break;
        case Op::Set: at(a) = active_ ? builder_.select(*active_, at(b), at(a)) : at(b); break;
        case Op::Store: results_.push_back(at(b)); break;
        default: at(id) = compute(kernel_[id]);
      }
    }
    return id;
  }

  void narrow(const Value& condition) { active_ = active_ ? builder_.apply("and", {*active_, condition}) : condition; }

  ValueId run_if(ValueId id) {
    const Value condition = at(kernel_[id].operands[0]);
    const std::optional<Value> outside = active_;
    narrow(condition);
    id = run_block(id + 1);
    if (kernel_[id].op == Op::Else) {
      active_ = outside;
      narrow(builder_.apply("not", {condition}));
      id = run_block(id + 1);
    }
    active_ = outside;
    return id;
  }

  ValueId run_loop(ValueId loop) {
    const std::optional<Value> outside = active_;
    // The loop carries the mask of the elements that are still active, and every variable declared so far.
    Values start = {builder_.broadcast(outside ? *outside : builder_.constant(bool_, 1), shape_)};
    std::vector<ValueId> variables;
    for (ValueId id = 0; id < loop; ++id) {
      if (kernel_[id].op != Op::Variable) continue;
      variables.push_back(id);
      start.push_back(builder_.broadcast(at(id), shape_));
    }
    const auto take = [&](const Values& carried) {
      for (std::size_t i = 0; i < variables.size(); ++i) at(variables[i]) = carried[i + 1];
    };
    ValueId end = loop;
    const auto trip = [&](const Values& carried) {
      active_ = carried[0];
      take(carried);
      end = run_block(loop + 1);
      Values next = {*active_};
      for (const ValueId variable : variables) next.push_back(at(variable));
      return next;
    };
    const auto goes_on = [&](const Values& carried) { return any(carried[0]); };
    take(builder_.add("while", start, start, "", {{start, goes_on}, {start, trip}}));
    active_ = outside;
    return end;
  }

  Values any(const Value& flags) {
    const Value flag{.dtype = bool_};
    const auto either = [&](const Values& pair) { return Values{builder_.apply("or", pair)}; };
    return builder_.add("reduce", {builder_.reshape(flags, {element_count(shape_)}), builder_.constant(bool_, 0)},
                        {flag}, list("dimensions", {0}), {{{flag, flag}, either}});
  }

  /// An optimisation barrier: returns the same number, but XLA cannot merge the op that made it with the next, as it
  /// would in `a * b + c` and `log(exp(x))`.
  Value fenced(const Value& x) {
    if (!x.is_rounded) return x;
    return builder_.select(builder_.compare("NE", x, x), builder_.constant(x.dtype, float_bits(x.dtype, NAN)), x);
  }

  Value compute(const Instruction& instruction) {
    Values operands;
    for (const ValueId operand : instruction.operands) {
      if (operand != ir::no_value) operands.push_back(rounds(instruction.op) ? fenced(at(operand)) : at(operand));
    }
    Value result = compute(instruction, operands);
    if (rounds(instruction.op)) result.is_rounded = is_float(result.dtype);
    if (instruction.op == Op::Neg || instruction.op == Op::FloatAbs) result.is_rounded = operands[0].is_rounded;
    return result;
  }

  Value compute(const Instruction& instruction, const Values& operands) {
    const DType dtype = instruction.type.dtype;
    if (instruction.op == Op::Constant) return builder_.constant(dtype, instruction.attribute);
    if (instruction.op == Op::Load) return arguments_.at(instruction.attribute);
    const Value& a = operands[0];
    const Value& b = operands.back();
    switch (instruction.op) {
      case Op::Variable:
      case Op::Get: return a;
      case Op::Equal: return builder_.compare("EQ", a, b);
      case Op::NotEqual: return builder_.compare("NE", a, b);
      case Op::Less: return builder_.compare("LT", a, b);
      case Op::LessEqual: return builder_.compare("LE", a, b);
      case Op::Convert: return builder_.convert(a, dtype);
      case Op::Bitcast: return builder_.bitcast(a, dtype);
      case Op::HalfToFloat: return builder_.convert(builder_.bitcast(a, float16), dtype);
      case Op::FloatToHalf: return builder_.bitcast(builder_.convert(a, float16), dtype);
      case Op::Shr:
        return builder_.apply(is_signed(dtype) ? "shift_right_arithmetic" : "shift_right_logical", operands);
      case Op::Trunc:
        return builder_.select(builder_.compare("LT", a, builder_.constant(dtype, 0)), builder_.apply("ceil", {a}),
                               builder_.apply("floor", {a}));
      case Op::Div:
        if (!is_float(dtype)) break;
        // The select keeps XLA from replacing division by a broadcast value with multiplication by its reciprocal.
        return builder_.apply("divide", {a, builder_.select(builder_.compare("NE", a, a), a, b)});
      default: break;
    }
    const char* name = native_name(instruction.op);
    if (name == nullptr) broken(formatted("{} has no form in StableHLO", ir::op_name(instruction.op)));
    return builder_.apply(name, operands);
  }

  Builder& builder_;
  const ir::Kernel& kernel_;
  const Shape& shape_;
  const Values arguments_;
  /// Indexed by ValueId. For an Op::Variable it is the current value.
  Values values_;
  Values results_;
  /// The mask of active elements; empty while all are active.
  std::optional<Value> active_;
};

/// A program that reads each part of each operand from a memory of its own, and stores the result's parts.
ir::Kernel scalar_program(const ir::Operation& operation, const std::vector<Array>& inputs) {
  const ir::Target target{.native_functions = true};
  std::vector<DType> dtypes;
  dtypes.reserve(inputs.size());
  for (const Array& input : inputs) dtypes.push_back(input.dtype);
  const ir::Kernel kernel = lowering::element_kernel(operation.op, operation.dtype, dtypes, target);
  return ir::simplify(math::expand(kernel, target, is_native));
}

/// In the program's memories a 16-bit float is its bits, and a bool is a byte.
void add_arguments(Builder& builder, const Value& operand, Values& arguments) {
  if (is_complex(operand.dtype)) {
    for (const char* take : {"real", "imag"}) {
      arguments.push_back(builder.apply(take, {operand}, part_dtype(operand.dtype)));
      arguments.back().is_rounded = operand.is_rounded;
    }
  } else if (operand.dtype == bool_) {
    arguments.push_back(builder.convert(operand, uint8));
  } else {
    arguments.push_back(is_narrow_float(operand.dtype) ? builder.bitcast(operand, storage_dtype(operand.dtype))
                                                       : operand);
  }
}

Array run_program(Builder& builder, const ir::Operation& operation, const std::vector<Array>& operands) {
  const DType dtype = operation.dtype;
  const ir::Kernel program = scalar_program(operation, operands);
  Values arguments;
  for (const Array& operand : operands) {
    for (const Value& plane : operand.planes) add_arguments(builder, plane, arguments);
  }
  const Values parts = Translator(builder, program, operation.shape, arguments).run();
  if (is_field(dtype)) return {dtype, parts};
  Value result = is_complex(dtype) ? builder.apply("complex", parts, dtype)
                 : dtype == bool_  ? builder.convert(parts[0], dtype)
                                   : builder.bitcast(parts[0], dtype);
  result.is_rounded = parts[0].is_rounded || parts.back().is_rounded;
  return {dtype, {result}};
}

}  // namespace

Array emit_elementwise(Builder& builder, const ir::Operation& operation, std::vector<Array> operands) {
  const auto whole = [&](const Value& plane) { return builder.broadcast(plane, operation.shape); };
  for (Array& operand : operands)
    operand = operand.map([&](const Value& plane) { return plane.shape.empty() ? plane : whole(plane); });
  Array result = operands.back();
  if (operation.op == Op::Select) {
    for (std::size_t at = 0; at < result.planes.size(); ++at)
      result.planes[at] = builder.select(operands[0].only(), operands[1].planes[at], operands[2].planes[at]);
  } else if (operation.op == Op::Complex) {
    result = {operation.dtype, {builder.apply("complex", {operands[0].only(), operands[1].only()}, operation.dtype)}};
  } else if (operation.op != Op::Copy) {
    result = run_program(builder, operation, operands);
  }
  return result.map(whole);
}

}  // namespace tenure::stablehlo
