
#include "tenure/statistics.hpp"
#include "base/error.hpp"
#include "frontend/functions/row.hpp"
#include "tenure/histogram.hpp"
#include "tenure/joining.hpp"
#include "tenure/manipulation.hpp"

namespace tenure::functions {
namespace {

using GivenBins = Given<"SupportsIndex | _ArrayLike">;
using GivenRange = Given<"Sequence[Any] | Tensor | None">;
using Weights = std::optional<Tensor>;

Bins to_bins(const Argument& given) {
  if (is_weak(given.value)) return to_integer(given.value, given.name);
  const Tensor edges = given.tensor();
  return edges.ndim() == 0 ? Bins(to_integer(given.value, given.name)) : edges;
}

/// The entries of a list or of a small array; none for anything else.
std::vector<Value> entries_in(const Argument& given) {
  const Value lists = to_lists(given.value);
  return lists.is<Sequence>() ? lists.get<Sequence>()->items() : std::vector<Value>();
}

BinRange to_range(const Argument& given) {
  if (given.is_none()) return std::nullopt;
  const std::vector<Value> ends = entries_in(given);
  if (ends.size() != 2) fail<ValueError>("{} must be a pair (lowest, highest)", given.name.text());
  return std::pair(real_value(given.item(ends[0]).number()), real_value(given.item(ends[1]).number()));
}

std::pair<Tensor, Tensor> python_histogram(const Tensor& x, const GivenBins& bins, const GivenRange& range,
                                           bool density, const Weights& weights) {
  return histogram(x, {to_bins(bins), to_range(range), density, weights});
}

Tensor python_histogram_bin_edges(const Tensor& x, const GivenBins& bins, const GivenRange& range) {
  return histogram_bin_edges(x, to_bins(bins), to_range(range));
}

HistogramddOptions grid_options(const GivenBins& bins, bool is_for_each_dimension, const GivenRange& range,
                                bool density, const Weights& weights) {
  HistogramddOptions options{{}, {}, density, weights};
  for (const Value& entry : is_for_each_dimension ? entries_in(bins) : std::vector{bins.value})
    options.bins.push_back(to_bins(bins.item(entry)));
  for (const Value& entry : entries_in(range)) options.range.push_back(to_range(range.item(entry)));
  return options;
}

std::vector<Tensor> python_histogram2d(const Tensor& x, const Tensor& y, const GivenBins& bins, const GivenRange& range,
                                       bool density, const Weights& weights) {
  const HistogramddResult result =
      histogram2d(x, y, grid_options(bins, entries_in(bins).size() == 2, range, density, weights));
  return {result.counts, result.edges[0], result.edges[1]};
}

/// An array has a column for each dimension, and a list an entry.
Made<"tuple[Tensor, list[Tensor]]"> python_histogramdd(const Given<"_ArrayLike">& sample, const GivenBins& bins,
                                                       const GivenRange& range, bool density, const Weights& weights) {
  const Tensor table = sample.tensor();
  const bool has_columns = table.ndim() == 2 && !sample.value.is<Sequence>();
  const std::vector<Tensor> coordinates = unstack(atleast_2d(table), {.axis = has_columns ? 1 : 0});
  const std::size_t listed = entries_in(bins).size();
  if (listed != 0 && listed != coordinates.size())
    fail<ValueError>("histogramdd: bins has {} entries for {} dimensions", listed, coordinates.size());
  const HistogramddResult result = histogramdd(coordinates, grid_options(bins, listed != 0, range, density, weights));
  const Value edges{Sequence(Sequence::Kind::List, tensors_to_value(result.edges).get<Sequence>()->items())};
  return {Value{Sequence(Sequence::Kind::Tuple, {tensor_to_value(result.counts), edges})}};
}

constexpr const char* median_parameters = "x|a, axis=None, *, keepdims=False";
constexpr const char* quantile_parameters = "x|a, q, axis=None, *, method='linear', keepdims=False";

}  // namespace

Entries statistics_entries() {
  return {
      row("average", average, "x|a, axis=None, weights=None, *, keepdims=False",
          "The weighted mean over the axes, by default all."),
      row("median", median, median_parameters, "The middle element over the axes, or the mean of the middle two."),
      row("nanmedian", nanmedian, median_parameters, "median, with NaNs left out."),
      row("quantile", quantile, quantile_parameters,
          "The values that these shares of the elements are below, by any of NumPy's methods. The axes of q come "
          "first."),
      row("nanquantile", nanquantile, quantile_parameters, "quantile, with NaNs left out."),
      row("percentile", percentile, quantile_parameters, "quantile, with q from 0 to 100."),
      row("nanpercentile", nanpercentile, quantile_parameters, "percentile, with NaNs left out."),
      row("cov", cov, "m, y=None, rowvar=True, bias=False, ddof=None, fweights=None, aweights=None, *, dtype=None",
          "The covariances of the rows, or with rowvar=False of the columns."),
      row("corrcoef", corrcoef, "x, y=None, rowvar=True, *, dtype=None",
          "Pearson's coefficients of the rows, or with rowvar=False of the columns."),
      row("histogram", python_histogram, "x|a, bins=10, range=None, density=False, weights=None",
          "The count or the weight in each bin, and the edges. bins is a count or the edges."),
      row("histogram_bin_edges", python_histogram_bin_edges, "x|a, bins=10, range=None",
          "The edges that histogram uses."),
      row("histogram2d", python_histogram2d, "x, y, bins=10, range=None, density=False, weights=None",
          "histogram of pairs: the counts, and the edges for x and for y."),
      row("histogramdd", python_histogramdd, "sample, bins=10, range=None, density=False, weights=None",
          "histogram of the rows of a matrix: the counts, and a list of the edges for each column."),
      row("digitize", digitize, "x, bins, right=False", "The bin of each element, among edges that rise or fall."),
  };
}

}  // namespace tenure::functions
