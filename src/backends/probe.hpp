#pragma once

#include <optional>

#include "runtime/context.hpp"

// Which devices work, and which of them is the default.

namespace tenure::backends {

/// Allocates, copies in, runs a kernel and copies back, none of which shows in the device's counters.
bool probe_keeps_subnormals(runtime::Context& context);
/// Starts the device, and tests it with a small kernel.
DeviceReport probe(const Device& device);
/// Why a GPU can be neither the default device nor `auto`'s choice; empty if it can. To be chosen it must work, not be
/// hidden, and compute every value as `cpu` does. This call may start the device.
std::string why_not_automatic(const Device& device);
/// What `TENURE_DEVICE` names.
std::optional<Device> device_from_environment();

}  // namespace tenure::backends
