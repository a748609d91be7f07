#pragma once

#include <string>

// Takes CUDA C++ source, and returns a binary for the driver. NVRTC is loaded at the first call, and needs no GPU. An
// architecture is a compute capability, such as 90 for 9.0.

namespace tenure::cuda {

/// The compiler's build and its options.
std::string nvrtc_identity(int architecture);

/// Machine code; or, for a GPU that is newer than NVRTC, PTX for the driver to finish.
std::string nvrtc_compile(const std::string& source, int architecture);

}  // namespace tenure::cuda
