#include "frontend/placement/automatic_gpu.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "backends/probe.hpp"
#include "backends/registry.hpp"
#include "base/device_name.hpp"
#include "base/error.hpp"
#include "frontend/placement/estimate.hpp"
#include "frontend/placement/profile_store.hpp"
#include "library/core/placing.hpp"
#include "runtime/threads/fork.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::placement {
namespace {

/// A program's first steps on a GPU compile about this many kernels.
constexpr double first_compiles = 4;
/// A download waits for the GPU's queue, which then runs dry. That takes as long as about this many launches.
constexpr double launches_per_download = 8;
/// The rest of the GPU's memory is for the temporaries of an evaluation, and for other programs.
constexpr double share_for_arrays = 0.5;

/// For a GPU of which nothing is known yet. If it proves slower, only its start is lost.
DeviceProfile usual_gpu() {
  DeviceProfile rates;
  rates.startup_seconds = 0.4;
  rates.compile_seconds = 0.03;
  rates.matmul_startup_seconds = 0.2;
  rates.launch_seconds = 6e-6;
  rates.upload_bytes_per_second = rates.download_bytes_per_second = 1.2e10;
  rates.bandwidth_bytes_per_second = 3e11;
  rates.operations_per_second = 2e12;
  rates.matmul_float32_flops = 8e12;
  rates.matmul_float64_flops = 4e12;
  return rates;
}

/// For a started GPU with no profile.
DeviceProfile from_specification(const runtime::DeviceProperties::PeakRates& peak) {
  DeviceProfile rates = usual_gpu();
  rates.bandwidth_bytes_per_second = 0.8 * peak.bandwidth_bytes_per_second;
  rates.matmul_float32_flops = 0.7 * peak.float32_flops;
  rates.matmul_float64_flops = 0.7 * peak.float64_flops;
  rates.operations_per_second = 0.25 * peak.float32_flops;
  return rates;
}

double seconds_on(const DeviceProfile& rates, const engine::WorkTally& work, double operations_per_second) {
  const auto of = [](double amount, double per_second) { return amount > 0 ? amount / std::max(per_second, 1.0) : 0; };
  return work.launches * rates.launch_seconds +
         std::max(of(work.traffic_bytes, rates.bandwidth_bytes_per_second),
                  of(work.operations, operations_per_second) + of(work.flops_float32, rates.matmul_float32_flops) +
                      of(work.flops_float64, rates.matmul_float64_flops));
}

/// Rates are replaced and never freed, so that threads read them with no lock.
struct State {
  std::timed_mutex mutex;
  std::atomic<const Rates*> rates = nullptr;
  std::atomic<runtime::Context*> gpu = nullptr;
  std::atomic<bool> has_none = false;
  std::atomic<double> lost_seconds = 0;
  /// Why the GPU that the user has named could not be started.
  std::atomic<const std::string*> failure = nullptr;
  std::atomic<int> users = 0;
  std::atomic<int> closers = 0;
  // These are set before `gpu` is.
  int fork_depth = 0;
  double room_bytes = 0;
  Rates before_start;
  Rates after_start;
};

State& state() {
  static State& own = *new State();
  return own;
}

thread_local bool is_user = false;

bool is_gpu_started_by_program() {
  const std::optional<Device> named = backends::automatic_gpu_from_environment();
  return std::ranges::any_of(backends::started_contexts(), [&](const runtime::Context* context) {
    return named ? context->device() == *named : backends::backend_kind_of(context->device()).is_gpu;
  });
}

void start_gpu() {
  State& own = state();
  const runtime::InterruptibleLock lock(own.mutex);
  if (own.gpu != nullptr || own.has_none) return;
  const std::optional<Device> named = backends::automatic_gpu_from_environment();
  const Device device = named ? *named : backends::first_gpu_or_host();
  if (device.kind() == host_kind) {
    own.has_none = true;
    return;
  }
  runtime::Context& context = backends::context_of(device);
  const std::vector<DeviceProfile> profiles = stored_profiles();
  const auto profile = std::ranges::find_if(profiles, [&](const DeviceProfile& each) {
    return each.device == device.name() && each.description == context.properties().description;
  });
  own.after_start = {own.before_start.host,
                     profile != profiles.end() ? *profile : from_specification(context.properties().peak_rates)};
  own.fork_depth = runtime::fork_depth();
  own.room_bytes = share_for_arrays * static_cast<double>(context.pool().available_bytes());
  own.rates = &own.after_start;
  own.gpu = &context;
}

}  // namespace

double Rates::saved_seconds(const engine::WorkTally& work) const {
  // Matrix instructions can make a product of `float64` as fast as one of `float32`, but nothing else.
  const double gpu_share = work.has_float64 ? std::min(0.5, gpu.matmul_float64_flops / gpu.matmul_float32_flops) : 1;
  return seconds_on(host, work, host.operations_per_second * (work.has_float64 ? 0.5 : 1)) -
         seconds_on(gpu, work, gpu.operations_per_second * gpu_share);
}

double Rates::move_seconds(std::size_t size_bytes, bool to_gpu) const {
  const auto bytes = static_cast<double>(size_bytes);
  const double download_seconds = bytes / gpu.download_bytes_per_second;
  if (!to_gpu) return launches_per_download * gpu.launch_seconds + download_seconds;
  return 2 * gpu.launch_seconds + bytes / gpu.upload_bytes_per_second + download_seconds / 2;
}

const Rates& automatic_rates() {
  State& own = state();
  if (const Rates* known = own.rates.load(std::memory_order_acquire)) return *known;
  const runtime::InterruptibleLock lock(own.mutex);
  if (own.rates != nullptr) return *own.rates;
  const std::optional<Device> named = backends::automatic_gpu_from_environment();
  const std::vector<DeviceProfile> profiles = stored_profiles();
  const auto host = std::ranges::find(profiles, host_kind, &DeviceProfile::device);
  const auto gpu = std::ranges::find_if(profiles, [&](const DeviceProfile& each) {
    return named ? each.device == named->name() : each.device == "cuda:0";
  });
  own.before_start = {host != profiles.end() ? *host : cautious_profile(Device(host_kind)),
                      gpu != profiles.end() ? *gpu : usual_gpu()};
  own.rates = &own.before_start;
  return own.before_start;
}

runtime::Context* started_gpu() {
  runtime::Context* gpu = state().gpu.load(std::memory_order_acquire);
  return gpu != nullptr && state().fork_depth == runtime::fork_depth() ? gpu : nullptr;
}

bool may_use_gpu() { return state().gpu != nullptr ? started_gpu() != nullptr : !state().has_none; }

void start_gpu_if_repaid(const engine::WorkTally& work) {
  const Rates& rates = automatic_rates();
  const bool multiplies = work.flops_float32 + work.flops_float64 > 0;
  const double start_seconds = rates.gpu.startup_seconds + first_compiles * rates.gpu.compile_seconds +
                               (multiplies ? rates.gpu.matmul_startup_seconds : 0);
  const double lost_seconds = state().lost_seconds += rates.saved_seconds(work);
  if (lost_seconds < start_seconds && !is_gpu_started_by_program()) return;
  try {
    start_gpu();
  } catch (const DeviceError& error) {
    // A GPU that nobody has asked for, such as one whose memory is full, is done without.
    if (!state().has_none.exchange(true) && backends::automatic_gpu_from_environment())
      state().failure = new std::string(error.what());
  }
}

void throw_if_start_failed() {
  if (const std::string* failure = state().failure.load(std::memory_order_acquire))
    fail<DeviceError>("TENURE_AUTO_GPU names a device that cannot be used: {}", *failure);
}

bool gpu_has_room(double size_bytes) {
  return static_cast<double>(core::automatic_gpu_bytes.load(std::memory_order_relaxed)) + size_bytes <=
         state().room_bytes;
}

runtime::Context* GpuUse::gpu() {
  if (gpu_ != nullptr || started_gpu() == nullptr) return gpu_;
  ++state().users;
  is_user = true;
  if (state().closers == 0) return gpu_ = started_gpu();
  release();
  return nullptr;
}

void GpuUse::release() {
  is_user = false;
  --state().users;
}

bool close_gpu() {
  ++state().closers;
  if (started_gpu() == nullptr) return false;
  const runtime::WaitScope scope;
  runtime::may_block();
  runtime::wait_until([] { return state().users == (is_user ? 1 : 0); });
  return true;
}

void reopen_gpu() { --state().closers; }

}  // namespace tenure::placement
