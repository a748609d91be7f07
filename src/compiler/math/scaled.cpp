#include "compiler/math/scaled.hpp"

#include <cmath>

namespace tenure::math {

using tracing::Value;

namespace {

/// Larger than any tensor's element count, so a sum of terms divided by it cannot overflow.
constexpr double rescale_factor = 0x1p64;
/// A smaller term is negligible in a sum that overflows. It is dropped, because scaled down it could be subnormal,
/// which is slow.
constexpr double least_rescaled_term = 0x1p20;
/// The same for a difference that is to be squared.
constexpr double least_rescaled_difference = 0x1p30;

/// The scaling step that moves a magnitude towards the allowed range of a significand.
struct ScaleStep {
  explicit ScaleStep(const Value& size) {
    const int bits = scale_bits(size.dtype());
    const Value is_large = size >= std::ldexp(1.0, bits / 2);
    const Value is_small = size < std::ldexp(1.0, -bits / 2);
    const auto choose = [&](double large, double small, double otherwise) {
      return select(is_large, large, select(is_small, small, Value(otherwise).as({size.dtype(), size.lanes()})));
    };
    factor = choose(std::ldexp(1.0, -bits), std::ldexp(1.0, bits), 1);
    count = choose(1, -1, 0);
  }

  Value factor;
  Value count;
};

}  // namespace

Complex scaled_product(const Complex& a, const Complex& b) {
  const Value product = a.real * b.real;
  const ScaleStep step(fabs(product));
  return {product * step.factor, a.imag + b.imag + step.count};
}

Complex significand_product(const Complex& a, const Complex& b) {
  const Complex product{a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
  const ScaleStep step(greater(fabs(product.real), fabs(product.imag)));
  return {product.real * step.factor, product.imag * step.factor};
}

Complex rescaled_pair(const Value& x) {
  return {x, select(fabs(x) < least_rescaled_term, 0, x) * (1 / rescale_factor)};
}

Complex mean_of_pairs(const Value& count, const Complex& sums) {
  const Value is_in_range = fabs(sums.real) < HUGE_VAL;
  const Value mean = select(is_in_range, sums.real, sums.imag) / count;
  return {select(is_in_range, mean, mean * rescale_factor), Value(0).as({mean.dtype(), mean.lanes()})};
}

Complex rescaled_squares(const Value& x, const Value& centre) {
  const SquareScales scales = square_scales(x.dtype());
  const Value difference = x - centre;
  // A difference can overflow too, but half of it cannot.
  const Value half = select(fabs(difference) > least_rescaled_difference, x * 0.5 - centre * 0.5, 0);
  const Value large = half * (2 * scales.down);
  const Value small = difference * scales.up;
  return {large * large, small * small};
}

}  // namespace tenure::math
