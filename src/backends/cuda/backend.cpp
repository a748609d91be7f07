#include "backends/cuda/backend.hpp"

#include <array>
#include <limits>
#include <mutex>
#include <optional>

#include "backends/cuda/architecture.hpp"
#include "backends/cuda/driver.hpp"
#include "backends/cuda/events.hpp"
#include "backends/cuda/ptx_emitter.hpp"
#include "backends/cuda/ptx_memory.hpp"
#include "backends/cuda/replay.hpp"
#include "backends/cuda/routines.hpp"
#include "base/clock.hpp"
#include "base/error.hpp"
#include "compiler/schedules/probe.hpp"

namespace tenure::cuda {
namespace {

using Handle = Driver::Handle;
using runtime::Address;

/// A larger launch runs for longer than it takes to queue, so it gains nothing from a replay, and starts at once.
constexpr std::int64_t max_held_groups = 2048;

class CudaQueue final : public runtime::Queue {
 public:
  CudaQueue(Handle context, EventPool& events, Libraries& libraries)
      : context_(context), events_(events), routines_(std::in_place, libraries) {
    const CurrentContext current(context_);
    Handle stream = nullptr;
    driver_.check(driver_.StreamCreate(&stream, Driver::stream_non_blocking), "create a stream");
    stream_.reset(stream);
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): only loading the driver can throw, and it is loaded by now.
  ~CudaQueue() override {
    const CurrentContext current(context_);
    replayer_.reset();
    routines_.reset();
    stream_.reset();
  }

  void launch(const runtime::LoadedKernel& kernel, std::int64_t group_count,
              std::span<const std::uint64_t> arguments) override {
    if (group_count > std::numeric_limits<std::int32_t>::max())
      fail<DeviceError>("cuda: a kernel needs {} groups, and the limit is 2^31 - 1", group_count);
    const std::shared_ptr<const Code>& code = static_cast<const CudaKernel&>(kernel).code;
    if (code->has_launched() && group_count <= max_held_groups) {
      const std::lock_guard lock(replayer_mutex_);
      return replayer_->add(code, static_cast<unsigned>(group_count), arguments);
    }
    const CurrentContext current(context_);
    code->launch(flushed_stream(), static_cast<unsigned>(group_count), arguments.data());
  }

  void flush() override {
    if (const std::lock_guard lock(replayer_mutex_); replayer_->is_empty()) return;
    const CurrentContext current(context_);
    flushed_stream();
  }

  void run(const runtime::RoutineCall& call) override {
    const CurrentContext current(context_);
    Handle stream = flushed_stream();
    routines_->run(call, stream);
  }

  void upload(Address destination, std::span<const std::byte> source) override {
    const CurrentContext current(context_);
    driver_.check(driver_.MemcpyHtoDAsync(destination, source.data(), source.size(), flushed_stream()),
                  "copy to the GPU");
  }

  void download(std::span<std::byte> destination, Address source) override {
    const CurrentContext current(context_);
    driver_.check(driver_.MemcpyDtoHAsync(destination.data(), source, destination.size(), flushed_stream()),
                  "copy from the GPU");
  }

  std::shared_ptr<const runtime::Marker> mark(runtime::Timing timing) override {
    const CurrentContext current(context_);
    auto event = std::make_shared<const CudaEvent>(events_, timing);
    driver_.check(driver_.EventRecord(event->handle(), flushed_stream()), "record an event");
    return event;
  }

  void wait_for(const runtime::Marker& marker) override {
    const CurrentContext current(context_);
    order(flushed_stream(), marker);
  }

  std::optional<std::uintptr_t> native_handle() const override {
    return reinterpret_cast<std::uintptr_t>(stream_.get());
  }

  void hand_over(std::uintptr_t other) override {
    order(runtime::host_pointer<void>(other), *mark(runtime::Timing::Untimed));
  }

 private:
  /// The stream, once the launches that were held back are in it. The context must be current.
  Handle flushed_stream() {
    const std::lock_guard lock(replayer_mutex_);
    replayer_->flush(stream_.get());
    return stream_.get();
  }

  /// Makes `stream` wait for the marker. CUDA captures the event's current state, so the event can be recorded again at
  /// once.
  void order(Handle stream, const runtime::Marker& marker) const {
    const CurrentContext current(context_);
    driver_.check(driver_.StreamWaitEvent(stream, static_cast<const CudaEvent&>(marker).handle(), 0),
                  "order two streams");
  }

  const Driver& driver_ = Driver::get();
  Handle context_;
  EventPool& events_;
  Owned stream_{nullptr, driver_.StreamDestroy};
  std::optional<Routines> routines_;
  std::mutex replayer_mutex_;
  std::optional<Replayer> replayer_{std::in_place};
};

/// Represents other libraries' work: its markers cover every stream of the context. It accepts no work itself.
class WholeContextQueue final : public runtime::Queue {
 public:
  WholeContextQueue(Handle context, EventPool& events) : context_(context), events_(events) {}

  std::shared_ptr<const runtime::Marker> mark(runtime::Timing timing) override {
    const CurrentContext current(context_);
    // Without `cuCtxRecordEvent`, synchronise instead. The event then reads as done, since it was either never recorded
    // or its work is over.
    auto event = std::make_shared<const CudaEvent>(events_, timing);
    driver_.check(driver_.CtxRecordEvent != nullptr ? driver_.CtxRecordEvent(context_, event->handle())
                                                    : driver_.CtxSynchronize(),
                  "wait for other libraries' streams");
    return event;
  }

  void launch(const runtime::LoadedKernel& /*kernel*/, std::int64_t /*group_count*/,
              std::span<const std::uint64_t> /*arguments*/) override {
    refuse();
  }

  void upload(Address /*destination*/, std::span<const std::byte> /*source*/) override { refuse(); }
  void download(std::span<std::byte> /*destination*/, Address /*source*/) override { refuse(); }
  void wait_for(const runtime::Marker& /*marker*/) override { refuse(); }

 private:
  [[noreturn]] static void refuse() { broken("the queue of other libraries was given work"); }

  const Driver& driver_ = Driver::get();
  Handle context_;
  EventPool& events_;
};

runtime::DeviceProperties::PeakRates peak_rates_of(const Driver& driver, int device) {
  const auto read = [&](int attribute) {
    int value = 0;
    driver.check(driver.DeviceGetAttribute(&value, attribute, device), "query the GPU");
    return static_cast<double>(std::max(value, 1));
  };
  // Memory transfers twice in a cycle. A multiprocessor makes at least 64 multiply-adds in one.
  const double flops = 2 * 64 * read(Driver::attribute_multiprocessors) * 1e3 * read(Driver::attribute_clock_kilohertz);
  return {2e3 * read(Driver::attribute_memory_clock_kilohertz) * read(Driver::attribute_memory_bus_bits) / 8, flops,
          flops / read(Driver::attribute_float32_over_float64)};
}

class CudaBackend final : public runtime::Backend {
 public:
  explicit CudaBackend(int index) {
    constexpr std::string_view action = "query the GPU";
    std::array<char, 256> name{};
    std::size_t memory_bytes = 0;
    int major = 0;
    int minor = 0;
    driver_.check(driver_.DeviceGet(&device_, index), action);
    driver_.check(driver_.DeviceGetName(name.data(), name.size() - 1, device_), action);
    driver_.check(driver_.DeviceTotalMem(&memory_bytes, device_), action);
    driver_.check(driver_.DeviceGetAttribute(&major, Driver::attribute_compute_major, device_), action);
    driver_.check(driver_.DeviceGetAttribute(&minor, Driver::attribute_compute_minor, device_), action);
    architecture_ = 10 * major + minor;
    check_architecture(name.data(), architecture_);
    libraries_.emplace(driver_.version(), architecture_);
    properties_ = {formatted("{}, compute capability {}.{}", name.data(), major, minor), memory_bytes, false,
                   target_for(architecture_)};
    properties_.peak_rates = peak_rates_of(driver_, device_);
    // The primary context is the one that other libraries in the process use, so memory can be shared with them.
    driver_.check(driver_.DevicePrimaryCtxRetain(&context_, device_), "start the GPU");
    events_.emplace(context_);
    routines_.emplace(*libraries_);
  }

  ~CudaBackend() override {
    routines_.reset();
    events_.reset();
    driver_.DevicePrimaryCtxRelease(device_);
  }

  const runtime::DeviceProperties& properties() const override { return properties_; }
  std::string driver() override { return driver_.describe(); }
  std::unique_ptr<runtime::Queue> make_queue() override {
    return std::make_unique<CudaQueue>(context_, *events_, *libraries_);
  }

  std::unique_ptr<runtime::Queue> make_other_libraries_queue() override {
    return std::make_unique<WholeContextQueue>(context_, *events_);
  }

  std::uint64_t free_bytes() override {
    const CurrentContext current(context_);
    std::size_t free = 0;
    std::size_t total = 0;
    driver_.check(driver_.MemGetInfo(&free, &total), "query the GPU");
    return free;
  }

  bool has_routine(std::string_view name, DType /*dtype*/) override { return libraries_->has_routine(name); }

  std::int64_t workspace_bytes(const runtime::RoutineCall& call) override {
    const CurrentContext current(context_);
    return routines_->workspace_bytes(call);
  }

  Address allocate(MemorySpace space, std::size_t size_bytes) override {
    const CurrentContext current(context_);
    Address address = 0;
    void* pinned = nullptr;
    const Driver::Result result = space == MemorySpace::Device ? driver_.MemAlloc(&address, size_bytes)
                                                               : driver_.MemHostAlloc(&pinned, size_bytes, 0);
    if (result == Driver::out_of_memory) return 0;
    driver_.check(result, "allocate memory");
    return space == MemorySpace::Device ? address : reinterpret_cast<Address>(pinned);
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): only loading the driver can throw, and it is loaded by now.
  void release(MemorySpace space, Address address, std::size_t /*size_bytes*/) noexcept override {
    const CurrentContext current(context_);
    if (space == MemorySpace::Device) {
      driver_.MemFree(address);
    } else {
      driver_.MemFreeHost(runtime::host_pointer(address));
    }
  }

  runtime::SharedPages share(std::span<std::byte> pages) override {
    constexpr std::string_view action = "register a file's pages";
    constexpr unsigned flags = Driver::register_device_map | Driver::register_read_only;
    const CurrentContext current(context_);
    driver_.check(driver_.MemHostRegister(pages.data(), pages.size(), flags), action);
    runtime::SharedPages shared;
    shared.owner = std::shared_ptr<void>(pages.data(), [this](void* registered) {
      const CurrentContext at_release(context_);
      driver_.MemHostUnregister(registered);
    });
    driver_.check(driver_.MemHostGetDevicePointer(&shared.address, pages.data(), 0), action);
    return shared;
  }

  std::string emit(const ir::Kernel& kernel) const override { return emit_ptx(kernel, architecture_); }
  std::string compiler_identity() override {
    return formatted("{} sm_{}", driver_.library.identity("cuInit"), architecture_);
  }
  bool compiles_in_parallel() const override { return true; }
  /// The driver compiles the PTX as it loads it.
  std::string compile(const std::string& source) override { return source; }

  void compile_sample() override {
    // The comment keeps it from being found in the driver's cache.
    const std::string ptx = emit(schedules::halving_kernel(properties_.target));
    const Code code(context_, formatted("{}// {}\n", ptx, clock_seconds()), 1);
  }

  std::unique_ptr<runtime::LoadedKernel> load(const std::string& binary, const ir::Kernel& kernel) override {
    return std::make_unique<CudaKernel>(
        std::make_shared<const Code>(context_, binary, kernel.group_size, dynamic_shared_bytes(kernel)));
  }

 private:
  const Driver& driver_ = Driver::get();
  int device_ = 0;
  int architecture_ = 0;
  Handle context_ = nullptr;
  std::optional<EventPool> events_;
  std::optional<Libraries> libraries_;
  /// It only answers questions.
  std::optional<Routines> routines_;
  runtime::DeviceProperties properties_;
};

}  // namespace

int count_devices() {
  int count = 0;
  Driver::get().check(Driver::get().DeviceGetCount(&count), "count the GPUs");
  if (count == 0) fail<DeviceError>("the NVIDIA driver sees no GPU");
  return count;
}

std::vector<std::string> visible_uuids() {
  std::vector<std::string> uuids;
  for (int index = 0; index < count_devices(); ++index) {
    int device = 0;
    Driver::get().check(Driver::get().DeviceGet(&device, index), "query the GPU");
    Driver::get().check(Driver::get().DeviceGetUuid(uuids.emplace_back(16, '\0').data(), device), "query the GPU");
  }
  return uuids;
}

std::unique_ptr<runtime::Backend> make_backend(int index) { return std::make_unique<CudaBackend>(index); }

}  // namespace tenure::cuda
