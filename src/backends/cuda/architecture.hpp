#pragma once

#include <string_view>

#include "compiler/ir/kernel.hpp"
#include "compiler/ir/target.hpp"

// What depends on a GPU's architecture, which is its compute capability as one number, such as 90 for 9.0.

namespace tenure::cuda {

inline constexpr int oldest_architecture = 61;

/// Throws a DeviceError that names a GPU which is too old.
void check_architecture(std::string_view gpu_name, int architecture);

constexpr ir::Target target_for(int architecture) {
  return {.max_group_size = 1024,
          .subgroup_size = 32,
          .shared_bytes = 48 << 10,
          // The least that any GPU of the architecture lets a group opt in to.
          .extended_shared_bytes = architecture == 90 || architecture == 100 ? 227 << 10
                                   : architecture >= 80                      ? 99 << 10
                                                                             : 0,
          .fused_multiply_add = true,
          .half_conversions = true,
          .float32_extremes = architecture >= 80,
          .reciprocal_sqrt = true,
          .float16_fragments = architecture >= 80,
          .bfloat16_fragments = architecture >= 80,
          .int8_fragments = architecture >= 80,
          .float64_fragments = architecture == 90 || architecture == 100,
          .group_products = architecture == 90,
          .asynchronous_copies = architecture >= 80,
          .fast_exp2 = true,
          .packs_floats = architecture >= 80,
          .optimizes_loops = false,
          // Before 7.0, the threads of a warp cannot wait apart from each other.
          .groups_can_wait = architecture >= 70};
}

/// How many items one multiprocessor can hold.
constexpr int resident_items(int architecture) {
  if (architecture == 75) return 1024;
  return architecture <= 80 || architecture == 90 || architecture == 100 ? 2048 : 1536;
}

/// The directives that start a PTX module. A driver compiles PTX for any later GPU too, so they name the latest
/// architecture that changed the emitted code, which lets old drivers and new GPUs both accept it. Only
/// kernels with some matrix instructions name a later one.
std::string_view ptx_header(int architecture, const ir::Kernel& kernel = {});

}  // namespace tenure::cuda
