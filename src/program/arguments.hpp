#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "program/signature.hpp"
#include "tenure/creation.hpp"

namespace tenure::program {

/// The arguments of one call, by the names of their parameters, converted on request.
class Arguments {
 public:
  /// `values` are as `signature` bound them. `device` is where the program creates its tensors.
  Arguments(std::string_view function, const Signature& signature, std::vector<Value> values,
            const std::optional<Device>& device);

  /// None if the argument was left out, or if the function has no such parameter.
  const Value& operator[](std::string_view name) const;
  bool has(std::string_view name) const { return !(*this)[name].is<None>(); }
  /// The subject of a message about that argument.
  std::string role(std::string_view name) const;

  Tensor tensor(std::string_view name = "x") const;
  /// A number stays weak.
  Operand operand(std::string_view name) const;
  Number number(std::string_view name) const;
  Scalar scalar(std::string_view name) const;
  double real(std::string_view name) const;
  std::int64_t integer(std::string_view name) const;
  std::optional<std::int64_t> optional_integer(std::string_view name) const;
  bool flag(std::string_view name, bool fallback = false) const;
  std::string text(std::string_view name) const;
  Shape shape(std::string_view name = "shape") const;

  Axes axis() const;
  std::optional<DType> dtype() const;
  /// The `device` argument, else the device of the first tensor among the arguments, else the program's.
  std::optional<Device> device() const;
  CreateOptions create_options() const { return {.dtype = dtype(), .device = device()}; }

 private:
  std::string_view function_;
  const Signature& signature_;
  std::vector<Value> values_;
  std::optional<Device> program_device_;
};

}  // namespace tenure::program
