#include "backends/registry.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <limits>

#include "backends/cpu/backend.hpp"
#include "backends/cuda/backend.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"
#include "kernels/probe.hpp"
#include "runtime/fork.hpp"
#include "runtime/waiting.hpp"

namespace tenure {
namespace backends {
namespace {

struct BackendKind {
  std::string_view name;
  bool is_gpu;
  /// Throws DeviceError, with the reason, in place of giving 0.
  int (*count_devices)();
  std::unique_ptr<runtime::Backend> (*make)(int index);
};

constexpr std::array<BackendKind, 2> backend_kinds = {{
    {"cpu", false, [] { return 1; }, [](int) { return cpu::make_backend(); }},
    {"cuda", true, cuda::count_devices, cuda::make_backend},
}};

struct Registry {
  std::mutex mutex;
  std::vector<runtime::Context*> contexts;
};

/// Never destroyed, nor are the contexts: a static Tensor may outlive any other static, and drivers shut down first.
Registry& registry() {
  static Registry& instance = *new Registry();
  return instance;
}

std::unique_ptr<runtime::Backend> start(const Device& device) {
  const auto* kind = std::ranges::find(backend_kinds, device.kind(), &BackendKind::name);
  try {
    if (kind == backend_kinds.end()) fail<DeviceError>("this version of Tenure has no {} back end", device.kind());
    const int count = kind->count_devices();
    if (device.index() >= count) fail<DeviceError>("the last {} device is {}:{}", kind->name, kind->name, count - 1);
    return kind->make(device.index());
  } catch (const DeviceError& error) {
    fail<DeviceError>("device {} is not available: {}", device.name(), error.what());
  }
}

/// Allocates, copies in, runs a kernel and copies back, none of which shows in the device's counters.
bool probe_keeps_subnormals(runtime::Context& context) {
  constexpr float smallest_normal = std::numeric_limits<float>::min();
  std::array<float, 2> values = {3, smallest_normal};
  runtime::Queue& queue = context.queue();
  runtime::MemoryPool pool(context.backend(), queue, context.device().name());
  runtime::Counters counters;
  const auto kernel = runtime::KernelCache(context.backend(), counters).get({}, [&] {
    return kernels::halving_kernel(context.target());
  });
  const auto input = pool.allocate(sizeof values);
  const auto output = pool.allocate(sizeof values);
  queue.upload(input->address(), std::as_bytes(std::span(values)));
  queue.launch(*kernel, values.size(), std::array{input->address(), output->address()});
  queue.download(std::as_writable_bytes(std::span(values)), output->address());
  queue.finish();
  if (values[0] != 1.5F) fail<DeviceError>("its probe kernel computed {} for 3 / 2", values[0]);
  return values[1] == smallest_normal / 2;
}

DeviceReport probe(const Device& device) {
  DeviceReport report;
  report.name = device.name();
  const runtime::WaitScope scope;
  try {
    runtime::Context& context = context_of(device);
    report.description = context.backend().properties().description;
    report.memory_bytes = context.backend().properties().memory_bytes;
    report.keeps_subnormals = probe_keeps_subnormals(context);
    report.usable = true;
  } catch (const Error& error) {
    report.problem = error.what();
  }
  return report;
}

/// Stops when `take` returns false.
void probe_each(const BackendKind& kind, const std::function<bool(DeviceReport)>& take) {
  int count = 0;
  try {
    count = kind.count_devices();
  } catch (const DeviceError& error) {
    DeviceReport report;
    report.name = kind.name;
    report.problem = error.what();
    take(std::move(report));
  }
  for (int index = 0; index < count; ++index) {
    if (!take(probe(Device(formatted("{}:{}", kind.name, index))))) return;
  }
}

Device first_working_gpu_or_cpu() {
  std::optional<Device> found;
  for (const BackendKind& kind : backend_kinds) {
    if (!kind.is_gpu || found) continue;
    probe_each(kind, [&](const DeviceReport& report) {
      if (report.usable) found = Device(report.name);
      return !found;
    });
  }
  return found.value_or(Device("cpu"));
}

}  // namespace

runtime::Context& context_of(const Device& device) {
  runtime::check_not_forked_in_use();
  const runtime::WaitScope scope;
  Registry& all = registry();
  const std::lock_guard lock(all.mutex);
  const auto found = std::ranges::find(all.contexts, device, &runtime::Context::device);
  if (found != all.contexts.end()) return **found;
  return *all.contexts.emplace_back(new runtime::Context(device, start(device)));
}

std::vector<runtime::Context*> started_contexts() {
  runtime::check_not_forked_in_use();
  const runtime::WaitScope scope;
  const std::lock_guard lock(registry().mutex);
  return registry().contexts;
}

}  // namespace backends

std::vector<DeviceReport> probe_devices() {
  std::vector<DeviceReport> reports;
  for (const auto& kind : backends::backend_kinds) {
    backends::probe_each(kind, [&](DeviceReport report) {
      reports.push_back(std::move(report));
      return true;
    });
  }
  return reports;
}

std::vector<Device> devices() {
  runtime::check_not_forked_in_use();
  static const std::vector<Device> usable = [] {
    std::vector<Device> found;
    for (const DeviceReport& report : probe_devices()) {
      if (report.usable) found.emplace_back(report.name);
    }
    return found;
  }();
  return usable;
}

Device default_device() {
  const std::optional<std::string> name = environment_variable("TENURE_DEVICE");
  if (name && *name != "auto") {
    try {
      return Device(*name);
    } catch (const ValueError& error) {
      fail<ValueError>("TENURE_DEVICE: {}", error.what());
    }
  }
  runtime::check_not_forked_in_use();
  static const Device found = backends::first_working_gpu_or_cpu();
  return found;
}

}  // namespace tenure
