// Streams and events, as far as they show on any device. tests/internal/order_test.cpp holds streams up to see more.

#include <algorithm>
#include <future>
#include <thread>

#include "conformance/harness/device_test.hpp"
#include "support/counting.hpp"
#include "tenure/detail/handle.hpp"

namespace tenure::test {
namespace {

TENURE_RUNTIME_SUITE(Streams);

TEST_P(Streams, AScopeIsCurrentForItsThreadAndDevice) {
  const Stream outside = Stream::current(device());
  const Device other = device_named(GetParam().device == "cpu" ? "simulated" : "cpu");
  const Stream elsewhere = Stream::current(other);
  {
    const StreamScope scope(device());
    EXPECT_NE(scope.stream(), outside);
    EXPECT_EQ(scope.stream().device(), device());
    EXPECT_EQ(Stream::current(device()), scope.stream());
    EXPECT_EQ(native_stream(device()), scope.stream().native_handle());
    EXPECT_EQ(Stream::current(other), elsewhere);
    EXPECT_EQ(std::async(std::launch::async, [] { return Stream::current(device()); }).get(), outside);
  }
  EXPECT_EQ(Stream::current(device()), outside);
}

TEST_P(Streams, ScopesCloseInAnyOrder) {
  const Stream outside = Stream::current(device());
  StreamScope first(device());
  StreamScope second(device());
  first.close();
  EXPECT_EQ(Stream::current(device()), second.stream());
  std::thread([&] { second.close(); }).join();
  EXPECT_EQ(Stream::current(device()), outside);
}

TEST_P(Streams, ClosingStartsTheFinalResultsFused) {
  const Tensor x = counting_on(device(), 10000);
  reset_stats(device());
  StreamScope scope(device());
  const Tensor doubled = x * 2;
  const Tensor result = doubled + 1;
  EXPECT_EQ(stats(device()).launches, 0);
  scope.close();
  EXPECT_EQ(stats(device()).launches, 1);
  EXPECT_TRUE(buffer_info(result).is_resident);
  EXPECT_FALSE(buffer_info(doubled).is_resident);
  EXPECT_EQ(integers_of(result), counting(10000, 1, 2));
  EXPECT_EQ(integers_of(doubled), counting(10000, 0, 2));
}

TEST_P(Streams, AnExceptionLeavesTheResultsPending) {
  Tensor result = counting_on(device(), 10);
  const auto fail_in_scope = [&] {
    const StreamScope scope(device());
    result = result * 3;
    throw std::runtime_error("stop");
  };
  EXPECT_THROW(fail_in_scope(), std::runtime_error);
  EXPECT_FALSE(buffer_info(result).is_resident);
  EXPECT_EQ(integers_of(result), counting(10, 0, 3));
}

TEST_P(Streams, ThePoolReusesStreamsAndThenSharesThem) {
  std::vector<Stream> streams;
  Tensor total = counting_on(device(), 100);
  for (int i = 0; i < 40; ++i) {
    const StreamScope scope(streams.emplace_back(device()));
    total = total + 1;
  }
  EXPECT_EQ(std::ranges::count(streams.begin(), streams.begin() + 32, streams[0]), 1);
  EXPECT_EQ(std::ranges::count(streams.begin(), streams.begin() + 32, streams[39]), 1);
  EXPECT_EQ(integers_of(total), counting(100, 40));
}

TEST_P(Streams, EventsAreTimedInOrder) {
  const Tensor x = counting_on(device(), 1 << 20);
  const StreamScope scope(device());
  const Event start = scope.stream().record();
  const Tensor y = cumulative_sum(x);
  const Event middle = scope.stream().record();
  const Tensor copy = to_memory_space(y, MemorySpace::Host, {.blocking = false});
  const Event end = scope.stream().record();
  EXPECT_GT(middle.seconds_since(start), 0);
  EXPECT_GT(end.seconds_since(middle), 0);
  EXPECT_TRUE(start.is_done() && middle.is_done() && end.is_done() && ready_event(copy).is_done());
  EXPECT_THROW(ready_event(y).seconds_since(start), ValueError);
  const Device other = device_named(GetParam().device == "cpu" ? "simulated" : "cpu");
  EXPECT_THROW(Stream(other).record().seconds_since(start), DeviceError);
}

TEST_P(Streams, EventsCarryErrors) {
  const Tensor x = counting_on(device(), 10);
  const auto outcome_of = [](const Event& event) {
    const auto outcome = std::make_shared<std::promise<void>>();
    event.add_callback(
        [outcome](const std::exception_ptr& error) { error ? outcome->set_exception(error) : outcome->set_value(); });
    return outcome->get_future();
  };
  EXPECT_NO_THROW(outcome_of(ready_event(x[x])).get());
  const Tensor bad = x[x + 1];
  EXPECT_THROW(outcome_of(ready_event(bad)).get(), IndexError);
  EXPECT_THROW(ready_event(bad).wait(), IndexError);
  EXPECT_THROW(copy_to_host_async(bad).wait(), IndexError);
  EXPECT_THROW(integers_of(to_memory_space(bad, MemorySpace::PinnedHost, {.blocking = false})), IndexError);

  const StreamScope scope(device());
  const StreamScope target(device_named(GetParam().device == "cpu" ? "simulated" : "cpu"));
  const Tensor moved = bad.to_device(target.stream().device(), {.blocking = false});
  EXPECT_THROW(scope.stream().synchronize(), IndexError);
  EXPECT_THROW(target.stream().synchronize(), IndexError);
  EXPECT_THROW(ready_event(moved).wait(), IndexError);
  EXPECT_THROW(integers_of(moved + 1), IndexError);
  EXPECT_NO_THROW(scope.stream().synchronize());
}

/// Each thread takes a tensor that another has left, works on it in one of several ways, and leaves the result. Row `r`
/// of a tensor that has been worked on `n` times counts up from `n + r * columns`.
TEST_P(Streams, EightThreadsOverSeveralStreams) {
  constexpr std::int64_t rows = 8;
  constexpr std::int64_t columns = 4096;
  struct Item {
    Tensor value;
    std::int64_t steps;
  };
  const std::vector<Stream> streams = {Stream(device()), Stream(device()), Stream(device()), Stream::current(device())};
  const Tensor one = ones({}, on_device(int64));
  const Handle hits(zeros({8}, on_device(int64)));
  std::mutex mutex;
  std::vector<Item> shelf(6, {reshape(counting_on(device(), rows * columns), {rows, columns}), 0});
  std::atomic<int> callbacks = 0;
  constexpr int rounds = 60;

  const auto work = [&](int thread) {
    std::mt19937 random(thread);
    for (int round = 0; round < rounds; ++round) {
      const StreamScope scope(streams[random() % streams.size()]);
      Item item = [&] {
        const std::lock_guard lock(mutex);
        return shelf[random() % shelf.size()];
      }();
      Tensor& x = item.value;
      switch (random() % 6) {
        case 0: x = x + one; break;
        case 1: x = to_memory_space(x, MemorySpace::PinnedHost, {.blocking = false}) + 1; break;
        case 2:
          x = to_memory_space(x + 1, MemorySpace::Host, {.blocking = false}).to_device(device(), {.blocking = false});
          break;
        case 3: x = x.to_device(Device("cpu"), {.blocking = false}).to_device(device(), {.blocking = false}) + 1; break;
        case 4: {
          std::vector<Tensor> halves;
          for (const Slice& half : {slice(0, rows / 2), slice(rows / 2, rows)}) {
            const StreamScope child(device());
            halves.push_back(x[half] + 1);
          }
          x = concat(halves);
          break;
        }
        default:
          for (std::int64_t row = 0; row < rows; ++row) {
            const StreamScope turn(streams[random() % streams.size()]);
            x.set(row, x[row] + 1);
          }
      }
      ++item.steps;
      hits.index({slice(thread, thread + 1)}).update([](const Tensor& count) { return count + 1; });
      scope.stream().record().add_callback([&](const std::exception_ptr& error) { callbacks += error ? 0 : 1; });
      if (random() % 4 == 0) {
        EXPECT_EQ(integers_of(x), counting(rows * columns, item.steps));
      }
      const std::lock_guard lock(mutex);
      shelf[random() % shelf.size()] = item;
    }
  };
  std::vector<std::thread> threads;
  threads.reserve(8);
  for (int thread = 0; thread < 8; ++thread) threads.emplace_back(work, thread);
  for (std::thread& thread : threads) thread.join();

  for (const Item& item : shelf) EXPECT_EQ(integers_of(item.value), counting(rows * columns, item.steps));
  EXPECT_EQ(integers_of(hits.value()), Integers(8, rounds));
  synchronize(device());
  for (int tries = 0; callbacks < 8 * rounds && tries < 60'000; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  EXPECT_EQ(callbacks, 8 * rounds);
}

}  // namespace
}  // namespace tenure::test
