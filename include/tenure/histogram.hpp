#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "tenure/tensor.hpp"

// A bin holds its lower edge, and the last bin its upper edge too. Weights are added in no fixed order. A call waits
// for the smallest and largest value if it has no range, and reads edges that it is given, to check their order.

#pragma GCC visibility push(default)
namespace tenure {

/// A count of equal bins, or a vector of edges.
using Bins = std::variant<std::int64_t, Tensor>;
/// The lowest and the highest edge of equal bins.
using BinRange = std::optional<std::pair<double, double>>;

struct HistogramOptions {
  Bins bins = 10;
  BinRange range = std::nullopt;
  /// Scales the result so that its integral is 1.
  bool density = false;
  std::optional<Tensor> weights = std::nullopt;
};

/// The count or the weight in each bin, and the edges.
std::pair<Tensor, Tensor> histogram(const Tensor& x, const HistogramOptions& options = {});
Tensor histogram_bin_edges(const Tensor& x, const Bins& bins = 10, const BinRange& range = std::nullopt);

struct HistogramddOptions {
  /// One entry, or one for each dimension.
  std::vector<Bins> bins = {10};
  /// No entry, or one for each dimension.
  std::vector<BinRange> range = {};
  bool density = false;
  std::optional<Tensor> weights = std::nullopt;
};

struct HistogramddResult {
  /// `float64`, with an axis for each dimension.
  Tensor counts;
  std::vector<Tensor> edges;
};

/// `coordinates` has a vector for each dimension.
HistogramddResult histogramdd(const std::vector<Tensor>& coordinates, const HistogramddOptions& options = {});
HistogramddResult histogram2d(const Tensor& x, const Tensor& y, const HistogramddOptions& options = {});

struct DigitizeOptions {
  /// Whether a bin holds its upper edge, and not its lower one.
  bool right = false;
};

/// The bin of each element, among edges that rise or fall. Bin 0 is before the first edge.
Tensor digitize(const Tensor& x, const Tensor& bins, const DigitizeOptions& options = {});

}  // namespace tenure
#pragma GCC visibility pop
