#pragma once

#include <cstddef>
#include <functional>

namespace tenure::runtime {

/// Runs `work` where at least so much stack is free: on this thread if it can, else on a new one, for which it waits.
void run_with_stack(std::size_t size_bytes, const std::function<void()>& work);

}  // namespace tenure::runtime
