#pragma once

#include <functional>
#include <optional>
#include <string>

#include "runtime/work_count.hpp"
#include "tenure/placement.hpp"

// Measures a job's work in a dry run, and turns that and a device's profile into an estimated time.

namespace tenure::placement {

/// All that a job asks of a device.
struct Demand {
  runtime::WorkCount work;
  double upload_bytes = 0;
  double download_bytes = 0;
  std::uint64_t peak_bytes = 0;
  /// Where the dry run ended, in one line, if that was early.
  std::optional<std::string> early_end;

  bool has_matmul() const { return work.matmul_flops_float32 + work.matmul_flops_float64 > 0; }
  bool is_empty() const { return peak_bytes == 0 && work.launches.empty(); }
  std::string describe() const;
  /// A clause to go after that. Empty if the dry run reached the end of the job.
  std::string describe_end() const;
};

/// Runs the job on the dry-run device.
Demand dry_run(const std::function<void(const Device&)>& job, bool reads_give_zeros);

struct Estimate {
  double startup_seconds = 0;
  double transfer_seconds = 0;
  /// Infinite if the device lacks the dtype of a matmul.
  double compute_seconds = 0;

  double seconds() const { return startup_seconds + transfer_seconds + compute_seconds; }
  std::string describe() const;
};

Estimate estimate(const Demand& demand, const DeviceProfile& rates, bool is_started);

/// For a device with no profile: a modest CPU, and a GPU that is slow to start and to reach.
DeviceProfile cautious_profile(const Device& device);

}  // namespace tenure::placement
