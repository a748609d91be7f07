#include "commands/options.hpp"
#include "from_nu.hpp"
#include "tenure/creation.hpp"
#include "tenure/manipulation.hpp"

// Making tensors.

namespace tenure::nushell {
namespace {

CreateOptions create_options(const Call& call) {
  const Device device = chosen_device(call);
  return {.dtype = chosen_dtype(call, device), .device = device};
}

Tensor reshaped_as(const Tensor& tensor, const Value& shape) {
  std::vector<Value> extents;
  for (Packed::Items items = shape.items(); items.remaining() > 0;) extents.emplace_back(items.next());
  return blaming(shape.span(), "this shape", [&] { return reshape(tensor, to_shape(extents, Inferred::Allowed)); });
}

void run_from_nu(const Call& call) {
  const auto [dtype, device] = create_options(call);
  const auto [tensor, columns] =
      from_nu(call.exchange, call.input, {*dtype, *device, call.flag("missing-as-nan").has_value()});
  const std::optional<Value> shape = call.option("shape");
  shape ? call.exchange.give(reshaped_as(tensor, *shape)) : call.exchange.give(tensor, columns);
}

void run_zeros(const Call& call) {
  const std::vector<Value>& extents = call.positionals();
  if (extents.empty()) throw Failure("zeros needs the extent of each axis", call.exchange.span(), "as in `zeros 2 3`");
  const Shape shape = to_shape(extents, Inferred::Refused);
  const CreateOptions options = create_options(call);
  call.exchange.give(blaming(span_of_all(extents), "this shape", [&] { return zeros(shape, options); }));
}

void run_identity(const Call& call) {
  const Value& size = call.positional(0);
  const std::int64_t rows = to_shape({size}, Inferred::Refused)[0];
  const CreateOptions options = create_options(call);
  call.exchange.give(blaming(size.span(), "this size",
                             [&] { return eye(rows, rows, {.dtype = options.dtype, .device = options.device}); }));
}

}  // namespace

std::vector<Command> conversion_commands() {
  return {
      {.name = "tenure from-nu",
       .summary = "Upload a number, a nested list or a table as a tensor.",
       .details = "A table's columns are taken in the order of its first row, and keep their names. A complex number "
                  "is {real, imag}.",
       .input = Type::Any,
       .named = {device_parameter,
                 dtype_parameter,
                 missing_parameter,
                 {"shape", Type::Ints, "Reshape the elements; one may be -1"}},
       .examples = {{"Upload a matrix", "[[1 2] [3 4]] | tenure from-nu --dtype f32 | tenure into-nu",
                     "[[1.0, 2.0], [3.0, 4.0]]"},
                    {"Upload a table", "[[a b]; [1 2] [3 4] [5 6]] | tenure from-nu | get shape", "[3, 2]"},
                    {"With an empty cell",
                     "[1 null 3] | tenure from-nu --missing-as-nan | tenure eval 'nansum(x)' | tenure into-nu", "4.0"},
                    {"Fold a list", "seq 1 4 | tenure from-nu --dtype int32 --shape [2 2] | tenure into-nu",
                     "[[1, 2], [3, 4]]"}},
       .run = run_from_nu},
      {.name = "tenure zeros",
       .summary = "Make a tensor of zeros.",
       .input = Type::Nothing,
       .rest = Parameter{"extents", Type::Int, "The length of each axis"},
       .named = {device_parameter, dtype_parameter},
       .examples = {{"Two rows of three", "tenure zeros 2 3 --dtype int8 | tenure into-nu", "[[0, 0, 0], [0, 0, 0]]"}},
       .run = run_zeros},
      {.name = "tenure identity",
       .summary = "Make an identity matrix.",
       .input = Type::Nothing,
       .required = {{"size", Type::Int, "The number of rows, and of columns"}},
       .named = {device_parameter, dtype_parameter},
       .examples = {{"On the CPU", "tenure identity 2 --device cpu | tenure into-nu", "[[1.0, 0.0], [0.0, 1.0]]"}},
       .run = run_identity},
  };
}

}  // namespace tenure::nushell
