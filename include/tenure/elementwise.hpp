#pragma once

#include <optional>
#include <string_view>

#include "tenure/tensor.hpp"

// Operands broadcast and promote as in NumPy 2. At least one operand of each call must be a tensor.
//
// `x += y` and the like give `x` a new value, and change no other tensor. As in NumPy, `x` keeps its shape and dtype:
// a result of another shape is a ValueError, and one of a higher kind, as a float for an integer `x`, a TypeError.

#pragma GCC visibility push(default)
namespace tenure {

Tensor add(const Operand& a, const Operand& b);
Tensor subtract(const Operand& a, const Operand& b);
Tensor multiply(const Operand& a, const Operand& b);
/// True division: integers give `float64`.
Tensor divide(const Operand& a, const Operand& b);
/// Rounds towards minus infinity. For integers `x // 0` is 0 and `INT_MIN // -1` wraps.
Tensor floor_divide(const Operand& a, const Operand& b);
/// Has the sign of `b`. For integers `x % 0` is 0.
Tensor remainder(const Operand& a, const Operand& b);
/// For integers a negative scalar exponent is a ValueError; a negative element of a tensor gives the truncated result.
Tensor pow(const Operand& a, const Operand& b);
/// A NaN in either operand gives NaN.
Tensor minimum(const Operand& a, const Operand& b);
/// A NaN in either operand gives NaN.
Tensor maximum(const Operand& a, const Operand& b);

struct ClipOptions {
  std::optional<Operand> min = {};
  std::optional<Operand> max = {};
};

/// `minimum(maximum(x, min), max)`, so NaN propagates. An integer bound need not fit the dtype if every value of the
/// dtype satisfies it.
Tensor clip(const Tensor& x, const ClipOptions& options = {});

Tensor negative(const Tensor& x);
Tensor positive(const Tensor& x);
Tensor abs(const Tensor& x);
Tensor square(const Tensor& x);
/// -1, 0 or 1 in the dtype of `x`; NaN for NaN.
Tensor sign(const Tensor& x);
Tensor signbit(const Tensor& x);
/// The magnitude of `a` with the sign of `b`.
Tensor copysign(const Operand& a, const Operand& b);
/// The float next to `a` in the direction of `b`.
Tensor nextafter(const Operand& a, const Operand& b);
/// Keeps an integer dtype, as NumPy does: the quotient is truncated, and is 0 for 0.
Tensor reciprocal(const Tensor& x);

/// The parts of a complex tensor. A real tensor is its own real part and conjugate, and its imaginary part is zero.
Tensor real(const Tensor& x);
Tensor imag(const Tensor& x);
Tensor conj(const Tensor& x);

Tensor sqrt(const Tensor& x);
/// `1 / sqrt(x)`.
Tensor rsqrt(const Tensor& x);
Tensor hypot(const Operand& a, const Operand& b);
Tensor exp(const Tensor& x);
Tensor expm1(const Tensor& x);
Tensor log(const Tensor& x);
Tensor log1p(const Tensor& x);
Tensor log2(const Tensor& x);
Tensor log10(const Tensor& x);
/// `log(exp(a) + exp(b))` without overflow. A result near 0 is only as accurate as the larger operand's last places.
Tensor logaddexp(const Operand& a, const Operand& b);
Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor tan(const Tensor& x);
Tensor asin(const Tensor& x);
Tensor acos(const Tensor& x);
Tensor atan(const Tensor& x);
Tensor atan2(const Operand& y, const Operand& x);
Tensor sinh(const Tensor& x);
Tensor cosh(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor asinh(const Tensor& x);
Tensor acosh(const Tensor& x);
Tensor atanh(const Tensor& x);
Tensor erf(const Tensor& x);
Tensor erfc(const Tensor& x);

Tensor floor(const Tensor& x);
Tensor ceil(const Tensor& x);
Tensor trunc(const Tensor& x);
/// Halves go to the even neighbour.
Tensor round(const Tensor& x);

struct RoundOptions {
  std::int64_t decimals = 0;
};

/// To a multiple of 10^-decimals.
Tensor round(const Tensor& x, const RoundOptions& options);
/// `round`, always with a floating result.
Tensor rint(const Tensor& x);
Tensor isnan(const Tensor& x);
Tensor isinf(const Tensor& x);
Tensor isfinite(const Tensor& x);

Tensor equal(const Operand& a, const Operand& b);
Tensor not_equal(const Operand& a, const Operand& b);
Tensor less(const Operand& a, const Operand& b);
Tensor less_equal(const Operand& a, const Operand& b);
Tensor greater(const Operand& a, const Operand& b);
Tensor greater_equal(const Operand& a, const Operand& b);

struct CloseOptions {
  double rtol = 1e-5;
  double atol = 1e-8;
  bool equal_nan = false;
};

/// Whether `abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself.
Tensor isclose(const Operand& a, const Operand& b, const CloseOptions& options = {});
/// Whether `isclose` holds everywhere. It waits for the answer.
bool allclose(const Operand& a, const Operand& b, const CloseOptions& options = {});

struct EqualOptions {
  bool equal_nan = false;
};

/// Whether the shapes and all elements are equal. It waits for the answer.
bool array_equal(const Tensor& a, const Tensor& b, const EqualOptions& options = {});

Tensor logical_and(const Operand& a, const Operand& b);
Tensor logical_or(const Operand& a, const Operand& b);
Tensor logical_xor(const Operand& a, const Operand& b);
Tensor logical_not(const Tensor& x);

Tensor bitwise_and(const Operand& a, const Operand& b);
Tensor bitwise_or(const Operand& a, const Operand& b);
Tensor bitwise_xor(const Operand& a, const Operand& b);
Tensor bitwise_invert(const Tensor& x);
/// A count that is negative, or as large as the dtype's width, shifts every bit out.
Tensor bitwise_left_shift(const Operand& a, const Operand& b);
Tensor bitwise_right_shift(const Operand& a, const Operand& b);

/// `a` where `condition` is not zero, else `b`. Both may be numbers.
Tensor where(const Tensor& condition, const Operand& a, const Operand& b);

/// Integers wrap. A floating value is truncated and clamped to an integer dtype's range, and NaN becomes 0.
Tensor astype(const Tensor& x, DType dtype);

inline Tensor operator+(const Operand& a, const Operand& b) { return add(a, b); }
inline Tensor operator-(const Operand& a, const Operand& b) { return subtract(a, b); }
inline Tensor operator*(const Operand& a, const Operand& b) { return multiply(a, b); }
inline Tensor operator/(const Operand& a, const Operand& b) { return divide(a, b); }
inline Tensor operator%(const Operand& a, const Operand& b) { return remainder(a, b); }
inline Tensor operator&(const Operand& a, const Operand& b) { return bitwise_and(a, b); }
inline Tensor operator|(const Operand& a, const Operand& b) { return bitwise_or(a, b); }
inline Tensor operator^(const Operand& a, const Operand& b) { return bitwise_xor(a, b); }
inline Tensor operator<<(const Operand& a, const Operand& b) { return bitwise_left_shift(a, b); }
inline Tensor operator>>(const Operand& a, const Operand& b) { return bitwise_right_shift(a, b); }
inline Tensor operator==(const Operand& a, const Operand& b) { return equal(a, b); }
inline Tensor operator!=(const Operand& a, const Operand& b) { return not_equal(a, b); }
inline Tensor operator<(const Operand& a, const Operand& b) { return less(a, b); }
inline Tensor operator<=(const Operand& a, const Operand& b) { return less_equal(a, b); }
inline Tensor operator>(const Operand& a, const Operand& b) { return greater(a, b); }
inline Tensor operator>=(const Operand& a, const Operand& b) { return greater_equal(a, b); }
inline Tensor operator-(const Tensor& x) { return negative(x); }
inline Tensor operator+(const Tensor& x) { return positive(x); }
inline Tensor operator~(const Tensor& x) { return bitwise_invert(x); }
inline Tensor operator!(const Tensor& x) { return logical_not(x); }

namespace detail {

/// `result` in the dtype of `x`. Throws unless NumPy's in-place operator could store it in `x`.
Tensor stored_in_place(std::string_view operation, const Tensor& x, const Tensor& result);

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TENURE_ASSIGNMENT(op, function)                               \
  inline Tensor& operator op(Tensor& x, const Operand& y) {           \
    return x = detail::stored_in_place(#function, x, function(x, y)); \
  }                                                                   \
  template <class Value>                                              \
  void operator op(Tensor&& /*part*/, const Value& /*y*/) {           \
    detail::refuse_assignment_to_temporary<Value>();                  \
  }
// NOLINTEND(bugprone-macro-parentheses)
TENURE_ASSIGNMENT(+=, add)
TENURE_ASSIGNMENT(-=, subtract)
TENURE_ASSIGNMENT(*=, multiply)
TENURE_ASSIGNMENT(/=, divide)
TENURE_ASSIGNMENT(%=, remainder)
TENURE_ASSIGNMENT(&=, bitwise_and)
TENURE_ASSIGNMENT(|=, bitwise_or)
TENURE_ASSIGNMENT(^=, bitwise_xor)
TENURE_ASSIGNMENT(<<=, bitwise_left_shift)
TENURE_ASSIGNMENT(>>=, bitwise_right_shift)
#undef TENURE_ASSIGNMENT

}  // namespace tenure
#pragma GCC visibility pop
