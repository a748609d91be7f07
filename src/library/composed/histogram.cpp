#include <cmath>

#include "base/error.hpp"
#include "library/ops/axis.hpp"
#include "library/ops/support.hpp"
#include "library/ops/update.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/histogram.hpp"
#include "tenure/indexing.hpp"
#include "tenure/joining.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/reduction.hpp"
#include "tenure/searching.hpp"
#include "tenure/statistics.hpp"

namespace tenure {
namespace {

/// The bins along one dimension.
struct BinAxis {
  Tensor edges;
  bool is_uniform;

  std::int64_t count() const { return edges.size() - 1; }
  Tensor contains(const Tensor& x) const { return (x >= edges[0]) & (x <= edges[-1]); }
  Tensor widths() const { return diff(edges); }

  /// A bin for every element, which is the right one for those that it contains.
  Tensor bin_of(const Tensor& x) const {
    const ClipOptions valid{0, count() - 1};
    if (!is_uniform) return clip(searchsorted(edges, x, {.side = "right"}) - 1, valid);
    const Tensor ends = astype(edges, compute_dtype(edges.dtype())) / 2;
    const Tensor guess =
        clip(astype((astype(x, ends.dtype()) / 2 - ends[0]) / (ends[-1] - ends[0]) * count(), int64), valid);
    // Rounding can leave it one off.
    return clip(guess - (x < ops::take_unchecked(edges, guess, 0)) + (x >= ops::take_unchecked(edges, guess + 1, 0)),
                valid);
  }
};

/// Without a range, edges have the samples' floating dtype. With one they have `dtype_for_range`.
BinAxis bins_for(std::string_view name, const Tensor& x, const Bins& bins, const BinRange& range,
                 std::optional<DType> dtype_for_range) {
  ops::refuse_unordered(name, x);
  if (const auto* edges = std::get_if<Tensor>(&bins)) {
    core::check_same_device(name, x, *edges);
    if (edges->ndim() != 1 || edges->size() == 0)
      fail<ValueError>("{}: the edges must be a vector, but their shape is {}", name, to_string(edges->shape()));
    if (any((*edges)[slice(0, -1)] > (*edges)[slice(1, std::nullopt)]).item<bool>())
      fail<ValueError>("{}: the edges must increase monotonically", name);
    return {*edges, false};
  }
  const std::int64_t count = std::get<std::int64_t>(bins);
  if (count < 1) fail<ValueError>("{}: the count of bins must be positive, but it is {}", name, count);
  check_shape(name, {count});
  const DType own = is_float(x.dtype()) ? x.dtype() : float64;
  const bool is_measured = !range && x.size() > 0;
  auto [low, high] = range.value_or(std::pair(0.0, 1.0));
  if (is_measured) {
    const Tensor ends = asarray(stack({min(x), max(x)}), {.device = Device("cpu")});
    const std::vector<double> values = astype(ends, float64).to_vector<double>();
    low = values[0];
    high = values[1];
  }
  if (!std::isfinite(low) || !std::isfinite(high) || low > high)
    fail<ValueError>("{}: the range [{}, {}] is not finite and rising", name, low, high);
  if (low == high) {
    low -= 0.5;
    high += 0.5;
  }
  // The host makes the edges, so that it can check them. As in NumPy, measured ends keep their dtype.
  const CreateOptions on_host{is_measured ? own : float64, Device("cpu")};
  const Tensor edges = linspace(asarray(low, on_host), asarray(high, on_host), count + 1,
                                {.dtype = range ? dtype_for_range.value_or(own) : own});
  if (any(diff(edges) <= 0).item<bool>())
    fail<ValueError>("{}: Too many bins for the range [{}, {}] in {}", name, low, high, dtype_name(edges.dtype()));
  return {edges.to_device(x.device()), true};
}

/// The count or the weight in each bin of a grid. The coordinates are vectors.
Tensor totals_in_bins(const std::vector<Tensor>& coordinates, const std::vector<BinAxis>& axes,
                      const std::optional<Tensor>& weights) {
  const Tensor& first = coordinates[0];
  Shape shape;
  for (const BinAxis& axis : axes) shape.push_back(axis.count());
  check_shape("histogram", shape);
  const std::int64_t size = element_count(shape);
  const DType dtype = weights ? weights->dtype() : int64;
  if (size == 0) return zeros(shape, {dtype, first.device()});

  Tensor bin = axes[0].bin_of(first);
  Tensor is_inside = axes[0].contains(first);
  for (std::size_t at = 1; at < axes.size(); ++at) {
    bin = bin * shape[at] + axes[at].bin_of(coordinates[at]);
    is_inside = is_inside & axes[at].contains(coordinates[at]);
  }
  // Many weights are added one by one, which `float32` is too coarse for.
  const bool widens = is_inexact(dtype) && core::context_of(first).has_dtype(float64);
  const Tensor start = zeros({size + 1}, {widens ? result_type(dtype, float64) : dtype, first.device()});
  const Tensor totals = scatter_add(start, where(is_inside, bin, size), weights ? Operand(*weights) : Operand(1));
  return reshape(astype(totals[slice(0, size)], dtype), shape);
}

std::optional<Tensor> checked_weights(std::string_view name, const std::optional<Tensor>& weights, const Tensor& x) {
  if (!weights) return std::nullopt;
  if (weights->shape() != x.shape())
    fail<ValueError>("{}: the weights need the same shape as the samples, {}, not {}", name, to_string(x.shape()),
                     to_string(weights->shape()));
  return ops::flattened(*weights);
}

Tensor as_samples(const Tensor& x) { return ops::flattened(x.dtype() == bool_ ? astype(x, uint8) : x); }

}  // namespace

Tensor histogram_bin_edges(const Tensor& x, const Bins& bins, const BinRange& range) {
  return bins_for("histogram_bin_edges", as_samples(x), bins, range, std::nullopt).edges;
}

std::pair<Tensor, Tensor> histogram(const Tensor& x, const HistogramOptions& options) {
  const Tensor samples = as_samples(x);
  const BinAxis axis = bins_for("histogram", samples, options.bins, options.range, std::nullopt);
  // NumPy compares the samples with equal bins in the dtype of the edges.
  const Tensor totals = totals_in_bins({axis.is_uniform ? astype(samples, axis.edges.dtype()) : samples}, {axis},
                                       checked_weights("histogram", options.weights, x));
  return {options.density ? totals / astype(axis.widths(), float64) / sum(totals) : totals, axis.edges};
}

HistogramddResult histogramdd(const std::vector<Tensor>& coordinates, const HistogramddOptions& options) {
  constexpr std::string_view name = "histogramdd";
  const std::size_t rank = coordinates.size();
  if (rank == 0 || (options.bins.size() != 1 && options.bins.size() != rank) ||
      (!options.range.empty() && options.range.size() != rank))
    fail<ValueError>("{}: bins and range need an entry for each of the {} dimensions", name, rank);
  DType common = coordinates[0].dtype();
  for (const Tensor& values : coordinates) {
    ops::require_rank(name, values, 1);
    if (values.size() != coordinates[0].size())
      fail<ValueError>("{}: the coordinates must have the same length, not {} and {}", name, coordinates[0].size(),
                       values.size());
    common = result_type(common, values.dtype());
  }
  std::vector<Tensor> samples;
  std::vector<BinAxis> axes;
  std::vector<Tensor> edges;
  for (std::size_t at = 0; at < rank; ++at) {
    samples.push_back(as_samples(astype(coordinates[at], common)));
    axes.push_back(bins_for(name, samples[at], options.bins[at % options.bins.size()],
                            options.range.empty() ? std::nullopt : options.range[at], float64));
    edges.push_back(axes[at].edges);
  }
  std::optional<Tensor> weights = checked_weights(name, options.weights, coordinates[0]);
  if (weights) weights = astype(*weights, float64);
  const Tensor totals = astype(totals_in_bins(samples, axes, weights), float64);
  if (!options.density) return {totals, edges};
  Tensor density = totals;
  for (std::size_t at = 0; at < rank; ++at) density = density / ops::along_axis_of_rank(axes[at].widths(), at, rank);
  return {density / sum(totals), edges};
}

HistogramddResult histogram2d(const Tensor& x, const Tensor& y, const HistogramddOptions& options) {
  return histogramdd({x, y}, options);
}

Tensor digitize(const Tensor& x, const Tensor& bins, const DigitizeOptions& options) {
  ops::refuse_unordered("digitize", x);
  ops::require_rank("digitize", bins, 1);
  const Tensor earlier = bins[slice(0, -1)];
  const Tensor later = bins[slice(1, std::nullopt)];
  const std::vector<bool> moves = stack({any(earlier < later), any(earlier > later)}).to_vector<bool>();
  if (moves[0] && moves[1]) fail<ValueError>("digitize: the bins must be monotonically increasing or decreasing");
  const SearchOptions side{.side = options.right ? "left" : "right"};
  return moves[1] ? bins.size() - searchsorted(flip(bins), x, side) : searchsorted(bins, x, side);
}

}  // namespace tenure
