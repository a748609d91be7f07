#include "internal/interpreter/scalar_ops.hpp"

#include <cmath>

namespace tenure::testing {
namespace {

using ir::Op;

template <class T>
bool compare(Op op, T a, T b) {
  return op == Op::Equal ? a == b : op == Op::NotEqual ? a != b : op == Op::Less ? a < b : a <= b;
}

template <class T>
Bits compute_float(Op op, DType to, T a, T b, T c) {
  switch (op) {
    case Op::Add: return float_bits(to, a + b);
    case Op::Sub: return float_bits(to, a - b);
    case Op::Mul: return float_bits(to, a * b);
    case Op::Div: return float_bits(to, a / b);
    case Op::Neg: return float_bits(to, -a);
    case Op::FloatAbs: return float_bits(to, std::fabs(a));
    case Op::Sqrt: return float_bits(to, std::sqrt(a));
    case Op::FastExp2: return float_bits(to, std::exp2(a));
    case Op::Fma: return float_bits(to, std::fma(a, b, c));
    case Op::Least: return float_bits(to, std::isnan(a) || a < b ? a : b);
    case Op::Greatest: return float_bits(to, std::isnan(a) || a > b ? a : b);
    case Op::Floor: return float_bits(to, std::floor(a));
    case Op::Ceil: return float_bits(to, std::ceil(a));
    case Op::Trunc: return float_bits(to, std::trunc(a));
    case Op::Convert:
      if (is_float(to)) return float_bits(to, a);
      if (to == bool_) return a != 0;
      if (a >= 0 && a < 0x1p64) return integer_bits(to, static_cast<std::int64_t>(static_cast<std::uint64_t>(a)));
      return a < 0 && a >= -0x1p63 ? integer_bits(to, static_cast<std::int64_t>(a)) : poison(to);
    default: require(ir::is_comparison(op), "the interpreter lacks this op"); return compare(op, a, b);
  }
}

/// `T` is `std::int64_t` or `std::uint64_t`.
template <class T>
Bits compute_integer(Op op, DType to, T a, T b) {
  const auto wrapped = [&](auto value) { return integer_bits(to, static_cast<std::int64_t>(value)); };
  // Unsigned, because signed overflow is undefined in C++.
  const auto x = static_cast<Bits>(a);
  const auto y = static_cast<Bits>(b);
  switch (op) {
    case Op::Add: return wrapped(x + y);
    case Op::Sub: return wrapped(x - y);
    case Op::Mul: return wrapped(x * y);
    case Op::Div: require(b != 0, "division by zero"); return wrapped(a / b);
    case Op::Neg: return wrapped(-x);
    case Op::And: return wrapped(x & y);
    case Op::Or: return wrapped(x | y);
    case Op::Xor: return wrapped(x ^ y);
    case Op::Not: return to == bool_ ? x ^ 1 : wrapped(~x);
    case Op::Shl: return y < static_cast<Bits>(bit_width(to)) ? wrapped(x << y) : poison(to);
    case Op::Shr: return y < static_cast<Bits>(bit_width(to)) ? wrapped(a >> y) : poison(to);
    case Op::Convert:
      if (to == bool_) return a != 0;
      if (!is_float(to)) return wrapped(a);
      return float_bits(to, to == float32 ? static_cast<float>(a) : static_cast<double>(a));
    default: require(ir::is_comparison(op), "the op is not lowered"); return compare(op, a, b);
  }
}

}  // namespace

Bits compute(Op op, DType from, DType to, Bits a, Bits b, Bits c) {
  if (op == Op::Copy || op == Op::Bitcast) return a;
  if (op == Op::Select) return a != 0 ? b : c;
  if (op == Op::HalfToFloat) return float_bits(float32, float_value(float16, a));
  if (op == Op::FloatToHalf) return float_bits(float16, float_value(float32, a));
  const auto single = [](Bits bits) { return static_cast<float>(float_value(float32, bits)); };
  if (from == float32) return compute_float(op, to, single(a), single(b), single(c));
  if (from == float64) return compute_float(op, to, float_value(from, a), float_value(from, b), float_value(from, c));
  if (from == uint64) return compute_integer(op, to, a, b);
  return compute_integer(op, to, integer_value(from, a), integer_value(from, b));
}

}  // namespace tenure::testing
