#include "ops/rescaling.hpp"

#include <cmath>

#include "base/constants.hpp"
#include "math/scaled.hpp"
#include "ops/operands.hpp"
#include "tenure/dtype_info.hpp"
#include "tenure/elementwise.hpp"

namespace tenure::ops {
namespace {

/// Multiplies by one twice, since two steps bring any finite number within the bounds of a significand.
Tensor within_bounds(ir::Op product, const Tensor& x) {
  const Tensor one = scalar_tensor("prod", 1, x.dtype(), context_of(x));
  return binary("prod", product, binary("prod", product, x, one, x.dtype()), one, x.dtype());
}

/// A scaled number: see math/scaled.hpp.
Tensor product_of_reals(const Tensor& x, const Fold& fold) {
  return fold(ir::Reducer::ScaledProduct, within_bounds(ir::Op::ScaledMul, complex_from_parts(x, 0)));
}

/// Three steps take any significand out of the dtype's range, so further ones would change nothing.
Tensor unscaled(Tensor significand, const Tensor& steps) {
  const double step = std::ldexp(1.0, math::scale_bits(significand.dtype()));
  const Tensor factor = where(steps > 0, scalar_tensor("prod", step, steps.dtype(), context_of(steps)), 1 / step);
  const Tensor count = abs(steps);
  for (int done = 0; done < 3; ++done) significand = significand * where(count > done, factor, 1);
  return significand;
}

/// The powers of two by which a sum of squares is rescaled.
struct SquareScales {
  /// Below this sum, squares that underflowed may matter.
  double least_sum;
  /// It makes the square of the smallest subnormal number normal.
  double up;
  /// It leaves room for 2^49 squares of the largest difference.
  double down;
};

constexpr SquareScales float32_scales = {0x1p-60, 0x1p86, 0x1p-90};
constexpr SquareScales float64_scales = {0x1p-600, 0x1p563, 0x1p-540};
/// A smaller square is nothing beside a sum that overflows. Scaled down it would be subnormal, and so slow to compute.
constexpr double least_large_square = 0x1p60;

Tensor squared_magnitude(const Tensor& x) {
  return is_complex(x.dtype()) ? square(real(x)) + square(imag(x)) : square(x);
}

Tensor times(const Tensor& x, double factor) {
  return is_complex(x.dtype()) ? complex_from_parts(real(x) * factor, imag(x) * factor) : x * factor;
}

}  // namespace

Tensor rescaled_product(const Tensor& x, const Fold& fold) {
  if (!is_complex(x.dtype())) {
    const Tensor product = product_of_reals(x, fold);
    return unscaled(real(product), imag(product));
  }
  // No dtype has room for two parts and a count of steps. So the count comes from the product of the moduli.
  const Tensor significand = fold(ir::Reducer::SignificandProduct, within_bounds(ir::Op::SignificandMul, x));
  const Tensor modulus = product_of_reals(minimum(abs(x), finfo(x.dtype()).max), fold);
  const Tensor difference = log2(real(modulus) / abs(significand)) / math::scale_bits(part_dtype(x.dtype()));
  const Tensor steps = imag(modulus) + round(difference);
  return complex_from_parts(unscaled(real(significand), steps), unscaled(imag(significand), steps));
}

Tensor rescaled_mean(const Tensor& x, std::int64_t count, const Total& total) {
  const Tensor sums = total(elementwise(ir::Op::Twins, result_type(x.dtype(), complex64), x.shape(), {node_of(x)}));
  const Tensor divisor = scalar_tensor("mean", count, x.dtype(), context_of(x));
  return real(elementwise(ir::Op::MeanOfTwins, sums.dtype(), sums.shape(), {node_of(divisor), node_of(sums)}));
}

SumOfSquares rescaled_squares(const Tensor& x, const std::optional<Tensor>& centre, const Total& total) {
  const SquareScales& scales = part_dtype(x.dtype()) == float32 ? float32_scales : float64_scales;
  const Tensor differences = centre ? x - *centre : x;
  const Tensor squares = squared_magnitude(differences);
  // A difference can overflow too, but half of it cannot.
  const Tensor halves = centre ? times(x, 0.5) - times(*centre, 0.5) : x;
  const Tensor large = times(where(squares > least_large_square, halves, 0), centre ? 2 * scales.down : scales.down);

  const Tensor plain = total(squares);
  const Tensor is_large = plain == infinity;
  const Tensor is_small = plain < scales.least_sum;
  const Tensor one = scalar_tensor("norm", 1, plain.dtype(), context_of(x));
  return {where(is_large, total(squared_magnitude(large)),
                where(is_small, total(squared_magnitude(times(differences, scales.up))), plain)),
          where(is_large, 1 / scales.down, where(is_small, 1 / scales.up, one))};
}

}  // namespace tenure::ops
