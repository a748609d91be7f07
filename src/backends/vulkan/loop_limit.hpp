#pragma once

#include <cstdint>

#include "compiler/ir/kernel.hpp"
#include "compiler/ir/target.hpp"

// lavapipe gives an item 65,535 trips for all its loops together. After those, each loop ends at its first trip, with
// no error. So on that driver a kernel ends with a loop of two trips, and raises an alarm if that was cut short too.

namespace tenure::vulkan {

/// In the device's memory.
struct LoopAlarm {
  /// It is read at run time, so that no compiler can remove the loop.
  std::int32_t trips = 2;
  std::int32_t is_raised = 0;
};

/// The kernel with that ending, and with the alarm's address as one more argument.
ir::Kernel with_loop_alarm(const ir::Kernel& kernel, const ir::Target& target);

}  // namespace tenure::vulkan
