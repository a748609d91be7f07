#include "frontend/program/value.hpp"

#include "base/shape.hpp"
#include "tenure/elementwise.hpp"

namespace tenure::program {

bool to_truth(const Value& value) {
  if (const auto* number = value.get<Number>()) return is_nonzero(*number);
  if (const auto* sequence = value.get<Sequence>()) return !sequence->items().empty();
  if (const auto* text = value.get<std::string>()) return !text->empty();
  const auto* tensor = value.get<Handle>();
  if (tensor == nullptr) return !value.is<None>();
  if (element_count(tensor->shape()) != 1) {
    fail<ValueError>("the truth of a tensor of shape {} is ambiguous; use any, all, where, or (a < x) & (x < b)",
                     to_string(tensor->shape()));
  }
  return is_nonzero(functions::read_numbers(astype(tensor->value(), bool_))[0]);
}

void check_list_entries(std::size_t count) {
  if (count > max_list_entries) {
    fail<ValueError>("the program handles more list entries than the limit of {}; use tensors", max_list_entries);
  }
}

}  // namespace tenure::program
