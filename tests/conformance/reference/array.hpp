#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "tenure/dtype.hpp"
#include "tenure/index.hpp"
#include "tenure/shape.hpp"

// The oracle: NumPy 2's rules on host arrays, in the plainest code. It shares only value types with the library.

namespace tenure::test::reference {

/// Holds every element of every dtype exactly.
using Number = long double;

/// The inputs of the tests. `float16` comes up as a result.
inline constexpr std::array<DType, 11> dtypes = {bool_,  int8,   int16,  int32,   int64,  uint8,
                                                 uint16, uint32, uint64, float32, float64};

bool is_floating(DType dtype);
bool is_unsigned_integer(DType dtype);
int bits_in(DType dtype);
/// The finite ends of the dtype's range.
Number lowest(DType dtype);
Number highest(DType dtype);
DType promoted(DType a, DType b);
/// The integer modulo the dtype's range; for bool, whether it is not zero.
Number wrapped(__int128_t value, DType dtype);
/// The distance between the `float16`s around a finite value.
Number half_spacing(Number value);
/// What `astype` gives.
Number converted(Number value, DType from, DType to);

/// Packed in row-major order. An expected result may hold more digits than its dtype has.
struct Array {
  DType dtype = float64;
  Shape shape;
  std::vector<Number> values;

  std::int64_t size() const { return static_cast<std::int64_t>(values.size()); }
  Number operator[](std::int64_t position) const { return values[static_cast<std::size_t>(position)]; }
};

std::int64_t element_count(const Shape& shape);
/// `element` is called with each row-major position, in order.
Array generate(DType dtype, const Shape& shape, const std::function<Number(std::int64_t)>& element);
Array vector_of(DType dtype, const std::vector<Number>& values);
Array astype(const Array& x, DType dtype);

Array index(const Array& x, const std::vector<Index>& entries);
Array permute(const Array& x, const Shape& axes);
Array broadcast(const Array& x, const Shape& shape);
Shape broadcast_shape(const Shape& a, const Shape& b);

}  // namespace tenure::test::reference
