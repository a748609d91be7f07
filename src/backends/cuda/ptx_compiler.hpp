#pragma once

#include <string>

#include "backends/cuda/driver.hpp"

// Takes PTX, and has the driver compile it to machine code.

namespace tenure::cuda {

/// Returns a binary for the context's GPU, which a later process can load without compiling.
std::string compile_ptx(Driver::Handle context, const std::string& ptx);

}  // namespace tenure::cuda
