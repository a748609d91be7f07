#pragma once

#include <atomic>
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
/// What `TENURE_AUTO_GPU` names.
std::optional<Device> automatic_gpu_from_environment();
/// The first GPU that may be chosen without its name, else "cpu". It starts that GPU.
Device first_gpu_or_host();

/// With either, the default device is "auto", unless `TENURE_DEVICE` names one.
inline std::atomic<bool> process_prefers_automatic = false;
inline constinit thread_local bool thread_prefers_automatic = false;
/// It starts no device.
bool is_default_automatic();

}  // namespace tenure::backends
