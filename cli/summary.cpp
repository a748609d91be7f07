#include "summary.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <sstream>

#include "tenure/dtype_info.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/evaluation.hpp"
#include "tenure/reduction.hpp"

namespace tenure::cli {
namespace {

Figure figure_of(const Tensor& number) {
  if (number.dtype() == float64) return number.item<double>();
  return number.dtype() == uint64 ? Figure(number.item<std::uint64_t>()) : Figure(number.item<std::int64_t>());
}

double magnitude_of(const Figure& figure) {
  return std::visit([](auto number) { return std::abs(static_cast<double>(number)); }, figure);
}

/// The mean and the deviation. The values are scaled and shifted first, so that the sums neither overflow nor cancel.
std::pair<double, double> moments_of(const Tensor& values, double count, double largest, double rough_mean) {
  const int exponent = std::clamp(largest == 0 ? 0 : std::ilogb(largest), -1000, 1000);
  const double shift = std::isfinite(rough_mean) ? std::ldexp(rough_mean, -exponent) : 0;
  const Tensor rest = where(isfinite(values), values * std::ldexp(1.0, -exponent) - shift, 0);
  const std::vector<Tensor> sums = {sum(rest), sum(rest * rest)};
  eval(sums);
  const double mean = sums[0].item<double>() / count;
  const double variance = std::max(sums[1].item<double>() / count - mean * mean, 0.0);
  return {std::ldexp(shift + mean, exponent), std::ldexp(std::sqrt(variance), exponent)};
}

}  // namespace

Summary summary_of(const Tensor& x) {
  Summary summary = {
      {{"min", {}}, {"max", {}}, {"mean", {}}, {"std", {}}, {"nan", std::int64_t{0}}, {"inf", std::int64_t{0}}}};
  if (x.size() == 0) return summary;
  const DTypeKind kind = kind_of(x.dtype());
  const auto as_real = [&] { return kind == DTypeKind::Complex ? abs(astype(x, complex128)) : astype(x, float64); };
  std::vector<Tensor> found;
  {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    const Tensor values = as_real();
    const Tensor is_finite = isfinite(values);
    const bool is_exact = kind != DTypeKind::Float && kind != DTypeKind::Complex;
    const DType wide = kind == DTypeKind::Unsigned ? uint64 : int64;
    found = {min(is_exact ? astype(x, wide) : where(is_finite, values, infinity)),
             max(is_exact ? astype(x, wide) : where(is_finite, values, -infinity)), sum(where(is_finite, values, 0)),
             sum(isnan(values)), sum(isinf(values))};
  }
  eval(found);
  summary[4].second = figure_of(found[3]);
  summary[5].second = figure_of(found[4]);
  const auto count = static_cast<double>(x.size() - found[3].item<std::int64_t>() - found[4].item<std::int64_t>());
  if (count == 0) return summary;
  const double largest = std::max(magnitude_of(figure_of(found[0])), magnitude_of(figure_of(found[1])));
  const auto [mean, deviation] = moments_of(as_real(), count, largest, found[2].item<double>() / count);
  summary[0].second = figure_of(found[0]);
  summary[1].second = figure_of(found[1]);
  summary[2].second = mean;
  summary[3].second = deviation;
  return summary;
}

std::string figure_text(const Figure& figure) {
  std::ostringstream text;
  std::visit([&](auto number) { text << number; }, figure);
  return text.str();
}

}  // namespace tenure::cli
