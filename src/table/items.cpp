#include "base/dtype.hpp"
#include "table/convert.hpp"

namespace tenure::table {
namespace {

std::vector<Index> to_entries(const Value& index, const Device& device) {
  const auto* tuple = index.get<Sequence>();
  if (tuple == nullptr || tuple->kind() != Sequence::Kind::Tuple) return {to_index(index, device)};
  std::vector<Index> entries;
  entries.reserve(tuple->items().size());
  for (const Value& entry : tuple->items()) entries.push_back(to_index(entry, device));
  return entries;
}

Operand to_assigned(const Value& value, const Handle& x) {
  const Role role{"the assigned value"};
  if (const auto* handle = value.get<Handle>()) return handle->value();
  if (is_weak(value)) return to_scalar(value, role, is_inexact(x.dtype()));
  // A list takes the dtype at once, so that its integers are exact and their range is checked.
  return to_tensor(value, role,
                   {.dtype = value.is<Sequence>() ? std::optional(x.dtype()) : std::nullopt,
                    .device = device_of(value) ? std::nullopt : std::optional(x.device())});
}

}  // namespace

Handle get_item(const Handle& x, const Value& index) { return x.index(to_entries(index, x.device())); }

void set_item(const Handle& x, const Value& index, const Value& value) {
  x.set(to_entries(index, x.device()), to_assigned(value, x));
}

}  // namespace tenure::table
