#include "frontend/placement/estimate.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <limits>
#include <thread>

#include "backends/registry.hpp"
#include "base/device_name.hpp"
#include "base/error.hpp"
#include "runtime/threads/thread_pool.hpp"
#include "runtime/threads/waiting.hpp"
#include "tenure/detail/dry_run.hpp"

namespace tenure::placement {
namespace {

/// Holds the right to make a dry run. The dry-run device's counters are shared, so only one runs at a time.
class DryRun {
 public:
  explicit DryRun(runtime::WorkCount& work) {
    if (runtime::is_dry_run()) fail<ValueError>("choose_device: a job cannot call it again");
    // The job is user code, so it must not run inside a WaitScope. The wait for another dry run also leaves its scope
    // regularly, to let a fork proceed.
    const int process = runtime::fork_depth();
    while (owning_process.exchange(process) == process) {
      const runtime::WaitScope scope;
      runtime::may_block();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      runtime::poll_now();
    }
    runtime::dry_run_work = &work;
  }

  DryRun(const DryRun&) = delete;
  DryRun& operator=(const DryRun&) = delete;

  ~DryRun() {
    runtime::dry_run_work = nullptr;
    owning_process = no_process;
  }

 private:
  static constexpr int no_process = -1;
  /// The fork depth of the process that is in a dry run, so that a child does not wait for its parent's.
  static inline std::atomic<int> owning_process = no_process;
};

double seconds_for(double amount, double per_second) {
  if (amount == 0) return 0;
  return per_second > 0 ? amount / per_second : std::numeric_limits<double>::infinity();
}

std::string duration(double seconds) {
  return seconds < 1 ? formatted("{:.3g} ms", std::round(seconds * 1e5) / 100) : formatted("{:.2f} s", seconds);
}

}  // namespace

std::string Demand::describe() const {
  double traffic_bytes = 0;
  for (const runtime::KernelCost& cost : work.launches) traffic_bytes += cost.traffic_bytes;
  const double flops = work.matmul_flops_float32 + work.matmul_flops_float64;
  return formatted("{} in, {} out, {} launch{} over {}, {}{} at the peak{}", format_bytes(upload_bytes),
                   format_bytes(download_bytes), work.launches.size(), work.launches.size() == 1 ? "" : "es",
                   format_bytes(traffic_bytes), has_matmul() ? formatted("{:.3g} flops of matmul, ", flops) : "",
                   format_bytes(static_cast<double>(peak_bytes)), describe_end());
}

std::string Demand::describe_end() const { return early_end ? ", up to " + *early_end : ""; }

Demand dry_run(const std::function<void(const Device&)>& job, bool reads_give_zeros) {
  Demand demand;
  demand.work.reads_give_zeros = reads_give_zeros;
  const DryRun scope(demand.work);
  runtime::Context& context = backends::context_of(Device(dry_run_kind));
  runtime::Counters& counters = context.counters();
  counters.uploaded_bytes = 0;
  counters.downloaded_bytes = 0;
  context.pool().reset_peak();
  const std::size_t leftover_bytes = context.pool().use().live_bytes;
  try {
    job(context.device());
  } catch (const DryRunEnd&) {
    demand.early_end = "where it first reads a value";
  } catch (const InternalError&) {
    throw;
  } catch (const Error& error) {
    const std::string_view text = error.what();
    demand.early_end = formatted("where its dry run failed: {}", text.substr(0, text.find('\n')));
  }
  demand.upload_bytes = static_cast<double>(counters.uploaded_bytes);
  demand.download_bytes = static_cast<double>(counters.downloaded_bytes);
  demand.peak_bytes = context.pool().use().peak_bytes - leftover_bytes;
  return demand;
}

std::string Estimate::describe() const {
  return formatted("{} = start-up {} + transfers {} + compute {}", duration(seconds()), duration(startup_seconds),
                   duration(transfer_seconds), duration(compute_seconds));
}

Estimate estimate(const Demand& demand, const DeviceProfile& rates, bool is_started) {
  // Whether a kernel is in the cache is not known yet. Half a compile is never far wrong.
  const double compiles = static_cast<double>(demand.work.kernels.size()) / 2;
  Estimate result;
  result.startup_seconds = (is_started ? 0 : rates.startup_seconds) + compiles * rates.compile_seconds +
                           (demand.has_matmul() ? rates.matmul_startup_seconds : 0);
  result.transfer_seconds = seconds_for(demand.upload_bytes, rates.upload_bytes_per_second) +
                            seconds_for(demand.download_bytes, rates.download_bytes_per_second);
  result.compute_seconds = seconds_for(demand.work.matmul_flops_float32, rates.matmul_float32_flops) +
                           seconds_for(demand.work.matmul_flops_float64, rates.matmul_float64_flops);
  for (const runtime::KernelCost& cost : demand.work.launches) {
    result.compute_seconds +=
        std::max({rates.launch_seconds, seconds_for(cost.traffic_bytes, rates.bandwidth_bytes_per_second),
                  seconds_for(cost.operations, rates.operations_per_second)});
  }
  return result;
}

DeviceProfile cautious_profile(const Device& device) {
  DeviceProfile rates;
  rates.download_bytes_per_second = 5e9;
  if (device.kind() == host_kind) {
    const auto threads = static_cast<double>(runtime::thread_count());
    rates.startup_seconds = 0.03;
    rates.compile_seconds = 0.02;
    rates.launch_seconds = 2e-6;
    rates.upload_bytes_per_second = 2e9 * std::min(threads, 8.0);
    rates.bandwidth_bytes_per_second = 6e9 * std::min(threads, 8.0);
    rates.operations_per_second = 1e10 * threads;
    rates.matmul_startup_seconds = 0.02;
    rates.matmul_float32_flops = 5e10 * threads;
    rates.matmul_float64_flops = 2.5e10 * threads;
  } else {
    rates.startup_seconds = 1;
    rates.compile_seconds = 0.15;
    rates.launch_seconds = 1e-5;
    rates.upload_bytes_per_second = 6e9;
    rates.bandwidth_bytes_per_second = 2e11;
    rates.operations_per_second = 1e12;
    rates.matmul_startup_seconds = 0.7;
    rates.matmul_float32_flops = 4e12;
    rates.matmul_float64_flops = 1e11;
  }
  return rates;
}

}  // namespace tenure::placement
