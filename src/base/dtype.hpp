#pragma once

#include <cstdint>
#include <optional>

#include "base/field.hpp"
#include "tenure/detail/dtype_table.hpp"

// Questions about dtypes, and conversions between numbers and the bits of an element.

namespace tenure {

/// NumPy's dtype of that kind and size, if it has one.
std::optional<DType> find_dtype(DTypeKind kind, std::size_t size_bytes);

inline bool is_float(DType dtype) { return detail::row_of(dtype).kind == DTypeKind::Float; }
/// A float of under 32 bits. Kernels keep it as an integer, and compute with it in `float32`.
inline bool is_narrow_float(DType dtype) { return detail::row_of(dtype).compute != dtype; }
inline bool is_complex(DType dtype) { return detail::row_of(dtype).kind == DTypeKind::Complex; }
/// Real floating or complex.
inline bool is_inexact(DType dtype) { return is_float(dtype) || is_complex(dtype); }
inline bool is_signed(DType dtype) { return detail::row_of(dtype).kind == DTypeKind::Signed; }
inline bool is_unsigned(DType dtype) { return detail::row_of(dtype).kind == DTypeKind::Unsigned; }
inline bool is_integer(DType dtype) { return is_signed(dtype) || is_unsigned(dtype); }
inline int bit_width(DType dtype) { return static_cast<int>(itemsize(dtype)) * 8; }

// Columns of the table; see `DTypeRow`.
inline DType part_dtype(DType dtype) { return detail::row_of(dtype).part; }
inline DType storage_dtype(DType dtype) { return detail::row_of(dtype).storage; }
inline DType compute_dtype(DType dtype) { return detail::row_of(dtype).compute; }
inline const detail::FloatLayout& float_layout(DType dtype) { return detail::row_of(dtype).layout; }
inline const detail::OutsideNames& outside_names(DType dtype) { return detail::row_of(dtype).outside; }

inline int part_count(DType dtype) { return static_cast<int>(itemsize(dtype) / itemsize(part_dtype(dtype))); }
inline bool is_in_numpy(DType dtype) { return !outside_names(dtype).numpy.empty(); }
/// Whether `astype` takes the pair.
bool can_convert(DType from, DType to);
/// The dtype of an operation on a tensor and a weak number, such as `x * 2.0`. Only the kind of `weak` counts.
DType result_type_with_weak(DType strong, DType weak);

/// The integer dtypes of the same size.
DType signed_like(DType dtype);
DType unsigned_like(DType dtype);

/// One element's bytes, extended with zeros to 64 bits. Of an element with several parts it is the first, and the
/// others are zero.
using Bits = std::uint64_t;

/// The value converted to `dtype`: rounded for a floating dtype, wrapped for an integer one, reduced for a field.
Bits integer_bits(DType dtype, std::int64_t value);
/// The value rounded to a floating `dtype`.
Bits float_bits(DType dtype, double value);
/// The ends of the dtype's order: infinities for a floating dtype that has them.
Bits lowest_bits(DType dtype);
Bits highest_bits(DType dtype);

/// The value of an element of an integer dtype or bool. A `uint64` wraps.
std::int64_t integer_value(DType dtype, Bits bits);
/// The value of an element of a floating dtype.
double float_value(DType dtype, Bits bits);

}  // namespace tenure
