// The window functions of signal processing.

#include <algorithm>
#include <functional>
#include <numbers>

#include "library/ops/support.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/mathematics.hpp"
#include "tenure/sampled.hpp"

namespace tenure {
namespace {

/// `shape_at` takes places from -1 to 1.
Tensor window_of(std::int64_t count, const CreateOptions& options,
                 const std::function<Tensor(const Tensor&)>& shape_at) {
  if (count <= 1) return ones({std::max<std::int64_t>(count, 0)}, options);
  const DType dtype = options.dtype.value_or(float64);
  const Tensor places =
      arange(1 - count, count, 2, {compute_dtype(ops::floating_dtype(dtype)), options.device}) / (count - 1);
  return astype(shape_at(places), dtype);
}

Tensor cosine_window(std::int64_t count, const CreateOptions& options, double constant, double first, double second) {
  return window_of(count, options, [&](const Tensor& t) {
    return constant + first * cos(std::numbers::pi * t) + second * cos(2 * std::numbers::pi * t);
  });
}

}  // namespace

Tensor bartlett(std::int64_t count, const CreateOptions& options) {
  return window_of(count, options, [](const Tensor& t) { return 1 - abs(t); });
}

Tensor blackman(std::int64_t count, const CreateOptions& options) {
  return cosine_window(count, options, 0.42, 0.5, 0.08);
}
Tensor hamming(std::int64_t count, const CreateOptions& options) {
  return cosine_window(count, options, 0.54, 0.46, 0);
}
Tensor hanning(std::int64_t count, const CreateOptions& options) { return cosine_window(count, options, 0.5, 0.5, 0); }

Tensor kaiser(std::int64_t count, double beta, const CreateOptions& options) {
  return window_of(count, options, [&](const Tensor& t) {
    return i0(beta * sqrt(1 - t * t)) / i0(asarray(beta, {t.dtype(), t.device()}));
  });
}

}  // namespace tenure
