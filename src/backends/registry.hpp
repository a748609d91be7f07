#pragma once

#include <optional>
#include <vector>

#include "runtime/context.hpp"

// The one place that knows which back ends there are.

namespace tenure::backends {

/// Starts the device at the first call; it then lives as long as the process. Throws DeviceError if it cannot start.
runtime::Context& context_of(const Device& device);

/// Makes a back end the device of that name, which must not have been started.
runtime::Context& install(const Device& device, std::unique_ptr<runtime::Backend> backend);

/// The devices that have been started.
std::vector<runtime::Context*> started_contexts();
/// How long a device took to start, its driver included, and its compiler if a probe has loaded that.
double startup_seconds(const Device& device);

/// The first device of each back end that drives GPUs. Asking starts none, and the machine may have none.
std::vector<Device> first_gpus();
/// Starts the device, and tries it.
DeviceReport probe(const Device& device);
/// What `TENURE_DEVICE` names.
std::optional<Device> device_from_environment();

}  // namespace tenure::backends
