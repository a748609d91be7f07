#pragma once

#include <concepts>
#include <cstdint>
#include <variant>
#include <vector>

#include "base/dtype.hpp"
#include "compiler/ir/kernel.hpp"

// Arithmetic on Values appends instructions to the kernel that is being traced on this thread (see trace.hpp).
// Traced operands must have one dtype. A scalar beside a vector is repeated in every lane.

namespace tenure::tracing {

/// A traced scalar or vector, or a literal, which takes the dtype of the other operand. Arithmetic on integer literals
/// alone gives a literal, so code that is written for run-time sizes also serves fixed ones.
class Value {
 public:
  Value() = default;
  template <std::integral T>
  Value(T literal) : state_(static_cast<std::int64_t>(literal)) {}
  Value(double literal) : state_(literal) {}
  /// The value that an instruction of the current kernel makes.
  static Value from_id(ir::ValueId id);

  bool is_literal() const { return !std::holds_alternative<Traced>(state_); }
  /// Null unless this is an integer literal.
  const std::int64_t* integer() const { return std::get_if<std::int64_t>(&state_); }
  bool is(std::int64_t literal) const { return integer() != nullptr && *integer() == literal; }

  /// `id` and `dtype` must not be called on a literal.
  ir::ValueId id() const;
  DType dtype() const;
  int lanes() const;

  /// A literal becomes a constant of this type and a scalar is repeated; a traced value must have the dtype already.
  Value as(ir::Type type) const;

 private:
  struct Traced {
    ir::ValueId id;
    ir::Type type;
  };

  std::variant<std::int64_t, double, Traced> state_;
};

/// Appends an instruction as it is.
Value emit(ir::Op op, ir::Type type, std::initializer_list<Value> operands = {}, std::uint64_t attribute = 0);
/// Any elementwise op but a conversion.
Value apply(ir::Op op, std::initializer_list<Value> operands);

Value constant_bits(ir::Type type, Bits bits);
inline Value constant(DType dtype, const Value& literal) { return literal.as({dtype}); }

Value operator+(const Value& a, const Value& b);
Value operator-(const Value& a, const Value& b);
Value operator*(const Value& a, const Value& b);
/// Integers truncate, and the divisor must not be 0.
Value operator/(const Value& a, const Value& b);
/// For integers: the remainder of the truncating `/`.
Value operator%(const Value& a, const Value& b);
/// With an integer literal, `&` and `|` on bools fold: `true & x` is `x`.
Value operator&(const Value& a, const Value& b);
Value operator|(const Value& a, const Value& b);
inline Value operator^(const Value& a, const Value& b) { return apply(ir::Op::Xor, {a, b}); }
inline Value operator<<(const Value& a, const Value& b) { return apply(ir::Op::Shl, {a, b}); }
inline Value operator>>(const Value& a, const Value& b) { return apply(ir::Op::Shr, {a, b}); }
inline Value operator-(const Value& x) { return x.integer() != nullptr ? Value(0) - x : apply(ir::Op::Neg, {x}); }
/// Both bitwise and logical.
inline Value operator~(const Value& x) { return apply(ir::Op::Not, {x}); }

/// Two integer literals give a literal.
Value operator==(const Value& a, const Value& b);
Value operator!=(const Value& a, const Value& b);
Value operator<(const Value& a, const Value& b);
Value operator<=(const Value& a, const Value& b);
inline Value operator>(const Value& a, const Value& b) { return b < a; }
inline Value operator>=(const Value& a, const Value& b) { return b <= a; }

/// At least one of `a` and `b` must be traced, unless the condition is a literal.
Value select(const Value& condition, const Value& a, const Value& b);
/// `a < b ? a : b` and `a > b ? a : b`: with a NaN they give `b`.
Value lesser(const Value& a, const Value& b);
Value greater(const Value& a, const Value& b);
inline Value is_nan(const Value& x) { return apply(ir::Op::NotEqual, {x, x}); }

inline Value fabs(const Value& x) { return apply(ir::Op::FloatAbs, {x}); }
inline Value sqrt(const Value& x) { return apply(ir::Op::Sqrt, {x}); }
inline Value floor(const Value& x) { return apply(ir::Op::Floor, {x}); }
inline Value trunc(const Value& x) { return apply(ir::Op::Trunc, {x}); }
/// `a * b + c`, with one rounding if the target has fused multiply-add and two if not.
Value multiply_add(const Value& a, const Value& b, const Value& c);

/// C's conversion. A float must be within an integer dtype's range.
Value convert(const Value& x, DType dtype);
Value bitcast(const Value& x, DType dtype);

/// A vector's bits as lanes of another size, of which the first has the lowest bits. See Op::BitcastLanes.
Value bitcast_lanes(const Value& vector, DType dtype);

/// The scalar that a vector repeats, or else `x` itself.
Value without_splat(const Value& x);
/// 0, 1, 2, ... in the lanes.
Value lane_ids(ir::Type type);
Value extract(const Value& vector, int lane);
/// A vector of these scalars.
Value pack(const std::vector<Value>& scalars);
/// Whether any lane is true: a scalar.
Value any_lane(const Value& mask);
/// Lane `i` gets the value of lane `i ^ distance`.
Value lanes_xor(const Value& vector, int distance);
/// Combines the lanes in a tree, into a scalar.
template <class Combine>
Value fold_lanes(Value vector, const Combine& combine) {
  for (int distance = vector.lanes() / 2; distance > 0; distance /= 2)
    vector = combine(vector, lanes_xor(vector, distance));
  return extract(vector, 0);
}
/// Lane `i` gets the value of lane `i - distance`, or keeps its own.
Value lanes_up(const Value& vector, int distance);
/// The same shuffles between the items of a subgroup, for scalars.
Value items_xor(const Value& x, int distance);
Value items_up(const Value& x, int distance);
/// The value of `x` in the item with the index `place` within the subgroup. `place` is a traced `int32`.
Value items_at(const Value& x, const Value& place);

}  // namespace tenure::tracing
