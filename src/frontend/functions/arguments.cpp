#include "frontend/functions/arguments.hpp"

#include <algorithm>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "frontend/functions/host_array.hpp"
#include "tenure/joining.hpp"

namespace tenure::functions {
namespace {

/// Whether a keyword of NumPy's asks for what is done anyway: row-major order, or any algorithm for sorting.
bool changes_nothing(std::string_view function, std::string_view keyword, const Value& value) {
  const auto* text = value.get<std::string>();
  if (keyword == "kind") return function.ends_with("sort") && (text != nullptr || value.is<None>());
  return keyword == "order" && text != nullptr && *text == "C";
}

/// Whether it is, or lists, an integer outside `int64`.
bool has_wide_integer(const Value& value) {
  if (const auto* sequence = value.get<Sequence>()) return std::ranges::any_of(sequence->items(), has_wide_integer);
  const auto* integer = std::get_if<Integer>(value.get<Number>());
  if (value.is<HugeInteger>()) return true;
  return integer != nullptr && *integer != static_cast<std::int64_t>(*integer);
}

}  // namespace

Arguments::Arguments(std::string_view function, const Signature& signature, std::span<const Value> values,
                     std::span<const std::string_view> keywords, const std::optional<Device>& device)
    : function_(function), signature_(signature), default_device_(device) {
  if (keywords.size() > values.size()) fail<TypeError>("{}: there are more keywords than arguments", function);
  const std::size_t positional_count = values.size() - keywords.size();
  bind_positional(values.first(positional_count));
  for (std::size_t i = 0; i < keywords.size(); ++i) {
    asks_for_row_major_ = asks_for_row_major_ || keywords[i] == "order";
    if (changes_nothing(function, keywords[i], values[positional_count + i])) continue;
    const Value*& slot = values_[signature.position_of(function, keywords[i])];
    if (slot != nullptr) fail<TypeError>("{}: argument '{}' is given twice", function, keywords[i]);
    slot = &values[positional_count + i];
  }
  for (std::size_t position = 0; position < signature.parameters().size(); ++position) {
    if (values_[position] != nullptr) continue;
    const Signature::Parameter& parameter = signature.parameters()[position];
    if (!parameter.fallback) fail<TypeError>("{}: argument '{}' is missing", function, parameter.names[0]);
    values_[position] = &*parameter.fallback;
  }
}

void Arguments::bind_positional(std::span<const Value> values) {
  const std::size_t limit = signature_.positional_count();
  if (values.size() > limit && signature_.gathering() == Signature::Gathering::Never) {
    fail<TypeError>("{} takes at most {} positional argument{}, but {} were given", function_, limit,
                    limit == 1 ? "" : "s", values.size());
  }
  for (std::size_t position = 0; position < std::min(limit, values.size()); ++position) {
    values_[position] = &values[position];
  }
  if (values.size() > limit || signature_.gathering() == Signature::Gathering::Always) {
    const std::span rest = values.subspan(std::min(limit - 1, values.size()));
    gathered_ = {Sequence(Sequence::Kind::Tuple, {rest.begin(), rest.end()})};
    values_[limit - 1] = &gathered_;
  }
}

Argument Arguments::operator[](std::size_t position) const {
  return {*this, *values_[position], {function_, signature_.parameters().at(position).names[0]}};
}

const Value* Arguments::find(std::string_view name) const {
  const std::optional<std::size_t> position = signature_.find(name);
  return position && !values_[*position]->is<None>() ? values_[*position] : nullptr;
}

std::optional<Device> Arguments::device() const {
  if (const Value* named = find("device")) return Device(Argument{*this, *named, {function_, "device"}}.text());
  for (const Value* value : values_) {
    if (value == nullptr) break;
    if (const std::optional<Device> found = device_of(*value)) return found;
  }
  return default_device_;
}

std::optional<DType> Arguments::field() const {
  std::optional<DType> widest;
  for (const Value* value : values_) {
    const DType dtype = value != nullptr ? dtype_in(*value).value_or(bool_) : bool_;
    if (is_field(dtype) && (!widest || is_extension(dtype))) widest = dtype;
  }
  return widest;
}

bool Arguments::has_inexact_dtype() const {
  return std::ranges::any_of(
      values_, [](const Value* value) { return value != nullptr && is_inexact(dtype_in(*value).value_or(bool_)); });
}

Tensor Argument::tensor() const {
  if (const auto* given = value.get<Handle>()) return given->value();
  // No integer dtype may hold all of a list of a field's elements.
  const std::optional<DType> beside = name.function != "pow" && has_wide_integer(value) ? call.field() : std::nullopt;
  const std::optional<DType> dtype = beside && !is_extension(*beside) ? beside : std::nullopt;
  return to_tensor(value, name, {dtype, device_of(value) ? std::nullopt : call.device()});
}

Handle Argument::handle() const {
  const auto* given = value.get<Handle>();
  return given != nullptr ? *given : Handle(tensor());
}

std::vector<Tensor> Argument::tensors() const {
  const auto* sequence = value.get<Sequence>();
  if (value.is<Handle>() || host_array_of(value) != nullptr) return unstack(tensor());
  if (sequence == nullptr) reject(value, name, "a list or a tuple of tensors");
  std::vector<Tensor> result;
  for (const Value& entry : sequence->items()) result.push_back(item(entry).tensor());
  return result;
}

Operand Argument::operand() const {
  if (is_weak(value)) return scalar();
  // One of NumPy's scalars keeps its dtype, but travels as a kernel's argument.
  if (const HostArray* array = host_array_of(value); array != nullptr && array->shape.empty()) {
    return asarray(scalar(), {.dtype = array->dtype, .device = call.device()});
  }
  return tensor();
}

std::vector<Operand> Argument::operands() const {
  const auto* sequence = value.get<Sequence>();
  std::vector<Operand> result;
  if (sequence == nullptr) {
    for (const Tensor& row : tensors()) result.emplace_back(row);
    return result;
  }
  for (const Value& entry : sequence->items()) result.push_back(item(entry).operand());
  return result;
}

Index Argument::index() const {
  const std::optional<Device> chosen = call.device();
  return to_index(value, chosen ? *chosen : default_device());
}

Scalar Argument::scalar() const {
  const auto* weak = value.get<Number>();
  // An exponent and the ends of a range are no elements.
  const auto* huge = value.get<HugeInteger>();
  const bool is_wide_element = (huge != nullptr || (weak != nullptr && !fits_scalar(*weak))) &&
                               name.function != "pow" && name.function != "arange";
  if (const std::optional<DType> dtype = is_wide_element ? call.field() : std::nullopt)
    return to_scalar(huge != nullptr ? reduced(*huge, *dtype) : reduced(*weak, *dtype));
  return to_scalar(value, name, call.has_inexact_dtype());
}

bool Argument::flag() const {
  if (is_none()) return false;
  const auto* weak = value.get<Number>();
  const bool is_flag = weak != nullptr ? !is_real(*weak) && !has_imaginary_part(*weak) : dtype_in(value) == bool_;
  if (!is_flag) reject(value, name, "True or False");
  return is_nonzero(number());
}

std::string Argument::text() const {
  const auto* given = value.get<std::string>();
  if (given == nullptr) reject(value, name, "a string");
  return *given;
}

}  // namespace tenure::functions
