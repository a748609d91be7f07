
#include "tenure/sampled.hpp"
#include "frontend/functions/row.hpp"
#include "tenure/polynomial.hpp"

namespace tenure::functions {
namespace {

/// One result for one axis, else a tuple.
Made<"Any"> python_gradient(const Tensor& x, const std::vector<Operand>& spacings, const GradientOptions& options) {
  const std::vector<Tensor> slopes = gradient(x, spacings, options);
  return {slopes.size() == 1 ? tensor_to_value(slopes[0]) : tensors_to_value(slopes)};
}

Tensor python_unwrap(const Tensor& x, std::optional<double> discont, std::int64_t axis, std::optional<Scalar> period) {
  return unwrap(x, {discont, axis, period.value_or(UnwrapOptions().period)});
}

constexpr const char* window_parameters = "M, *, dtype=None, device=None";

}  // namespace

Entries sampled_entries() {
  return {
      row("gradient", python_gradient, "f, *varargs, axis=None, edge_order=1",
          "The slope along each axis, by central differences. varargs are one spacing, or for each axis a spacing or "
          "the coordinates."),
      row("trapezoid", trapezoid, "y, x=None, dx=1.0, axis=-1", "The integral along an axis, by the trapezoidal rule."),
      row("interp", interp, "x, xp, fp, left=None, right=None, period=None",
          "The piecewise linear function through the rising points xp with the values fp, at x."),
      row("ediff1d", ediff1d, "ary, to_end=None, to_begin=None",
          "diff of the flattened tensor, with more elements after and before the result."),
      row("unwrap", python_unwrap, "p, discont=None, axis=-1, *, period=None",
          "p with multiples of the period added, by default of 2 pi, so that neighbours differ by at most half of it."),
      row("convolve", convolve, "a, v, mode='full', *, axes=None, method='auto'",
          "The convolution along some axes, by default all. mode is 'full', 'same' or 'valid'."),
      row("correlate", correlate, "a, v, mode='valid', *, axes=None, method='auto'",
          "The cross-correlation: convolve with the reverse of conj(v)."),
      row("bartlett", bartlett, window_parameters, "The triangular window of M points."),
      row("blackman", blackman, window_parameters, "Blackman's window of M points."),
      row("hamming", hamming, window_parameters, "Hamming's window of M points."),
      row("hanning", hanning, window_parameters, "Hann's window of M points."),
      row("kaiser", kaiser, "M, beta, *, dtype=None, device=None", "Kaiser's window of M points."),
      row("polyval", polyval, "p, x", "The polynomial with the coefficients p, from the highest power down, at x."),
      row("polyadd", polyadd, "a1, a2", "The sum of two polynomials."),
      row("polysub", polysub, "a1, a2", "The difference of two polynomials."),
      row("polymul", polymul, "a1, a2", "The product of two polynomials."),
      row("polydiv", polydiv, "u, v", "The quotient and the remainder of two polynomials."),
      row("polyder", polyder, "p, m=1", "A polynomial's derivative of order m."),
      row("polyint", polyint, "p, m=1", "A polynomial's antiderivative of order m, with constants of zero."),
      row("poly", poly, "seq_of_zeros", "The monic polynomial with these roots."),
      row("vander", vander, "x, N=None, increasing=False", "A row of N powers for each element of a vector."),
  };
}

}  // namespace tenure::functions
