// Handles, and the memory that they share with other libraries.
#include <thread>

#include "conformance/harness/device_test.hpp"
#include "tenure/detail/handle.hpp"

namespace tenure::test {
namespace {

using Values = std::vector<std::int64_t>;

Values contents_of(const Handle& handle) { return handle.value().to_vector<std::int64_t>(); }

TENURE_RUNTIME_SUITE(Handles);

TEST_P(Handles, ViewsWriteThrough) {
  const Handle x(reshape(arange(6, on_device()), {2, 3}));
  const Handle columns = x.view(matrix_transpose).value();
  const Handle element = x.index({0, 1});
  columns.index({1}).set({}, 9);
  EXPECT_EQ(contents_of(x), (Values{0, 9, 2, 3, 9, 5}));
  EXPECT_EQ(contents_of(element), Values{1});
  EXPECT_FALSE(columns.view([](const Tensor& t) { return reshape(t, {6}); }).has_value());
  EXPECT_THROW(x.view([](const Tensor& t) { return broadcast_to(t, {2, 2, 3}); }).value().set({}, 1), ValueError);
  EXPECT_THROW(x.read_only().index({0}).set({}, 1), ValueError);
}

TEST_P(Handles, UpdatesAreAtomic) {
  const Handle x(zeros({3, 20'000}, on_device(int64)));
  {
    std::vector<std::jthread> threads;
    threads.reserve(3);
    for (int thread = 0; thread < 3; ++thread) {
      threads.emplace_back([&] {
        for (int round = 0; round < 50; ++round) {
          x.index({1}).update([](const Tensor& row) { return row + 1; });
          const Tensor seen = x.value();
          EXPECT_TRUE(all(seen[1] == seen[1][0]).item<bool>());
        }
      });
    }
  }
  EXPECT_EQ(contents_of(x.index({slice(), -1})), (Values{0, 150, 0}));
}

TEST_P(Handles, LentMemoryFollowsItsHandleAndIsNotFreed) {
  if (is_pjrt()) GTEST_SKIP() << "its memory has no addresses";
  std::optional<Handle> x(arange(100'000, on_device()));
  const Tensor borrowed = from_shared_memory(x->index({every(-25'000)}).share());
  x->set({-1}, 0);
  EXPECT_EQ(contents_of(x->index({-1})), Values{0});
  x.reset();
  eval(ones({100'000}, on_device(int64)), zeros({100'000}, on_device(int64)));
  EXPECT_EQ((borrowed + 0).to_vector<std::int64_t>(), (Values{0, 74'999, 49'999, 24'999}));
}

TEST_P(Handles, SharingTwiceGivesTheSameMemory) {
  if (is_pjrt()) GTEST_SKIP() << "its memory has no addresses";
  const Handle x(arange(10, on_device()));
  const SharedMemory whole = x.share();
  EXPECT_EQ(x.index({slice(3, 5)}).share().data, static_cast<std::int64_t*>(whole.data) + 3);
}

TEST(HostSharing, ABorrowersWritesReachOnlyTheHandleAndLaterOperations) {
  const Handle x(arange(3, {.device = Device("cpu")}));
  const Tensor before = x.value() * 2;
  const SharedMemory memory = x.share();
  const Tensor during = x.value() * 2;
  static_cast<std::int64_t*>(memory.data)[0] = 7;
  EXPECT_EQ(contents_of(x), (Values{7, 1, 2}));
  EXPECT_EQ(before.to_vector<std::int64_t>(), (Values{0, 2, 4}));
  EXPECT_EQ(during.to_vector<std::int64_t>(), (Values{0, 2, 4}));
}

TEST(HostSharing, ForeignMemoryIsReadAtTheCallAndWrittenWhereItIs) {
  auto owner = std::make_shared<Values>(2000, 1);
  const std::weak_ptr<Values> watch = owner;
  std::optional<Handle> x = Handle::following(
      from_shared_memory({.data = owner->data(), .dtype = int64, .shape = {2000}, .strides = {1}, .owner = owner}));
  const Tensor table = expand_dims(x->value(), 1) * x->value();
  (*owner)[0] = 5;
  EXPECT_EQ(sum(table).item<std::int64_t>(), 4'000'000);
  x->set({1}, 9);
  EXPECT_EQ(contents_of(x->index({slice(0, 3)})), (Values{5, 9, 1}));
  EXPECT_EQ((*owner)[1], 9);
  owner.reset();
  x.reset();
  EXPECT_TRUE(watch.expired());
}

}  // namespace
}  // namespace tenure::test
