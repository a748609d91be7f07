#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/backend.hpp"

// The CUDA back end: takes a GPU's index, and returns a back end that compiles lowered kernels with NVRTC and launches
// them through the driver API.

namespace tenure::cuda {

/// Loads the driver. Throws DeviceError if there is none, or no GPU.
int count_devices();
/// The UUIDs of the GPUs that `CUDA_VISIBLE_DEVICES` leaves visible. It throws as `count_devices` does.
std::vector<std::string> visible_uuids();

/// NVRTC is loaded when the first kernel is needed, and cuBLAS at the first floating matmul.
std::unique_ptr<runtime::Backend> make_backend(int index);

/// The same for every GPU that CUDA 12 supports.
inline constexpr ir::Target target{.max_group_size = 1024,
                                   .subgroup_size = 32,
                                   .shared_bytes = 48 << 10,
                                   .fused_multiply_add = true,
                                   .native_functions = true,
                                   .half_conversions = true,
                                   .float32_extremes = true,
                                   .library_matmul = true};

}  // namespace tenure::cuda
