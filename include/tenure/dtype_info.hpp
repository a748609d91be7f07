#pragma once

#include <cstdint>
#include <span>

#include "tenure/dtype.hpp"
#include "tenure/scalar.hpp"

#pragma GCC visibility push(default)
namespace tenure {

/// Later versions may add kinds.
enum class DTypeKind : std::uint8_t { Bool, Signed, Unsigned, Float, Complex, Field };

std::span<const DType> all_dtypes();
DTypeKind kind_of(DType dtype);
/// `kind` is "bool", "signed integer", "unsigned integer", "integral", "real floating", "complex floating", "numeric"
/// or "field".
bool isdtype(DType dtype, std::string_view kind);

/// Whether `result_type(from, to)` is `to`: NumPy's safe casting.
bool can_cast(DType from, DType to);

/// The floating or complex dtype that computations on all of these take. Integers count as `float64`.
DType common_type(std::span<const DType> dtypes);
/// The smallest dtype of the number's kind whose range holds it. An integer that is not negative gets an unsigned one.
DType min_scalar_type(const Scalar& number);

struct FloatInfo {
  /// For a complex dtype, that of its parts.
  DType dtype;
  int bits;
  double eps;
  double max;
  double min;
  double smallest_normal;
};

struct IntegerInfo {
  DType dtype;
  int bits;
  std::uint64_t max;
  std::int64_t min;
};

/// All but the degree is the same for a prime field and its extension.
struct FieldInfo {
  std::uint64_t modulus;
  /// Of the base's multiplicative group, whose order is an odd number times 2 to the `two_adicity`.
  std::uint64_t generator;
  int two_adicity;
  /// The coefficients of an element: 1 for the base.
  int degree;
  /// The extension's generator to the power of its degree.
  std::uint64_t nonresidue;
  DType base;
  DType extension;
  /// The root of unity of order 2 to the `two_adicity`, whose powers are the roots that `ntt` takes.
  std::uint64_t two_adic_root;
};

/// These throw ValueError for a dtype of another kind.
FloatInfo finfo(DType dtype);
IntegerInfo iinfo(DType dtype);
FieldInfo field_info(DType dtype);

}  // namespace tenure
#pragma GCC visibility pop
