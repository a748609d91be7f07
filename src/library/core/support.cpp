#include "library/core/support.hpp"

#include <array>
#include <cmath>

#include "backends/registry.hpp"
#include "base/error.hpp"
#include "tenure/elementwise.hpp"

namespace tenure::ops {
namespace {

/// bool, then integers, then floats, then complex numbers.
int category(DType dtype) { return is_complex(dtype) ? 3 : is_float(dtype) ? 2 : is_integer(dtype) ? 1 : 0; }

DType weak_result(DType strong, const Scalar& scalar) {
  const DType natural = natural_dtype(scalar);
  if (is_field(strong)) return result_type(strong, natural);
  if (category(natural) <= category(strong)) return strong;
  if (is_complex(natural)) return is_float(strong) ? result_type(strong, complex64) : complex128;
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

std::int64_t wrapped(const Scalar& integer) { return static_cast<std::int64_t>(real_part<WideInteger>(integer)); }

}  // namespace

void fail_deleted() { fail<ValueError>("the tensor has been deleted"); }

runtime::Context& context_for(const std::optional<Device>& device) {
  return backends::context_of(device ? *device : default_device());
}

void check_holds_values(const runtime::Context& context) {
  if (context.is_stand_in()) fail<DeviceError>("{} has no memory to give an address of", context.device().name());
}

void check_has_addresses(std::string_view operation, runtime::Context& context, MemorySpace space) {
  if (space == MemorySpace::Device && !context.backend().has_addresses()) {
    fail<ValueError>("{}: the memory of {} has no addresses; copy the tensor, or use the space pinned_host", operation,
                     context.device().name());
  }
}

void check_same_device(std::string_view operation, const Tensor& a, const Tensor& b) {
  if (&node_of(a)->context == &node_of(b)->context) return;
  fail<DeviceError>("{}: the operands are on different devices: {} and {}; move one with to_device", operation,
                    a.device().name(), b.device().name());
}

DType natural_dtype(const Scalar& scalar) {
  constexpr std::array dtypes = {bool_, int64, uint64, float64, complex128};
  return dtypes[scalar.value().index()];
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
  if (const auto* number = std::get_if<Scalar::Complex>(&scalar.value())) {
    if (dtype == bool_) return scalar_tensor(operation, number->real != 0 || number->imag != 0, dtype, context);
    if (!is_complex(dtype)) fail<TypeError>("{}: a complex number cannot become {}", operation, dtype_name(dtype));
  }
  if (is_field(dtype)) {
    if (is_float(natural_dtype(scalar))) fail<TypeError>("{}: a float cannot become {}", operation, dtype_name(dtype));
    const Bits bits = field_bits(field_of(dtype), real_part<WideInteger>(scalar));
    return astype(wrap(graph::make_scalar(context, part_dtype(dtype), bits)), dtype);
  }
  if (is_complex(dtype)) {
    const auto part = [&](double value) {
      return node_of(scalar_tensor(operation, value, part_dtype(dtype), context));
    };
    return elementwise(ir::Op::Complex, dtype, {}, {part(to_double(scalar)), part(imaginary_part(scalar))});
  }
  if (!fits(scalar, dtype)) {
    const std::string text = is_float(natural_dtype(scalar)) ? formatted("{}", to_double(scalar))
                                                             : formatted("{}", real_part<WideInteger>(scalar));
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

Tensor promoted(std::string_view operation, const Tensor& x, DType dtype) {
  if (is_extension(dtype) && is_integer(x.dtype()) && x.ndim() > 0) {
    fail<TypeError>("{0}: beside {1}, integers could be elements or coefficients; convert them to {2} or to {1}",
                    operation, dtype_name(dtype), dtype_name(part_dtype(dtype)));
  }
  if (is_extension(x.dtype()) && is_integer(dtype))
    fail<TypeError>("{}: {} cannot become {}", operation, dtype_name(x.dtype()), dtype_name(dtype));
  return astype(x, dtype);
}

void refuse_field(std::string_view operation, const Tensor& x) {
  if (is_field(x.dtype())) fail<TypeError>("{}: not defined for {}", operation, dtype_name(x.dtype()));
}

DType floating_dtype(DType dtype) { return is_inexact(dtype) || is_field(dtype) ? dtype : result_type(dtype, float16); }

Tensor filled(std::string_view operation, const Shape& shape, const Scalar& value, DType dtype,
              runtime::Context& context) {
  check_shape(operation, shape);
  return elementwise(ir::Op::Copy, dtype, shape, {node_of(scalar_tensor(operation, value, dtype, context))});
}

}  // namespace tenure::ops
