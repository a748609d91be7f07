#pragma once

#include <vector>

#include "runtime/context.hpp"

// The one place that knows which back ends there are.

namespace tenure::backends {

/// Starts the device at the first call; it then lives as long as the process. Throws DeviceError if it cannot start.
runtime::Context& context_of(const Device& device);

/// The devices that have been started.
std::vector<runtime::Context*> started_contexts();

}  // namespace tenure::backends
