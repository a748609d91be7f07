#include "tenure/elementwise.hpp"

#include <cmath>

#include "base/constants.hpp"
#include "base/dtype.hpp"
#include "frontend/functions/row.hpp"
#include "library/ops/field.hpp"
#include "tenure/mathematics.hpp"

namespace tenure::functions {
namespace {

using AnyOperand = Given<"_ArrayLike">;

/// `plain` is the function of one tensor alone, which Python can call without this table.
Entry elementwise(Entry entry, Function::Unary plain = nullptr) {
  entry.is_elementwise = true;
  entry.unary = plain;
  return keeping_order(std::move(entry));
}

Entry unary_row(std::string_view names, Function::Unary function, std::string_view description) {
  return elementwise(row(names, function, "x, /", description), function);
}

/// Of two numbers, the first becomes a tensor.
Tensor apply_binary(Function::Binary function, const AnyOperand& a, const AnyOperand& b) {
  const Operand first = is_weak(a.value) && is_weak(b.value) ? Operand(a.tensor()) : a.operand();
  return function(first, b.operand());
}

Entry binary_row(std::string_view names, Function::Binary function, std::string_view description,
                 decltype(&apply_binary) apply = apply_binary) {
  Entry entry = elementwise(deduction::make_row<Tensor, AnyOperand, AnyOperand>(names, std::bind_front(apply, function),
                                                                                "x1, x2, /", description));
  entry.binary = function;
  return entry;
}

/// A field takes exponents that no Scalar holds.
Tensor apply_power(Function::Binary function, const AnyOperand& a, const AnyOperand& b) {
  if (!is_field(dtype_in(a.value).value_or(bool_))) return apply_binary(function, a, b);
  if (const auto* huge = b.value.get<HugeInteger>())
    return ops::field_power(a.tensor(), huge->rounded < 0, huge->magnitude);
  const auto* exponent = std::get_if<Integer>(b.value.get<Number>());
  if (exponent == nullptr || fits_scalar(*exponent)) return apply_binary(function, a, b);
  std::string magnitude;
  for (auto rest = *exponent < 0 ? -static_cast<__uint128_t>(*exponent) : static_cast<__uint128_t>(*exponent); rest > 0;
       rest >>= 8)
    magnitude.insert(magnitude.begin(), static_cast<char>(rest & 255));
  return ops::field_power(a.tensor(), *exponent < 0, magnitude);
}

/// An integer beyond 64 bits compares with every integer element as an infinity does.
std::optional<Scalar> beyond_every_element(const Value& value, const Value& other) {
  const DType dtype = dtype_in(other).value_or(float64);
  if (is_inexact(dtype) || is_field(dtype)) return std::nullopt;
  if (const auto* huge = value.get<HugeInteger>()) return std::copysign(infinity, huge->rounded);
  const auto* number = value.get<Number>();
  if (number == nullptr || fits_scalar(*number)) return std::nullopt;
  return std::copysign(infinity, real_value(*number));
}

Tensor apply_comparison(Function::Binary function, const AnyOperand& a, const AnyOperand& b) {
  if (const auto beyond = beyond_every_element(a.value, b.value)) return function(*beyond, b.tensor());
  if (const auto beyond = beyond_every_element(b.value, a.value)) return function(a.tensor(), *beyond);
  return apply_binary(function, a, b);
}

Entry comparison_row(std::string_view names, Function::Binary function, std::string_view description) {
  return binary_row(names, function, description, apply_comparison);
}

Handle python_real(const Handle& x) {
  return !is_complex(x.dtype()) ? x : x.is_scalar() ? Handle(real(x.value())) : x.component(0);
}

Handle python_imag(const Handle& x) {
  if (x.is_scalar()) return Handle(imag(x.value()));
  return is_complex(x.dtype()) ? x.component(1) : Handle(imag(x.value())).read_only();
}

std::pair<Tensor, Tensor> python_divmod(const AnyOperand& a, const Operand& b) {
  return divmod(b.scalar() != nullptr ? Operand(a.tensor()) : a.operand(), b);
}

Made<"Tensor"> python_nan_to_num(const Handle& x, bool copy, const NanToNumOptions& options) {
  const auto replace = [&](const Tensor& value) { return nan_to_num(value, options); };
  if (copy || x.is_scalar()) return {tensor_to_value(replace(x.value()))};
  x.update(replace);
  return {Value{x}};
}

Tensor python_clip(const AnyOperand& x, const AnyOperand& min, const AnyOperand& max) {
  // A bound that every element meets does nothing, however large it is.
  const auto bound = [&](const Argument& given, double harmless) -> std::optional<Operand> {
    const std::optional<Scalar> beyond = beyond_every_element(given.value, x.value);
    if (given.is_none() || (beyond && std::get<double>(beyond->value()) == harmless)) return std::nullopt;
    return given.operand();
  };
  const ClipOptions options{.min = bound(min, -infinity), .max = bound(max, infinity)};
  return clip(x.tensor(), options);
}

/// Of two numbers, the first becomes a tensor.
template <class Result, Result (*Compare)(const Operand&, const Operand&, const CloseOptions&)>
Result closeness(const AnyOperand& a, const Operand& b, const CloseOptions& options) {
  return Compare(b.scalar() != nullptr ? Operand(a.tensor()) : a.operand(), b, options);
}

constexpr Tensor (*round_to_decimals)(const Tensor&, const RoundOptions&) = round;
constexpr const char* close_parameters = "a, b, rtol=1e-05, atol=1e-08, equal_nan=False";

}  // namespace

Entries elementwise_entries() {
  return {
      binary_row("add", add, "x1 + x2."),
      binary_row("subtract", subtract, "x1 - x2."),
      binary_row("multiply", multiply, "x1 * x2."),
      binary_row("divide|true_divide", divide, "x1 / x2. Integers give float64."),
      binary_row("floor_divide", floor_divide, "x1 // x2, rounded towards minus infinity. For integers x // 0 is 0."),
      binary_row("remainder|mod", remainder, "x1 % x2, with the sign of x2. For integers x % 0 is 0."),
      binary_row("pow|power", pow, "x1 ** x2.", apply_power),
      binary_row("float_power", float_power, "x1 ** x2 in float64 or complex128."),
      binary_row("fmod", fmod, "The remainder with the sign of x1, as in C."),
      row("divmod", python_divmod, "x1, x2, /", "x1 // x2 and x1 % x2."),
      binary_row("gcd", gcd, "The greatest common divisor of integers."),
      binary_row("lcm", lcm, "The least common multiple of integers."),
      binary_row("fmin", fmin, "The smaller of each pair of elements. NaN loses."),
      binary_row("fmax", fmax, "The larger of each pair of elements. NaN loses."),
      binary_row("minimum", minimum, "The smaller of each pair of elements. NaN wins."),
      binary_row("maximum", maximum, "The larger of each pair of elements. NaN wins."),
      elementwise(row("clip", python_clip, "x, /, min|a_min=None, max|a_max=None",
                      "Each element moved into [min, max]. NaN wins.")),
      unary_row("negative", negative, "-x."),
      unary_row("positive", positive, "+x."),
      unary_row("abs|absolute", abs, "The magnitude of each element. A complex tensor gives a real one."),
      unary_row("fabs", fabs, "abs of a real tensor, always with a floating result."),
      binary_row("heaviside", heaviside, "0 where x1 is negative, 1 where it is positive, and else x2."),
      unary_row("square", square, "x * x."),
      unary_row("sign", sign, "-1, 0 or 1, or NaN for NaN. For a complex element, x / abs(x)."),
      unary_row("signbit", signbit, "Whether the sign bit of each element is set, as it is for -0.0."),
      binary_row("copysign", copysign, "The magnitude of x1 with the sign of x2."),
      binary_row("nextafter", nextafter, "The float next to x1 in the direction of x2."),
      unary_row("reciprocal", reciprocal, "1 / x, in the dtype of x."),
      elementwise(row("real", python_real, "x, /", "A view of the real part of each element.")),
      elementwise(row("imag", python_imag, "x, /",
                      "A view of the imaginary part of each element. Of a real tensor, read-only zeros.")),
      unary_row("conj|conjugate", conj, "Each element with the sign of its imaginary part changed."),
      elementwise(row("angle", angle, "z, deg=False", "The argument of each complex number, from -pi to pi.")),
      unary_row("isreal", isreal, "Whether each imaginary part is zero."),
      unary_row("iscomplex", iscomplex, "Whether each imaginary part is not zero."),
      row("real_if_close", real_if_close, "x|a, tol=100",
          "The real parts if all imaginary parts are within tol epsilons of zero, else x."),

      unary_row("cbrt", cbrt, "The cube root of each element."),
      unary_row("sqrt", sqrt, "The square root of each element."),
      unary_row("rsqrt", rsqrt, "1 / sqrt(x)."),
      binary_row("hypot", hypot, "sqrt(x1**2 + x2**2), without overflow on the way."),
      unary_row("exp", exp, "e ** x."),
      unary_row("exp2", exp2, "2 ** x."),
      unary_row("expm1", expm1, "exp(x) - 1, accurate near 0."),
      unary_row("log", log, "The logarithm to base e."),
      unary_row("log1p", log1p, "log(1 + x), accurate near 0."),
      unary_row("log2", log2, "The logarithm to base 2."),
      unary_row("log10", log10, "The logarithm to base 10."),
      binary_row("logaddexp", logaddexp, "log(exp(x1) + exp(x2)), without overflow on the way."),
      binary_row("logaddexp2", logaddexp2, "log2(2**x1 + 2**x2), without overflow on the way."),
      unary_row("deg2rad|radians", deg2rad, "Degrees as radians."),
      unary_row("rad2deg|degrees", rad2deg, "Radians as degrees."),
      unary_row("sinc", sinc, "sin(pi * x) / (pi * x)."),
      unary_row("i0", i0, "The modified Bessel function of the first kind and order 0."),
      unary_row("sin", sin, "The sine of angles in radians."),
      unary_row("cos", cos, "The cosine of angles in radians."),
      unary_row("tan", tan, "The tangent of angles in radians."),
      unary_row("asin|arcsin", asin, "The inverse sine, in radians."),
      unary_row("acos|arccos", acos, "The inverse cosine, in radians."),
      unary_row("atan|arctan", atan, "The inverse tangent, in radians."),
      binary_row("atan2|arctan2", atan2, "The angle of the point (x2, x1), from -pi to pi."),
      unary_row("sinh", sinh, "The hyperbolic sine."),
      unary_row("cosh", cosh, "The hyperbolic cosine."),
      unary_row("tanh", tanh, "The hyperbolic tangent."),
      unary_row("asinh|arcsinh", asinh, "The inverse hyperbolic sine."),
      unary_row("acosh|arccosh", acosh, "The inverse hyperbolic cosine."),
      unary_row("atanh|arctanh", atanh, "The inverse hyperbolic tangent."),
      unary_row("erf", erf, "The error function."),
      unary_row("erfc", erfc, "1 - erf(x), accurate for large x."),

      unary_row("floor", floor, "Each element rounded down."),
      unary_row("ceil", ceil, "Each element rounded up."),
      unary_row("trunc|fix", trunc, "Each element rounded towards zero."),
      elementwise(row("round|around", round_to_decimals, "x, /, *, decimals=0;",
                      "Each element rounded to so many decimals. Halves go to the even neighbour."),
                  round),
      keeping_order(row("rint", rint, "x, /", "round, always with a floating result.")),
      unary_row("isnan", isnan, "Whether each element is NaN."),
      unary_row("isinf", isinf, "Whether each element is infinite."),
      unary_row("isfinite", isfinite, "Whether each element is neither infinite nor NaN."),
      unary_row("isposinf", isposinf, "Whether each element is plus infinity."),
      unary_row("isneginf", isneginf, "Whether each element is minus infinity."),
      keeping_order(row("nan_to_num", python_nan_to_num, "x, copy=True, nan=0.0, posinf=None, neginf=None",
                        "x with NaNs and infinities replaced, the latter by default with the largest finite values. "
                        "With copy=False, in place.")),
      row("modf", modf, "x, /", "The fractional and the whole part of each element."),
      row("frexp", frexp, "x, /", "A mantissa of magnitude from 0.5 to below 1, and an exponent of two."),
      binary_row("ldexp", ldexp, "x1 * 2**x2, for integers x2."),
      unary_row("spacing", spacing, "The step from each element to the next float away from zero."),

      comparison_row("equal", equal, "x1 == x2."),
      comparison_row("not_equal", not_equal, "x1 != x2."),
      comparison_row("less", less, "x1 < x2."),
      comparison_row("less_equal", less_equal, "x1 <= x2."),
      comparison_row("greater", greater, "x1 > x2."),
      comparison_row("greater_equal", greater_equal, "x1 >= x2."),
      binary_row("logical_and", logical_and, "Whether both elements are true."),
      binary_row("logical_or", logical_or, "Whether either element is true."),
      binary_row("logical_xor", logical_xor, "Whether exactly one of the elements is true."),
      unary_row("logical_not", logical_not, "Whether each element is false."),
      binary_row("bitwise_and", bitwise_and, "x1 & x2."),
      binary_row("bitwise_or", bitwise_or, "x1 | x2."),
      binary_row("bitwise_xor", bitwise_xor, "x1 ^ x2."),
      unary_row("bitwise_invert|invert|bitwise_not", bitwise_invert, "~x."),
      binary_row("bitwise_left_shift|left_shift", bitwise_left_shift, "x1 << x2. A count out of range gives 0."),
      binary_row("bitwise_right_shift|right_shift", bitwise_right_shift, "x1 >> x2, which keeps the sign."),
      unary_row("bitwise_count", bitwise_count, "The number of ones in each integer's magnitude."),
      elementwise(row("where", where, "condition, x1, x2, /", "x1 where the condition is true, else x2.")),

      row("isclose", closeness<Tensor, isclose>, close_parameters, "Whether abs(a - b) <= atol + rtol * abs(b)."),
      row("allclose", closeness<bool, allclose>, close_parameters, "Whether isclose holds everywhere."),
      row("array_equal", array_equal, "a1, a2, equal_nan=False", "Whether the shapes and all elements are equal."),
      row("array_equiv", array_equiv, "a1, a2", "Whether the shapes broadcast and all elements are equal."),
  };
}

}  // namespace tenure::functions
