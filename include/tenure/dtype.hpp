#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string_view>
#include <type_traits>

#pragma GCC visibility push(default)
namespace tenure {

/// The type of a tensor's elements. Later versions may add more.
enum class DType : std::uint8_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float32,
  Float64,
  Float16,
  BFloat16,
  Complex64,
  Complex128,
  KoalaBear,
  KoalaBear4,
  BabyBear,
  BabyBear4,
  Goldilocks,
  Goldilocks2,
  Float8E4M3FN,
  Float8E5M2
};

inline constexpr DType bool_ = DType::Bool;
inline constexpr DType int8 = DType::Int8;
inline constexpr DType int16 = DType::Int16;
inline constexpr DType int32 = DType::Int32;
inline constexpr DType int64 = DType::Int64;
inline constexpr DType uint8 = DType::UInt8;
inline constexpr DType uint16 = DType::UInt16;
inline constexpr DType uint32 = DType::UInt32;
inline constexpr DType uint64 = DType::UInt64;
inline constexpr DType float8_e4m3fn = DType::Float8E4M3FN;
inline constexpr DType float8_e5m2 = DType::Float8E5M2;
inline constexpr DType float16 = DType::Float16;
inline constexpr DType bfloat16 = DType::BFloat16;
inline constexpr DType float32 = DType::Float32;
inline constexpr DType float64 = DType::Float64;
inline constexpr DType complex64 = DType::Complex64;
inline constexpr DType complex128 = DType::Complex128;
// Prime fields and their extensions. See docs/fields.md.
inline constexpr DType koalabear = DType::KoalaBear;
inline constexpr DType koalabear4 = DType::KoalaBear4;
inline constexpr DType babybear = DType::BabyBear;
inline constexpr DType babybear4 = DType::BabyBear4;
inline constexpr DType goldilocks = DType::Goldilocks;
inline constexpr DType goldilocks2 = DType::Goldilocks2;

/// NumPy's name of the dtype, such as "float32".
std::string_view dtype_name(DType dtype);
/// The dtype of that name, if there is one. "bf16", "fp16", "half", "fp32" and "fp64" are names too.
std::optional<DType> dtype_from_name(std::string_view name);
/// The size of one element in bytes.
std::size_t itemsize(DType dtype);
/// The dtype that an operation on both gives, by the rules of NumPy 2. A field takes integers, and an extension its
/// base; with anything else they throw TypeError.
DType result_type(DType a, DType b);

std::ostream& operator<<(std::ostream& stream, DType dtype);

namespace detail {

template <class T>
concept FloatElement = std::is_same_v < std::remove_cv_t<T>,
float > || std::is_same_v<std::remove_cv_t<T>, double>;

/// `std::complex`, described so that this header need not include it.
template <class T>
concept ComplexElement = FloatElement<typename T::value_type> && sizeof(T) == 2 * sizeof(typename T::value_type) &&
                         requires(const T& z) {
  { z.real() } -> std::same_as<typename T::value_type>;
  { z.imag() } -> std::same_as<typename T::value_type>;
};

}  // namespace detail

/// A C++ type that has a dtype. C++20 has none for the narrow floats: convert those with `astype`, or use their bytes.
template <class T>
concept Element = (std::is_integral_v<T> && sizeof(T) <= 8) || detail::FloatElement<T> || detail::ComplexElement<T>;

/// The dtype of a C++ type.
template <Element T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<std::remove_cv_t<T>, bool>) {
    return bool_;
  } else if constexpr (detail::ComplexElement<T>) {
    return sizeof(T) == 8 ? complex64 : complex128;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? float32 : float64;
  } else if constexpr (std::is_signed_v<T>) {
    return sizeof(T) == 1 ? int8 : sizeof(T) == 2 ? int16 : sizeof(T) == 4 ? int32 : int64;
  } else {
    return sizeof(T) == 1 ? uint8 : sizeof(T) == 2 ? uint16 : sizeof(T) == 4 ? uint32 : uint64;
  }
}

}  // namespace tenure
#pragma GCC visibility pop
