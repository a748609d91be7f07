#include "library/ops/rescaling.hpp"

#include <cmath>

#include "base/constants.hpp"
#include "compiler/math/scaled.hpp"
#include "library/ops/operands.hpp"
#include "tenure/dtype_info.hpp"
#include "tenure/elementwise.hpp"

namespace tenure::ops {
namespace {

/// Normalises a scaled number by multiplying it by one, twice: two scaling steps bring any finite number within a
/// significand's bounds.
Tensor within_bounds(ir::Op product, const Tensor& x) {
  const Tensor one = scalar_tensor("prod", 1, x.dtype(), context_of(x));
  return binary("prod", product, binary("prod", product, x, one, x.dtype()), one, x.dtype());
}

/// Returns a scaled number: a significand and a count of scaling steps. See compiler/math/scaled.hpp.
Tensor product_of_reals(const Tensor& x, const Fold& fold) {
  return fold(ir::Reducer::ScaledProduct, within_bounds(ir::Op::ScaledMul, complex_from_parts(x, 0)));
}

/// Applies the scaling steps to the significand. Three steps take any significand out of the dtype's range, so more
/// would change nothing.
Tensor unscaled(Tensor significand, const Tensor& steps) {
  const double step = std::ldexp(1.0, math::scale_bits(significand.dtype()));
  const Tensor factor = where(steps > 0, scalar_tensor("prod", step, steps.dtype(), context_of(steps)), 1 / step);
  const Tensor count = abs(steps);
  for (int done = 0; done < 3; ++done) significand = significand * where(count > done, factor, 1);
  return significand;
}

Tensor squared_magnitude(const Tensor& x) {
  return is_complex(x.dtype()) ? square(real(x)) + square(imag(x)) : square(x);
}

Tensor rescaled_squares(const Tensor& x, const Tensor& centre) {
  if (is_complex(x.dtype())) return rescaled_squares(real(x), real(centre)) + rescaled_squares(imag(x), imag(centre));
  return elementwise(ir::Op::RescaledSquares, result_type(x.dtype(), complex64), x.shape(),
                     {node_of(x), node_of(centre)});
}

}  // namespace

Tensor rescaled_product(const Tensor& x, const Fold& fold) {
  if (!is_complex(x.dtype())) {
    const Tensor product = product_of_reals(x, fold);
    return unscaled(real(product), imag(product));
  }
  // No dtype has room for two parts and a count of scaling steps. So the count comes from the product of the moduli.
  const Tensor significand = fold(ir::Reducer::SignificandProduct, within_bounds(ir::Op::SignificandMul, x));
  const Tensor modulus = product_of_reals(minimum(abs(x), finfo(x.dtype()).max), fold);
  const Tensor difference = log2(real(modulus) / abs(significand)) / math::scale_bits(part_dtype(x.dtype()));
  const Tensor steps = imag(modulus) + round(difference);
  return complex_from_parts(unscaled(real(significand), steps), unscaled(imag(significand), steps));
}

Tensor rescaled_mean(const Tensor& x, std::int64_t count, const Total& total) {
  const Tensor sums =
      total(elementwise(ir::Op::RescaledPair, result_type(x.dtype(), complex64), x.shape(), {node_of(x)}));
  const Tensor divisor = scalar_tensor("mean", count, x.dtype(), context_of(x));
  return real(elementwise(ir::Op::MeanOfPairs, sums.dtype(), sums.shape(), {node_of(divisor), node_of(sums)}));
}

SumOfSquares rescaled_squares(const Tensor& x, const std::optional<Tensor>& centre, const Total& total) {
  const math::SquareScales scales = math::square_scales(part_dtype(x.dtype()));
  const Tensor plain = total(squared_magnitude(centre ? x - *centre : x));
  const Tensor rescaled =
      total(rescaled_squares(x, centre ? *centre : scalar_tensor("norm", 0, x.dtype(), context_of(x))));
  const Tensor is_large = plain == infinity;
  const Tensor is_small = plain < scales.least_sum;
  const Tensor one = scalar_tensor("norm", 1, plain.dtype(), context_of(x));
  return {where(is_large, real(rescaled), where(is_small, imag(rescaled), plain)),
          where(is_large, 1 / scales.down, where(is_small, 1 / scales.up, one))};
}

}  // namespace tenure::ops
