#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/functions/convert.hpp"
#include "frontend/functions/signature.hpp"

namespace tenure::table {

/// The arguments of one call, by the names of their parameters, converted on request. It refers to the values.
class Arguments {
 public:
  /// The parameters are those of `Function::call`. Throws TypeError for an argument that is missing, unknown, surplus
  /// or given twice.
  Arguments(std::string_view function, const Signature& signature, std::span<const Value> values,
            std::span<const std::string_view> keywords, const std::optional<Device>& device);
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  /// None if the function has no such parameter.
  const Value& operator[](std::string_view name) const;
  bool has(std::string_view name) const { return !(*this)[name].is<None>(); }
  Role role(std::string_view name) const { return {function_, name}; }

  /// What is not a tensor yet goes to `device()`.
  Tensor tensor(std::string_view name = "x") const;
  Handle handle(std::string_view name = "x") const;
  /// A list or tuple of arrays.
  std::vector<Tensor> tensors(std::string_view name) const;
  /// A number stays weak.
  Operand operand(std::string_view name) const;
  std::optional<Operand> optional_operand(std::string_view name) const;
  Index index(std::string_view name) const;

  Number number(std::string_view name) const { return to_number((*this)[name], role(name)); }
  Scalar scalar(std::string_view name) const;
  double real(std::string_view name) const { return real_value(number(name)); }
  std::int64_t integer(std::string_view name) const { return to_integer((*this)[name], role(name)); }
  std::optional<std::int64_t> optional_integer(std::string_view name) const;
  bool flag(std::string_view name) const;
  std::optional<bool> optional_flag(std::string_view name) const;
  std::string text(std::string_view name) const;
  Shape shape(std::string_view name = "shape") const { return to_integers((*this)[name], role(name)); }

  Axes axis() const;
  std::optional<DType> dtype() const;
  /// The `device` argument, else the device of the first tensor among the arguments, else the caller's default.
  std::optional<Device> device() const;
  /// For an array made of this value: the tensors in it move only if the `device` argument says so.
  CreateOptions options_for(const Value& value) const;
  CreateOptions create_options() const { return {.dtype = dtype(), .device = device()}; }

 private:
  void bind_positional(std::span<const Value> values);
  Tensor tensor_of(const Value& value, std::string_view name) const;
  /// One that an argument has or names: an extension, if there is one.
  std::optional<DType> field() const;

  std::string_view function_;
  const Signature& signature_;
  std::array<const Value*, Signature::max_parameters> values_{};
  Value gathered_;
  std::optional<Device> default_device_;
};

}  // namespace tenure::table
