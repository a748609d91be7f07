#pragma once

#include <string_view>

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
          .fused_multiply_add = true,
          .half_conversions = true,
          .float32_extremes = architecture >= 80,
          .reciprocal_sqrt = true,
          .optimizes_loops = false};
}

/// The directives that start a PTX module. A driver compiles PTX for any later GPU too, so they name the latest
/// architecture that changed the emitted code, which lets old drivers and new GPUs both accept it.
std::string_view ptx_header(int architecture);

}  // namespace tenure::cuda
