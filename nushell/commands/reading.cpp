#include <algorithm>

#include "commands/command.hpp"
#include "into_nu.hpp"
#include "tenure/evaluation.hpp"

// Turning tensors into Nushell's own values.

namespace tenure::nushell {
namespace {

/// Bounds the recursion. It is as deep as the results of a program go.
constexpr int max_depth = 100;

void collect_tensors(const Exchange& exchange, const Value& value, std::vector<Tensor>& tensors, int depth = 0) {
  if (depth > max_depth) throw Failure("the lists and records are nested too deeply", value.span(), "too deep");
  if (value.is_custom()) tensors.push_back(exchange.tensor_of(value));
  if (value.is_record()) {
    for (const auto& field : value.fields()) collect_tensors(exchange, field.second, tensors, depth + 1);
  } else if (value.is_list()) {
    for (Packed::Items items = value.items(); items.remaining() > 0;)
      collect_tensors(exchange, Value(items.next()), tensors, depth + 1);
  }
}

Columns numbered_columns(std::int64_t count) {
  auto names = std::make_shared<std::vector<std::string>>();
  for (std::int64_t column = 0; column < count; ++column) names->push_back("col" + std::to_string(column));
  return names;
}

/// Those of --columns.
Columns given_columns(const Value& list, const Tensor& tensor) {
  auto names = std::make_shared<std::vector<std::string>>();
  for (Packed::Items items = list.items(); items.remaining() > 0;) {
    const Value name(items.next());
    if (std::ranges::count(*names, name.string()) > 0)
      throw Failure("two columns have one name", name.span(), "the second");
    names->emplace_back(name.string());
  }
  if (tensor.ndim() > 0 && tensor.shape().back() == std::ssize(*names)) return names;
  throw Failure(std::to_string(names->size()) + " names do not fit the last axis of shape " + to_string(tensor.shape()),
                list.span(), "these names");
}

Columns columns_for(const Call& call, const HeldTensor& held) {
  if (const std::optional<Value> names = call.option("columns")) return given_columns(*names, held.tensor);
  const std::optional<Span> as_records = call.flag("as-records");
  if (!as_records) return held.tensor.ndim() >= 2 && !call.flag("as-lists") ? held.columns : nullptr;
  if (held.columns) return held.columns;
  if (held.tensor.ndim() == 2) return numbered_columns(held.tensor.shape()[1]);
  throw Failure("a table needs two axes, but the shape is " + to_string(held.tensor.shape()), *as_records,
                "this switch");
}

/// The value, with the elements of each tensor in its place.
void write_downloaded(const Call& call, const Value& value) {
  ValueWriter& writer = call.exchange.result();
  if (value.is_custom()) {
    const HeldTensor held = call.exchange.held_in(value);
    into_nu(call.exchange, held.tensor, columns_for(call, held));
  } else if (value.is_record()) {
    const Value::Fields fields = value.fields();
    writer.record(fields.size(), [&] {
      for (const auto& [name, field] : fields) {
        writer.field(name);
        write_downloaded(call, field);
      }
    });
  } else if (value.is_list()) {
    Packed::Items items = value.items();
    writer.list(items.remaining(), [&] {
      while (items.remaining() > 0) write_downloaded(call, Value(items.next()));
    });
  } else {
    writer.copy(value);
  }
}

void write_record_as_table(const Call& call) {
  std::vector<std::string> names;
  std::vector<Tensor> vectors;
  for (const auto& [name, field] : call.input.fields()) {
    const Tensor& vector = vectors.emplace_back(call.exchange.tensor_of(field));
    if (vector.ndim() != 1 || vector.shape() != vectors[0].shape()) {
      throw Failure("a table needs vectors of one length, but '" + printable(name) + "' has the shape " +
                        to_string(vector.shape()),
                    field.span(), "this column", "without --as-records, the result is a record");
    }
    names.emplace_back(name);
  }
  vectors.empty() ? call.exchange.result().list(0, [] {}) : into_table(call.exchange, vectors, names);
}

void run_into_nu(const Call& call) {
  const std::optional<Span> as_lists = call.flag("as-lists");
  if (as_lists && (call.flag("as-records") || call.option("columns")))
    throw Failure("lists have no columns", *as_lists, "this excludes --as-records and --columns");
  // A program's result may be a plain value. Nothing at all, or an error, is a mistake.
  if (call.input.is_nothing() || call.input.is_error()) call.input.reject("a tensor");
  std::vector<Tensor> tensors;
  collect_tensors(call.exchange, call.input, tensors);
  check_fits_in_memory(tensors, call.exchange.span());
  // Together they can share kernels.
  if (tensors.size() > 1) eval(tensors);
  call.input.is_record() && call.flag("as-records") && !call.option("columns") ? write_record_as_table(call)
                                                                               : write_downloaded(call, call.input);
}

}  // namespace

std::vector<Command> reading_commands() {
  return {
      {.name = "tenure into-nu",
       .summary = "Compute a tensor, and download it as a number, nested lists or a table.",
       .details = "A tensor that was a table becomes one again. In a record or a list, each tensor is downloaded.",
       .input = Type::Any,
       .named = {{"as-records", Type::Switch,
                  "Make a table of a matrix, by default with the columns col0, col1, ..., or of a record of vectors"},
                 {"as-lists", Type::Switch, "Give nested lists even if the columns have names"},
                 {"columns", Type::Strings, "Give a table with these names for its columns"}},
       .examples = {{"Download a matrix", "tenure identity 2 | tenure into-nu", "[[1.0, 0.0], [0.0, 1.0]]"},
                    {"A table keeps its columns", "[[a b]; [1 2]] | tenure from-nu | tenure scale 2 | tenure into-nu",
                     R"([{"a": 2.0, "b": 4.0}])"},
                    {"Name the columns", "[[1 2]] | tenure from-nu | tenure into-nu --columns [x y]",
                     R"([{"x": 1.0, "y": 2.0}])"},
                    {"The results of a program",
                     "tenure eval '{\"n\": arange(2), \"total\": sum(arange(4))}' | tenure into-nu",
                     R"({"n": [0, 1], "total": 6})"}},
       .run = run_into_nu},
  };
}

}  // namespace tenure::nushell
