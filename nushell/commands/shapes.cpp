#include "commands/options.hpp"
#include "from_nu.hpp"
#include "tenure/manipulation.hpp"

// Rearranging a tensor, and its rows and columns.

namespace tenure::nushell {
namespace {

constexpr int row_axis = 0;
constexpr int column_axis = 1;

void run_transpose(const Call& call) { call.exchange.give(call.input_tensor().T()); }

void run_reshape(const Call& call) {
  const Tensor tensor = call.input_tensor();
  const std::vector<Value>& extents = call.positionals();
  if (call.flag("flatten")) {
    if (!extents.empty()) throw Failure("--flatten takes no extents", span_of_all(extents), "leave these out");
    return call.exchange.give(reshape(tensor, {tensor.size()}));
  }
  if (extents.empty()) throw Failure("reshape needs extents or --flatten", call.exchange.span(), "as in `reshape 2 3`");
  const Shape shape = to_shape(extents, Inferred::Allowed);
  call.exchange.give(blaming(span_of_all(extents), "this shape", [&] { return reshape(tensor, shape); }));
}

/// A row or a column of the input.
struct Line {
  std::vector<Index> index;
  Tensor elements;
};

Line find_line(const Call& call, const Tensor& tensor, int axis) {
  if (tensor.ndim() <= axis) {
    throw Failure(
        "a tensor of shape " + to_string(tensor.shape()) + " has no " + (axis == row_axis ? "rows" : "columns"),
        call.input.span(), "too few axes");
  }
  const Value& position = call.positional(0);
  std::vector<Index> index(axis, slice());
  index.emplace_back(position.integer());
  return {index, blaming(position.span(), "this index", [&] { return tensor.index(index); })};
}

template <int Axis>
void run_get(const Call& call) {
  const auto [tensor, columns] = call.exchange.held_in(call.input);
  call.exchange.give(find_line(call, tensor, Axis).elements, Axis < tensor.ndim() - 1 ? columns : nullptr);
}

template <int Axis>
void run_set(const Call& call) {
  Tensor tensor = call.input_tensor();
  const std::vector<Index> index = find_line(call, tensor, Axis).index;
  const Value& values = call.positional(1);
  blaming(values.span(), "these values", [&] {
    tensor.set(index, values.is_custom() ? call.exchange.tensor_of(values)
                                         : from_nu(call.exchange, values, {tensor.dtype(), tensor.device()}).tensor);
  });
  call.exchange.give(tensor, call.exchange.columns_of(call.input));
}

}  // namespace

std::vector<Command> shape_commands() {
  constexpr Parameter index = {"index", Type::Int, "From 0; a negative one counts from the end"};
  constexpr Parameter values = {"values", Type::Any, "A list, a tensor, or one number for all"};
  return {
      {.name = "tenure transpose",
       .summary = "Reverse the order of a tensor's axes.",
       .examples = {{"Make a row a column", "[[1 2]] | tenure from-nu | tenure transpose | tenure into-nu",
                     "[[1.0], [2.0]]"}},
       .run = run_transpose},
      {.name = "tenure reshape",
       .summary = "Give a tensor another shape, with its elements in row-major order.",
       .rest = Parameter{"extents", Type::Int, "The length of each axis; one may be -1"},
       .named = {{"flatten", Type::Switch, "Give one axis", 'f'}},
       .examples = {{"Three rows", "tenure zeros 2 6 | tenure reshape 3 -1 | get shape", "[3, 4]"},
                    {"Flatten", "tenure identity 2 | tenure reshape --flatten | tenure into-nu",
                     "[1.0, 0.0, 0.0, 1.0]"}},
       .run = run_reshape},
      {.name = "tenure get-row",
       .summary = "Take one entry of a tensor's first axis, as a tensor.",
       .required = {index},
       .examples = {{"The last row", "[[1 2] [3 4]] | tenure from-nu | tenure get-row -1 | tenure into-nu",
                     "[3.0, 4.0]"}},
       .run = run_get<row_axis>},
      {.name = "tenure get-col",
       .summary = "Take one entry of a tensor's second axis, as a tensor.",
       .required = {index},
       .examples = {{"The first column", "[[1 2] [3 4]] | tenure from-nu | tenure get-col 0 | tenure into-nu",
                     "[1.0, 3.0]"}},
       .run = run_get<column_axis>},
      {.name = "tenure set-row",
       .summary = "Make a tensor with one row replaced. The input keeps its value.",
       .required = {index, values},
       .examples = {{"From a list", "tenure zeros 2 2 | tenure set-row 0 [1 2] | tenure into-nu",
                     "[[1.0, 2.0], [0.0, 0.0]]"}},
       .run = run_set<row_axis>},
      {.name = "tenure set-col",
       .summary = "Make a tensor with one column replaced. The input keeps its value.",
       .required = {index, values},
       .examples = {{"Fill a column", "tenure zeros 2 2 | tenure set-col 1 7 | tenure into-nu",
                     "[[0.0, 7.0], [0.0, 7.0]]"}},
       .run = run_set<column_axis>},
  };
}

}  // namespace tenure::nushell
