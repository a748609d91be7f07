#pragma once

#include "library/fft/tables.hpp"
#include "library/ops/axis.hpp"

// Transforms along one axis, of any length, made of those that fit on chip and of elementwise work. Fusion then joins
// the two. Nothing here checks its arguments: inputs have the right dtype, and have elements. Only `transformed` takes
// streamed ones.

namespace tenure::fft {

struct Dft {
  /// The input may be shorter, and is then followed by zeros.
  std::int64_t length = 1;
  std::size_t axis = 0;
  bool is_inverse = false;
  /// The factor of the results. Neither direction has another.
  double scale = 1;
  /// The lines that the method is chosen for. A block of a streamed tensor gives those of the whole, and so has its
  /// bits.
  std::int64_t lines = 1;
  /// See `schedules::fft::Transform`.
  bool is_bit_reversed = false;
};

/// Of complex numbers, or of a field's elements. A field has no scale.
Tensor plain_dft(const Tensor& x, const Dft& dft);
/// Forward, to the frequencies that are not negative; and inverse, from them.
Tensor dft_from_real(const Tensor& x, const Dft& dft);
Tensor dft_to_real(const Tensor& x, const Dft& dft);
/// The cosine transforms of a real `x` of the whole length: of type 2, or if `is_inverse` of type 3. The frequency zero
/// has the further factor `first_scale`.
Tensor cosine_dft(const Tensor& x, const Dft& dft, double first_scale);

/// The first `count` results, for a length with a large prime factor. `x` may be real.
Tensor bluestein(const Tensor& x, const Dft& dft, std::int64_t count);

inline DType complex_like(DType dtype) { return part_dtype(dtype) == float32 ? complex64 : complex128; }
inline Home home_of(const Tensor& x) {
  return {is_field(x.dtype()) ? part_dtype(x.dtype()) : complex_like(x.dtype()), core::context_of(x)};
}
/// A vector as a factor of `x`, along an axis.
inline Tensor aligned_with(const Tensor& vector, const Tensor& x, std::size_t axis) {
  return ops::along_axis_of_rank(vector, axis, x.shape().size());
}
/// Applies a method to a tensor of any rank, which may be streamed. `result` is what it gives.
Tensor transformed(std::string_view name, const Tensor& x, Dft dft, const pjrt::TensorType& result,
                   const std::function<Tensor(const Tensor&, const Dft&)>& method);
/// `x` followed by zeros along an axis.
Tensor zero_extended(const Tensor& x, std::size_t axis, std::int64_t length);

}  // namespace tenure::fft
