#include "conformance/reference/elementwise.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

#include "tenure/elementwise.hpp"

namespace tenure::test::reference {
namespace {

__int128_t whole(Number x) { return static_cast<__int128_t>(x); }
Number truth(bool holds) { return holds ? 1 : 0; }

// Floats are combined as doubles: rounding that to float32 gives the correctly rounded result, while rounding a long
// double to float64 would not.
double real(Number x) { return static_cast<double>(x); }

Number sum_of(Number a, Number b, DType dtype) {
  return is_floating(dtype) ? real(a) + real(b) : wrapped(whole(a) + whole(b), dtype);
}

Number difference_of(Number a, Number b, DType dtype) { return sum_of(a, -b, dtype); }

Number product_of(Number a, Number b, DType dtype) {
  if (is_floating(dtype)) return real(a) * real(b);
  return wrapped(static_cast<std::uint64_t>(whole(a)) * static_cast<std::uint64_t>(whole(b)), dtype);
}

Number negated(Number a, Number /*b*/, DType dtype) { return is_floating(dtype) ? -a : wrapped(-whole(a), dtype); }

Number floor_quotient(Number a, Number b, DType dtype) {
  if (b == 0) return is_floating(dtype) ? a / b : 0;
  if (std::isinf(a) || std::isinf(b)) return a / b;
  const Number rest = std::fmod(a, b);
  const int excess = rest != 0 && (rest < 0) != (b < 0) ? 1 : 0;
  if (!is_floating(dtype)) return wrapped(whole(a) / whole(b) - excess, dtype);
  return std::copysign(std::round((a - rest) / b) - excess, a / b);
}

Number floor_remainder(Number a, Number b, DType dtype) {
  if (!is_floating(dtype) && b == 0) return 0;
  const Number rest = std::fmod(a, b);
  if (rest == 0) return is_floating(dtype) ? std::copysign(0.0L, b) : 0;
  return (rest < 0) != (b < 0) ? sum_of(rest, b, dtype) : rest;
}

Number power_of(Number a, Number b, DType dtype) {
  // On x86, glibc's long double pow gives infinity for (-inf, -2^63), where C demands 0.
  if (is_floating(dtype)) return std::isinf(a) ? std::pow(real(a), real(b)) : std::pow(a, b);
  if (b < 0) return std::abs(a) == 1 ? std::pow(a, b) : 0;
  if (b == 0) return 1;
  const Number root = power_of(a, std::floor(b / 2), dtype);
  return product_of(product_of(root, root, dtype), whole(b) % 2 == 0 ? 1 : a, dtype);
}

Number shifted_left(Number a, Number b, DType dtype) {
  return b < 0 || b >= bits_in(dtype) ? 0 : wrapped(whole(a) << static_cast<int>(b), dtype);
}

Number shifted_right(Number a, Number b, DType dtype) {
  return wrapped(whole(a) >> (b < 0 || b >= bits_in(dtype) ? 64 : static_cast<int>(b)), dtype);
}

Number inverted(Number a, Number /*b*/, DType dtype) { return dtype == bool_ ? 1 - a : wrapped(~whole(a), dtype); }

Number neighbour(Number a, Number b, DType dtype) {
  if (dtype == float16 && (a < b || a > b)) {
    if (std::isinf(a)) return std::copysign(highest(dtype), a);
    const Number next = a + std::copysign(half_spacing(std::nextafter(a, b)), b - a);
    return converted(next == 0 ? std::copysign(0.0L, a) : next, dtype, dtype);
  }
  if (dtype == float32) return std::nextafter(static_cast<float>(a), static_cast<float>(b));
  return std::nextafter(real(a), real(b));
}

// An expression of `a`, `b` and `dtype` as the `element` of an Operation.
#define ELEMENT(expression) \
  [](Number a, [[maybe_unused]] Number b, [[maybe_unused]] DType dtype) -> Number { return expression; }
#define UNARY(name, ...) \
  Operation { #name, tenure::name, nullptr, __VA_ARGS__ }
#define BINARY(name, ...) \
  Operation { #name, nullptr, tenure::name, __VA_ARGS__ }

constexpr double function_ulps = 4;
// NumPy's own quotient is rounded twice before it is made whole.
constexpr double quotient_ulps = 3;

const std::array table = {
    BINARY(add, Typing::Same, sum_of),
    BINARY(subtract, Typing::Numeric, difference_of),
    BINARY(multiply, Typing::Same, product_of),
    BINARY(divide, Typing::Division, ELEMENT(real(a) / real(b))),
    BINARY(floor_divide, Typing::BoolAsInt8, floor_quotient, quotient_ulps),
    BINARY(remainder, Typing::BoolAsInt8, floor_remainder),
    BINARY(pow, Typing::BoolAsInt8, power_of, function_ulps),
    BINARY(minimum, Typing::Same, ELEMENT(std::isnan(a) || a < b ? a : b), 0, true),
    BINARY(maximum, Typing::Same, ELEMENT(std::isnan(a) || a > b ? a : b), 0, true),
    UNARY(negative, Typing::Numeric, negated),
    UNARY(positive, Typing::Numeric, ELEMENT(a)),
    UNARY(abs, Typing::Same, ELEMENT(std::signbit(a) ? negated(a, a, dtype) : a)),
    UNARY(square, Typing::BoolAsInt8, product_of),
    UNARY(sqrt, Typing::Function, ELEMENT(std::sqrt(real(a)))),
    UNARY(exp, Typing::Function, ELEMENT(std::exp(a)), function_ulps),
    UNARY(log, Typing::Function, ELEMENT(std::log(a)), function_ulps),
    UNARY(sin, Typing::Function, ELEMENT(std::sin(a)), function_ulps),
    UNARY(cos, Typing::Function, ELEMENT(std::cos(a)), function_ulps),
    UNARY(tanh, Typing::Function, ELEMENT(std::tanh(a)), function_ulps),
    UNARY(expm1, Typing::Function, ELEMENT(std::expm1(a)), function_ulps),
    UNARY(log1p, Typing::Function, ELEMENT(std::log1p(a)), function_ulps),
    UNARY(log2, Typing::Function, ELEMENT(std::log2(a)), function_ulps),
    UNARY(log10, Typing::Function, ELEMENT(std::log10(a)), function_ulps),
    UNARY(tan, Typing::Function, ELEMENT(std::tan(a)), function_ulps),
    UNARY(sinh, Typing::Function, ELEMENT(std::sinh(a)), function_ulps),
    UNARY(cosh, Typing::Function, ELEMENT(std::cosh(a)), function_ulps),
    UNARY(asin, Typing::Function, ELEMENT(std::asin(a)), function_ulps),
    UNARY(acos, Typing::Function, ELEMENT(std::acos(a)), function_ulps),
    UNARY(atan, Typing::Function, ELEMENT(std::atan(a)), function_ulps),
    UNARY(asinh, Typing::Function, ELEMENT(std::asinh(a)), function_ulps),
    UNARY(acosh, Typing::Function, ELEMENT(std::acosh(a)), function_ulps),
    UNARY(atanh, Typing::Function, ELEMENT(std::atanh(a)), function_ulps),
    UNARY(erf, Typing::Function, ELEMENT(std::erf(a)), function_ulps),
    UNARY(erfc, Typing::Function, ELEMENT(std::erfc(a)), function_ulps),
    UNARY(rsqrt, Typing::Function, ELEMENT(1 / std::sqrt(a)), function_ulps),
    BINARY(atan2, Typing::Function, ELEMENT(std::atan2(a, b)), function_ulps),
    BINARY(hypot, Typing::Function, ELEMENT(std::hypot(a, b)), function_ulps),
    BINARY(copysign, Typing::Function, ELEMENT(std::copysign(a, b))),
    BINARY(nextafter, Typing::Function, neighbour),
    UNARY(sign, Typing::Numeric, ELEMENT(std::isnan(a) ? a : truth(a > 0) - truth(a < 0))),
    UNARY(signbit, Typing::Predicate, ELEMENT(truth(std::signbit(a)))),
    UNARY(reciprocal, Typing::BoolAsInt8,
          ELEMENT(is_floating(dtype) ? 1 / real(a)
                  : std::abs(a) == 1 ? a
                                     : 0)),
    UNARY(round, Typing::BoolAsFloat16, ELEMENT(std::nearbyint(a))),
    UNARY(floor, Typing::Same, ELEMENT(std::floor(a))),
    UNARY(ceil, Typing::Same, ELEMENT(std::ceil(a))),
    UNARY(trunc, Typing::Same, ELEMENT(std::trunc(a))),
    UNARY(isnan, Typing::Predicate, ELEMENT(truth(std::isnan(a)))),
    UNARY(isinf, Typing::Predicate, ELEMENT(truth(std::isinf(a)))),
    UNARY(isfinite, Typing::Predicate, ELEMENT(truth(std::isfinite(a)))),
    BINARY(equal, Typing::Predicate, ELEMENT(truth(a == b))),
    BINARY(not_equal, Typing::Predicate, ELEMENT(truth(a != b))),
    BINARY(less, Typing::Predicate, ELEMENT(truth(a < b))),
    BINARY(less_equal, Typing::Predicate, ELEMENT(truth(a <= b))),
    BINARY(greater, Typing::Predicate, ELEMENT(truth(a > b))),
    BINARY(greater_equal, Typing::Predicate, ELEMENT(truth(a >= b))),
    BINARY(logical_and, Typing::Predicate, ELEMENT(truth(a != 0 && b != 0))),
    BINARY(logical_or, Typing::Predicate, ELEMENT(truth(a != 0 || b != 0))),
    BINARY(logical_xor, Typing::Predicate, ELEMENT(truth((a != 0) != (b != 0)))),
    UNARY(logical_not, Typing::Predicate, ELEMENT(truth(a == 0))),
    BINARY(bitwise_and, Typing::Bitwise, ELEMENT(wrapped(whole(a) & whole(b), dtype))),
    BINARY(bitwise_or, Typing::Bitwise, ELEMENT(wrapped(whole(a) | whole(b), dtype))),
    BINARY(bitwise_xor, Typing::Bitwise, ELEMENT(wrapped(whole(a) ^ whole(b), dtype))),
    UNARY(bitwise_invert, Typing::Bitwise, inverted),
    BINARY(bitwise_left_shift, Typing::Shift, shifted_left),
    BINARY(bitwise_right_shift, Typing::Shift, shifted_right),
};

#undef ELEMENT
#undef UNARY
#undef BINARY

}  // namespace

std::span<const Operation> operations() { return table; }

const Operation& operation(std::string_view name) {
  const auto found = std::ranges::find(table, name, &Operation::name);
  if (found == table.end()) throw std::invalid_argument("no reference for " + std::string(name));
  return *found;
}

std::optional<DType> result_dtype(const Operation& op, DType a, DType b) {
  const DType common = promoted(a, b);
  const DType at_least_int8 = common == bool_ ? int8 : common;
  switch (op.typing) {
    case Typing::Same: return common;
    case Typing::Numeric: return common == bool_ ? std::nullopt : std::optional(common);
    case Typing::BoolAsInt8: return at_least_int8;
    case Typing::BoolAsFloat16: return common == bool_ ? float16 : common;
    case Typing::Bitwise: return is_floating(common) ? std::nullopt : std::optional(common);
    case Typing::Shift: return is_floating(common) ? std::nullopt : std::optional(at_least_int8);
    case Typing::Function: return promoted(promoted(a, float16), promoted(b, float16));
    case Typing::Division: return is_floating(common) ? common : float64;
    default: return bool_;
  }
}

Array evaluate(const Operation& op, const Array& a, const Array& b) {
  const DType result = result_dtype(op, a.dtype, b.dtype).value();
  const bool is_predicate = op.typing == Typing::Predicate;
  const DType working = is_predicate ? promoted(a.dtype, b.dtype) : result;
  const bool compares_exactly = is_predicate && !is_floating(a.dtype) && !is_floating(b.dtype);
  const Shape shape = broadcast_shape(a.shape, b.shape);
  const Array left = broadcast(compares_exactly ? a : astype(a, working), shape);
  const Array right = broadcast(compares_exactly ? b : astype(b, working), shape);
  return generate(result, shape, [&](std::int64_t at) { return op.element(left[at], right[at], working); });
}

Array where(const Array& condition, const Array& a, const Array& b) {
  const DType dtype = promoted(a.dtype, b.dtype);
  const Shape shape = broadcast_shape(condition.shape, broadcast_shape(a.shape, b.shape));
  const Array chooses = broadcast(condition, shape);
  const Array first = broadcast(astype(a, dtype), shape);
  const Array second = broadcast(astype(b, dtype), shape);
  return generate(dtype, shape, [&](std::int64_t at) { return chooses[at] != 0 ? first[at] : second[at]; });
}

Array weak(const Scalar& scalar, DType other) {
  const auto widened = []<class T>(T number) -> Number {
    if constexpr (std::is_arithmetic_v<T>) return static_cast<Number>(number);
    throw std::invalid_argument("the reference has no complex numbers");
  };
  const Number value = std::visit(widened, scalar.value());
  if (is_floating(other)) return {other, {}, {converted(value, float64, other)}};
  if (std::holds_alternative<double>(scalar.value())) return {float64, {}, {value}};
  return {other == bool_ && !std::holds_alternative<bool>(scalar.value()) ? int64 : other, {}, {value}};
}

}  // namespace tenure::test::reference
