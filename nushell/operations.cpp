#include "operations.hpp"

#include "tenure/detail/text.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/reduction.hpp"

namespace tenure::nushell {
namespace {

constexpr const char* cell_path_help =
    "a tensor has shape, dtype, device and columns; `tenure into-nu` gives its elements";

/// False if a tensor has no such property.
bool write_property(ValueWriter& writer, const HeldTensor& held, std::string_view name) {
  const Tensor& tensor = held.tensor;
  if (name == "shape") {
    writer.shape(tensor.shape());
  } else if (name == "dtype") {
    writer.text(dtype_name(tensor.dtype()));
  } else if (name == "device") {
    writer.text(tensor.device().name());
  } else if (name == "columns") {
    const std::span<const std::string> names = held.columns ? std::span(*held.columns) : std::span<const std::string>();
    writer.list(names.size(), [&] {
      for (const std::string& column : names) writer.text(column);
    });
  } else {
    return false;
  }
  return true;
}

/// Without the elements, so that looking at a value moves no data.
void write_summary(ValueWriter& writer, const HeldTensor& held) {
  writer.record(held.columns ? 4 : 3, [&] {
    for (const char* name : {"shape", "dtype", "device"}) write_property(writer.field(name), held, name);
    if (held.columns) write_property(writer.field("columns"), held, "columns");
  });
}

/// One step of a cell path. Before Nushell 0.108 it is the member alone, and cannot be optional.
struct PathStep {
  PathStep(Packed step, std::string_view member_key)
      : member(step.find(member_key).value_or(step)),
        span(read_span(member["span"])),
        is_optional(step.find("optional") && step["optional"].boolean()) {}

  Packed member;
  Span span;
  bool is_optional;
};

void follow_name(ValueWriter& writer, const HeldTensor& tensor, const PathStep& step) {
  const std::string_view name = step.member["item"].string();
  if (write_property(writer, tensor, name)) return;
  if (step.is_optional) return writer.nothing();
  throw Failure("a tensor has no '" + printable(name) + "'", step.span, "not found", cell_path_help);
}

void follow_position(ValueWriter& writer, const PathStep& step) {
  if (step.is_optional) return writer.nothing();
  throw Failure("a cell path cannot index a tensor", step.span, "not found", "`tenure get-row` gives a row");
}

void apply_operator(Exchange& exchange, const HeldTensor& held, Packed spanned_operator, const Value& right) {
  const Tensor& left = held.tensor;
  // Operators are grouped, as in {"Math": "Add"}.
  const std::string_view name = spanned_operator["item"].variant().content.variant().name;
  // Scripts test optional values in this way.
  if (right.is_nothing() && (name == "Equal" || name == "NotEqual")) return exchange.result().boolean(name != "Equal");

  const Tensor result = blaming(right.span(), "this operand", [&] {
    if (name == "Add") return left + exchange.operand_of(right);
    if (name == "Subtract") return left - exchange.operand_of(right);
    if (name == "Multiply") return left * exchange.operand_of(right);
    if (name == "Divide") return left / exchange.operand_of(right);
    throw Failure("the operators of a tensor are + - * /", read_span(spanned_operator["span"]), "not for a tensor",
                  "`tenure eval` has the others, as in `tenure eval 'x ** 2'`");
  });
  exchange.give(result, common_columns(result, held.columns, exchange.columns_of(right)));
}

}  // namespace

void operate(Exchange& exchange, Packed request) {
  const HeldTensor tensor = exchange.handles().find(request[0]["item"]["data"].byte_vector(), exchange.span());
  const auto [operation, content] = request[1].variant();
  if (operation == "ToBaseValue") return write_summary(exchange.result(), tensor);
  if (operation == "FollowPathString") return follow_name(exchange.result(), tensor, {content, "column_name"});
  if (operation == "FollowPathInt") return follow_position(exchange.result(), {content, "index"});
  if (operation == "Operation") return apply_operator(exchange, tensor, content[0], Value(content[1]));
  if (operation == "Save") {
    // It says neither the current folder nor whether --force was given.
    throw Failure("`save` cannot write a tensor", read_span(content["save_call_span"]), "use `tenure save`");
  }
  throw ProtocolError::unknown("operation", operation);
}

bool are_equal(const Exchange& exchange, Packed request) {
  const Tensor left = exchange.handles().find(request[0]["item"]["data"].byte_vector(), exchange.span()).tensor;
  const Value other(request[1].variant().content);
  if (!other.is_custom()) return false;
  const Tensor right = exchange.tensor_of(other);
  if (left.shape() != right.shape() || left.dtype() != right.dtype() || left.device() != right.device()) return false;
  return all(equal(left, right)).to_vector<bool>()[0];
}

}  // namespace tenure::nushell
