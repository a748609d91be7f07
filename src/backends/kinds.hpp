#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "runtime/backend.hpp"

// The one place that knows which back ends there are.

namespace tenure::backends {

/// What is known of a back end before its driver is loaded.
struct BackendKind {
  std::string_view name;
  /// Throws DeviceError, with the reason, instead of returning 0.
  int (*count_devices)();
  std::unique_ptr<runtime::Backend> (*make)(int index);
  bool is_gpu = false;
  /// Returns why a device may be used only when it is named, and never chosen automatically; empty if there is no
  /// reason. It does not start the device. Null if there is never a reason.
  std::string (*why_only_by_name)(int index) = nullptr;
  /// Whether more devices can be loaded while the program runs.
  bool has_plugins = false;
  /// Whether its backends have an `ArrayStore`, which compiles a program for every shape.
  bool takes_graphs = false;
};

/// The default device is the first GPU, in this order, that may be chosen automatically.
std::span<const BackendKind> backend_kinds();
/// The device for dry runs counts as the host.
const BackendKind& backend_kind_of(const Device& device);

}  // namespace tenure::backends
