#pragma once

#include <cstdint>
#include <string_view>

#include "compiler/ir/target.hpp"

// The limits and optional features of a Vulkan device, and the `ir::Target` that follows from them.

namespace tenure::vulkan {

/// The limits and features that Tenure adapts to. A flag is 0 or 1.
struct Abilities {
  std::int64_t group_size = 0;
  /// The most groups in one dispatch.
  std::int64_t group_count = 0;
  std::int64_t shared_bytes = 0;
  std::int64_t push_bytes = 0;
  /// The largest allocation, which is also the largest buffer that is not sparse.
  std::int64_t allocation_bytes = 0;
  /// The most allocations that may exist at once.
  std::int64_t allocation_count = 0;
  std::int64_t subgroup_size = 32;
  /// Whether a pipeline can have full subgroups of that size with shuffle ops. If not, shuffles are emulated in shared
  /// memory.
  std::int64_t shuffles = 0;
  std::int64_t float64 = 0;
  std::int64_t int64_atomics = 0;
  std::int64_t shared_int64_atomics = 0;
  std::int64_t float32_atomic_add = 0;
  std::int64_t float64_atomic_add = 0;
  std::int64_t sparse_binding = 0;
  /// Whether host memory can be imported in whole pages.
  std::int64_t imports = 0;
  /// Vulkan guarantees none of these. They start as 1, and are cleared if the test in arithmetic_trial.hpp fails.
  std::int64_t fused_multiply_add = 1;
  std::int64_t exact_division = 1;
  std::int64_t reciprocal_sqrt = 1;
  /// Whether it has cooperative matrices of 16 x 16 sums for factors of these dtypes. They are cleared if the test in
  /// matrix_trial.hpp fails.
  std::int64_t float16_matrices = 0;
  std::int64_t bfloat16_matrices = 0;
  std::int64_t int8_matrices = 0;
  /// Whether its conversions to and from `float16` can be made to follow IEEE 754.
  std::int64_t float16_conversions = 0;
  /// The most work in one submission, by the estimates of watchdog.hpp: half of what AMD's watchdog allows.
  std::int64_t submission_microseconds = 1'000'000;
  /// See loop_limit.hpp.
  bool limits_loops = false;

  /// The float-control execution modes that the device supports, for one width of floats.
  struct FloatModes {
    bool keeps_subnormals = false;
    /// Signed zeros, infinities and NaN.
    bool keeps_specials = false;
    bool rounds_to_nearest = false;
  };

  FloatModes float32_modes = {};
  FloatModes float64_modes = {};

  /// Applies settings such as "push_bytes=128,float64=0". A setting can only lower a value, except that any
  /// `subgroup_size` is allowed: one that is not the device's turns `shuffles` off. Throws DeviceError for a bad
  /// setting.
  void lower(std::string_view settings);

  bool has_matrices() const { return shuffles != 0 && (float16_matrices | bfloat16_matrices | int8_matrices) != 0; }
  ir::Target target() const;
};

/// The shared memory for each item when shuffles are emulated.
inline constexpr std::int64_t exchange_bytes = 8;

}  // namespace tenure::vulkan
