// Medians and quantiles. Each interpolates between two neighbouring order statistics.

#include <map>

#include "base/constants.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "library/ops/operands.hpp"
#include "library/ops/order_statistics.hpp"
#include "library/ops/support.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/reduction.hpp"
#include "tenure/statistics.hpp"

namespace tenure {
namespace {

enum class Nans : std::uint8_t { Propagate, LeaveOut };

/// A tensor as a matrix, with a row for each result of a reduction.
struct Samples {
  Samples(std::string_view name, const Tensor& x, const Axes& axis, bool keepdims, Nans nans) : rows(x), nans(nans) {
    ops::refuse_field(name, x);
    const AxisMask reduced = resolve_axes(name, axis, x.shape().size());
    Shape order;
    for (const bool is_reduced : {false, true}) {
      for (std::size_t at = 0; at < x.shape().size(); ++at) {
        if (has_axis(reduced, at) == is_reduced) order.push_back(static_cast<std::int64_t>(at));
      }
    }
    for (std::size_t at = 0; at < x.shape().size(); ++at) {
      if (!has_axis(reduced, at) || keepdims) result_shape.push_back(has_axis(reduced, at) ? 1 : x.shape()[at]);
    }
    rows = reshape(permute_dims(x, order), {element_count(result_shape), element_count(x.shape(), reduced)});
  }

  /// The samples that count, as a column with one entry or one for each row. NaNs sort last, so they are the first so
  /// many in order. A row of only NaNs counts one, which gives NaN.
  Tensor counts() const {
    if (nans == Nans::LeaveOut && is_inexact(rows.dtype()))
      return maximum(sum(~isnan(rows), {.axis = 1, .keepdims = true}), 1);
    return full({1, 1}, rows.shape()[1], {.device = rows.device()});
  }

  Tensor with_nans(const Tensor& results) const {
    if (nans == Nans::LeaveOut || !is_inexact(rows.dtype())) return results;
    return where(any(isnan(rows), {.axis = 1, .keepdims = true}), not_a_number, results);
  }

  Tensor rows;
  Nans nans;
  Shape result_shape;
};

Tensor middle_value(std::string_view name, const Tensor& x, const ReduceOptions& options, Nans nans) {
  const Samples samples(name, x, options.axis, options.keepdims, nans);
  const DType dtype = is_inexact(x.dtype()) ? x.dtype() : float64;
  if (x.size() == 0) return full(samples.result_shape, not_a_number, {dtype, x.device()});
  const Tensor counts = samples.counts();
  const auto [lower, upper] = ops::order_statistic_pairs(samples.rows, (counts - 1) >> 1);
  const Tensor a = astype(lower, compute_dtype(dtype));
  const Tensor b = astype(upper, compute_dtype(dtype));
  const Tensor halfway = where(isinf(a + b), a / 2 + b / 2, (a + b) / 2);
  return reshape(astype(samples.with_nans(where((counts & 1) == 1, a, halfway)), dtype), samples.result_shape);
}

/// Where a quantile is among the sorted samples: a position from 0 that may be between two of them.
struct QuantilePlace {
  Tensor position;
  /// Then the position is whole, and the result keeps the samples' dtype.
  bool is_a_sample = false;
};

/// Hyndman and Fan's nine definitions, and NumPy's four variations of the linear one.
QuantilePlace place_of_quantile(std::string_view name, const std::string& method, const Tensor& count,
                                const Tensor& q) {
  const Tensor linear = (count - 1) * q;
  if (method == "linear") return {linear};
  if (method == "lower") return {floor(linear), true};
  if (method == "higher") return {ceil(linear), true};
  if (method == "nearest") return {round(linear), true};
  if (method == "midpoint") return {(floor(linear) + ceil(linear)) / 2};
  const Tensor scaled = count * q;
  if (method == "inverted_cdf") return {ceil(scaled - 1), true};
  if (method == "averaged_inverted_cdf") return {where(scaled == floor(scaled), scaled - 0.5, ceil(scaled - 1))};
  if (method == "closest_observation") return {round(scaled) - 1, true};
  const std::map<std::string_view, std::pair<double, double>> alphas_and_betas = {
      {"interpolated_inverted_cdf", {0, 1}},
      {"hazen", {0.5, 0.5}},
      {"weibull", {0, 0}},
      {"median_unbiased", {1.0 / 3, 1.0 / 3}},
      {"normal_unbiased", {0.375, 0.375}}};
  const auto found = alphas_and_betas.find(method);
  if (found == alphas_and_betas.end()) fail<ValueError>("{}: {} is not a valid method", name, in_quotes(method));
  const auto [alpha, beta] = found->second;
  return {scaled + (alpha + q * (1 - alpha - beta)) - 1};
}

/// It is exact at both ends and between equal values, and does not overflow.
Tensor between(const Tensor& a, const Tensor& b, const Tensor& share) {
  const Tensor gap = b - a;
  const Tensor plain = where(share < 0.5, a + gap * share, b - gap * (1 - share));
  return where((share == 0) | (a == b), a, where(isinf(gap), a * (1 - share) + b * share, plain));
}

/// `q` as `float64` from 0 to 1.
Tensor checked_fractions(std::string_view name, const Operand& q, int whole, const Tensor& beside) {
  const Tensor given = q.tensor() != nullptr ? *q.tensor() : asarray(q, {.device = beside.device()});
  ops::refuse_unordered(name, given);
  const Tensor values = ops::as_tensor(name, given, float64, beside);
  for (const double value :
       q.scalar() != nullptr ? std::vector{core::to_double(*q.scalar())} : values.to_vector<double>()) {
    if (!(value >= 0 && value <= whole))
      fail<ValueError>("{}: q must be in the range [0, {}], but it is {}", name, whole, value);
  }
  return values / whole;
}

Tensor quantiles_of(std::string_view name, const Tensor& x, const Operand& q, int whole, const QuantileOptions& options,
                    Nans nans) {
  ops::refuse_unordered(name, x);
  const Samples samples(name, x, options.axis, options.keepdims, nans);
  const Tensor fractions = checked_fractions(name, q, whole, x);
  Shape shape = fractions.shape();
  for (const std::int64_t extent : samples.result_shape) shape.push_back(extent);
  check_shape(name, shape);

  const Tensor counts = astype(samples.counts(), float64);
  const QuantilePlace place =
      place_of_quantile(name, options.method, counts, reshape(fractions, {1, fractions.size()}));
  const DType q_dtype = q.tensor() != nullptr ? result_type_with_weak(q.tensor()->dtype(), float64) : x.dtype();
  const DType dtype = is_float(x.dtype()) ? result_type(x.dtype(), q_dtype) : float64;
  if (x.size() == 0 || fractions.size() == 0) return full(shape, not_a_number, {dtype, x.device()});

  const Tensor position = clip(place.position, {0, counts - 1});
  const Tensor ranks = astype(position, int64);
  const auto arranged = [&](const Tensor& results) {
    return reshape(matrix_transpose(samples.with_nans(results)), shape);
  };
  if (place.is_a_sample) return arranged(ops::order_statistics(samples.rows, ranks));
  const auto [lower, upper] = ops::order_statistic_pairs(samples.rows, ranks);
  const DType wide = compute_dtype(dtype);
  return arranged(
      astype(between(astype(lower, wide), astype(upper, wide), astype(position - floor(position), wide)), dtype));
}

}  // namespace

Tensor median(const Tensor& x, const ReduceOptions& options) {
  return middle_value("median", x, options, Nans::Propagate);
}
Tensor nanmedian(const Tensor& x, const ReduceOptions& options) {
  return middle_value("nanmedian", x, options, Nans::LeaveOut);
}

Tensor quantile(const Tensor& x, const Operand& q, const QuantileOptions& options) {
  return quantiles_of("quantile", x, q, 1, options, Nans::Propagate);
}

Tensor nanquantile(const Tensor& x, const Operand& q, const QuantileOptions& options) {
  return quantiles_of("nanquantile", x, q, 1, options, Nans::LeaveOut);
}

Tensor percentile(const Tensor& x, const Operand& q, const QuantileOptions& options) {
  return quantiles_of("percentile", x, q, 100, options, Nans::Propagate);
}

Tensor nanpercentile(const Tensor& x, const Operand& q, const QuantileOptions& options) {
  return quantiles_of("nanpercentile", x, q, 100, options, Nans::LeaveOut);
}

}  // namespace tenure
