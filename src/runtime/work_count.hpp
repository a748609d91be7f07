#pragma once

#include <set>
#include <vector>

#include "base/hash.hpp"

// Estimates of work, which a dry run collects instead of running kernels.

namespace tenure::runtime {

/// Roughly what one launch has to do, on any device.
struct KernelCost {
  double traffic_bytes = 0;
  /// In additions; a function such as `sin` counts as several.
  double operations = 0;
};

/// The launches that the dry-run device was given, and did not run.
struct WorkCount {
  std::vector<KernelCost> launches;
  std::set<Hash> kernels;
  double matmul_flops_float32 = 0;
  double matmul_flops_float64 = 0;
  /// Only for a job that runs none of a user's code. Otherwise a read ends the dry run.
  bool reads_give_zeros = false;
};

}  // namespace tenure::runtime
