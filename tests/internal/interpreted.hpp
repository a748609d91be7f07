#pragma once

#include <functional>
#include <vector>

#include "backends/cuda/architecture.hpp"
#include "runtime/context.hpp"
#include "tenure/tensor.hpp"

// What the tests share that run a program in the interpreter and on the CPU.

namespace tenure::testing {

using Tensors = std::vector<Tensor>;
using Program = std::function<Tensors(const Tensor& x)>;

inline constexpr ir::Target cuda_target = cuda::target_for(90);
/// As a modest Vulkan device is.
inline constexpr ir::Target small_target{.max_group_size = 256, .subgroup_size = 8, .shared_bytes = 16 << 10};

struct Input {
  Shape shape;
  DType dtype = float32;
  bool has_nans = false;
  /// Puts the first extreme, or the first NaN, late in the first row.
  std::size_t leading_zeros = 0;
};

/// Seeded small integers, so that sums are exact in any order and extremes are tied.
Tensor upload(runtime::Context& context, const Input& input);

std::vector<double> values_of(const Tensor& x);

/// The tolerance is relative.
void expect_near(const Tensors& results, const Tensors& references, double tolerance = 0);

}  // namespace tenure::testing
