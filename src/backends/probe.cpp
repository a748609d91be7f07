#include "backends/probe.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "backends/registry.hpp"
#include "base/device_name.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"
#include "compiler/schedules/probe.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure {
namespace backends {
namespace {

Device numbered(const BackendKind& kind, int index) { return Device(formatted("{}:{}", kind.name, index)); }

/// If the back end has no device, the one report says why.
std::vector<DeviceReport> probe_all(const BackendKind& kind) {
  std::vector<DeviceReport> reports;
  try {
    const int count = count_devices(kind);
    for (int index = 0; index < count; ++index) reports.push_back(probe(numbered(kind, index)));
  } catch (const DeviceError& error) {
    reports.emplace_back().name = kind.name;
    reports.back().problem = error.what();
  }
  return reports;
}

std::optional<Device> first_fit_gpu(const BackendKind& kind) {
  int count = 0;
  try {
    count = kind.is_gpu ? count_devices(kind) : 0;
  } catch (const DeviceError&) {
    return std::nullopt;
  }
  for (int index = 0; index < count; ++index) {
    if (why_not_automatic(numbered(kind, index)).empty()) return numbered(kind, index);
  }
  return std::nullopt;
}

Device first_fit_gpu_or_cpu() {
  for (const BackendKind& kind : backend_kinds()) {
    if (const std::optional<Device> found = first_fit_gpu(kind)) return *found;
  }
  return Device("cpu");
}

std::vector<Device> usable_devices(bool of_plugins) {
  std::vector<Device> found;
  for (const BackendKind& kind : backend_kinds()) {
    if (kind.has_plugins != of_plugins) continue;
    for (const DeviceReport& report : probe_all(kind)) {
      if (report.usable) found.emplace_back(report.name);
    }
  }
  return found;
}

/// Calls `Find` once and caches the result. Unlike the guard of a function-local static, waiting for this lock blocks
/// neither an interpreter nor a forked child.
template <auto Find>
auto found_once() {
  static std::timed_mutex mutex;
  static auto& found = *new std::optional<decltype(Find())>;
  const runtime::InterruptibleLock lock(mutex);
  if (!found) found = Find();
  return *found;
}

std::vector<Device> usable_fixed_devices() { return usable_devices(false); }

std::optional<Device> device_named_by(const char* variable) {
  const std::optional<std::string> name = environment_variable(variable);
  try {
    return name && *name != automatic_kind ? std::optional(Device(*name)) : std::nullopt;
  } catch (const ValueError& error) {
    fail<ValueError>("{}: {}", variable, error.what());
  }
}

bool prefers_automatic() { return thread_prefers_automatic || process_prefers_automatic; }

}  // namespace

bool probe_keeps_subnormals(runtime::Context& context) {
  constexpr float smallest_normal = std::numeric_limits<float>::min();
  constexpr std::size_t size_bytes = 2 * sizeof(float);
  runtime::Backend& backend = context.backend();
  context.streams().main().queue();  // Throws in a forked child.
  if (runtime::ArrayStore* arrays = backend.arrays()) return arrays->probe_keeps_subnormals();
  runtime::Stream stream(backend, context.device().name(), "probe");
  runtime::MemoryPool device_pool(backend, MemorySpace::Device, context.device().name());
  runtime::MemoryPool host_pool(backend, MemorySpace::PinnedHost, context.device().name());
  runtime::Counters counters;
  const auto kernel =
      runtime::KernelCache(backend, counters).get({}, [&] { return schedules::halving_kernel(context.target()); });
  const auto host = host_pool.allocate(size_bytes);
  const auto input = device_pool.allocate(size_bytes);
  const auto output = device_pool.allocate(size_bytes);
  const std::span values(runtime::host_pointer<float>(host->address()), 2);
  values[0] = 3;
  values[1] = smallest_normal;
  {
    const std::array<const runtime::Buffer*, 3> buffers = {host.get(), input.get(), output.get()};
    const runtime::Submission submission(stream, {}, buffers);
    stream.queue().upload(input->address(), std::as_bytes(values));
    stream.queue().launch(*kernel, std::ssize(values), std::array{input->address(), output->address()});
    stream.queue().download(std::as_writable_bytes(values), output->address());
  }
  host->wait_to_read();
  if (values[0] != 1.5F) fail<DeviceError>("its probe kernel computed {} for 3 / 2", values[0]);
  return values[1] == smallest_normal / 2;
}

DeviceReport probe(const Device& device) {
  DeviceReport report;
  report.name = device.name();
  const runtime::WaitScope scope;
  try {
    runtime::Context& context = context_of(device);
    const runtime::DeviceProperties& properties = context.properties();
    report.description = properties.description;
    report.memory_bytes = properties.memory_bytes;
    report.dtypes.assign(properties.dtypes.begin(), properties.dtypes.end());
    load_compiler(context);
    report.driver = context.backend().driver();
    report.keeps_subnormals = probe_keeps_subnormals(context);
    report.usable = true;
  } catch (const Error& error) {
    report.problem = error.what();
  }
  return report;
}

std::string why_not_automatic(const Device& device) {
  const BackendKind& kind = backend_kind_of(device);
  std::string reason;
  try {
    if (kind.why_only_by_name != nullptr && device.index() < count_devices(kind))
      reason = kind.why_only_by_name(device.index());
  } catch (const DeviceError&) {
    // The probe below reports the same error, with the device's name.
    reason.clear();
  }
  if (reason.empty()) {
    const DeviceReport report = probe(device);
    if (!report.usable) return report.problem;
    if (!report.keeps_subnormals) reason = "it flushes subnormals to zero";
    if (std::ranges::count(report.dtypes, float64) == 0) reason = "it has no float64";
  }
  return reason.empty() ? reason : reason + ", so it is used only by its name";
}

std::optional<Device> device_from_environment() { return device_named_by("TENURE_DEVICE"); }
std::optional<Device> automatic_gpu_from_environment() { return device_named_by("TENURE_AUTO_GPU"); }
Device first_gpu_or_host() { return found_once<first_fit_gpu_or_cpu>(); }

bool is_default_automatic() {
  return prefers_automatic() && Device(automatic_kind).kind() == automatic_kind && !runtime::is_dry_run() &&
         !device_from_environment();
}

}  // namespace backends

std::vector<DeviceReport> probe_devices() {
  std::vector<DeviceReport> reports;
  for (const auto& kind : backends::backend_kinds())
    std::ranges::move(backends::probe_all(kind), std::back_inserter(reports));
  return reports;
}

std::vector<Device> devices() {
  std::vector<Device> all = backends::found_once<backends::usable_fixed_devices>();
  std::ranges::copy(backends::usable_devices(true), std::back_inserter(all));
  return all;
}

Device default_device() {
  if (runtime::is_dry_run()) return Device(dry_run_kind);
  if (const std::optional<Device> named = backends::device_from_environment()) return *named;
  return backends::prefers_automatic() ? Device(automatic_kind) : backends::first_gpu_or_host();
}

}  // namespace tenure
