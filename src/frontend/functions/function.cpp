#include <algorithm>
#include <map>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/field.hpp"
#include "frontend/functions/operands.hpp"
#include "frontend/functions/row.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/matmul.hpp"

namespace tenure::functions {
namespace {

struct Table {
  Entries entries;
  std::map<std::string_view, const Entry*> by_name;

  Table() {
    add("Creating", creation_entries());
    add("Dtypes", dtype_entries());
    add("Elementwise", elementwise_entries());
    add("Views", manipulation_entries());
    add("Joining, splitting and editing", joining_entries());
    add("Diagonals and triangles", diagonal_entries());
    add("Layout and bits", layout_entries());
    add("Reductions and scans", reduction_entries());
    add("Statistics", statistics_entries());
    add("Sampled functions and polynomials", sampled_entries());
    add("Products", product_entries());
    add("Linear algebra", linalg_entries());
    add("Fourier transforms", fft_entries());
    add("Sorting, searching and picking", selection_entries());
    add("Conditions and positions", picking_entries());
    add("Random numbers", random_entries());
    add("Fields", field_entries());
    add("Hashing", hashing_entries());
    add("Methods only", method_entries());
    for (const Entry& entry : entries) {
      for (const std::string_view name : split(entry.names, "|"))
        ensure(by_name.emplace(name, &entry).second, "no two functions have one name");
    }
  }

  void add(std::string_view family, Entries rows) {
    for (Entry& entry : rows) entries.emplace_back(std::move(entry)).family = family;
  }
};

const Table& the_table() {
  // Never destroyed: an interpreter's threads may outlive the statics.
  static const Table* const table = new Table;
  return *table;
}

Tensor multiply_matrices(const Operand& a, const Operand& b) {
  if (b.tensor() == nullptr) fail<ValueError>("matmul: an operand needs an axis, but one is a number");
  return matmul(*a.tensor(), *b.tensor());
}

Annotations annotations_for(const Entry& entry) {
  const auto is_required = [](const Signature::Parameter& parameter) { return !parameter.fallback; };
  const std::vector<Value> required(
      static_cast<std::size_t>(std::ranges::count_if(entry.signature.parameters(), is_required)));
  return entry.annotations(Arguments(entry.name(), entry.signature, required, {}, std::nullopt));
}

}  // namespace

Entry keeping_order(Entry entry) {
  entry.apply = [apply = std::move(entry.apply)](const Arguments& arguments) {
    Value result = apply(arguments);
    const auto* made = result.get<Handle>();
    if (made == nullptr || made->shape().size() < 2 || !made->owns_cell() || arguments.asks_for_row_major())
      return result;
    std::array<const Handle*, Signature::max_parameters> operands{};
    for (std::size_t position = 0; position < arguments.signature().parameters().size(); ++position) {
      operands[position] = arguments[position].value.get<Handle>();
      if (operands[position] != nullptr && operands[position]->is(*made)) return result;
    }
    const Shape axes = Handle::order_for(made->shape().size(), operands);
    return std::ranges::is_sorted(axes) ? result : Value{Handle::in_order(made->value(), axes)};
  };
  return entry;
}

std::string_view Function::name() const { return entry_->name(); }
std::string Function::signature() const { return entry_->signature.standard_text(); }
std::string Function::numpy_signature() const { return entry_->signature.numpy_text(); }
std::string_view Function::description() const { return entry_->description; }
std::string_view Function::family() const { return entry_->family; }
bool Function::is_method_only() const { return entry_->is_method_only; }
std::string Function::result_annotation() const { return std::string(annotations_for(*entry_).result); }

std::string Function::typed_signature(bool has_numpy_positions) const {
  const std::vector<std::string> types = annotations_for(*entry_).parameters;
  return has_numpy_positions ? entry_->signature.numpy_text(types) : entry_->signature.standard_text(types);
}

std::vector<std::string_view> Function::other_names() const {
  const std::vector<std::string_view> names = split(entry_->names, "|");
  return {names.begin() + 1, names.end()};
}

Function::Unary Function::unary() const { return entry_->unary; }
Function::Binary Function::binary() const { return entry_->binary; }

Value Function::call(std::span<const Value> arguments, std::span<const std::string_view> keywords,
                     const std::optional<Device>& device) const {
  const Entry* other = entry_->other_form != nullptr ? entry_->other_form(arguments, keywords) : nullptr;
  const Entry& form = other != nullptr ? *other : *entry_;
  const Arguments bound(name(), form.signature, arguments, keywords, device);
  if (!detail::has_automatic_arrays()) return form.apply(bound);
  const Value* named = bound.find("device");
  const auto* device_name = named != nullptr ? named->get<std::string>() : nullptr;
  if (named != nullptr && (device_name == nullptr || !detail::means_automatic(Device(*device_name))))
    return form.apply(bound);
  const Operands operands(arguments);
  const bool makes_automatic = named != nullptr || (operands.handles.empty() && detail::means_automatic(device));
  if (!makes_automatic && !operands.has_automatic) return form.apply(bound);
  const auto kind = makes_automatic ? detail::CallKind::MakesAutomatic
                    : form.writes   ? detail::CallKind::Assigns
                                    : detail::CallKind::Computes;
  Value result;
  const auto apply = [&] { result = form.apply(bound); };
  detail::run_placed(operands.handles, kind, std::cref(apply));
  return result;
}

Handle Function::call_in_place(const Handle& x, const Value& other) const {
  if (name() != "matmul" && binary() == nullptr) fail<TypeError>("{} has no in-place form", name());
  const std::array values = {Value{x}, other};
  if (x.is_scalar()) return *call(values).get<Handle>();
  Operands(values).place(detail::CallKind::Assigns, [&] {
    // A field takes exponents that no Operand holds.
    if (name() == "pow" && is_field(x.dtype()) && is_weak(other)) {
      return x.update([&](const Tensor& before) {
        return call(std::array{Value{Handle(before)}, other}).get<Handle>()->value();
      });
    }
    // The other operand may alias `x`, so it is read before `x` is locked.
    update_in_place(x, Arguments(name(), entry_->signature, values, {}, std::nullopt)[1].operand());
  });
  return x;
}

void Function::update_in_place(const Handle& x, const Operand& other) const {
  const Binary combine = binary() != nullptr ? binary() : multiply_matrices;
  const auto change = [&](const Tensor& before) {
    return detail::stored_in_place(name(), before, combine(before, other));
  };
  x.update(std::cref(change));
}

const Entry* find_entry(std::string_view name) {
  const auto found = the_table().by_name.find(name);
  return found == the_table().by_name.end() ? nullptr : found->second;
}

std::vector<std::string_view> entry_names() {
  std::vector<std::string_view> names;
  for (const auto& entry : the_table().by_name) names.push_back(entry.first);
  return names;
}

std::vector<Function> all_functions() { return {the_table().entries.begin(), the_table().entries.end()}; }

std::optional<Function> find_function(std::string_view name) {
  const Entry* entry = find_entry(name);
  return entry != nullptr ? std::optional(Function(*entry)) : std::nullopt;
}

}  // namespace tenure::functions
