#pragma once

#include <optional>

#include "runtime/context.hpp"

// Which devices work, and which of them is the default.

namespace tenure::backends {

/// Allocates, copies in, runs a kernel and copies back, none of which shows in the device's counters.
bool probe_keeps_subnormals(runtime::Context& context);
/// Starts the device, and tries it.
DeviceReport probe(const Device& device);
/// Why a GPU can be neither the default nor `auto`'s choice; empty if it can. That takes one which works, is not
/// hidden, and computes every value as `cpu` does. It may be started.
std::string why_not_unasked(const Device& device);
/// What `TENURE_DEVICE` names.
std::optional<Device> device_from_environment();

}  // namespace tenure::backends
