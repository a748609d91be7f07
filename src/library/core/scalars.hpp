#pragma once

#include "library/core/tensor_nodes.hpp"

// Numbers on the host as operands: their dtypes, their ranges, and the nodes that carry them to a kernel.

namespace tenure::core {

/// The dtype that a number has on its own: bool, `int64`, `uint64`, `float64` or `complex128`.
DType natural_dtype(const Scalar& scalar);

/// Holds every integer that a Scalar can.
__extension__ using WideInteger = __int128;

template <class T>
T real_part(const Scalar& scalar) {
  const auto convert = []<class Number>(Number number) {
    if constexpr (std::is_same_v<Number, Scalar::Complex>) {
      return static_cast<T>(number.real);
    } else {
      return static_cast<T>(number);
    }
  };
  return std::visit(convert, scalar.value());
}

inline double to_double(const Scalar& scalar) { return real_part<double>(scalar); }

inline double imaginary_part(const Scalar& scalar) {
  const auto* number = std::get_if<Scalar::Complex>(&scalar.value());
  return number != nullptr ? number->imag : 0;
}

bool fits(const Scalar& scalar, DType dtype);
/// Throws OverflowError unless it `fits`.
void check_fits(std::string_view operation, const Scalar& scalar, DType dtype);
/// A tensor of rank 0. A floating number is truncated for an integer dtype. Throws OverflowError unless it `fits`.
Tensor scalar_tensor(std::string_view operation, const Scalar& scalar, DType dtype, runtime::Context& context);
/// The same number in every element.
Tensor filled(std::string_view operation, const Shape& shape, const Scalar& value, DType dtype,
              runtime::Context& context);

/// The dtype of an operation on both, with numbers weak.
DType promote(const Operand& a, const Operand& b);

}  // namespace tenure::core
