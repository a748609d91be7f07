#include <algorithm>
#include <array>

#include "base/dtype.hpp"
#include "frontend/functions/convert.hpp"
#include "frontend/functions/operands.hpp"

namespace tenure::functions {
namespace {

std::vector<Index> to_entries(const Value& index, const Device& device) {
  const auto* tuple = index.get<Sequence>();
  if (tuple == nullptr || tuple->kind() != Sequence::Kind::Tuple) return {to_index(index, device)};
  std::vector<Index> entries;
  entries.reserve(tuple->items().size());
  for (const Value& entry : tuple->items()) entries.push_back(to_index(entry, device));
  return entries;
}

/// Whether every tensor in the index stands for one of NumPy's scalars.
bool has_only_scalars(const Value& index) {
  if (const auto* tuple = index.get<Sequence>()) return std::ranges::all_of(tuple->items(), has_only_scalars);
  return !index.is<Handle>() || index.get<Handle>()->is_scalar();
}

Operand to_assigned(const Value& value, const Handle& x) {
  const ArgumentName subject{"the assigned value"};
  if (is_weak(value) && !is_field(x.dtype())) return to_scalar(value, subject, is_inexact(x.dtype()));
  // The dtype is taken at once: a list's integers are then exact and their range is checked, and an array may have a
  // dtype that the device lacks.
  return to_tensor(value, subject,
                   {.dtype = x.dtype(), .device = device_of(value) ? std::nullopt : std::optional(x.device())});
}

}  // namespace

Handle get_item(const Handle& x, const Value& index) {
  std::optional<Handle> result;
  const std::array values = {Value{x}, index};
  Operands(values).place(detail::CallKind::Computes, [&] {
    const std::vector<Index> entries = to_entries(index, x.device());
    result = has_only_scalars(index) ? x.index_by_scalars(entries) : x.index(entries);
  });
  return std::move(result).value();
}

void set_item(const Handle& x, const Value& index, const Value& value) {
  const std::array values = {Value{x}, index, value};
  Operands(values).place(detail::CallKind::Assigns, [&] {
    if (const auto* handle = value.get<Handle>()) return x.set(to_entries(index, x.device()), *handle);
    x.set(to_entries(index, x.device()), to_assigned(value, x));
  });
}

}  // namespace tenure::functions
