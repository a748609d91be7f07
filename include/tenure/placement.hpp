#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tenure/device.hpp"

// Choosing a device by what a job will cost on each.

#pragma GCC visibility push(default)
namespace tenure {

/// The measured speeds of a device.
struct DeviceProfile {
  std::string device;
  std::string description;
  std::string driver;

  /// The time from a cold start to the first copy and kernel, without that kernel's compile time.
  double startup_seconds = 0;
  double compile_seconds = 0;
  double launch_seconds = 0;
  double upload_bytes_per_second = 0;
  double download_bytes_per_second = 0;
  /// Reads and writes of an elementwise kernel.
  double bandwidth_bytes_per_second = 0;
  /// Additions; a function such as `sin` counts as ten.
  double operations_per_second = 0;
  /// Loading the matmul library.
  double matmul_startup_seconds = 0;
  double matmul_float32_flops = 0;
  double matmul_float64_flops = 0;

  /// Every figure with its name, in the order above.
  std::vector<std::pair<std::string_view, double>> items() const;
};

/// Measures a device, which takes a few seconds, and stores the result in the cache folder, keyed by the device, its
/// driver and Tenure's version. Start-up is measured best in a process that has not used the device. Throws FileError
/// if it cannot be stored.
DeviceProfile profile(const Device& device);

struct Placement {
  Device device = Device("cpu");
  /// The job's size, each device's estimate, and why this one was chosen.
  std::string reasons = {};
};

/// The device on which a job should end soonest, with start-up and transfers counted; or that of `TENURE_DEVICE`, if it
/// is set. A GPU is started only if it is the best choice by its profile, or by cautious defaults if it has none.
///
/// To learn its cost, `job` is called once with a device that only counts work, which is then also this thread's
/// default device. There, `load` reads only a header, nothing is computed and `save` writes nothing. Its tensors are of
/// no use afterwards. The dry run ends at an Error, or where the job first reads a value or moves one to a real device;
/// what came before counts. So the job never gets a made-up value, but its other effects up to there do happen.
/// An exception that is no Error ends the dry run, so the job must let those pass.
Placement choose_device(const std::function<void(const Device&)>& job);

}  // namespace tenure
#pragma GCC visibility pop
