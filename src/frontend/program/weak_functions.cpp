#include "frontend/program/weak_functions.hpp"

#include <algorithm>
#include <complex>
#include <functional>
#include <map>

#include "frontend/functions/host_array.hpp"
#include "frontend/program/number.hpp"
#include "library/core/elementwise_rules.hpp"

namespace tenure::program {
namespace {

using functions::has_imaginary_part;
using Args = const functions::Arguments&;
using Result = std::optional<Number>;
using HostUnary = Number (*)(const Number&);
using HostBinary = Number (*)(const Number&, const Number&);

bool has_complex_operand(Args args) {
  for (std::size_t position = 0; position < args.signature().parameters().size(); ++position) {
    const auto* number = args[position].value.get<Number>();
    if (number != nullptr && has_imaginary_part(*number)) return true;
  }
  return false;
}

template <HostUnary Apply>
Result unary(Args args) {
  return has_complex_operand(args) ? Result() : Apply(args[0].number());
}

template <HostBinary Apply>
Result binary(Args args) {
  return has_complex_operand(args) ? Result() : Apply(args[0].number(), args[1].number());
}

/// These spell complex literals, such as `1 - 2j`, so they should not cost a kernel.
template <HostBinary Apply, class Combine>
Result arithmetic(Args args) {
  if (!has_complex_operand(args)) return binary<Apply>(args);
  const Scalar::Complex a = functions::complex_value(args[0].number());
  const Scalar::Complex b = functions::complex_value(args[1].number());
  const std::complex<double> result = Combine()(std::complex(a.real, a.imag), std::complex(b.real, b.imag));
  return Scalar::Complex{result.real(), result.imag()};
}

Result call_negative(Args args) {
  if (!has_complex_operand(args)) return host::negative(args[0].number());
  const Scalar::Complex x = functions::complex_value(args[0].number());
  return Scalar::Complex{-x.real, -x.imag};
}

Result call_where(Args args) {
  if (has_complex_operand(args)) return std::nullopt;
  const Number a = args[1].number();
  const Number b = args[2].number();
  return to_truth(args[0].value) ? host::promoted(a, b) : host::promoted(b, a);
}

Result call_clip(Args args) {
  if (has_complex_operand(args)) return std::nullopt;
  const Number raised = args[1].is_none() ? args[0].number() : host::maximum(args[0].number(), args[1].number());
  return args[2].is_none() ? raised : host::minimum(raised, args[2].number());
}

/// A reduction that can take a shape's entries without compiling a kernel.
template <HostBinary Combine>
Result fold(Args args) {
  const auto is_plain = [](const Value& item) {
    return item.is<Number>() && (is_real(*item.get<Number>()) || std::holds_alternative<Integer>(*item.get<Number>()));
  };
  const auto* list = args[0].value.get<Sequence>();
  if (list == nullptr || list->items().empty() || !std::ranges::all_of(list->items(), is_plain)) return std::nullopt;
  Number result = *list->items()[0].get<Number>();
  for (const Value& item : std::span(list->items()).subspan(1)) result = Combine(result, *item.get<Number>());
  return result;
}

bool has_two_numbers(Args args) { return args[0].value.is<Number>() && args[1].value.is<Number>(); }

/// Of two numbers, as in `min(x.shape[0], 10)`, this is Python's function: a number has no axis.
template <HostBinary Combine>
Result extreme(Args args) {
  return has_two_numbers(args) ? Combine(args[0].number(), args[1].number()) : fold<Combine>(args);
}

/// A function that <cmath> has.
Result call_rule(const core::ElementwiseRule& rule, Args args) {
  if (has_complex_operand(args)) return std::nullopt;
  if (const Value* decimals = args.find("decimals"); decimals != nullptr && to_truth(*decimals)) return std::nullopt;
  const Number x = args[0].number();
  if (rule.promotion == core::Promotion::Rounding && !is_real(x)) return x;
  if (rule.host_unary != nullptr) return rule.host_unary(real_value(x));
  if (rule.host_binary != nullptr) return rule.host_binary(real_value(x), real_value(args[1].number()));
  return std::nullopt;
}

}  // namespace

std::optional<Number> compute_on_host(const functions::Entry& function, const functions::Arguments& arguments) {
  // Where weak numbers differ from tensors, above all in their exact integers, or are too common to cost a kernel.
  static const std::map<std::string_view, Result (*)(Args)> own_functions = {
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
      {"reciprocal", unary<host::reciprocal>},
      {"rsqrt", unary<host::rsqrt>},
      {"logaddexp", binary<host::logaddexp>},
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
      {"sum", fold<host::add>},
      {"prod", fold<host::multiply>},
      {"min", extreme<host::minimum>},
      {"max", extreme<host::maximum>},
  };
  if (const auto own = own_functions.find(function.name()); own != own_functions.end()) return own->second(arguments);
  const core::ElementwiseRule* rule = core::find_rule(function.name());
  return rule != nullptr ? call_rule(*rule, arguments) : std::nullopt;
}

bool is_weak_call(const functions::Entry& function, const functions::Arguments& arguments,
                  std::span<const Value> values) {
  if (function.is_elementwise)
    return std::ranges::all_of(values, [](const Value& value) { return value.is<Number>() || value.is<None>(); });
  const std::optional<std::size_t> keepdims = function.signature.find("keepdims");
  if (!keepdims || !functions::holds_only_numbers(arguments[0].value)) return false;
  if (arguments.find("dtype") != nullptr || arguments[*keepdims].flag()) return false;
  const Value* axis = arguments.find("axis");
  return axis == nullptr || (arguments[0].value.is<Number>() && axis->is<Number>());
}

}  // namespace tenure::program
