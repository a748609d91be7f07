#include "support/simulated_device.hpp"

#include <gtest/gtest.h>

#include <condition_variable>
#include <cstring>
#include <deque>
#include <map>
#include <random>
#include <thread>

#include "backends/cpu/backend.hpp"
#include "backends/registry.hpp"
#include "base/clock.hpp"
#include "base/float_mode.hpp"
#include "compiler/schedules/contraction/matmul.hpp"
#include "tenure/error.hpp"

namespace tenure::test {

using Call = SimulatedDevice::Call;
using Failure = SimulatedDevice::Failure;

struct SimulatedDevice::State {
  struct Plan {
    Call call;
    int calls_left;
    Failure failure;
  };

  /// What is to happen to a call that is being made.
  std::optional<Failure> fate_of(Call call) {
    const std::lock_guard lock(mutex);
    if (!plan || plan->call != call) return std::nullopt;
    const int left = plan->calls_left--;
    if (left > 0 || (left < 0 && plan->failure != Failure::LastingRefusal)) return std::nullopt;
    has_failed = true;
    return plan->failure;
  }

  void check_not_lost() const {
    if (is_lost) throw DeviceError("simulated: the device is lost");
  }

  /// Says whether the call's work loses the device.
  bool begin(Call call) {
    check_not_lost();
    const std::optional<Failure> fate = fate_of(call);
    if (fate && fate != Failure::Loss) throw DeviceError("simulated: refused");
    return fate.has_value();
  }

  const std::unique_ptr<runtime::Backend> cpu = cpu::make_backend();
  const std::unique_ptr<runtime::Queue> cpu_queue = cpu->make_queue();
  std::mutex mutex;
  std::optional<Plan> plan;
  std::atomic<bool> has_failed = false;
  std::atomic<bool> is_lost = false;
  std::atomic<std::size_t> allocated_bytes = 0;
  std::atomic<std::uint64_t> free_bytes = cpu->properties().memory_bytes;
  std::atomic<std::size_t> longest_queue = 0;
};

namespace {

using runtime::Address;
using Shared = std::shared_ptr<SimulatedDevice::State>;

/// Set once, by a queue's thread.
class Signal {
 public:
  void set(bool has_failed) {
    const std::lock_guard lock(mutex_);
    has_failed_ = has_failed;
    seconds_ = clock_seconds();
    is_set_ = true;
    changed_.notify_all();
  }

  void wait() const {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_set(); });
  }

  bool is_set() const { return is_set_; }
  bool has_failed() const { return has_failed_; }
  double seconds() const { return seconds_; }

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  std::atomic<bool> is_set_ = false;
  bool has_failed_ = false;
  double seconds_ = 0;
};

struct SimulatedMarker final : runtime::Marker {
  bool is_done() const override {
    if (!signal->is_set()) return false;
    if (signal->has_failed()) throw DeviceError("simulated: the device is lost");
    return true;
  }

  void wait() const override {
    signal->wait();
    is_done();
  }

  double seconds_since(const Marker& earlier) const override {
    return signal->seconds() - static_cast<const SimulatedMarker&>(earlier).signal->seconds();
  }

  const std::shared_ptr<Signal> signal = std::make_shared<Signal>();
};

struct SimulatedKernel final : runtime::LoadedKernel {
  std::shared_ptr<const runtime::LoadedKernel> cpu;
};

/// It has a thread only while it has work.
class Lane : public std::enable_shared_from_this<Lane> {
 public:
  std::size_t push(std::function<void()> work) {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(std::move(work));
    if (!std::exchange(is_running_, true)) std::thread([self = shared_from_this()] { self->run(); }).detach();
    return waiting_.size();
  }

  /// Only for its own thread.
  void dawdle() {
    if (random_() % 4 == 0) std::this_thread::sleep_for(std::chrono::microseconds(random_() % 300));
  }

 private:
  void run() {
    std::unique_lock lock(mutex_);
    while (!waiting_.empty()) {
      std::function<void()> work = std::move(waiting_.front());
      waiting_.pop_front();
      lock.unlock();
      std::exchange(work, nullptr)();
      lock.lock();
    }
    is_running_ = false;
  }

  std::mutex mutex_;
  std::deque<std::function<void()>> waiting_;
  bool is_running_ = false;
  std::minstd_rand random_{7};
};

/// What a vendor's library would do.
template <class T>
void multiply(const runtime::MatmulCall& call) {
  const DefaultFloatMode mode;
  const auto element = [](const runtime::MatrixOperand& of, std::int64_t matrix, std::int64_t row,
                          std::int64_t column) {
    if (of.transposed) std::swap(row, column);
    return runtime::host_pointer<T>(of.address)[matrix * of.batch_stride + row * of.leading_stride + column];
  };
  for (std::int64_t at = 0; at < call.batch * call.m * call.n; ++at) {
    const std::int64_t matrix = at / call.n / call.m;
    T sum = 0;
    for (std::int64_t step = 0; step < call.k; ++step)
      sum += element(call.a, matrix, at / call.n % call.m, step) * element(call.b, matrix, step, at % call.n);
    runtime::host_pointer<T>(call.result)[at] = sum;
  }
}

class SimulatedQueue final : public runtime::Queue {
 public:
  explicit SimulatedQueue(Shared state) : state_(std::move(state)) {}

  void launch(const runtime::LoadedKernel& loaded, std::int64_t groups, std::span<const std::uint64_t> words) override {
    const auto& kernel = static_cast<const SimulatedKernel&>(loaded).cpu;
    queue(Call::Launch, [kernel, groups, words = std::vector(words.begin(), words.end())](Queue& cpu) {
      cpu.launch(*kernel, groups, words);
    });
  }

  void run(const runtime::RoutineCall& routine) override {
    queue(Call::Launch, [call = runtime::MatmulCall(routine)](Queue&) {
      call.dtype == float32 ? multiply<float>(call) : multiply<double>(call);
    });
  }

  void upload(Address to, std::span<const std::byte> from) override {
    queue(Call::Copy, [=](Queue& cpu) { cpu.upload(to, from); });
  }

  void download(std::span<std::byte> to, Address from) override {
    queue(Call::Copy, [=](Queue& cpu) { cpu.download(to, from); });
  }

  std::shared_ptr<const runtime::Marker> mark(runtime::Timing) override {
    auto marker = std::make_shared<SimulatedMarker>();
    lane_->push([signal = marker->signal, state = state_] { signal->set(state->is_lost); });
    return marker;
  }

  void wait_for(const runtime::Marker& marker) override {
    lane_->push([signal = static_cast<const SimulatedMarker&>(marker).signal] { signal->wait(); });
  }

  std::optional<std::uintptr_t> native_handle() const override { return reinterpret_cast<std::uintptr_t>(lane_.get()); }

 private:
  void queue(Call call, std::function<void(Queue&)> work) {
    const bool loses_device = state_->begin(call);
    const std::size_t length = lane_->push([=, work = std::move(work), state = state_, lane = lane_.get()] {
      lane->dawdle();
      if (loses_device) state->is_lost = true;
      if (!state->is_lost) work(*state->cpu_queue);
    });
    if (length > state_->longest_queue) state_->longest_queue = length;
  }

  Shared state_;
  std::shared_ptr<Lane> lane_ = std::make_shared<Lane>();
};

class SimulatedBackend final : public runtime::Backend {
 public:
  explicit SimulatedBackend(Shared state) : state_(std::move(state)), properties_(state_->cpu->properties()) {
    properties_.description = "a simulated GPU";
    properties_.is_host = false;
    properties_.interprets_small_work = false;
  }

  const runtime::DeviceProperties& properties() const override { return properties_; }
  std::string driver() override { return "simulator 1"; }
  std::unique_ptr<runtime::Queue> make_queue() override { return std::make_unique<SimulatedQueue>(state_); }

  std::uint64_t free_bytes() override { return state_->free_bytes; }
  bool has_routine(std::string_view name, DType dtype) override {
    return name == schedules::Matmul::routine_name && itemsize(dtype) >= 4;
  }

  Address allocate(MemorySpace space, std::size_t size_bytes) override {
    state_->check_not_lost();
    const std::optional<Failure> fate = state_->fate_of(Call::Allocate);
    if (fate == Failure::Loss) state_->is_lost = true;
    if (fate && fate != Failure::Loss) return 0;
    const Address address = state_->cpu->allocate(space, size_bytes);
    // Whatever reads it too early gets a wrong value.
    if (address != 0) std::memset(runtime::host_pointer(address), 0x7f, std::min<std::size_t>(size_bytes, 1 << 24));
    if (address != 0 && space == MemorySpace::Device) state_->allocated_bytes += size_bytes;
    return address;
  }

  void release(MemorySpace space, Address address, std::size_t size_bytes) noexcept override {
    if (space == MemorySpace::Device) state_->allocated_bytes -= size_bytes;
    state_->cpu->release(space, address, size_bytes);
  }

  std::string emit(const ir::Kernel& kernel) const override { return state_->cpu->emit(kernel); }
  std::string compiler_identity() override { return state_->cpu->compiler_identity(); }

  /// A test that fails every call in turn compiles the same kernels very often.
  std::string compile(const std::string& source) override {
    if (state_->begin(Call::Compile)) state_->is_lost = true;
    static std::mutex mutex;
    static std::map<std::string, std::string> binaries;
    const std::lock_guard lock(mutex);
    if (!binaries.contains(source)) binaries[source] = state_->cpu->compile(source);
    return binaries[source];
  }

  std::unique_ptr<runtime::LoadedKernel> load(const std::string& binary, const ir::Kernel& kernel) override {
    if (state_->begin(Call::Load)) state_->is_lost = true;
    auto loaded = std::make_unique<SimulatedKernel>();
    loaded->cpu = state_->cpu->load(binary, kernel);
    return loaded;
  }

 private:
  Shared state_;
  runtime::DeviceProperties properties_;
};

Device unused_name() {
  static std::atomic<int> next = 1000;
  return Device("cuda:" + std::to_string(next++));
}

}  // namespace

SimulatedDevice::SimulatedDevice(const std::optional<Device>& name)
    : device_(name ? *name : unused_name()), state_(std::make_shared<State>()) {
  backends::install(device_, std::make_unique<SimulatedBackend>(state_));
}

void SimulatedDevice::fail_at(Call call, int index, Failure failure) {
  const std::lock_guard lock(state_->mutex);
  state_->plan = State::Plan{call, index, failure};
}

void SimulatedDevice::stop_failing() {
  const std::lock_guard lock(state_->mutex);
  state_->plan.reset();
}

bool SimulatedDevice::has_failed() const { return state_->has_failed; }
std::size_t SimulatedDevice::allocated_bytes() const { return state_->allocated_bytes; }
void SimulatedDevice::report_free_bytes(std::uint64_t free_bytes) { state_->free_bytes = free_bytes; }
std::size_t SimulatedDevice::longest_queue() const { return state_->longest_queue; }

void SimulatedDevice::enqueue(const Stream& stream, std::function<void()> work) {
  runtime::host_pointer<Lane>(stream.native_handle().value())->push(std::move(work));
}

struct Gate::State {
  std::mutex mutex;
  std::condition_variable opened;
  bool is_open = false;
  bool has_timed_out = false;
};

Gate::Gate(const Stream& stream) : state_(std::make_shared<State>()) {
  SimulatedDevice::enqueue(stream, [state = state_] {
    std::unique_lock lock(state->mutex);
    state->has_timed_out = !state->opened.wait_for(lock, std::chrono::seconds(60), [&] { return state->is_open; });
  });
}

Gate::~Gate() {
  open();
  const std::lock_guard lock(state_->mutex);
  EXPECT_FALSE(state_->has_timed_out) << "the host waited for a stream that was held up";
}

void Gate::open() {
  const std::lock_guard lock(state_->mutex);
  state_->is_open = true;
  state_->opened.notify_all();
}

}  // namespace tenure::test
