// Who waits for whom. A gate holds up a simulated stream, so that each answer is certain.
#include <gtest/gtest.h>

#include <future>
#include <thread>

#include "library/core/tensor_nodes.hpp"
#include "runtime/threads/waiting.hpp"
#include "support/counting.hpp"
#include "support/scratch.hpp"
#include "support/simulated_device.hpp"
#include "tenure/tenure.hpp"

namespace tenure::test {
namespace {

constexpr std::int64_t order_length = 100'000;

struct Order : ::testing::Test {
  Tensor sevens(std::int64_t count) const {
    Tensor filled = full({count}, 7, {int64, device});
    eval(filled);
    return filled;
  }

  /// Starts `compute` on a stream.
  template <class Compute>
  static Tensor on(const Stream& stream, const Compute& compute) {
    const StreamScope scope(stream);
    return compute();
  }

  SimulatedDevice gpu;
  const Device device = gpu.device();
  const Stream a{device};
  const Stream b{device};
  Tensor x = counting_on(device, order_length);
};

TEST_F(Order, AReaderWaitsForTheWriterOnTheDevice) {
  Gate gate(a);
  const Tensor y = on(a, [&] { return x + 1; });
  const Tensor z = on(b, [&] { return y * 2; });
  const Event done = b.record();
  // A third stream's work gives the second time to run too early.
  EXPECT_EQ(integers_of(x * 3), counting(order_length, 0, 3));
  EXPECT_FALSE(done.is_done() || ready_event(z).is_done());
  gate.open();
  EXPECT_EQ(integers_of(z), counting(order_length, 2, 2));
}

TEST_F(Order, AnUploadTakesTheRoomThatIsFreedWhileItWaitsToSpill) {
  set_memory_limit(1 << 20, device);
  const std::vector<std::int64_t> values = counting(order_length, 0, 1);
  std::future<Tensor> uploaded;
  {
    const runtime::InterruptibleLock lock(core::context_of(x).evaluation_mutex());
    uploaded = std::async(std::launch::async, [&] { return asarray(values, {order_length}, {.device = device}); });
    EXPECT_EQ(uploaded.wait_for(std::chrono::milliseconds(100)), std::future_status::timeout);
    x = arange(1, {.device = Device("cpu")});
  }
  EXPECT_EQ(integers_of(uploaded.get()), values);
}

TEST_F(Order, ASlabIsNotReusedWhileOneOfItsPartsIsRead) {
  const ScratchFolder folder;
  const std::string first = folder.path() / "first.npz";
  const std::string second = folder.path() / "second.npz";
  save(first, {{"p", x}, {"q", x}});
  save(second, {{"p", sevens(order_length)}, {"q", sevens(order_length)}});
  Gate gate(a);
  const Tensor y = on(a, [&] {
    const NamedTensors parts = Archive(first).read_all({.device = device});
    Tensor sum = parts[1].second + parts[0].second * 0 + 1;
    eval(sum);
    return sum;
  });
  const NamedTensors later = Archive(second).read_all({.device = device});
  gate.open();
  EXPECT_EQ(integers_of(y), counting(order_length, 1));
  EXPECT_EQ(integers_of(later[1].second), counting(order_length, 7, 0));
}

TEST_F(Order, TransfersDoNotQueueBehindKernels) {
  const Tensor pinned = to_memory_space(x, MemorySpace::PinnedHost);
  const Tensor ready = x + 1;
  ready_event(ready).wait();
  const Gate gate(Stream::current(device));
  eval(x * 2);
  EXPECT_EQ(integers_of(ready), counting(order_length, 1));
  EXPECT_EQ(integers_of(counting_on(device, order_length)), counting(order_length));
  EXPECT_EQ(integers_of(on(a, [&] { return pinned.to_device(device, {.blocking = false}); })), counting(order_length));
}

TEST_F(Order, AsynchronousCopiesDoNotHoldTheHostOrEachOther) {
  Gate gate(a);
  const Tensor y = on(a, [&] { return x + 1; });
  const Tensor pinned = on(b, [&] { return to_memory_space(y, MemorySpace::PinnedHost, {.blocking = false}); });
  const Tensor on_cpu = y.to_device(Device("cpu"), {.blocking = false});
  const Event downloaded = copy_to_host_async(y);
  EXPECT_EQ(integers_of(x.to_device(Device("cpu"), {.blocking = false})), counting(order_length));
  EXPECT_FALSE(ready_event(pinned).is_done() || ready_event(on_cpu).is_done() || downloaded.is_done());
  const Event all = Stream::current(device).record();
  EXPECT_FALSE(all.is_done());
  gate.open();
  all.wait();
  EXPECT_TRUE(ready_event(on_cpu).is_done() && downloaded.is_done());
  for (const Tensor& copy : {pinned, on_cpu, y}) EXPECT_EQ(integers_of(copy), counting(order_length, 1));
}

TEST_F(Order, AnOverwriteWaitsForReadersOnOtherStreams) {
  Gate gate(a);
  const Tensor y = on(a, [&] { return x + 1; });
  const auto id = buffer_info(x).allocation_id;
  {
    const StreamScope scope(b);
    x.set(slice(0, 10), -5);
  }
  EXPECT_EQ(buffer_info(x).allocation_id, id);
  integers_of(counting_on(device, order_length) * 2);
  EXPECT_FALSE(ready_event(x).is_done());
  gate.open();
  EXPECT_EQ(integers_of(y), counting(order_length, 1));
  EXPECT_EQ(integers_of(x)[9], -5);
}

TEST_F(Order, ABusyBlockIsAvoidedOrElseWaitedForOnTheDevice) {
  Gate gate(a);
  const Tensor y = on(a, [&] { return x + 1; });
  x.delete_();
  const Tensor fresh = on(b, [&] { return sevens(order_length); });
  b.synchronize();

  set_memory_limit(gpu.allocated_bytes(), device);
  const std::size_t allocated_bytes = gpu.allocated_bytes();
  // Under a limit a block must fit exactly, and that of `x` was rounded up.
  const Tensor reused = on(b, [&] { return sevens(static_cast<std::int64_t>(allocated_bytes / 3 / 8)); });
  EXPECT_EQ(gpu.allocated_bytes(), allocated_bytes);
  EXPECT_EQ(integers_of(fresh), Integers(order_length, 7));
  EXPECT_FALSE(ready_event(reused).is_done());
  gate.open();
  EXPECT_EQ(integers_of(y), counting(order_length, 1));
  EXPECT_EQ(integers_of(reused)[0], 7);
}

TEST_F(Order, WaitingForABusyBlockHoldsUpNobodyElse) {
  constexpr std::int64_t large = 2 << 20;
  const Tensor on_cpu = counting_on(Device("cpu"), large);
  std::vector<Tensor> inputs = {counting_on(device, large), counting_on(device, large)};
  Gate gate(a);
  for (const Tensor& input : inputs) on(a, [&] { return input[slice(0, 4)] + 1; });
  inputs.clear();
  // Two large blocks are busy, so this takes one of them.
  const Tensor late = on_cpu.to_device(device, {.blocking = false});
  EXPECT_EQ(integers_of(x.to_device(Device("cpu"), {.blocking = false})), counting(order_length));
  EXPECT_EQ(integers_of(counting_on(device, 10)), counting(10));
  EXPECT_FALSE(ready_event(late).is_done());

  std::thread shrinker([&] { set_memory_limit(20 << 20, device); });
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  EXPECT_GE(stats(device).pooled_bytes, 8 * large);
  gate.open();
  shrinker.join();
  EXPECT_EQ(integers_of(late), counting(large));
}

TEST_F(Order, ChildrenForkAndJoinAndRunSideBySide) {
  const StreamScope parent(device);
  Gate before(parent.stream());
  const Tensor first = on(a, [&] { return x + 1; });
  Gate slow_child(a);
  on(a, [&] { return x + 2; });
  const Tensor second = on(b, [&] { return x + 3; });
  integers_of(counting_on(device, order_length));
  EXPECT_FALSE(ready_event(first).is_done() || ready_event(second).is_done());

  before.open();
  ready_event(second).wait();
  const Event joined = parent.stream().record();
  EXPECT_EQ(integers_of(second), counting(order_length, 3));
  EXPECT_FALSE(joined.is_done());
  slow_child.open();
  joined.wait();
  EXPECT_TRUE(ready_event(first).is_done());
}

TEST_F(Order, AStreamWaitsForAnEventAndACallbackForItsOwnAlone) {
  Gate gate(a);
  b.wait(a.record());
  const Event late = b.record();
  std::promise<std::thread::id> late_call;
  late.add_callback([&](const std::exception_ptr&) { late_call.set_value(std::this_thread::get_id()); });

  const Stream c(device);
  Gate short_gate(c);
  std::promise<void> early_call;
  c.record().add_callback([&](const std::exception_ptr&) { early_call.set_value(); });
  short_gate.open();
  early_call.get_future().get();
  EXPECT_FALSE(late.is_done());
  gate.open();
  EXPECT_NE(late_call.get_future().get(), std::this_thread::get_id());
}

TEST_F(Order, AFrozenBufferIsReadAfterItsStreamHasFilledIt) {
  Gate gate(a);
  const Tensor frozen = on(a, [&] {
    WritableBuffer buffer({order_length}, int64, {.device = device});
    SimulatedDevice::enqueue(buffer.stream(),
                             [data = buffer.data<std::int64_t>()] { std::fill_n(data, order_length, 4); });
    return std::move(buffer).freeze();
  });
  const Tensor total = on(b, [&] { return sum(frozen); });
  integers_of(x * 2);
  gate.open();
  EXPECT_EQ(total.item<std::int64_t>(), 4 * order_length);
}

TEST_F(Order, ARawPointerCoversTheWorkQueuedWhileItWasValid) {
  std::int64_t seen = 0;
  const auto* data = [&] {
    const StreamScope scope(a);
    return TensorOf<std::int64_t>(x).data();
  }();
  a.synchronize();
  Gate gate(a);
  SimulatedDevice::enqueue(a, [&seen, data] { seen = data[9]; });
  x.delete_();
  EXPECT_EQ(integers_of(on(b, [&] { return sevens(order_length); }))[9], 7);
  gate.open();
  a.synchronize();
  EXPECT_EQ(seen, 9);
}

TEST_F(Order, QueuedWorkIsBounded) {
  constexpr int rounds = 3000;
  const Tensor tiny = counting_on(device, 4);
  Gate gate(a);
  std::atomic<int> launched = 0;
  std::thread producer([&] {
    const StreamScope scope(a);
    for (; launched < rounds; ++launched) eval(tiny + 1);
  });
  // Until it stalls. Meanwhile other streams go on.
  for (int seen = -1; launched < 1000 || seen != launched; std::this_thread::sleep_for(std::chrono::milliseconds(50)))
    seen = launched;
  EXPECT_EQ(integers_of(x + 1), counting(order_length, 1));
  EXPECT_LT(launched, 1200);
  gate.open();
  producer.join();
  a.synchronize();
  EXPECT_LT(gpu.longest_queue(), 1200);
}

}  // namespace
}  // namespace tenure::test
