#include "backends/registry.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <system_error>

#include "backends/dry_run/backend.hpp"
#include "backends/probe.hpp"
#include "base/clock.hpp"
#include "base/device_name.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"
#include "runtime/cache/background_compiles.hpp"
#include "runtime/threads/fork.hpp"
#include "runtime/threads/thread_pool.hpp"
#include "runtime/threads/waiting.hpp"
#include "tenure/detail/process.hpp"

namespace tenure {
namespace backends {
namespace {

struct Registry {
  std::timed_mutex mutex;
  std::vector<runtime::Context*> contexts;
  /// Start-up times: of drivers, keyed by the back end's name, and of devices, keyed by the device's name.
  std::map<std::string, double> driver_seconds;
  std::map<std::string, double> device_seconds;
};

/// Never destroyed, nor are the contexts: a static Tensor may outlive any other static, and drivers shut down first.
Registry& registry() {
  static Registry& instance = *new Registry();
  return instance;
}

/// Needs the registry's mutex. The first call starts the driver.
int count_while_locked(const BackendKind& kind) {
  const double start_seconds = clock_seconds();
  const int count = kind.count_devices();
  registry().driver_seconds.try_emplace(std::string(kind.name), clock_seconds() - start_seconds);
  return count;
}

runtime::Context* start(const Device& device) {
  runtime::may_block();
  const BackendKind& kind = backend_kind_of(device);
  try {
    const int count = count_while_locked(kind);
    if (device.index() >= count) fail<DeviceError>("the last {} device is {}:{}", kind.name, kind.name, count - 1);
    const double start_seconds = clock_seconds();
    auto context = std::make_unique<runtime::Context>(device, kind.make(device.index()));
    registry().device_seconds[device.name()] = clock_seconds() - start_seconds;
    if (kind.is_gpu && environment_flag("TENURE_REQUIRE_SUBNORMALS") && !probe_keeps_subnormals(*context))
      fail<DeviceError>("it flushes float32 subnormals to zero, and TENURE_REQUIRE_SUBNORMALS is set");
    return context.release();
  } catch (const DeviceError& error) {
    fail<DeviceError>("device {} is not available: {}", device.name(), error.what());
  }
}

runtime::Context& dry_run_context() {
  static runtime::Context& context = *new runtime::Context(Device(dry_run_kind), dry_run::make_backend());
  context.backend().work_count();  // Throws unless this thread is in a dry run.
  return context;
}

}  // namespace

runtime::Context& context_of(const Device& device) {
  runtime::check_not_forked_in_use();
  if (device.kind() == dry_run_kind) return dry_run_context();
  if (device.kind() == automatic_kind) return context_of(Device(host_kind));
  Registry& all = registry();
  const runtime::InterruptibleLock lock(all.mutex);
  const auto found = std::ranges::find(all.contexts, device, &runtime::Context::device);
  return found != all.contexts.end() ? **found : *all.contexts.emplace_back(start(device));
}

runtime::Context& install(const Device& device, std::unique_ptr<runtime::Backend> backend) {
  Registry& all = registry();
  const runtime::InterruptibleLock lock(all.mutex);
  ensure(std::ranges::count(all.contexts, device, &runtime::Context::device) == 0, "a device is installed twice");
  return *all.contexts.emplace_back(new runtime::Context(device, std::move(backend)));
}

std::vector<runtime::Context*> started_contexts() {
  const runtime::InterruptibleLock lock(registry().mutex);
  return registry().contexts;
}

double startup_seconds(const Device& device) {
  Registry& all = registry();
  const runtime::InterruptibleLock lock(all.mutex);
  return all.driver_seconds[std::string(device.kind())] + all.device_seconds[device.name()];
}

int count_devices(const BackendKind& kind) {
  const runtime::InterruptibleLock lock(registry().mutex);
  return count_while_locked(kind);
}

void load_compiler(runtime::Context& context) {
  const double start_seconds = clock_seconds();
  context.backend().compiler_identity();
  const double seconds = clock_seconds() - start_seconds;
  const runtime::InterruptibleLock lock(registry().mutex);
  registry().device_seconds[context.device().name()] += seconds;
}

}  // namespace backends

void expect_host_kernels() {
  static std::atomic<bool> is_expected = false;
  if (runtime::thread_count() == 1 || is_expected.exchange(true)) return;
  runtime::Backend& backend = backends::context_of(Device(host_kind)).backend();
  const runtime::WaitScope scope;
  try {
    runtime::compile_in_background([&backend] { backend.compiler_identity(); });
  } catch (const std::system_error&) {
    // At the process's limit of threads, the first kernel loads it.
    return;
  }
}

std::vector<DType> dtypes_of(const Device& device) {
  const std::span<const DType> dtypes = backends::context_of(device).properties().dtypes;
  return {dtypes.begin(), dtypes.end()};
}

}  // namespace tenure
