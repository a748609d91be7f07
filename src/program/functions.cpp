// The table of functions. A new operation needs one line in it.

#include "program/functions.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/error.hpp"
#include "program/convert.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/matmul.hpp"
#include "tenure/reduction.hpp"

namespace tenure::program {
namespace {

using Args = const Arguments&;
using HostUnary = Number (*)(const Number&);
using HostBinary = Number (*)(const Number&, const Number&);

// Elementwise functions: of weak numbers alone, they give a weak number.

template <Tensor (*Apply)(const Tensor&), HostUnary OnHost>
Value unary(Args args) {
  if (const auto* x = args["x"].get<Number>()) return {OnHost(*x)};
  return {Apply(args.tensor())};
}

template <Tensor (*Apply)(const Operand&, const Operand&), HostBinary OnHost>
Value binary(Args args) {
  if (args["x1"].is<Number>() && args["x2"].is<Number>()) return {OnHost(args.number("x1"), args.number("x2"))};
  return {Apply(args.operand("x1"), args.operand("x2"))};
}

Value call_where(Args args) {
  if (args["condition"].is<Number>() && args["x1"].is<Number>() && args["x2"].is<Number>()) {
    const Number a = args.number("x1");
    const Number b = args.number("x2");
    return {to_truth(args["condition"]) ? host::promoted(a, b) : host::promoted(b, a)};
  }
  return {where(args.tensor("condition"), args.operand("x1"), args.operand("x2"))};
}

Value call_clip(Args args) {
  const auto is_weak = [&](std::string_view name) { return !args.has(name) || args[name].is<Number>(); };
  if (args["x"].is<Number>() && is_weak("min") && is_weak("max")) {
    const Number raised = args.has("min") ? host::maximum(args.number("x"), args.number("min")) : args.number("x");
    return {args.has("max") ? host::minimum(raised, args.number("max")) : raised};
  }
  ClipOptions options;
  if (args.has("min")) options.min = args.operand("min");
  if (args.has("max")) options.max = args.operand("max");
  return {clip(args.tensor(), options)};
}

// Reductions: all of a list of weak numbers, as in `prod(x.shape)`, gives a weak number.

template <class Options>
Options reduction_options(Args args) {
  Options options{.axis = args.axis(), .keepdims = args.flag("keepdims")};
  if constexpr (std::is_same_v<Options, SumOptions>) options.dtype = args.dtype();
  if constexpr (std::is_same_v<Options, VarianceOptions>) {
    if (args.has("correction")) options.correction = args.real("correction");
  }
  return options;
}

bool reduces_to_weak_number(Args args) {
  return !args["x"].is<Tensor>() && !args.has("axis") && !args.has("dtype") && !args.flag("keepdims");
}

template <class Options>
Value apply_reduction(Tensor (*apply)(const Tensor&, const Options&), Args args) {
  const auto options = reduction_options<Options>(args);
  if (!reduces_to_weak_number(args)) return {apply(args.tensor(), options)};
  return {read_number(apply(to_tensor(args["x"], args.role("x"), {.device = Device("cpu")}), options))};
}

template <auto Apply>
Value reduction(Args args) {
  return apply_reduction(Apply, args);
}

/// A reduction that can take a shape's entries without compiling a kernel.
template <auto Apply, HostBinary Combine>
Value fold(Args args) {
  const auto is_plain = [](const Value& item) {
    return item.is<Number>() && !std::holds_alternative<bool>(*item.get<Number>());
  };
  const auto* list = args["x"].get<Sequence>();
  if (list == nullptr || list->items().empty() || !reduces_to_weak_number(args) ||
      !std::all_of(list->items().begin(), list->items().end(), is_plain)) {
    return reduction<Apply>(args);
  }
  Number result = *list->items()[0].get<Number>();
  for (const Value& item : std::span(list->items()).subspan(1)) result = Combine(result, *item.get<Number>());
  return {result};
}

/// Of two numbers, as in `min(x.shape[0], 10)`, this is Python's function: a number has no axis.
template <auto Apply, HostBinary Combine>
Value extreme(Args args) {
  if (args["x"].is<Number>() && args["axis"].is<Number>()) return {Combine(args.number("x"), args.number("axis"))};
  return fold<Apply, Combine>(args);
}

Value call_cumulative_sum(Args args) {
  return {cumulative_sum(args.tensor(), {args.optional_integer("axis"), args.dtype(), args.flag("include_initial")})};
}

Tensor flattened(const Tensor& x) { return reshape(x, {x.size()}); }

Value call_cumsum(Args args) {
  const Tensor x = args.has("axis") ? args.tensor() : flattened(args.tensor());
  return {cumulative_sum(x, {.axis = args.optional_integer("axis"), .dtype = args.dtype()})};
}

// Views

template <Tensor (*Apply)(const Tensor&)>
Value of_tensor(Args args) {
  return {Apply(args.tensor())};
}

Value call_transpose(Args args) {
  const Tensor x = args.tensor();
  if (args.has("axes")) return {permute_dims(x, args.shape("axes"))};
  std::vector<std::int64_t> axes(x.shape().size());
  std::iota(axes.rbegin(), axes.rend(), 0);
  return {permute_dims(x, axes)};
}

Value call_expand_dims(Args args) { return {expand_dims(args.tensor(), args.has("axis") ? args.axis() : Axes(0))}; }

// Creation

template <Tensor (*Create)(const Shape&, const CreateOptions&)>
Value of_shape(Args args) {
  return {Create(args.shape(), args.create_options())};
}

template <Tensor (*Create)(const Tensor&, const CreateOptions&)>
Value like(Args args) {
  return {Create(args.tensor("prototype"), args.create_options())};
}

template <Tensor (*Apply)(const Tensor&, const TriangleOptions&)>
Value triangle(Args args) {
  return {Apply(args.tensor(), {.k = args.optional_integer("k").value_or(0)})};
}

Value call_asarray(Args args) { return {to_tensor(args["obj"], args.role("obj"), args.create_options())}; }

Value call_full(Args args) {
  if (args["fill_value"].is<Number>()) return {full(args.shape(), args.scalar("fill_value"), args.create_options())};
  return {broadcast_to(to_tensor(args["fill_value"], args.role("fill_value"), args.create_options()), args.shape())};
}

Value call_full_like(Args args) {
  return {full_like(args.tensor("prototype"), args.scalar("fill_value"), args.create_options())};
}

Value call_arange(Args args) {
  const Scalar step = args.has("step") ? args.scalar("step") : Scalar(1);
  if (!args.has("stop")) return {arange(0, args.scalar("start"), step, args.create_options())};
  return {
      arange(args.has("start") ? args.scalar("start") : Scalar(0), args.scalar("stop"), step, args.create_options())};
}

Value call_linspace(Args args) {
  const LinspaceOptions options{
      .dtype = args.dtype(), .device = args.device(), .endpoint = args.flag("endpoint", true)};
  return {linspace(args.real("start"), args.real("stop"), args.optional_integer("num").value_or(50), options)};
}

Value call_eye(Args args) {
  const EyeOptions options{.k = args.optional_integer("k").value_or(0), .dtype = args.dtype(), .device = args.device()};
  return {eye(args.integer("n_rows"), args.optional_integer("n_cols"), options)};
}

/// The arguments that a parameter gathered. One list of numbers is one argument.
std::vector<Value> gathered(const Value& value) {
  const auto* tuple = value.get<Sequence>();
  const bool is_several =
      tuple != nullptr && tuple->kind() == Sequence::Kind::Tuple &&
      !std::all_of(tuple->items().begin(), tuple->items().end(), [](const Value& item) { return item.is<Number>(); });
  return is_several ? tuple->items() : std::vector{value};
}

Value call_meshgrid(Args args) {
  std::vector<Tensor> arrays;
  for (const Value& item : gathered(args["arrays"])) {
    arrays.push_back(item.is<Tensor>() ? *item.get<Tensor>()
                                       : to_tensor(item, args.role("arrays"), args.create_options()));
  }
  MeshgridOptions options;
  if (args.has("indexing")) options.indexing = args.text("indexing");
  std::vector<Value> grids;
  for (const Tensor& grid : meshgrid(arrays, options)) grids.push_back({grid});
  return {Sequence(Sequence::Kind::Tuple, std::move(grids))};
}

// Dtypes, and Python's own functions

Value call_astype(Args args) { return {astype(args.tensor(), to_dtype(args["dtype"], args.role("dtype")))}; }

Value call_result_type(Args args) {
  DType result = bool_;
  for (const Value& item : gathered(args["dtypes"])) {
    result = result_type(result, item.is<Tensor>() ? item.get<Tensor>()->dtype() : to_dtype(item, args.role("each")));
  }
  return {result};
}

Value call_len(Args args) {
  if (const auto* sequence = args["obj"].get<Sequence>()) return integer_to_value(std::ssize(sequence->items()));
  const auto* tensor = args["obj"].get<Tensor>();
  if (tensor == nullptr || tensor->ndim() == 0)
    reject(args["obj"], args.role("obj"), "a list or a tensor with an axis");
  return integer_to_value(tensor->shape()[0]);
}

Value call_item(Args args) {
  const Tensor x = args.tensor();
  if (x.size() != 1) reject(args["x"], args.role("x"), "a tensor of one element");
  return {read_number(x)};
}

constexpr const char* two_operands = "x1, x2";
constexpr const char* reduce_parameters = "x, axis?, *, keepdims?";
constexpr const char* sum_parameters = "x, axis?, dtype?, *, keepdims?";
constexpr const char* variance_parameters = "x, axis?, *, correction|ddof?, keepdims?";
constexpr const char* create_parameters = "shape, dtype?, *, device?";
constexpr const char* like_parameters = "prototype, dtype?, *, device?";

const std::vector<Function>& function_table() {
  // clang-format off
  static const std::vector<Function> table = {
      {"add", two_operands, binary<add, host::add>},
      {"subtract", two_operands, binary<subtract, host::subtract>},
      {"multiply", two_operands, binary<multiply, host::multiply>},
      {"divide|true_divide", two_operands, binary<divide, host::divide>},
      {"floor_divide", two_operands, binary<floor_divide, host::floor_divide>},
      {"remainder|mod", two_operands, binary<remainder, host::remainder>},
      {"pow|power", two_operands, binary<pow, host::pow>},
      {"minimum", two_operands, binary<minimum, host::minimum>},
      {"maximum", two_operands, binary<maximum, host::maximum>},
      {"clip", "x, min|a_min?, max|a_max?", call_clip},
      {"negative", "x", unary<negative, host::negative>},
      {"positive", "x", unary<positive, host::positive>},
      {"abs|absolute", "x", unary<abs, host::abs>},
      {"square", "x", unary<square, host::square>},
      {"sign", "x", unary<sign, host::sign>},
      {"signbit", "x", unary<signbit, host::signbit>},
      {"copysign", two_operands, binary<copysign, host::real<std::copysign>>},
      {"nextafter", two_operands, binary<nextafter, host::real<std::nextafter>>},
      {"reciprocal", "x", unary<reciprocal, host::reciprocal>},
      {"sqrt", "x", unary<sqrt, host::real<std::sqrt>>},
      {"rsqrt", "x", unary<rsqrt, host::rsqrt>},
      {"hypot", two_operands, binary<hypot, host::real<std::hypot>>},
      {"exp", "x", unary<exp, host::real<std::exp>>},
      {"expm1", "x", unary<expm1, host::real<std::expm1>>},
      {"log", "x", unary<log, host::real<std::log>>},
      {"log1p", "x", unary<log1p, host::real<std::log1p>>},
      {"log2", "x", unary<log2, host::real<std::log2>>},
      {"log10", "x", unary<log10, host::real<std::log10>>},
      {"logaddexp", two_operands, binary<logaddexp, host::logaddexp>},
      {"sin", "x", unary<sin, host::real<std::sin>>},
      {"cos", "x", unary<cos, host::real<std::cos>>},
      {"tan", "x", unary<tan, host::real<std::tan>>},
      {"asin|arcsin", "x", unary<asin, host::real<std::asin>>},
      {"acos|arccos", "x", unary<acos, host::real<std::acos>>},
      {"atan|arctan", "x", unary<atan, host::real<std::atan>>},
      {"atan2|arctan2", two_operands, binary<atan2, host::real<std::atan2>>},
      {"sinh", "x", unary<sinh, host::real<std::sinh>>},
      {"cosh", "x", unary<cosh, host::real<std::cosh>>},
      {"tanh", "x", unary<tanh, host::real<std::tanh>>},
      {"asinh|arcsinh", "x", unary<asinh, host::real<std::asinh>>},
      {"acosh|arccosh", "x", unary<acosh, host::real<std::acosh>>},
      {"atanh|arctanh", "x", unary<atanh, host::real<std::atanh>>},
      {"erf", "x", unary<erf, host::real<std::erf>>},
      {"erfc", "x", unary<erfc, host::real<std::erfc>>},
      {"floor", "x", unary<floor, host::rounded<std::floor>>},
      {"ceil", "x", unary<ceil, host::rounded<std::ceil>>},
      {"trunc", "x", unary<trunc, host::rounded<std::trunc>>},
      {"round|around", "x", unary<round, host::rounded<std::nearbyint>>},
      {"isnan", "x", unary<isnan, host::isnan>},
      {"isinf", "x", unary<isinf, host::isinf>},
      {"isfinite", "x", unary<isfinite, host::isfinite>},
      {"equal", two_operands, binary<equal, host::equal>},
      {"not_equal", two_operands, binary<not_equal, host::not_equal>},
      {"less", two_operands, binary<less, host::less>},
      {"less_equal", two_operands, binary<less_equal, host::less_equal>},
      {"greater", two_operands, binary<greater, host::greater>},
      {"greater_equal", two_operands, binary<greater_equal, host::greater_equal>},
      {"logical_and", two_operands, binary<logical_and, host::logical_and>},
      {"logical_or", two_operands, binary<logical_or, host::logical_or>},
      {"logical_xor", two_operands, binary<logical_xor, host::logical_xor>},
      {"logical_not", "x", unary<logical_not, host::logical_not>},
      {"bitwise_and", two_operands, binary<bitwise_and, host::bitwise_and>},
      {"bitwise_or", two_operands, binary<bitwise_or, host::bitwise_or>},
      {"bitwise_xor", two_operands, binary<bitwise_xor, host::bitwise_xor>},
      {"bitwise_invert|invert|bitwise_not", "x", unary<bitwise_invert, host::bitwise_invert>},
      {"bitwise_left_shift|left_shift", two_operands, binary<bitwise_left_shift, host::left_shift>},
      {"bitwise_right_shift|right_shift", two_operands, binary<bitwise_right_shift, host::right_shift>},
      {"where", "condition, x1, x2", call_where},

      {"sum", sum_parameters, fold<sum, host::add>},
      {"prod", sum_parameters, fold<prod, host::multiply>},
      {"mean", sum_parameters, reduction<mean>},
      {"var", variance_parameters, reduction<var>},
      {"std", variance_parameters, reduction<tenure::std>},
      {"min|amin", reduce_parameters, extreme<min, host::minimum>},
      {"max|amax", reduce_parameters, extreme<max, host::maximum>},
      {"argmin", reduce_parameters, reduction<argmin>},
      {"argmax", reduce_parameters, reduction<argmax>},
      {"all", reduce_parameters, reduction<all>},
      {"any", reduce_parameters, reduction<any>},
      {"cumulative_sum", "x, *, axis?, dtype?, include_initial?", call_cumulative_sum},
      {"cumsum", "x, axis?, dtype?", call_cumsum},
      {"matmul", two_operands, [](Args args) { return Value{matmul(args.tensor("x1"), args.tensor("x2"))}; }},

      {"reshape", "x, shape...", [](Args args) { return Value{reshape(args.tensor(), args.shape())}; }},
      {"ravel|flatten", "x", of_tensor<flattened>},
      {"permute_dims|transpose", "x, axes?...", call_transpose},
      {"matrix_transpose", "x", of_tensor<matrix_transpose>},
      {"broadcast_to", "x, shape", [](Args args) { return Value{broadcast_to(args.tensor(), args.shape())}; }},
      {"expand_dims", "x, axis?", call_expand_dims},
      {"squeeze", "x, axis?", [](Args args) { return Value{squeeze(args.tensor(), args.axis())}; }},
      {"flip", "x, axis?", [](Args args) { return Value{flip(args.tensor(), {.axis = args.axis()})}; }},
      {"contiguous|ascontiguousarray", "x", of_tensor<contiguous>},

      {"asarray|array", "obj, dtype?, *, device?", call_asarray},
      {"zeros", create_parameters, of_shape<zeros>},
      {"ones", create_parameters, of_shape<ones>},
      {"empty", create_parameters, of_shape<empty>},
      {"full", "shape, fill_value, dtype?, *, device?", call_full},
      {"zeros_like", like_parameters, like<zeros_like>},
      {"ones_like", like_parameters, like<ones_like>},
      {"empty_like", like_parameters, like<empty_like>},
      {"full_like", "prototype, fill_value, dtype?, *, device?", call_full_like},
      {"arange", "start?, stop?, step?, dtype?, *, device?", call_arange},
      {"linspace", "start, stop, num?, endpoint?, *, dtype?, device?", call_linspace},
      {"eye", "n_rows|N, n_cols|M?, k?, dtype?, *, device?", call_eye},
      {"identity", "n_rows|n, dtype?, *, device?", call_eye},
      {"tril", "x, k?", triangle<tril>},
      {"triu", "x, k?", triangle<triu>},
      {"meshgrid", "arrays..., *, indexing?", call_meshgrid},

      {"astype", "x, dtype", call_astype},
      {"result_type", "dtypes...", call_result_type},
      {"to_device", "x, device", [](Args args) { return Value{args.tensor().to_device(Device(args.text("device")))}; }},
      {"item", "x", call_item},
      {"len", "obj", call_len},
      {"int", "obj", [](Args args) { return Value{Number(integer_value(args.number("obj")))}; }},
      {"float", "obj", [](Args args) { return Value{Number(args.real("obj"))}; }},
      {"bool", "obj", [](Args args) { return Value{Number(to_truth(args["obj"]))}; }},
  };
  // clang-format on
  return table;
}

const std::map<std::string_view, const Function*>& functions_by_name() {
  static const auto by_name = [] {
    std::map<std::string_view, const Function*> map;
    for (const Function& function : function_table()) {
      for (const std::string_view name : split(function.names, "|")) map.emplace(name, &function);
    }
    return map;
  }();
  return by_name;
}

}  // namespace

Value Function::call(std::vector<Value> arguments, const std::vector<std::string>& keywords,
                     const std::optional<Device>& device) const {
  return apply(Arguments(name(), signature, signature.bind(name(), std::move(arguments), keywords), device));
}

const Function* find_function(std::string_view name) {
  const auto found = functions_by_name().find(name);
  return found == functions_by_name().end() ? nullptr : found->second;
}

std::vector<std::string_view> function_names() {
  std::vector<std::string_view> names;
  for (const auto& entry : functions_by_name()) names.push_back(entry.first);
  return names;
}

}  // namespace tenure::program
