#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/functions/convert.hpp"
#include "frontend/functions/signature.hpp"

// Matches the values of one call to the parameters of a signature, as Python does.

namespace tenure::functions {

class Arguments;

/// One parameter's value in a call. Its conversions throw an error that names the function and the parameter.
struct Argument {
  const Arguments& call;
  const Value& value;
  ArgumentName name;

  bool is_none() const { return value.is<None>(); }
  /// One entry of a list, under the same name.
  Argument item(const Value& entry) const { return {call, entry, name}; }

  /// What is not a tensor yet goes to the call's device.
  Tensor tensor() const;
  Handle handle() const;
  /// A list or tuple of arrays. As in NumPy, one array stands for the list of its rows.
  std::vector<Tensor> tensors() const;
  /// A number stays weak.
  Operand operand() const;
  std::vector<Operand> operands() const;
  Index index() const;
  Number number() const { return to_number(value, name); }
  Scalar scalar() const;
  /// None is false.
  bool flag() const;
  std::string text() const;
};

/// The arguments of one call, with the defaults filled in. It refers to the values.
class Arguments {
 public:
  /// The parameters are those of `Function::call`. Throws TypeError for an argument that is missing, unknown, surplus
  /// or given twice.
  Arguments(std::string_view function, const Signature& signature, std::span<const Value> values,
            std::span<const std::string_view> keywords, const std::optional<Device>& device);
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  const Signature& signature() const { return signature_; }
  /// By the parameter's position in the signature.
  Argument operator[](std::size_t position) const;
  /// Null unless the function has such a parameter, and its value is not None.
  const Value* find(std::string_view name) const;

  /// The `device` argument, else the device of the first tensor among the arguments, else the caller's default.
  std::optional<Device> device() const;
  /// A field that an argument has or names: an extension, if there is one.
  std::optional<DType> field() const;
  /// Whether an argument has or names a floating or complex dtype.
  bool has_inexact_dtype() const;
  /// Whether the call has NumPy's `order="C"`.
  bool asks_for_row_major() const { return asks_for_row_major_; }

 private:
  void bind_positional(std::span<const Value> values);

  std::string_view function_;
  const Signature& signature_;
  std::array<const Value*, Signature::max_parameters> values_{};
  Value gathered_;
  std::optional<Device> default_device_;
  bool asks_for_row_major_ = false;
};

}  // namespace tenure::functions
