#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/backend.hpp"

// The CUDA back end: takes a GPU's index, and returns a back end that translates lowered kernels to PTX, and has
// the driver compile and launch them.

namespace tenure::cuda {

/// Loads the driver. Throws DeviceError if there is none, or no GPU.
int count_devices();
/// The UUIDs of the GPUs that `CUDA_VISIBLE_DEVICES` leaves visible. It throws as `count_devices` does.
std::vector<std::string> visible_uuids();

/// It needs nothing but the driver. cuBLAS is looked for at the first floating matmul.
std::unique_ptr<runtime::Backend> make_backend(int index);

}  // namespace tenure::cuda
