#include "ops/support.hpp"

#include <cmath>

#include "backends/registry.hpp"
#include "base/error.hpp"

namespace tenure::ops {
namespace {

/// bool, then integers, then floats.
int category(DType dtype) { return is_float(dtype) ? 2 : is_integer(dtype) ? 1 : 0; }

DType weak_result(DType strong, const Scalar& scalar) {
  const DType natural = natural_dtype(scalar);
  if (category(natural) <= category(strong)) return strong;
  return is_float(natural) ? float64 : int64;
}

/// A floating number as the integer that it truncates to, if there is one.
std::optional<Scalar> truncated(const Scalar& scalar) {
  const double* number = std::get_if<double>(&scalar.value());
  if (number == nullptr) return scalar;
  if (*number >= -0x1p63 && *number < 0x1p63) return Scalar(static_cast<std::int64_t>(*number));
  if (*number >= 0 && *number < 0x1p64) return Scalar(static_cast<std::uint64_t>(*number));
  return std::nullopt;
}

std::int64_t wrapped(const Scalar& integer) {
  return std::visit([](auto number) { return static_cast<std::int64_t>(number); }, integer.value());
}

}  // namespace

runtime::Context& context_for(const std::optional<Device>& device) {
  return backends::context_of(device ? *device : default_device());
}

void check_same_device(std::string_view operation, const Tensor& a, const Tensor& b) {
  if (&node_of(a)->context == &node_of(b)->context) return;
  fail<DeviceError>("{}: the operands are on different devices: {} and {}; move one with to_device", operation,
                    a.device().name(), b.device().name());
}

DType natural_dtype(const Scalar& scalar) {
  return std::visit([]<class T>(T) { return dtype_of<T>(); }, scalar.value());
}

double to_double(const Scalar& scalar) {
  return std::visit([](auto number) { return static_cast<double>(number); }, scalar.value());
}

bool fits(const Scalar& scalar, DType dtype) {
  if (!is_integer(dtype)) return true;
  const std::optional<Scalar> integer = truncated(scalar);
  if (!integer) return false;
  if (natural_dtype(*integer) == uint64) return dtype == uint64;
  const std::int64_t value = wrapped(*integer);
  return value >= integer_value(dtype, lowest_bits(dtype)) &&
         (value < 0 || static_cast<Bits>(value) <= highest_bits(dtype));
}

Tensor scalar_tensor(std::string_view operation, const Scalar& scalar, DType dtype, runtime::Context& context) {
  if (!fits(scalar, dtype)) {
    const std::string text = std::visit([](auto number) { return formatted("{}", number); }, scalar.value());
    fail<OverflowError>("{}: {} is out of range for {}", operation, text, dtype_name(dtype));
  }
  const Bits bits = is_float(dtype)  ? float_bits(dtype, to_double(scalar))
                    : dtype == bool_ ? Bits{to_double(scalar) != 0}
                                     : integer_bits(dtype, wrapped(truncated(scalar).value()));
  return wrap(graph::make_scalar(context, dtype, bits));
}

DType promote(const Operand& a, const Operand& b) {
  if (a.tensor() != nullptr && b.tensor() != nullptr) return result_type(a.tensor()->dtype(), b.tensor()->dtype());
  if (a.tensor() != nullptr) return weak_result(a.tensor()->dtype(), *b.scalar());
  if (b.tensor() != nullptr) return weak_result(b.tensor()->dtype(), *a.scalar());
  return weak_result(weak_result(bool_, *a.scalar()), *b.scalar());
}

DType floating_dtype(DType dtype) { return result_type(dtype, float32); }

}  // namespace tenure::ops
