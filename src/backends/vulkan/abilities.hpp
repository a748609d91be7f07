#pragma once

#include <cstdint>
#include <string_view>

#include "compiler/ir/target.hpp"

namespace tenure::vulkan {

/// What a device offers, as far as Tenure's use of it varies. A flag is 0 or 1.
struct Abilities {
  std::int64_t group_size = 0;
  /// Of one dispatch.
  std::int64_t group_count = 0;
  std::int64_t shared_bytes = 0;
  std::int64_t push_bytes = 0;
  /// Of one allocation and one plain buffer.
  std::int64_t allocation_bytes = 0;
  /// Of those that exist at one time.
  std::int64_t allocation_count = 0;
  std::int64_t subgroup_size = 32;
  /// Whether a pipeline can have full subgroups of that size that shuffle. If not, shared memory stands in.
  std::int64_t shuffles = 0;
  std::int64_t float64 = 0;
  std::int64_t int64_atomics = 0;
  std::int64_t shared_int64_atomics = 0;
  std::int64_t float32_atomic_add = 0;
  std::int64_t float64_atomic_add = 0;
  std::int64_t sparse_binding = 0;
  /// Whether host memory can be imported in whole pages.
  std::int64_t imports = 0;
  /// Vulkan promises none of these. They start as 1, and a trial lowers them.
  std::int64_t fused_multiply_add = 1;
  std::int64_t exact_division = 1;
  std::int64_t reciprocal_sqrt = 1;
  /// The most work in one submission, by the estimates of watchdog.hpp: half of what AMD's watchdog allows.
  std::int64_t submission_microseconds = 1'000'000;
  /// See loop_limit.hpp.
  bool limits_loops = false;

  /// The modes that can be asked for, for one width of floats.
  struct FloatModes {
    bool keeps_subnormals = false;
    /// Signed zeros, infinities and NaN.
    bool keeps_specials = false;
    bool rounds_to_nearest = false;
  };

  FloatModes float32_modes = {};
  FloatModes float64_modes = {};

  /// Takes settings such as "push_bytes=128,float64=0". None can raise a value, but that without `shuffles` any
  /// `subgroup_size` can be had. Throws DeviceError for a bad one.
  void lower(std::string_view settings);

  ir::Target target() const;
};

/// The shared memory that stands in for shuffles has this much for each item.
inline constexpr std::int64_t exchange_bytes = 8;

}  // namespace tenure::vulkan
