// Convolution and correlation of vectors, as sums over sliding windows.

#include "base/error.hpp"
#include "base/escape.hpp"
#include "library/ops/operands.hpp"
#include "library/ops/support.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/joining.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/reduction.hpp"
#include "tenure/sampled.hpp"

namespace tenure {
namespace {

/// The sum of products of `weights` with each window of the longer `signal`. Where "same" cannot be centred, one more
/// zero goes before the signal if `leans_back`, else after it.
Tensor window_sums(std::string_view name, const Tensor& signal, const Tensor& weights, const std::string& mode,
                   bool leans_back) {
  const std::int64_t reach = weights.size() - 1;
  if (mode != "full" && mode != "same" && mode != "valid")
    fail<ValueError>("{}: the mode must be 'full', 'same' or 'valid', not {}", name, in_quotes(mode));
  const std::int64_t zeros = mode == "full" ? 2 * reach : mode == "same" ? reach : 0;
  const std::int64_t before = (zeros + (leans_back ? 1 : 0)) / 2;
  const Tensor values = ops::promoted(name, signal, core::promote(signal, weights));
  const Tensor factors = ops::as_tensor(name, weights, values.dtype(), signal);
  const Tensor windows = sliding_window_view(pad(values, {{before, zeros - before}}), {weights.size()});
  // A zero of the padding times an infinity would be NaN, where NumPy has no term at all.
  const Tensor places =
      expand_dims(ops::count_up(windows.shape()[0], signal) - before, 1) + ops::count_up(weights.size(), signal);
  const Tensor products = ops::as_computed(windows) * ops::as_computed(factors);
  const Tensor terms = zeros > 0 && is_inexact(products.dtype())
                           ? where((places >= 0) & (places < signal.size()), products, 0)
                           : products;
  return astype(sum(terms, {.axis = 1, .dtype = terms.dtype()}), values.dtype());
}

Tensor as_signal(std::string_view name, const Tensor& x) {
  if (x.ndim() > 1 || x.size() == 0)
    fail<ValueError>("{}: needs vectors that are not empty, but a shape is {}", name, to_string(x.shape()));
  return atleast_1d(x);
}

}  // namespace

Tensor convolve(const Tensor& a, const Tensor& v, const std::string& mode) {
  if (v.size() > a.size()) return convolve(v, a, mode);
  return window_sums("convolve", as_signal("convolve", a), flip(as_signal("convolve", v)), mode, true);
}

Tensor correlate(const Tensor& a, const Tensor& v, const std::string& mode) {
  const Tensor signal = as_signal("correlate", a);
  const Tensor weights = conj(as_signal("correlate", v));
  if (v.size() > a.size()) return window_sums("correlate", flip(weights), flip(signal), mode, false);
  return window_sums("correlate", signal, weights, mode, true);
}

}  // namespace tenure
