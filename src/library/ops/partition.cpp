// `partition` and `argpartition`.
#include <algorithm>

#include "base/error.hpp"
#include "library/ops/order_statistics.hpp"
#include "library/ops/sort_keys.hpp"
#include "library/ops/update.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/reduction.hpp"
#include "tenure/sorting.hpp"

namespace tenure {
namespace {

using PartitionRanks = std::vector<std::int64_t>;

/// The distinct ranks, none of them negative.
PartitionRanks partition_ranks(std::string_view name, const Shape& kth, std::int64_t length) {
  PartitionRanks ranks;
  for (const std::int64_t rank : kth) {
    if (rank < -length || rank >= length)
      fail<ValueError>("{}: kth must be from {} to {}, but it is {}", name, -length, length - 1, rank);
    ranks.push_back(rank < 0 ? rank + length : rank);
  }
  std::ranges::sort(ranks);
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  return ranks;
}

Tensor partition_ranks_beside(const Tensor& matrix, const PartitionRanks& ranks) {
  return asarray(ranks, {1, std::ssize(ranks)}, {.device = matrix.device()});
}

Tensor partitioning_positions(const Tensor& matrix, const PartitionRanks& ranks) {
  const ops::RankMethod method = ops::rank_method_for(matrix, std::ssize(ranks));
  if (method == ops::RankMethod::Sort) return argsort(matrix);
  const Tensor wanted = partition_ranks_beside(matrix, ranks);
  if (method == ops::RankMethod::PartialSort)
    return astype(ops::sorted_keys(ops::sortable_keys_of(matrix, false), ir::SortResult::Positions, wanted), int64);
  // The keys at the ranks cut a row into a few classes, which one pass of a radix sort puts in order.
  const Tensor keys = ops::keys_of(matrix, false);
  const Tensor pivots = expand_dims(ops::keys_by_histograms(keys, wanted), 1);
  const Tensor own = expand_dims(keys, 2);
  return argsort(sum(astype(own >= pivots, uint8) + astype(own > pivots, uint8), {.axis = 2, .dtype = uint8}));
}

Tensor partitioned_values(const Tensor& matrix, const PartitionRanks& ranks) {
  const ops::RankMethod method = ops::rank_method_for(matrix, std::ssize(ranks));
  if (method == ops::RankMethod::Sort) return sort(matrix);
  if (method == ops::RankMethod::Histograms)
    return ops::take_along_unchecked(matrix, partitioning_positions(matrix, ranks), 1);
  const Tensor keys = ops::sortable_keys_of(matrix, false, ops::Zeros::Apart);
  return ops::values_of(ops::sorted_keys(keys, ir::SortResult::Keys, partition_ranks_beside(matrix, ranks)),
                        matrix.dtype(), false);
}

Tensor partition_along(std::string_view name, const Tensor& x, const Shape& kth, const PartitionOptions& options,
                       Tensor (*of_matrix)(const Tensor&, const PartitionRanks&)) {
  ops::refuse_field(name, x);
  const ops::Rows rows(name, x.shape(), options.axis);
  // As in NumPy, a tensor without elements takes any rank.
  return rows.restored(
      of_matrix(rows.of(x), x.size() == 0 ? PartitionRanks() : partition_ranks(name, kth, rows.length())));
}

}  // namespace

Tensor partition(const Tensor& x, const Shape& kth, const PartitionOptions& options) {
  return partition_along("partition", x, kth, options, partitioned_values);
}

Tensor argpartition(const Tensor& x, const Shape& kth, const PartitionOptions& options) {
  return partition_along("argpartition", x, kth, options, partitioning_positions);
}

}  // namespace tenure
