#pragma once

#include <memory>

#include "runtime/backend.hpp"

// The CPU back end: compiles lowered kernels with LLVM, and runs their groups on a thread pool.

namespace tenure::cpu {

/// The host's processor. LLVM is loaded when the first kernel is needed.
std::unique_ptr<runtime::Backend> make_backend();

}  // namespace tenure::cpu
