#pragma once

#include <cstdint>

#include "compiler/ir/kernel.hpp"
#include "compiler/ir/target.hpp"

// lavapipe allows an item 65,535 loop iterations in total. After that, each loop silently ends at its first iteration.
// To detect this, a kernel for that driver ends with a loop of two iterations, and sets a flag if that loop was cut
// short too.

namespace tenure::vulkan {

/// In the device's memory.
struct LoopAlarm {
  /// It is read at run time, so that no compiler can remove the loop.
  std::int32_t trips = 2;
  std::int32_t is_raised = 0;
};

/// Returns the kernel with that final loop, and with the alarm's address as one more argument.
ir::Kernel with_loop_alarm(const ir::Kernel& kernel, const ir::Target& target);

}  // namespace tenure::vulkan
