#include "compiler/stablehlo/lockstep.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"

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

bool rounds(Op op) {
  return op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Div || op == Op::Sqrt || op == Op::Convert ||
         op == Op::Cast || ir::op_class(op) == ir::OpClass::Function;
}

}  // namespace

bool is_native(Op op) { return native_name(op) != nullptr || op == Op::HalfToFloat || op == Op::FloatToHalf; }

ValueId Lockstep::run_block(ValueId id) {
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
      case Op::Store: store(kernel_[id]); break;
      case Op::Barrier: break;
      default: at(id) = compute(kernel_[id]);
    }
  }
  return id;
}

void Lockstep::narrow(const Value& condition) {
  active_ = active_ ? builder_.apply("and", {*active_, condition}) : condition;
}

ValueId Lockstep::run_if(ValueId id) {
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

std::vector<Value*> Lockstep::changed_by(ValueId loop) {
  std::vector<Value*> changed;
  int depth = 1;
  for (ValueId id = loop + 1; depth > 0; ++id) {
    const Instruction& instruction = kernel_[id];
    depth += instruction.op == Op::Loop ? 1 : instruction.op == Op::EndLoop ? -1 : 0;
    Value* state = nullptr;
    if (instruction.op == Op::Store) state = contents_of(instruction.attribute);
    if (instruction.op == Op::Set && instruction.operands[0] < loop) {
      state = &at(instruction.operands[0]);
      *state = builder_.broadcast(*state, shape_);
    }
    if (state != nullptr && std::ranges::count(changed, state) == 0) changed.push_back(state);
  }
  return changed;
}

ValueId Lockstep::run_loop(ValueId loop) {
  const std::optional<Value> outside = active_;
  const std::vector<Value*> changed = changed_by(loop);
  // The loop carries those, after the mask of the items that are still active.
  const auto state = [&](const Value& mask) {
    Values carried = {builder_.broadcast(mask, shape_)};
    for (const Value* value : changed) carried.push_back(*value);
    return carried;
  };
  const auto take = [&](const Values& carried) {
    for (std::size_t i = 0; i < changed.size(); ++i) *changed[i] = carried[i + 1];
  };
  ValueId end = loop;
  const auto trip = [&](const Values& carried) {
    active_ = carried[0];
    take(carried);
    end = run_block(loop + 1);
    return state(active_.value());
  };
  const auto goes_on = [&](const Values& carried) { return any(carried[0]); };
  const Values start = state(outside ? *outside : builder_.constant(bool_, 1));
  take(builder_.add("while", start, start, "", {{start, goes_on}, {start, trip}}));
  active_ = outside;
  return end;
}

Values Lockstep::any(const Value& flags) {
  const Value flag{.dtype = bool_};
  const auto either = [&](const Values& pair) { return Values{builder_.apply("or", pair)}; };
  return builder_.add("reduce", {builder_.reshape(flags, {element_count(shape_)}), builder_.constant(bool_, 0)}, {flag},
                      list("dimensions", {0}), {{{flag, flag}, either}});
}

Value Lockstep::fenced(const Value& x) {
  if (!x.is_rounded) return x;
  return builder_.select(builder_.compare("NE", x, x), builder_.constant(x.dtype, float_bits(x.dtype, NAN)), x);
}

Value Lockstep::compute(const Instruction& instruction) {
  Values operands;
  for (const ValueId operand : instruction.operands) {
    if (operand != ir::no_value) operands.push_back(rounds(instruction.op) ? fenced(at(operand)) : at(operand));
  }
  Value result = compute(instruction, operands);
  if (rounds(instruction.op)) result.is_rounded = is_float(result.dtype);
  if (instruction.op == Op::Neg || instruction.op == Op::FloatAbs) result.is_rounded = operands[0].is_rounded;
  return result;
}

Value Lockstep::compute(const Instruction& instruction, const Values& operands) {
  const DType dtype = instruction.type.dtype;
  if (instruction.op == Op::Constant) return builder_.constant(dtype, instruction.attribute);
  if (instruction.op == Op::Load || ir::op_class(instruction.op) == ir::OpClass::Source ||
      ir::op_class(instruction.op) == ir::OpClass::Subgroup) {
    return fetch(instruction);
  }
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
    case Op::Shr: return builder_.apply(is_signed(dtype) ? "shift_right_arithmetic" : "shift_right_logical", operands);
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

}  // namespace tenure::stablehlo
