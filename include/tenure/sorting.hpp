#pragma once

#include <cstdint>
#include <vector>

#include "tenure/tensor.hpp"

#pragma GCC visibility push(default)
namespace tenure {

// Sorting is stable. NaN goes last, also in descending order, and the two zeros are equal. Complex numbers are ordered
// by their real parts, then by their imaginary parts.

struct SortOptions {
  std::int64_t axis = -1;
  bool descending = false;
};

Tensor sort(const Tensor& x, const SortOptions& options = {});
Tensor argsort(const Tensor& x, const SortOptions& options = {});

/// The positions that sort by the last of the keys, then by the one before it, and so on.
Tensor lexsort(const std::vector<Tensor>& keys, const SortOptions& options = {});
/// `sort`, with a complex result.
Tensor sort_complex(const Tensor& x);

struct TopkOptions {
  std::int64_t axis = -1;
  bool largest = true;
};

struct TopkResult {
  Tensor values;
  Tensor indices;
};

/// The first `k` elements in sorted order, without sorting the rest. Not for complex tensors.
TopkResult topk(const Tensor& x, std::int64_t k, const TopkOptions& options = {});

struct PartitionOptions {
  std::int64_t axis = -1;
};

/// The elements rearranged along an axis, so that each position in `kth` holds what a sort would put there, with no
/// greater element before it and no smaller one after it. A negative position counts from the end. The order is
/// otherwise unspecified, and may differ between devices.
Tensor partition(const Tensor& x, const Shape& kth, const PartitionOptions& options = {});
/// The positions that partition `x` in that way.
Tensor argpartition(const Tensor& x, const Shape& kth, const PartitionOptions& options = {});

}  // namespace tenure
#pragma GCC visibility pop
