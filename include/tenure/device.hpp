#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "tenure/dtype.hpp"

#pragma GCC visibility push(default)
namespace tenure {

/// The name of a device: "cpu", "cuda:N", "vulkan:N" or "pjrt:N". Without ":N" it is the first of its kind. Naming a
/// device does not start it; a device that the machine lacks is a DeviceError at its first use.
///
/// "auto" is for Python's arrays, which then move between the host and a GPU; a Tensor cannot, and stays on "cpu". On a
/// machine without a GPU it is another name for "cpu".
class Device {
 public:
  /// Throws ValueError for a name of no known form.
  explicit Device(std::string_view name);

  /// "cpu", "cuda", ...
  std::string_view kind() const { return kind_; }
  int index() const { return index_; }
  /// The canonical name, such as "cpu" or "cuda:0".
  std::string name() const;

  friend bool operator==(const Device&, const Device&) = default;

 private:
  std::string_view kind_;
  int index_ = 0;
};

std::ostream& operator<<(std::ostream& stream, const Device& device);

/// Where a device keeps a tensor. On "cpu" all three are the same memory.
enum class MemorySpace : std::uint8_t {
  /// Its own memory, where kernels work and every result lands.
  Device,
  /// Host memory that the device copies from and to at full speed, with no help from the host.
  PinnedHost,
  /// Ordinary host memory.
  Host,
};

/// "device", "pinned_host" or "host".
std::string_view memory_space_name(MemorySpace space);

/// `TENURE_DEVICE` if it is set, else the first hardware GPU that works, else "cpu".
Device default_device();

/// The usable devices.
std::vector<Device> devices();

/// The dtypes that a device has. It starts the device.
std::vector<DType> dtypes_of(const Device& device);

/// A usable device, or a back end or device that cannot be used.
struct DeviceReport {
  /// A device's name, or a back end's ("cuda") when it has no device at all.
  std::string name;
  bool usable = false;
  /// What the hardware calls itself.
  std::string description;
  /// The software that runs it, with its version.
  std::string driver;
  std::uint64_t memory_bytes = 0;
  std::vector<DType> dtypes;
  /// Whether the probe kernel kept a `float32` subnormal.
  bool keeps_subnormals = false;
  /// Why it cannot be used, and what to install.
  std::string problem;
};

/// Starts every back end, runs a small kernel on each of its devices, and reports what happened.
std::vector<DeviceReport> probe_devices();

}  // namespace tenure
#pragma GCC visibility pop
