#include "frontend/functions/arguments.hpp"

#include <algorithm>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "frontend/functions/host_array.hpp"

namespace tenure::table {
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

const Value& Arguments::operator[](std::string_view name) const {
  static const Value none;
  const auto position = signature_.find(name);
  return position ? *values_[*position] : none;
}

Tensor Arguments::tensor_of(const Value& value, std::string_view name) const {
  if (const auto* handle = value.get<Handle>()) return handle->value();
  // No integer dtype may hold all of a list of a field's elements.
  const std::optional<DType> beside = function_ != "pow" && has_wide_integer(value) ? field() : std::nullopt;
  const std::optional<DType> dtype = beside && !is_extension(*beside) ? beside : std::nullopt;
  return to_tensor(value, role(name), {dtype, device_of(value) ? std::nullopt : device()});
}

std::optional<DType> Arguments::field() const {
  std::optional<DType> widest;
  for (const Value* value : values_) {
    const DType dtype = value != nullptr ? dtype_in(*value).value_or(bool_) : bool_;
    if (is_field(dtype) && (!widest || is_extension(dtype))) widest = dtype;
  }
  return widest;
}

Tensor Arguments::tensor(std::string_view name) const { return tensor_of((*this)[name], name); }

Handle Arguments::handle(std::string_view name) const {
  const auto* given = (*this)[name].get<Handle>();
  return given != nullptr ? *given : Handle(tensor(name));
}

std::vector<Tensor> Arguments::tensors(std::string_view name) const {
  const auto* sequence = (*this)[name].get<Sequence>();
  if (sequence == nullptr) reject((*this)[name], role(name), "a list or a tuple of tensors");
  std::vector<Tensor> result;
  for (const Value& item : sequence->items()) result.push_back(tensor_of(item, name));
  return result;
}

Operand Arguments::operand(std::string_view name) const {
  const Value& value = (*this)[name];
  if (is_weak(value)) return scalar(name);
  // One of NumPy's scalars keeps its dtype, but travels as a kernel's argument.
  if (const HostArray* array = host_array_of(value); array != nullptr && array->shape.empty()) {
    return asarray(scalar(name), {.dtype = array->dtype, .device = device()});
  }
  return tensor_of(value, name);
}

std::optional<Operand> Arguments::optional_operand(std::string_view name) const {
  return has(name) ? std::optional(operand(name)) : std::nullopt;
}

Index Arguments::index(std::string_view name) const {
  const std::optional<Device> chosen = device();
  return to_index((*this)[name], chosen ? *chosen : default_device());
}

Scalar Arguments::scalar(std::string_view name) const {
  const auto is_floating = [](const Value* other) {
    return other != nullptr && is_inexact(dtype_in(*other).value_or(bool_));
  };
  const auto* number = (*this)[name].get<Number>();
  // An exponent and the ends of a range are no elements.
  const bool is_wide_element =
      number != nullptr && !fits_scalar(*number) && function_ != "pow" && function_ != "arange";
  if (const std::optional<DType> dtype = is_wide_element ? field() : std::nullopt)
    return to_scalar(reduced(*number, *dtype));
  return to_scalar((*this)[name], role(name), std::ranges::any_of(values_, is_floating));
}

std::optional<std::int64_t> Arguments::optional_integer(std::string_view name) const {
  return has(name) ? std::optional(integer(name)) : std::nullopt;
}

bool Arguments::flag(std::string_view name) const { return optional_flag(name).value_or(false); }

std::optional<bool> Arguments::optional_flag(std::string_view name) const {
  const Value& value = (*this)[name];
  if (value.is<None>()) return std::nullopt;
  const auto* weak = value.get<Number>();
  const bool is_flag = weak != nullptr ? !is_real(*weak) && !has_imaginary_part(*weak) : dtype_in(value) == bool_;
  if (!is_flag) reject(value, role(name), "True or False");
  return is_nonzero(number(name));
}

std::string Arguments::text(std::string_view name) const {
  const auto* value = (*this)[name].get<std::string>();
  if (value == nullptr) reject((*this)[name], role(name), "a string");
  return *value;
}

Axes Arguments::axis() const { return has("axis") ? Axes(to_integers((*this)["axis"], role("axis"))) : Axes(); }

std::optional<DType> Arguments::dtype() const {
  return has("dtype") ? std::optional(to_dtype((*this)["dtype"], role("dtype"))) : std::nullopt;
}

std::optional<Device> Arguments::device() const {
  if (has("device")) return Device(text("device"));
  for (const Value* value : values_) {
    if (value == nullptr) break;
    if (const std::optional<Device> found = device_of(*value)) return found;
  }
  return default_device_;
}

CreateOptions Arguments::options_for(const Value& value) const {
  return {.dtype = dtype(), .device = !has("device") && device_of(value) ? std::nullopt : device()};
}

}  // namespace tenure::table
