#pragma once

#include <functional>

// Work for a compiler that nothing waits for. If it fails, as it does with no LLVM, that goes unreported.

namespace tenure::runtime {

/// The calling thread waits for it when it ends.
void compile_in_background(std::function<void()> compile);

}  // namespace tenure::runtime
