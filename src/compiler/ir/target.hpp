#pragma once

#include <cstdint>
#include <limits>

#include "tenure/dtype.hpp"

// The description of a device that a back end gives to the compiler: its capabilities, and sizes to tune for.

namespace tenure::ir {

/// What a device's kernels can do. Shared code asks this, never which back end it has.
struct Target {
  /// The most items in a group. With 1, a group is a task for one CPU thread, and the loop schedules are used.
  int max_group_size = 1;
  /// The items in a subgroup (warp), which can exchange values without shared memory.
  int subgroup_size = 1;
  /// The width of vector arithmetic. With 0, only loads and stores take vectors, and those must be aligned.
  int vector_bytes = 0;
  /// Whether masks have registers of their own, as with AVX-512. They are then good enough for the ends of long loops,
  /// even without `cheap_masks`.
  bool mask_registers = false;
  /// Whether a masked access to a vector costs about as much as a plain one. On Zen 5, short lines take three to five
  /// times as long with masks.
  bool cheap_masks = false;
  /// Whether the device's compiler would use gather and scatter instructions that are slower than an access for each
  /// lane, as Zen 5's are when the data is in the cache.
  bool slow_gathers = false;
  /// The most elements in a row that a reduction reads faster with prefetch instructions.
  std::int64_t max_prefetched_row = std::numeric_limits<std::int64_t>::max();
  std::int64_t shared_bytes = 0;
  /// What one of Tenure's own kernels may take instead, if that is more.
  std::int64_t extended_shared_bytes = 0;
  /// For a target without groups: how many tasks run at once. Only the rounding of a floating scatter may depend on it.
  int workers = 1;
  /// Whether Op::Fma exists, with one rounding.
  bool fused_multiply_add = false;
  /// Whether floating Op::Div and Op::Sqrt round correctly.
  bool exact_division = true;
  /// Whether the ops of OpClass::Function are left to the device's own compiler, as for StableHLO.
  bool native_functions = false;
  /// Whether it translates Op::HalfToFloat and Op::FloatToHalf itself.
  bool half_conversions = false;
  /// Whether Op::Least and Op::Greatest exist for `float32`.
  bool float32_extremes = false;
  /// Whether the emitter translates Op::Rsqrt for `float32`, even without `native_functions`.
  bool reciprocal_sqrt = false;
  /// Whether the emitter translates a floating Op::AtomicAdd: in device memory for each dtype, and in shared memory.
  bool float32_atomic_add = true;
  bool float64_atomic_add = true;
  bool shared_float_atomic_add = true;
  /// Whether it has atomics on integers of 64 bits.
  bool int64_atomics = true;
  /// Whether Op::LoadFragment and Op::MultiplyFragments exist, for factors of each dtype.
  bool float16_fragments = false;
  bool bfloat16_fragments = false;
  bool int8_fragments = false;
  /// Whether Op::MultiplyFragments takes `float64` too, and is faster than plain arithmetic.
  bool float64_fragments = false;
  /// Whether Op::StartProduct exists.
  bool group_products = false;
  /// Whether Op::StartCopy exists.
  bool asynchronous_copies = false;
  /// Whether Op::FastExp2 and Op::PackFloats exist, for `float32`. With fragments, `half_conversions` is enough to pack
  /// `float16`.
  bool fast_exp2 = false;
  bool packs_floats = false;
  /// Whether all items of the group must take part in a subgroup exchange (shuffle).
  bool exchanges_need_group = false;
  /// Whether the device's compiler moves loads out of loops, and unrolls those that start with their test. NVIDIA's
  /// compiler of PTX leaves both to what comes before it.
  bool optimizes_loops = true;
  /// Whether an item gains by issuing several loads before it uses any. It does not if all items run in lockstep.
  bool overlaps_loads = true;
  /// Whether the driver limits an item to some tens of thousands of loop iterations in total.
  bool limits_loops = false;
  /// Whether a group that has started keeps running while another spins on a word that it is to write.
  bool groups_can_wait = false;
  /// The most items in a group of a user's kernel. A target without groups runs them in loops.
  int max_user_group_size = 1024;

  // Sizes that the schedules tune their work to. The defaults suit current x86 processors and NVIDIA's GPUs. Team sizes
  // decide the order of a sum's additions, so a back end that sets its own changes the last bits of its sums.
  int cache_line_bytes = 64;
  int page_bytes = 4096;
  std::int64_t l2_cache_bytes = 1 << 20;
  /// An access of this size would evict all else from the last-level cache, so it is made to bypass the cache.
  std::int64_t last_level_cache_bytes = 24 << 20;
  /// The items of a group, unless a schedule needs more.
  int preferred_group_size = 256;
  /// A GPU runs about this many items of a tile schedule at once.
  int busy_items = 1 << 15;
  /// The most rows, or columns, of a matrix that is factored on chip, which is also the side of a larger one's blocks.
  int on_chip_side = 32;
  /// A team is the neighbouring items of a group that reduce or scan one row together. Longer rows get larger teams.
  struct TeamSizes {
    int least = 4;
    int small = 8;
    int medium = 32;
    int large = 256;
  } team_sizes = {};

  /// The subgroup size that a user's kernel sees. On a target without groups, a subgroup is the lanes of one vector.
  int user_subgroup_size() const { return has_groups() ? subgroup_size : vector_bytes / 4; }
  int cache_line_elements(DType dtype) const { return cache_line_bytes / static_cast<int>(itemsize(dtype)); }
  bool has_fragments(DType factor) const {
    return factor == float16    ? float16_fragments
           : factor == bfloat16 ? bfloat16_fragments
                                : factor == int8 && int8_fragments;
  }
  bool has_groups() const { return max_group_size > 1; }
  bool has_vector_loops() const { return vector_bytes > 0; }
};

/// The target of kernels that run as ops on whole tensors: see compiler/stablehlo/lockstep.hpp. Each takes half a
/// second to compile, so its blocks are large.
inline Target lockstep_target() {
  return {.max_group_size = 256,
          .subgroup_size = 32,
          .shared_bytes = 1 << 24,
          .native_functions = true,
          .overlaps_loads = false,
          .on_chip_side = 128};
}

}  // namespace tenure::ir
