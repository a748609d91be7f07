#pragma once

#include "compiler/schedules/call.hpp"

// Plans a batched matrix product: takes its sizes and operands, and returns the launch of a tiled kernel.

namespace tenure::schedules {

/// The CPU adds this many products in order, and then adds their sum to the result.
inline constexpr int slab_depth = 256;

/// The largest `k` of one product. It bounds the length of an item's loop, and of the chain of additions.
inline constexpr std::int64_t max_matmul_depth = 1 << 15;

/// `batch` products of (m, k) and (k, n), into packed row-major results. The dtype is an integer, `float32` or
/// `float64`, and no extent is zero.
struct MatmulTask {
  /// An operand is seen as *lines* of `k` elements: the rows of the first matrix, or the columns of the second. Strides
  /// are in elements.
  struct Operand {
    Argument address;
    std::int64_t line_stride = 0;
    std::int64_t depth_stride = 0;
    std::int64_t batch_stride = 0;
  };

  DType dtype = float32;
  std::int64_t batch = 1;
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  Operand a = {};
  Operand b = {};
  std::size_t result_slot = 0;
};

/// A tiled, register-blocked kernel.
Call plan_matmul(const MatmulTask& task, const ir::Target& target);

}  // namespace tenure::schedules
