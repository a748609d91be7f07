#pragma once

#include <string>
#include <vector>

#include "tenure/detail/function_table.hpp"

namespace tenure::functions {

inline bool is_real(const Number& number) { return std::holds_alternative<double>(number); }
inline bool has_imaginary_part(const Number& number) { return std::holds_alternative<Scalar::Complex>(number); }
/// Throws TypeError for a complex number.
double real_value(const Number& number);
/// Throws OverflowError beyond `double`.
double real_value(const HugeInteger& integer);
Scalar::Complex complex_value(const Number& number);
/// Truncates a real. Throws if it is complex, not finite or too large.
Integer integer_value(const Number& number);
inline bool is_nonzero(const Number& number) { return complex_value(number) != Scalar::Complex{}; }
[[noreturn]] void reject_huge_integer();

/// Whether a Scalar can hold it.
bool fits_scalar(const Number& number);
/// Throws OverflowError if none can.
Scalar to_scalar(const Number& number);

/// Null if the value is something else.
const HostArray* host_array_of(const Value& value);
inline bool is_weak(const Value& value) { return value.is<Number>() || value.is<HugeInteger>(); }

Value integer_to_value(std::int64_t integer);
Value shape_to_value(const Shape& shape);
/// A new handle, which aliases nothing.
/// Of rank 0, the first is a scalar and the second an array; see `Handle::is_scalar`.
Value tensor_to_value(const Tensor& tensor);
Value array_to_value(const Tensor& tensor);
/// A scalar only if `source` is one.
Value copy_to_value(const Handle& source, const Tensor& copy);
Value tensors_to_value(const std::vector<Tensor>& tensors);

/// What the value is, for messages: "a float", "a tensor of int8 with shape (2, 3)".
std::string describe(const Value& value);

}  // namespace tenure::functions
