#include "program/arguments.hpp"

#include <algorithm>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "program/convert.hpp"

namespace tenure::program {

Arguments::Arguments(std::string_view function, const Signature& signature, std::vector<Value> values,
                     const std::optional<Device>& device)
    : function_(function), signature_(signature), values_(std::move(values)), program_device_(device) {}

const Value& Arguments::operator[](std::string_view name) const {
  static const Value none;
  const auto position = signature_.find(name);
  return position ? values_[*position] : none;
}

std::string Arguments::role(std::string_view name) const { return formatted("{}: {}", function_, name); }

Tensor Arguments::tensor(std::string_view name) const {
  if (const auto* tensor = (*this)[name].get<Tensor>()) return *tensor;
  return to_tensor((*this)[name], role(name), {.device = device()});
}

Operand Arguments::operand(std::string_view name) const {
  return (*this)[name].is<Number>() ? Operand(scalar(name)) : Operand(tensor(name));
}

Number Arguments::number(std::string_view name) const { return to_number((*this)[name], role(name)); }

Scalar Arguments::scalar(std::string_view name) const {
  const Number value = number(name);
  // `x * 10**20` is fine for a floating `x`, though no Scalar holds that integer.
  const auto is_floating = [](const Value& other) {
    if (const auto* tensor = other.get<Tensor>()) return is_float(tensor->dtype());
    return other.is<DType>() && is_float(*other.get<DType>());
  };
  if (!fits_scalar(value) && std::any_of(values_.begin(), values_.end(), is_floating)) return real_value(value);
  return to_scalar(value);
}

double Arguments::real(std::string_view name) const { return real_value(number(name)); }

std::int64_t Arguments::integer(std::string_view name) const { return to_integer((*this)[name], role(name)); }

std::optional<std::int64_t> Arguments::optional_integer(std::string_view name) const {
  return has(name) ? std::optional(integer(name)) : std::nullopt;
}

bool Arguments::flag(std::string_view name, bool fallback) const {
  if (!has(name)) return fallback;
  const auto* value = (*this)[name].get<Number>();
  if (value == nullptr || is_real(*value)) reject((*this)[name], role(name), "True or False");
  return is_nonzero(*value);
}

std::string Arguments::text(std::string_view name) const {
  const auto* value = (*this)[name].get<std::string>();
  if (value == nullptr) reject((*this)[name], role(name), "a string");
  return *value;
}

Shape Arguments::shape(std::string_view name) const { return to_integers((*this)[name], role(name)); }

Axes Arguments::axis() const { return has("axis") ? Axes(to_integers((*this)["axis"], role("axis"))) : Axes(); }

std::optional<DType> Arguments::dtype() const {
  return has("dtype") ? std::optional(to_dtype((*this)["dtype"], role("dtype"))) : std::nullopt;
}

std::optional<Device> Arguments::device() const {
  if (has("device")) return Device(text("device"));
  for (const Value& value : values_) {
    if (const auto* tensor = value.get<Tensor>()) return tensor->device();
  }
  return program_device_;
}

}  // namespace tenure::program
