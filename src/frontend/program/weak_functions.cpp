#include "frontend/program/weak_functions.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <functional>
#include <map>

#include "frontend/functions/host_array.hpp"
#include "frontend/program/number.hpp"

namespace tenure::program {
namespace {

using table::Args;
using table::has_imaginary_part;
using Result = std::optional<Number>;
using HostUnary = Number (*)(const Number&);
using HostBinary = Number (*)(const Number&, const Number&);

bool has_complex_operand(Args args) {
  return std::ranges::any_of(std::array{"x", "x1", "x2", "min", "max"}, [&](const char* name) {
    return args[name].is<Number>() && has_imaginary_part(args.number(name));
  });
}

template <HostUnary Apply>
Result unary(Args args) {
  return has_complex_operand(args) ? Result() : Apply(args.number("x"));
}

template <HostBinary Apply>
Result binary(Args args) {
  return has_complex_operand(args) ? Result() : Apply(args.number("x1"), args.number("x2"));
}

/// These spell complex literals, such as `1 - 2j`, so they should not cost a kernel.
template <HostBinary Apply, class Combine>
Result arithmetic(Args args) {
  if (!has_complex_operand(args)) return binary<Apply>(args);
  const Scalar::Complex a = table::complex_value(args.number("x1"));
  const Scalar::Complex b = table::complex_value(args.number("x2"));
  const std::complex<double> result = Combine()(std::complex(a.real, a.imag), std::complex(b.real, b.imag));
  return Scalar::Complex{result.real(), result.imag()};
}

Result call_negative(Args args) {
  if (!has_complex_operand(args)) return host::negative(args.number("x"));
  const Scalar::Complex x = table::complex_value(args.number("x"));
  return Scalar::Complex{-x.real, -x.imag};
}

Result call_where(Args args) {
  if (has_complex_operand(args)) return std::nullopt;
  const Number a = args.number("x1");
  const Number b = args.number("x2");
  return to_truth(args["condition"]) ? host::promoted(a, b) : host::promoted(b, a);
}

Result call_clip(Args args) {
  if (has_complex_operand(args)) return std::nullopt;
  const Number raised = args.has("min") ? host::maximum(args.number("x"), args.number("min")) : args.number("x");
  return args.has("max") ? host::minimum(raised, args.number("max")) : raised;
}

Result as_tensor(Args) { return std::nullopt; }

/// A reduction that can take a shape's entries without compiling a kernel.
template <HostBinary Combine>
Result fold(Args args) {
  const auto is_plain = [](const Value& item) {
    return item.is<Number>() && (is_real(*item.get<Number>()) || std::holds_alternative<Integer>(*item.get<Number>()));
  };
  const auto* list = args["x"].get<Sequence>();
  if (list == nullptr || list->items().empty() || !std::ranges::all_of(list->items(), is_plain)) return std::nullopt;
  Number result = *list->items()[0].get<Number>();
  for (const Value& item : std::span(list->items()).subspan(1)) result = Combine(result, *item.get<Number>());
  return result;
}

bool has_two_numbers(Args args) { return args["x"].is<Number>() && args["axis"].is<Number>(); }

/// Of two numbers, as in `min(x.shape[0], 10)`, this is Python's function: a number has no axis.
template <HostBinary Combine>
Result extreme(Args args) {
  return has_two_numbers(args) ? Combine(args.number("x"), args.number("axis")) : fold<Combine>(args);
}

}  // namespace

WeakFunction find_weak_function(std::string_view name) {
  static const std::map<std::string_view, WeakFunction> functions = {
      {"add", arithmetic<host::add, std::plus<>>},
      {"subtract", arithmetic<host::subtract, std::minus<>>},
      {"multiply", arithmetic<host::multiply, std::multiplies<>>},
      {"divide", binary<host::divide>},
      {"floor_divide", binary<host::floor_divide>},
      {"remainder", binary<host::remainder>},
      {"pow", binary<host::pow>},
      {"minimum", binary<host::minimum>},
      {"maximum", binary<host::maximum>},
      {"negative", call_negative},
      {"positive", unary<host::positive>},
      {"abs", unary<host::abs>},
      {"square", unary<host::square>},
      {"sign", unary<host::sign>},
      {"signbit", unary<host::signbit>},
      {"copysign", binary<host::real<std::copysign>>},
      {"nextafter", binary<host::real<std::nextafter>>},
      {"reciprocal", unary<host::reciprocal>},
      {"sqrt", unary<host::real<std::sqrt>>},
      {"rsqrt", unary<host::rsqrt>},
      {"hypot", binary<host::real<std::hypot>>},
      {"exp", unary<host::real<std::exp>>},
      {"expm1", unary<host::real<std::expm1>>},
      {"log", unary<host::real<std::log>>},
      {"log1p", unary<host::real<std::log1p>>},
      {"log2", unary<host::real<std::log2>>},
      {"log10", unary<host::real<std::log10>>},
      {"logaddexp", binary<host::logaddexp>},
      {"sin", unary<host::real<std::sin>>},
      {"cos", unary<host::real<std::cos>>},
      {"tan", unary<host::real<std::tan>>},
      {"asin", unary<host::real<std::asin>>},
      {"acos", unary<host::real<std::acos>>},
      {"atan", unary<host::real<std::atan>>},
      {"atan2", binary<host::real<std::atan2>>},
      {"sinh", unary<host::real<std::sinh>>},
      {"cosh", unary<host::real<std::cosh>>},
      {"tanh", unary<host::real<std::tanh>>},
      {"asinh", unary<host::real<std::asinh>>},
      {"acosh", unary<host::real<std::acosh>>},
      {"atanh", unary<host::real<std::atanh>>},
      {"erf", unary<host::real<std::erf>>},
      {"erfc", unary<host::real<std::erfc>>},
      {"floor", unary<host::rounded<std::floor>>},
      {"ceil", unary<host::rounded<std::ceil>>},
      {"trunc", unary<host::rounded<std::trunc>>},
      {"round", unary<host::rounded<std::nearbyint>>},
      {"isnan", unary<host::isnan>},
      {"isinf", unary<host::isinf>},
      {"isfinite", unary<host::isfinite>},
      {"equal", binary<host::equal>},
      {"not_equal", binary<host::not_equal>},
      {"less", binary<host::less>},
      {"less_equal", binary<host::less_equal>},
      {"greater", binary<host::greater>},
      {"greater_equal", binary<host::greater_equal>},
      {"logical_and", binary<host::logical_and>},
      {"logical_or", binary<host::logical_or>},
      {"logical_xor", binary<host::logical_xor>},
      {"logical_not", unary<host::logical_not>},
      {"bitwise_and", binary<host::bitwise_and>},
      {"bitwise_or", binary<host::bitwise_or>},
      {"bitwise_xor", binary<host::bitwise_xor>},
      {"bitwise_invert", unary<host::bitwise_invert>},
      {"bitwise_left_shift", binary<host::left_shift>},
      {"bitwise_right_shift", binary<host::right_shift>},
      {"clip", call_clip},
      {"where", call_where},
      {"real", as_tensor},
      {"imag", as_tensor},
      {"conj", as_tensor},

      {"sum", fold<host::add>},
      {"prod", fold<host::multiply>},
      {"min", extreme<host::minimum>},
      {"max", extreme<host::maximum>},
      {"mean", as_tensor},
      {"var", as_tensor},
      {"std", as_tensor},
      {"argmin", as_tensor},
      {"argmax", as_tensor},
      {"all", as_tensor},
      {"any", as_tensor},
      {"count_nonzero", as_tensor},
      {"logsumexp", as_tensor},
      {"norm", as_tensor},
  };
  const auto found = functions.find(name);
  return found == functions.end() ? nullptr : found->second;
}

bool is_weak_call(Args args, std::span<const Value> values) {
  const bool is_reduction = args.has("keepdims");
  if (!is_reduction) {
    return std::ranges::all_of(values, [](const Value& value) { return value.is<Number>() || value.is<None>(); });
  }
  if (!table::holds_only_numbers(args["x"]) || args.has("dtype") || args.flag("keepdims")) return false;
  return !args.has("axis") || has_two_numbers(args);
}

}  // namespace tenure::program
