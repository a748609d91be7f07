#pragma once

#include <utility>

#include "library/ops/support.hpp"

// The elements that a sort would put at given places, found without the sort where that is faster.

namespace tenure::ops {

/// `take_along_axis(sort(rows), ranks)`, but that a zero may have the sign of another zero in its row. `rows` is a
/// matrix with at least one column. `ranks` is an `int64` matrix with one row or as many, and its elements must be in
/// range.
Tensor order_statistics(const Tensor& rows, const Tensor& ranks);

/// The same for `ranks`, and for the ranks after them. The last rank is followed by itself.
std::pair<Tensor, Tensor> order_statistic_pairs(const Tensor& rows, const Tensor& ranks);

enum class RankMethod : std::uint8_t {
  Sort,
  /// `sorted_keys` with ranks, which the CPU follows.
  PartialSort,
  /// `keys_by_histograms`.
  Histograms,
};

/// The fastest way to find this many ranks in each row.
RankMethod rank_method_for(const Tensor& rows, std::int64_t rank_count);

/// The order statistics of unsigned keys by radix selection, which moves no key.
Tensor keys_by_histograms(const Tensor& keys, const Tensor& ranks);

}  // namespace tenure::ops
