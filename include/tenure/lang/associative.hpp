#pragma once

#include "tenure/lang/group.hpp"
#include "tenure/tensor.hpp"

// Scans and reductions with an operator of your own. An element is the last axis of `x`: a vector of 2 to 16 lanes, or
// one number, as it is too if `x` has only one axis. `combine` takes the earlier element first, and need neither
// commute nor have an identity.

#pragma GCC visibility push(default)
namespace tenure {

struct AssociativeOptions {
  /// The axis to combine along. It cannot be the last axis, if that holds the lanes.
  std::int64_t axis = 0;
};

/// Each element combined with all before it.
Tensor associative_scan(const Tensor& x, const lang::Combine& combine, const AssociativeOptions& options = {});
/// All of them combined. There must be one at least.
Tensor associative_reduce(const Tensor& x, const lang::Combine& combine, const AssociativeOptions& options = {});

}  // namespace tenure
#pragma GCC visibility pop
