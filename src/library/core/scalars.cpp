#include "library/core/scalars.hpp"

#include <array>

#include "base/error.hpp"

namespace tenure::core {
namespace {

DType weak_result(DType strong, const Scalar& scalar) { return result_type_with_weak(strong, natural_dtype(scalar)); }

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

void check_fits(std::string_view operation, const Scalar& scalar, DType dtype) {
  if (!fits(scalar, dtype)) {
    const std::string text = is_float(natural_dtype(scalar)) ? formatted("{}", to_double(scalar))
                                                             : formatted("{}", real_part<WideInteger>(scalar));
    fail<OverflowError>("{}: {} is out of range for {}", operation, text, dtype_name(dtype));
  }
}

Tensor scalar_tensor(std::string_view operation, const Scalar& scalar, DType dtype, runtime::Context& context) {
  if (const auto* number = std::get_if<Scalar::Complex>(&scalar.value())) {
    if (dtype == bool_) return scalar_tensor(operation, number->real != 0 || number->imag != 0, dtype, context);
    if (!is_complex(dtype)) fail<TypeError>("{}: a complex number cannot become {}", operation, dtype_name(dtype));
  }
  if (is_field(dtype)) {
    if (is_float(natural_dtype(scalar))) fail<TypeError>("{}: a float cannot become {}", operation, dtype_name(dtype));
    const Bits bits = field_bits(field_of(dtype), real_part<WideInteger>(scalar));
    const graph::NodePtr base = graph::make_scalar(context, part_dtype(dtype), bits);
    return is_extension(dtype) ? elementwise(ir::Op::Cast, dtype, {}, {base}) : wrap(base);
  }
  if (is_complex(dtype)) {
    const auto part = [&](double value) {
      return node_of(scalar_tensor(operation, value, part_dtype(dtype), context));
    };
    return elementwise(ir::Op::Complex, dtype, {}, {part(to_double(scalar)), part(imaginary_part(scalar))});
  }
  check_fits(operation, scalar, dtype);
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

Tensor filled(std::string_view operation, const Shape& shape, const Scalar& value, DType dtype,
              runtime::Context& context) {
  check_shape(operation, shape);
  return elementwise(ir::Op::Copy, dtype, shape, {node_of(scalar_tensor(operation, value, dtype, context))});
}

}  // namespace tenure::core
