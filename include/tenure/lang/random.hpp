#pragma once

#include "tenure/lang/value.hpp"

// Random numbers with no state: each depends only on a seed and a position, which are integers. Give each draw a
// position of its own, such as `item * draws_per_item + draw`. The number is the one that a tensor from
// `tenure::random` with that seed has at that row-major position.

#pragma GCC visibility push(default)
namespace tenure::lang {

/// A `uint64` whose bits are all random.
Value random_bits(const Value& seed, const Value& position);
/// In [0, 1), as `float32` or `float64`.
Value random_uniform(const Value& seed, const Value& position, DType dtype = float64);
/// With mean 0 and standard deviation 1, as `float32` or `float64`.
Value random_normal(const Value& seed, const Value& position, DType dtype = float64);
/// An `int64` that is at least `low` and below `high`. If there is none, it is `low`.
Value random_integer(const Value& seed, const Value& position, const Value& low, const Value& high);

}  // namespace tenure::lang
#pragma GCC visibility pop
