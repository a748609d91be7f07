#include "program/value.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "io/escape.hpp"
#include "program/limits.hpp"

namespace tenure::program {

Sequence::Sequence(Kind kind, std::vector<Value> items)
    : items_(std::make_shared<const std::vector<Value>>(std::move(items))),
      total_entries_(items_->size()),
      kind_(kind) {
  for (const Value& item : *items_) {
    if (const auto* inner = item.get<Sequence>()) {
      total_entries_ += inner->total_entries_;
      depth_ = std::max(depth_, inner->depth_ + 1);
    }
  }
  if (depth_ > max_nesting) fail<ValueError>("lists are nested past the limit of {} levels", max_nesting);
}

Value integer_to_value(std::int64_t integer) { return {Number(Integer{integer})}; }

std::string describe(const Value& value) {
  if (const auto* number = value.get<Number>()) {
    return is_real(*number) ? "a float" : std::holds_alternative<bool>(*number) ? "a bool" : "an integer";
  }
  if (const auto* tensor = value.get<Tensor>()) {
    return formatted("a tensor of {} with shape {}", dtype_name(tensor->dtype()), to_string(tensor->shape()));
  }
  if (const auto* dtype = value.get<DType>()) return formatted("the dtype {}", dtype_name(*dtype));
  if (const auto* text = value.get<std::string>()) return "the string " + io::in_quotes(*text);
  if (const auto* sequence = value.get<Sequence>())
    return sequence->kind() == Sequence::Kind::List ? "a list" : "a tuple";
  return value.is<Slice>() ? "a slice" : value.is<Ellipsis>() ? "an ellipsis" : "None";
}

void check_list_entries(std::size_t count) {
  if (count > max_list_entries) {
    fail<ValueError>("the program handles more list entries than the limit of {}; use tensors", max_list_entries);
  }
}

}  // namespace tenure::program
