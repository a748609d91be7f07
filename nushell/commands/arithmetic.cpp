#include "commands/command.hpp"
#include "into_nu.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/matmul.hpp"
#include "tenure/reduction.hpp"

// Elementwise arithmetic, products and reductions.

namespace tenure::nushell {
namespace {

using Binary = Tensor (*)(const Operand&, const Operand&);

template <Binary Apply>
void run_elementwise(const Call& call) {
  const Tensor left = call.input_tensor();
  const Value& argument = call.positional(0);
  const Operand right = call.exchange.operand_of(argument);
  const Tensor* other = right.tensor();
  if (other != nullptr && other->ndim() > 0 && other->shape() != left.shape() && !call.flag("broadcast")) {
    throw Failure("the shapes differ: " + to_string(left.shape()) + " and " + to_string(other->shape()),
                  argument.span(), "this operand", "--broadcast stretches axes as NumPy does");
  }
  const Tensor result = blaming(argument.span(), "this operand", [&] { return Apply(left, right); });
  call.exchange.give(result,
                     common_columns(result, call.exchange.columns_of(call.input), call.exchange.columns_of(argument)));
}

void run_multiply(const Call& call) {
  const std::vector<Value>& factors = call.positionals();
  if (factors.size() > 1 && !call.flag("multall"))
    throw Failure("more than one factor needs --multall", factors[1].span(), "a second factor");
  Tensor product = call.input_tensor();
  const auto multiply_by = [&](const Value& argument, bool from_left) {
    if (!argument.is_custom()) argument.reject("a tensor", "`tenure scale` multiplies by a number");
    const Tensor factor = call.exchange.tensor_of(argument);
    product = blaming(argument.span(), "this factor",
                      [&] { return from_left ? matmul(factor, product) : matmul(product, factor); });
  };
  multiply_by(call.positional(0), call.flag("swap").has_value());
  for (std::size_t i = 1; i < factors.size(); ++i) multiply_by(factors[i], false);
  product.ndim() == 0 ? into_nu(call.exchange, product) : call.exchange.give(product);
}

template <class Options, Tensor (*Reduce)(const Tensor&, const Options&)>
void run_reduction(const Call& call) {
  const Tensor tensor = call.input_tensor();
  const std::optional<Value> axis = call.option("axis");
  if (!axis) return into_nu(call.exchange, Reduce(tensor, {}));
  const Tensor result = blaming(axis->span(), "this axis", [&] { return Reduce(tensor, {.axis = axis->integer()}); });
  const bool reduces_columns = axis->integer() == -1 || axis->integer() >= tensor.ndim() - 1;
  call.exchange.give(result, reduces_columns ? nullptr : call.exchange.columns_of(call.input));
}

}  // namespace

std::vector<Command> arithmetic_commands() {
  constexpr Parameter other = {"other", Type::Any, "A number, or a tensor of the same shape"};
  constexpr Parameter broadcast = {"broadcast", Type::Switch, "Allow shapes that broadcast, as in NumPy"};
  constexpr Parameter axis = {"axis", Type::Int, "Reduce only this axis, and give a tensor", 'a'};
  return {
      {.name = "tenure add",
       .summary = "Add a number or a tensor to each element.",
       .required = {other},
       .named = {broadcast},
       .examples = {{"Add a number", "[1 2] | tenure from-nu | tenure add 10 | tenure into-nu", "[11.0, 12.0]"},
                    {"Add a row to every row",
                     "tenure identity 2 | tenure add --broadcast ([10 20] | tenure from-nu) | tenure into-nu",
                     "[[11.0, 20.0], [10.0, 21.0]]"}},
       .run = run_elementwise<add>},
      {.name = "tenure subtract",
       .summary = "Subtract a number or a tensor from each element.",
       .required = {other},
       .named = {broadcast},
       .examples = {{"Subtract a tensor",
                     "[5 7] | tenure from-nu | tenure subtract ([1 2] | tenure from-nu) | tenure into-nu",
                     "[4.0, 5.0]"}},
       .run = run_elementwise<subtract>},
      {.name = "tenure scale",
       .summary = "Multiply each element by a number.",
       .required = {{"factor", Type::Number, "The number"}},
       .examples = {{"Halve", "[1 2] | tenure from-nu | tenure scale 0.5 | tenure into-nu", "[0.5, 1.0]"}},
       .run = run_elementwise<multiply>},
      {.name = "tenure multiply",
       .summary = "Take the matrix product, as NumPy's @ does. Two vectors give a number.",
       .details = "The operator * multiplies element by element.",
       .required = {{"other", Type::Tensor, "The right factor"}},
       .rest = Parameter{"rest", Type::Tensor, "Further factors, with --multall"},
       .named = {{"swap", Type::Switch, "Swap the input and the first argument", 's'},
                 {"multall", Type::Switch, "Multiply by all arguments, from the left", 'a'}},
       .examples = {{"Square a matrix",
                     "let a = [[1 2] [3 4]] | tenure from-nu; $a | tenure multiply $a | tenure into-nu",
                     "[[7.0, 10.0], [15.0, 22.0]]"},
                    {"A dot product", "let v = [3 4] | tenure from-nu; $v | tenure multiply $v", "25.0"}},
       .run = run_multiply},
      {.name = "tenure sum",
       .summary = "Sum all elements to a number, or one axis to a tensor.",
       .named = {axis},
       .examples = {{"All elements", "[[1 2] [3 4]] | tenure from-nu | tenure sum", "10.0"},
                    {"Each row", "[[1 2] [3 4]] | tenure from-nu | tenure sum --axis 1 | tenure into-nu",
                     "[3.0, 7.0]"}},
       .run = run_reduction<SumOptions, sum>},
      {.name = "tenure max",
       .summary = "Find the largest of all elements, or along one axis.",
       .details = "As in NumPy, a NaN makes the result NaN, and no elements are an error.",
       .named = {axis},
       .examples = {{"Each column", "[[1 4] [3 2]] | tenure from-nu | tenure max --axis 0 | tenure into-nu",
                     "[3.0, 4.0]"}},
       .run = run_reduction<ReduceOptions, max>},
      {.name = "tenure min",
       .summary = "Find the smallest of all elements, or along one axis.",
       .details = "As in NumPy, a NaN makes the result NaN, and no elements are an error.",
       .named = {axis},
       .examples = {{"All elements", "[[1 4] [3 2]] | tenure from-nu | tenure min", "1.0"}},
       .run = run_reduction<ReduceOptions, min>},
      {.name = "tenure mean",
       .summary = "Average all elements to a number, or one axis to a tensor.",
       .named = {axis},
       .examples = {{"All elements", "[[1 2] [3 4]] | tenure from-nu | tenure mean", "2.5"}},
       .run = run_reduction<SumOptions, mean>},
  };
}

}  // namespace tenure::nushell
