#include "compiler/trace/value.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::tracing {

using ir::Op;

namespace {

bool both_integers(const Value& a, const Value& b) { return a.integer() != nullptr && b.integer() != nullptr; }

/// Identities such as `x + 0` are not exact for floats.
bool is_exact(const Value& x) { return x.is_literal() ? x.integer() != nullptr : !is_inexact(x.dtype()); }

bool is_condition(const Value& x) { return x.is_literal() || x.dtype() == bool_; }

Value widened_for_exchange(const Value& x) {
  return itemsize(x.dtype()) < 4 ? convert(x, is_narrow_float(x.dtype()) ? float32 : int32) : x;
}

Value exchange_items(Op op, const Value& x, int distance) {
  const Value wide = widened_for_exchange(x);
  return convert(emit(op, {wide.dtype()}, {wide}, static_cast<std::uint64_t>(distance)), x.dtype());
}

Value exchange_lanes(Op op, const Value& vector, int distance) {
  return emit(op, {vector.dtype(), vector.lanes()}, {vector}, static_cast<std::uint64_t>(distance));
}

}  // namespace

Value Value::from_id(ir::ValueId id) {
  Value value;
  value.state_ = Traced{id, current_kernel()[id].type};
  return value;
}

ir::ValueId Value::id() const {
  ensure(!is_literal(), "a literal is not an instruction");
  return std::get<Traced>(state_).id;
}

DType Value::dtype() const {
  ensure(!is_literal(), "a literal has no dtype");
  return std::get<Traced>(state_).type.dtype;
}

int Value::lanes() const { return is_literal() ? 1 : std::get<Traced>(state_).type.lanes; }

Value Value::as(ir::Type type) const {
  if (integer() != nullptr) return constant_bits(type, integer_bits(type.dtype, *integer()));
  if (is_literal()) return constant_bits(type, float_bits(type.dtype, std::get<double>(state_)));
  if (dtype() != type.dtype) {
    broken(formatted("traced operands differ in dtype: {} and {}", dtype_name(dtype()), dtype_name(type.dtype)));
  }
  return lanes() == type.lanes ? *this : emit(Op::Splat, type, {*this});
}

Value emit(Op op, ir::Type type, std::initializer_list<Value> operands, std::uint64_t attribute) {
  ir::Instruction instruction{op, type, ir::no_operands, attribute};
  std::transform(operands.begin(), operands.end(), instruction.operands.begin(), std::mem_fn(&Value::id));
  return Value::from_id(current_kernel().append(instruction));
}

Value apply(Op op, std::initializer_list<Value> operands) {
  const bool is_first_apart = op == Op::Select || op == Op::FieldPow || op == Op::PushTerm || op == Op::MeanOfPairs;
  const Value* typed =
      std::find_if_not(operands.begin() + (is_first_apart ? 1 : 0), operands.end(), std::mem_fn(&Value::is_literal));
  ensure(typed != operands.end(), "an op needs a traced operand");
  int lanes = 1;
  for (const Value& operand : operands) lanes = std::max(lanes, operand.lanes());

  ir::Instruction instruction{op, {ir::is_comparison(op) ? bool_ : typed->dtype(), lanes}};
  std::size_t position = 0;
  for (const Value& operand : operands) {
    const DType dtype = position == 0 ? ir::first_operand_dtype(op, typed->dtype()) : typed->dtype();
    instruction.operands[position++] = operand.as({dtype, lanes}).id();
  }
  return Value::from_id(current_kernel().append(instruction));
}

Value constant_bits(ir::Type type, Bits bits) { return emit(Op::Constant, type, {}, bits); }

Value operator+(const Value& a, const Value& b) {
  if (both_integers(a, b)) return *a.integer() + *b.integer();
  if (a.is(0) && is_exact(b)) return b;
  if (b.is(0) && is_exact(a)) return a;
  return apply(Op::Add, {a, b});
}

Value operator-(const Value& a, const Value& b) {
  if (both_integers(a, b)) return *a.integer() - *b.integer();
  return b.is(0) && is_exact(a) ? a : apply(Op::Sub, {a, b});
}

Value operator*(const Value& a, const Value& b) {
  if (both_integers(a, b)) return *a.integer() * *b.integer();
  if (is_exact(a) && is_exact(b)) {
    if (a.is(0) || b.is(1)) return a;
    if (b.is(0) || a.is(1)) return b;
  }
  return apply(Op::Mul, {a, b});
}

Value operator/(const Value& a, const Value& b) {
  if (both_integers(a, b)) return *a.integer() / *b.integer();
  return (b.is(1) || a.is(0)) && is_exact(a) && is_exact(b) ? a : apply(Op::Div, {a, b});
}

Value operator%(const Value& a, const Value& b) { return b.is(1) ? Value(0) : a - a / b * b; }

Value operator&(const Value& a, const Value& b) {
  if (both_integers(a, b)) return *a.integer() & *b.integer();
  if (a.is(1) && is_condition(b)) return b;
  return b.is(1) && is_condition(a) ? a : apply(Op::And, {a, b});
}

Value operator|(const Value& a, const Value& b) {
  if (both_integers(a, b)) return *a.integer() | *b.integer();
  if (a.is(0)) return b;
  return b.is(0) ? a : apply(Op::Or, {a, b});
}

Value operator==(const Value& a, const Value& b) {
  return both_integers(a, b) ? *a.integer() == *b.integer() : apply(Op::Equal, {a, b});
}

Value operator!=(const Value& a, const Value& b) {
  return both_integers(a, b) ? *a.integer() != *b.integer() : apply(Op::NotEqual, {a, b});
}

Value operator<(const Value& a, const Value& b) {
  return both_integers(a, b) ? *a.integer() < *b.integer() : apply(Op::Less, {a, b});
}

Value operator<=(const Value& a, const Value& b) {
  return both_integers(a, b) ? *a.integer() <= *b.integer() : apply(Op::LessEqual, {a, b});
}

Value select(const Value& condition, const Value& a, const Value& b) {
  if (condition.is_literal()) return condition.is(0) ? b : a;
  return apply(Op::Select, {condition, a, b});
}

Value lesser(const Value& a, const Value& b) {
  return both_integers(a, b) ? std::min(*a.integer(), *b.integer()) : select(a < b, a, b);
}

Value greater(const Value& a, const Value& b) {
  return both_integers(a, b) ? std::max(*a.integer(), *b.integer()) : select(a > b, a, b);
}

Value multiply_add(const Value& a, const Value& b, const Value& c) {
  return current_target().fused_multiply_add ? apply(Op::Fma, {a, b, c}) : a * b + c;
}

Value convert(const Value& x, DType dtype) {
  if (x.is_literal()) return constant(dtype, x);
  if (x.dtype() == dtype) return x;
  return dtype == bool_ ? x != 0 : emit(Op::Convert, {dtype, x.lanes()}, {x});
}

Value bitcast(const Value& x, DType dtype) {
  return x.dtype() == dtype ? x : emit(Op::Bitcast, {dtype, x.lanes()}, {x});
}

Value bitcast_lanes(const Value& vector, DType dtype) {
  return emit(Op::BitcastLanes, {dtype, vector.lanes() * bit_width(vector.dtype()) / bit_width(dtype)}, {vector});
}

Value without_splat(const Value& x) {
  const ir::Instruction& source = current_kernel()[x.id()];
  return source.op == Op::Splat ? Value::from_id(source.operands[0]) : x;
}

Value lane_ids(ir::Type type) { return type.lanes == 1 ? Value(0) : emit(Op::LaneIds, type); }

Value extract(const Value& vector, int lane) {
  return vector.lanes() == 1 ? vector : emit(Op::Extract, {vector.dtype()}, {vector}, static_cast<std::uint64_t>(lane));
}

Value pack(const std::vector<Value>& scalars) {
  const ir::Type type{scalars[0].dtype(), static_cast<int>(scalars.size())};
  Value vector = scalars[0].as(type);
  for (std::size_t lane = 1; lane < scalars.size(); ++lane)
    vector = emit(Op::Insert, type, {vector, scalars[lane]}, lane);
  return vector;
}

Value any_lane(const Value& mask) { return mask.lanes() == 1 ? mask : emit(Op::AnyLane, {bool_}, {mask}); }
Value lanes_xor(const Value& vector, int distance) { return exchange_lanes(Op::LanesXor, vector, distance); }
Value lanes_up(const Value& vector, int distance) { return exchange_lanes(Op::LanesUp, vector, distance); }
Value items_xor(const Value& x, int distance) { return exchange_items(Op::ItemsXor, x, distance); }
Value items_up(const Value& x, int distance) { return exchange_items(Op::ItemsUp, x, distance); }

Value items_at(const Value& x, const Value& place) {
  const Value wide = widened_for_exchange(x);
  return convert(emit(Op::ItemsAt, {wide.dtype()}, {wide, place}), x.dtype());
}

}  // namespace tenure::tracing
