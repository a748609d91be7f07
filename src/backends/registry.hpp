#pragma once

#include <vector>

#include "backends/kinds.hpp"
#include "runtime/context.hpp"

// Takes a Device, starts it if needed, and returns its context. It keeps all the devices that the process has started.

namespace tenure::backends {

/// Starts the device at the first call; it then lives as long as the process. Throws DeviceError if it cannot start.
runtime::Context& context_of(const Device& device);

/// Registers `backend` under this device's name. The device must not have been started.
runtime::Context& install(const Device& device, std::unique_ptr<runtime::Backend> backend);

/// The devices that have been started.
std::vector<runtime::Context*> started_contexts();
/// How long a device took to start, its driver included, and its compiler if a probe has loaded that.
double startup_seconds(const Device& device);

/// The first call starts the driver. Throws DeviceError, with the reason, instead of returning 0.
int count_devices(const BackendKind& kind);
/// Loads the device's compiler. The time that takes counts towards `startup_seconds`.
void load_compiler(runtime::Context& context);

}  // namespace tenure::backends
