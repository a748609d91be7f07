// What a tensor says of its memory, copies between devices and spaces, deleting, and the C++ ways in and out.

#include <algorithm>
#include <array>

#include "conformance/harness/device_test.hpp"
#include "support/counting.hpp"
#include "support/simulated_device.hpp"
#include "tenure/detail/handle.hpp"

namespace tenure::test {
namespace {

constexpr std::array spaces = {MemorySpace::Device, MemorySpace::PinnedHost, MemorySpace::Host};

TENURE_RUNTIME_SUITE(Buffers);

TEST_P(Buffers, ReportWhereTheyAreAndWhatMadeThem) {
  const Tensor x = reshape(counting_on(device(), 12), {3, 4});
  const BufferInfo input = buffer_info(x);
  EXPECT_EQ(input.device, device());
  EXPECT_EQ(input.memory_space, MemorySpace::Device);
  EXPECT_EQ(input.strides, (Shape{4, 1}));
  EXPECT_EQ(input.size_bytes, 96);
  EXPECT_TRUE(input.is_resident);
  EXPECT_EQ(input.producer, "");

  const BufferInfo view = buffer_info(flip(matrix_transpose(x), {.axis = 0})[slice(0, 2)]);
  EXPECT_EQ(view.strides, (Shape{-1, 4}));
  EXPECT_EQ(view.size_bytes, 96);
  EXPECT_EQ(view.allocation_id, input.allocation_id);

  const Tensor y = sum(x * x, {.axis = 1});
  const std::string plan = explain(y);
  const BufferInfo pending = buffer_info(y);
  EXPECT_FALSE(pending.is_resident || pending.allocation_id || pending.size_bytes > 0);
  ready_event(y).wait();
  const BufferInfo result = buffer_info(y);
  EXPECT_TRUE(result.is_resident);
  EXPECT_EQ(result.size_bytes, 24);
  EXPECT_NE(result.allocation_id.value(), input.allocation_id.value());
  EXPECT_NE(result.producer.find("sum"), std::string::npos);
  EXPECT_NE(plan.find(result.producer), std::string::npos);
}

TEST_P(Buffers, CopyBetweenEveryPairOfPlaces) {
  static const Device second_gpu = SimulatedDevice().device();
  // Empty, small, and more than one piece of the staging ring.
  for (const std::int64_t length : {0, 6, 600'000}) {
    const Tensor x = counting_on(device(), length);
    for (const bool blocking : {true, false}) {
      for (const MemorySpace from : spaces) {
        for (const Device& target : {device(), Device("cpu"), second_gpu}) {
          for (const MemorySpace to : spaces) {
            SCOPED_TRACE(testing::Message() << length << ' ' << blocking << ' ' << memory_space_name(from) << " to "
                                            << target << ' ' << memory_space_name(to));
            const Tensor there = to_memory_space(x + 1, from, {blocking}).to_device(target, {to, blocking});
            ASSERT_EQ(there.device(), target);
            ASSERT_EQ(there.memory_space(), to);
            const Tensor back = (there * 2).to_device(device(), {from, blocking});
            ASSERT_EQ(integers_of(back), counting(length, 2, 2));
            ASSERT_EQ(integers_of(there), counting(length, 1));
          }
        }
      }
    }
  }
}

TEST_P(Buffers, CopyViews) {
  const Tensor x = counting_on(device(), 100);
  for (const bool blocking : {true, false}) {
    for (const MemorySpace space : spaces) {
      const Tensor held = to_memory_space(x, space, {blocking});
      for (const MemorySpace to : spaces) {
        EXPECT_EQ(integers_of(to_memory_space(held[slice(10, 20)], to, {blocking})), counting(10, 10));
        EXPECT_EQ(integers_of(to_memory_space(flip(held), to, {blocking})), counting(100, 99, -1));
      }
    }
  }
}

TEST_P(Buffers, AssigningToATensorInHostMemoryLeavesItsCopiesAlone) {
  const Tensor pinned = to_memory_space(counting_on(device(), 4), MemorySpace::PinnedHost);
  Tensor changed = pinned;
  changed.set(1, 9);
  EXPECT_EQ(integers_of(changed), (Integers{0, 9, 2, 3}));
  EXPECT_EQ(integers_of(pinned), counting(4));
  EXPECT_EQ(asarray(pinned).memory_space(), MemorySpace::PinnedHost);
  EXPECT_EQ(pinned.to_device(device()).memory_space(), MemorySpace::Device);
}

TEST_P(Buffers, ACopyInFlightDoesNotSeeALaterAssignment) {
  for (const MemorySpace space : {MemorySpace::PinnedHost, MemorySpace::Host}) {
    Tensor x = counting_on(device(), 300'000);
    const Tensor copy = [&] {
      const StreamScope scope(device());
      return to_memory_space(x, space, {.blocking = false});
    }();
    x.set(-1, 0);
    eval(x);
    EXPECT_EQ(integers_of(copy), counting(300'000));
  }
}

TEST_P(Buffers, DeletingFreesTheMemoryAndSparesOtherValues) {
  constexpr std::int64_t length = 100'000;
  synchronize(device());
  const std::int64_t live_bytes = stats(device()).live_bytes;
  Tensor x = counting_on(device(), length);
  const Tensor in_flight = x + 1;
  eval(in_flight);
  const Tensor pending = sum(x);
  EXPECT_FALSE(x.is_deleted());
  x.delete_();
  x.delete_();
  EXPECT_TRUE(x.is_deleted());
  EXPECT_EQ(stats(device()).live_bytes - live_bytes, 8 * length + 8);
  eval(counting_on(device(), length) * 0);
  EXPECT_EQ(integers_of(in_flight), counting(length, 1));
  EXPECT_EQ(pending.item<std::int64_t>(), length * (length - 1) / 2);

  EXPECT_EQ(x.shape(), Shape{length});
  EXPECT_NE(repr(x).find("deleted"), std::string::npos);
  const std::vector<std::function<void()>> uses = {
      [&] { x + 1; },          [&] { in_flight + x; },         [&] { x[0]; },
      [&] { in_flight[x]; },   [&] { x.set(slice(), 1); },     [&] { integers_of(x); },
      [&] { eval(x); },        [&] { x.to_device(device()); }, [&] { buffer_info(x); },
      [&] { ready_event(x); }, [&] { data_pointer(x); },       [&] { Handle{x}; },
  };
  for (std::size_t use = 0; use < uses.size(); ++use) EXPECT_THROW(uses[use](), ValueError) << use;
}

TEST_P(Buffers, ATypedViewChecksItsDtype) {
  const Tensor x = reshape(counting_on(device(), 6), {2, 3});
  EXPECT_THROW(TensorOf<float>{x}, TypeError);
  const TensorOf<std::int64_t> typed(x * 2);
  EXPECT_EQ(typed.at({1, -1}), 10);
  EXPECT_THROW(typed.at({2, 0}), IndexError);
  const HostSpan<std::int64_t> host = TensorOf<std::int64_t>(typed + 1).to_host();
  EXPECT_EQ(Integers(host.begin(), host.end()), counting(6, 1, 2));
  if (is_pjrt()) {
    EXPECT_THROW(typed.data(), ValueError);
  } else {
    EXPECT_EQ(TensorOf<std::int64_t>(typed[1]).data(), typed.data() + 3);
  }
}

TEST_P(Buffers, AHostCopyOutlivesAnAssignment) {
  Tensor x = counting_on(device(), 100'000);
  const HostSpan<std::int64_t> before = TensorOf<std::int64_t>(x).to_host();
  x.set(5, -1);
  EXPECT_EQ(integers_of(x)[5], -1);
  EXPECT_EQ(before[5], 5);
}

TEST_P(Buffers, ForeignMemoryIsReleasedOnce) {
  if (is_pjrt()) GTEST_SKIP() << "its memory has no addresses";
  const Tensor owner = counting_on(device(), 50);
  const void* data = data_pointer(owner);
  int releases = 0;
  const PointerOptions options{device(), [&](void* released) { releases += released == data ? 1 : 100; }, true};
  {
    const Tensor doubled = from_pointer(data, int64, {5, 10}, options) * 2;
    EXPECT_EQ(releases, 0);
    EXPECT_EQ(integers_of(doubled), counting(50, 0, 2));
  }
  EXPECT_EQ(releases, 1);
  EXPECT_THROW(from_pointer(data, int64, {-1}, options), ValueError);
  EXPECT_EQ(releases, 2);
}

TEST_P(Buffers, ForeignMemoryMayHaveAnyStrides) {
  if (is_pjrt()) GTEST_SKIP() << "its memory has no addresses";
  const TensorOf<std::int64_t> owner(counting_on(device(), 12));
  const auto shared = [&](std::int64_t first, const Shape& shape, const Shape& strides) {
    return integers_of(from_pointer(owner.data() + first, shape, {.device = device(), .strides = strides}) + 0);
  };
  using Values = std::vector<std::int64_t>;
  EXPECT_EQ(shared(1, {2, 3}, {1, 4}), (Values{1, 5, 9, 2, 6, 10}));
  EXPECT_EQ(shared(11, {2, 2}, {-5, 0}), (Values{11, 11, 6, 6}));
  EXPECT_THROW(shared(0, {2, 3}, {1}), ValueError);
}

TEST(ForeignMemory, AResultThatEqualsItsOperandDoesNotFollowLaterWrites) {
  std::vector<std::uint64_t> values = {1, 2, 3};
  const Tensor x = from_pointer(values.data(), {1, 3});
  const std::vector<Tensor> results = {sum(x, 0),
                                       max(x, 0),
                                       nansum(x, 0),
                                       cumsum(x, 0),
                                       cumulative_max(x),
                                       concat({x}),
                                       stack({x}),
                                       +x,
                                       abs(x),
                                       floor(x),
                                       round(x),
                                       conj(x),
                                       clip(x),
                                       pow(x, 1),
                                       nan_to_num(x),
                                       tile(x, {1}),
                                       repeat(x, 1),
                                       roll(x, {0}),
                                       pad(x, {{0, 0}}),
                                       pad(x, {{0, 0}}, {.mode = "edge"}),
                                       resize(x, {3}),
                                       take(x, 0, 0),
                                       append(x, x[slice(0, 0)]),
                                       meshgrid({x})[0],
                                       fft::fftshift(x, {.axes = 0})};
  const std::vector<std::uint64_t> before = values;
  values[0] = 9;
  for (std::size_t at = 0; at < results.size(); ++at) EXPECT_EQ(results[at].to_vector<std::uint64_t>(), before) << at;
}

TEST_P(Buffers, AWritableBufferFreezesWithNoCopy) {
  static_assert(!std::is_copy_constructible_v<WritableBuffer> && std::is_nothrow_move_constructible_v<WritableBuffer>);
  for (const MemorySpace space : spaces) {
    if (is_pjrt() && space == MemorySpace::Device) {
      EXPECT_THROW(WritableBuffer({2}, int64, {device(), space}), ValueError);
      continue;
    }
    WritableBuffer buffer({2, 3}, int64, {device(), space});
    EXPECT_EQ(buffer.size_bytes(), 48);
    EXPECT_THROW(buffer.data<float>(), TypeError);
    auto* data = buffer.data<std::int64_t>();
    const bool is_on_host = space != MemorySpace::Device || device().kind() == "cpu";
    if (is_on_host) std::ranges::copy(counting(6), data);
    reset_stats(device());
    const Tensor x = std::move(buffer).freeze();
    EXPECT_EQ(data_pointer(x), data);
    EXPECT_EQ(x.memory_space(), space);
    EXPECT_EQ(stats(device()).launches + stats(device()).uploaded_bytes, 0);
    EXPECT_THROW(buffer.data(), ValueError);  // NOLINT(bugprone-use-after-move)
    if (is_on_host) {
      EXPECT_EQ(integers_of(x + 1), counting(6, 1));
    }
  }
}

}  // namespace
}  // namespace tenure::test
