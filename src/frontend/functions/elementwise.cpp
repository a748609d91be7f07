#include "tenure/elementwise.hpp"

#include <cmath>
#include <limits>

#include "base/constants.hpp"
#include "base/dtype.hpp"
#include "frontend/functions/entry.hpp"
#include "library/core/support.hpp"
#include "library/ops/decimals.hpp"

namespace tenure::table {
namespace {

constexpr const char* one_operand = "x, /";
constexpr const char* two_operands = "x1, x2, /";

template <Function::Unary Apply>
Entry unary(std::string_view names, std::string_view description) {
  return {names, one_operand, [](Args args) { return tensor_to_value(Apply(args.tensor())); }, description, Apply};
}

/// Of two numbers, the first becomes a tensor.
Operand first_operand(Args args) {
  return is_weak(args["x1"]) && is_weak(args["x2"]) ? Operand(args.tensor("x1")) : args.operand("x1");
}

Value apply_binary(Function::Binary apply, Args args) {
  return tensor_to_value(apply(first_operand(args), args.operand("x2")));
}

template <Function::Binary Apply>
Entry binary(std::string_view names, std::string_view description) {
  return {names, two_operands, [](Args args) { return apply_binary(Apply, args); }, description, nullptr, Apply};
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

Value apply_comparison(Function::Binary apply, Args args) {
  if (const auto a = beyond_every_element(args["x1"], args["x2"])) return tensor_to_value(apply(*a, args.tensor("x2")));
  if (const auto b = beyond_every_element(args["x2"], args["x1"])) return tensor_to_value(apply(args.tensor("x1"), *b));
  return apply_binary(apply, args);
}

template <Function::Binary Apply>
Entry comparison(std::string_view names, std::string_view description) {
  return {names, two_operands, [](Args args) { return apply_comparison(Apply, args); }, description, nullptr, Apply};
}

// NumPy's parts write through. These cannot, so they refuse the write that would be lost.

Value part_to_value(const Handle& x, const Tensor& part) {
  return {x.is_scalar() ? Handle(part) : Handle(part).read_only()};
}

Value call_real(Args args) {
  const Handle x = args.handle();
  return is_complex(x.dtype()) ? part_to_value(x, real(x.value())) : Value{x};
}

Value call_imag(Args args) {
  const Handle x = args.handle();
  return part_to_value(x, imag(x.value()));
}

Value call_round(Args args) { return tensor_to_value(ops::round_to_decimals(args.tensor(), args.integer("decimals"))); }

Value call_where(Args args) {
  return tensor_to_value(where(args.tensor("condition"), args.operand("x1"), args.operand("x2")));
}

Value call_clip(Args args) {
  // A bound that every element meets does nothing, however large it is.
  const auto bound = [&](std::string_view name, double harmless) {
    const std::optional<Scalar> beyond = beyond_every_element(args[name], args["x"]);
    return beyond && std::get<double>(beyond->value()) == harmless ? std::nullopt : args.optional_operand(name);
  };
  const ClipOptions options{.min = bound("min", -infinity), .max = bound("max", infinity)};
  return tensor_to_value(clip(args.tensor(), options));
}

}  // namespace

Entries elementwise_entries() {
  return {
      binary<add>("add", "x1 + x2."),
      binary<subtract>("subtract", "x1 - x2."),
      binary<multiply>("multiply", "x1 * x2."),
      binary<divide>("divide|true_divide", "x1 / x2. Integers give float64."),
      binary<floor_divide>("floor_divide", "x1 // x2, rounded towards minus infinity. For integers x // 0 is 0."),
      binary<remainder>("remainder|mod", "x1 % x2, with the sign of x2. For integers x % 0 is 0."),
      binary<pow>("pow|power", "x1 ** x2."),
      binary<minimum>("minimum", "The smaller of each pair of elements. NaN wins."),
      binary<maximum>("maximum", "The larger of each pair of elements. NaN wins."),
      {"clip", "x, /, min|a_min=None, max|a_max=None", call_clip, "Each element moved into [min, max]. NaN wins."},
      unary<negative>("negative", "-x."),
      unary<positive>("positive", "+x."),
      unary<abs>("abs|absolute", "The magnitude of each element. A complex tensor gives a real one."),
      unary<square>("square", "x * x."),
      unary<sign>("sign", "-1, 0 or 1, or NaN for NaN. For a complex element, x / abs(x)."),
      unary<signbit>("signbit", "Whether the sign bit of each element is set, as it is for -0.0."),
      binary<copysign>("copysign", "The magnitude of x1 with the sign of x2."),
      binary<nextafter>("nextafter", "The float next to x1 in the direction of x2."),
      unary<reciprocal>("reciprocal", "1 / x, in the dtype of x."),
      {"real", one_operand, call_real, "The real part of each element. Of a complex tensor it is a read-only copy."},
      {"imag", one_operand, call_imag, "The imaginary part of each element, as a read-only copy."},
      unary<conj>("conj|conjugate", "Each element with the sign of its imaginary part changed."),

      unary<sqrt>("sqrt", "The square root of each element."),
      unary<rsqrt>("rsqrt", "1 / sqrt(x)."),
      binary<hypot>("hypot", "sqrt(x1**2 + x2**2), without overflow on the way."),
      unary<exp>("exp", "e ** x."),
      unary<expm1>("expm1", "exp(x) - 1, accurate near 0."),
      unary<log>("log", "The logarithm to base e."),
      unary<log1p>("log1p", "log(1 + x), accurate near 0."),
      unary<log2>("log2", "The logarithm to base 2."),
      unary<log10>("log10", "The logarithm to base 10."),
      binary<logaddexp>("logaddexp", "log(exp(x1) + exp(x2)), without overflow on the way."),
      unary<sin>("sin", "The sine of angles in radians."),
      unary<cos>("cos", "The cosine of angles in radians."),
      unary<tan>("tan", "The tangent of angles in radians."),
      unary<asin>("asin|arcsin", "The inverse sine, in radians."),
      unary<acos>("acos|arccos", "The inverse cosine, in radians."),
      unary<atan>("atan|arctan", "The inverse tangent, in radians."),
      binary<atan2>("atan2|arctan2", "The angle of the point (x2, x1), from -pi to pi."),
      unary<sinh>("sinh", "The hyperbolic sine."),
      unary<cosh>("cosh", "The hyperbolic cosine."),
      unary<tanh>("tanh", "The hyperbolic tangent."),
      unary<asinh>("asinh|arcsinh", "The inverse hyperbolic sine."),
      unary<acosh>("acosh|arccosh", "The inverse hyperbolic cosine."),
      unary<atanh>("atanh|arctanh", "The inverse hyperbolic tangent."),
      unary<erf>("erf", "The error function."),
      unary<erfc>("erfc", "1 - erf(x), accurate for large x."),

      unary<floor>("floor", "Each element rounded down."),
      unary<ceil>("ceil", "Each element rounded up."),
      unary<trunc>("trunc", "Each element rounded towards zero."),
      {"round|around", "x, /, *, decimals=0;", call_round,
       "Each element rounded to so many decimals. Halves go to the even neighbour.", round},
      unary<isnan>("isnan", "Whether each element is NaN."),
      unary<isinf>("isinf", "Whether each element is infinite."),
      unary<isfinite>("isfinite", "Whether each element is neither infinite nor NaN."),

      comparison<equal>("equal", "x1 == x2."),
      comparison<not_equal>("not_equal", "x1 != x2."),
      comparison<less>("less", "x1 < x2."),
      comparison<less_equal>("less_equal", "x1 <= x2."),
      comparison<greater>("greater", "x1 > x2."),
      comparison<greater_equal>("greater_equal", "x1 >= x2."),
      binary<logical_and>("logical_and", "Whether both elements are true."),
      binary<logical_or>("logical_or", "Whether either element is true."),
      binary<logical_xor>("logical_xor", "Whether exactly one of the elements is true."),
      unary<logical_not>("logical_not", "Whether each element is false."),
      binary<bitwise_and>("bitwise_and", "x1 & x2."),
      binary<bitwise_or>("bitwise_or", "x1 | x2."),
      binary<bitwise_xor>("bitwise_xor", "x1 ^ x2."),
      unary<bitwise_invert>("bitwise_invert|invert|bitwise_not", "~x."),
      binary<bitwise_left_shift>("bitwise_left_shift|left_shift", "x1 << x2. A count out of range gives 0."),
      binary<bitwise_right_shift>("bitwise_right_shift|right_shift", "x1 >> x2, which keeps the sign."),
      {"where", "condition, x1, x2, /", call_where, "x1 where the condition is true, else x2."},
  };
}

}  // namespace tenure::table
