#include <gtest/gtest.h>

#include <cstring>
#include <random>
#include <thread>

#include "base/constants.hpp"
#include "internal/test_backend.hpp"
#include "runtime/threads/thread_pool.hpp"
#include "runtime/transfer/transfer.hpp"
#include "tenure/tenure.hpp"

namespace tenure::testing {
namespace {

struct Pool : ::testing::Test {
  ForwardingBackend backend;
  runtime::MemoryPool pool{backend, MemorySpace::Device, "test"};
};

TEST_F(Pool, ReusesABlockForANearbySize) {
  const runtime::Address first = pool.allocate(100000)->address();
  const auto second = pool.allocate(99000);
  EXPECT_EQ(second->address(), first);
  EXPECT_EQ(backend.allocations, 1);
  EXPECT_EQ(pool.use().live_bytes, 99000);
  EXPECT_EQ(pool.use().peak_bytes, 100000);
  EXPECT_EQ(pool.use().pooled_bytes, 0);
}

TEST_F(Pool, StaysBoundedWhileSizesGrow) {
  for (std::size_t size = 1; size <= 200; ++size) pool.allocate(size * mebibyte);
  EXPECT_LE(pool.use().pooled_bytes, 400 * mebibyte);
}

TEST_F(Pool, SettlesInALoopOverShrinkingSizes) {
  const auto loop = [&] {
    const auto held = pool.allocate(128 * mebibyte);
    for (std::size_t size = 64; size >= 16; --size) pool.allocate(size * mebibyte);
  };
  loop();
  loop();
  const auto allocations = static_cast<int>(backend.allocations);
  loop();
  EXPECT_EQ(backend.allocations, allocations);
}

TEST_F(Pool, GivesUpItsBlocksBeforeItFailsAndThenNamesTheAmounts) {
  pool.set_limit(16 * mebibyte);
  pool.allocate(3 * mebibyte);
  const auto large = pool.allocate(14 * mebibyte);
  EXPECT_EQ(backend.releases, 1);
  try {
    pool.allocate(4 * mebibyte);
    FAIL() << "the allocation succeeded";
  } catch (const MemoryError& error) {
    EXPECT_STREQ(error.what(),
                 "test is out of memory: 4.0 MiB asked for, 14.0 MiB in use, 16.0 MiB allowed by the memory limit");
  }
  EXPECT_NE(pool.allocate(mebibyte)->address(), 0);
}

TEST(Driver, GetsThePoolsMemoryWhenItRunsOut) {
  struct Hungry final : ForwardingBackend {
    std::unique_ptr<runtime::LoadedKernel> load(const std::string& binary, const ir::Kernel& kernel) override {
      if (releases == 0) throw MemoryError("no room for a kernel");
      return ForwardingBackend::load(binary, kernel);
    }
  };
  TestContext context(Device("cpu"), std::make_unique<Hungry>());
  context.pool().allocate(mebibyte);
  EXPECT_EQ((resident(context, uint8, {2}) & 0).to_vector<std::uint8_t>(), (std::vector<std::uint8_t>{0, 0}));
}

struct Bytes final : runtime::ByteSource, runtime::ByteSink {
  void read_at(std::uint64_t offset_bytes, std::span<std::byte> destination) const override {
    if (offset_bytes + destination.size() > content.size()) throw FileError("too short");
    std::memcpy(destination.data(), content.data() + offset_bytes, destination.size());
  }

  void write(std::span<const std::byte> bytes) override { content.insert(content.end(), bytes.begin(), bytes.end()); }

  std::vector<std::byte> content;
};

TEST(Staging, CarriesEverySizeBothWaysAndSurvivesAFailedRead) {
  auto backend = std::make_unique<ForwardingBackend>();
  backend->own_properties.is_host = false;
  TestContext context(Device("cpu"), std::move(backend));
  std::mt19937 random(2);
  for (const std::size_t size_bytes : {std::size_t{1}, 2 * mebibyte, 2 * mebibyte + 1, 37 * mebibyte + 5}) {
    Bytes source;
    source.content.resize(size_bytes);
    for (std::size_t i = 0; i < size_bytes; i += 97) source.content[i] = static_cast<std::byte>(random());
    EXPECT_THROW(runtime::upload(context, {&source, {uint8, {std::ssize(source.content) + 1}}}), FileError);
    EXPECT_EQ(context.pool().use().live_bytes, 0);

    const auto buffer = runtime::upload(context, {&source, {uint8, {std::ssize(source.content)}}});
    Bytes sink;
    runtime::download(sink, runtime::place_of(context, buffer));
    EXPECT_TRUE(sink.content == source.content) << size_bytes;
  }
}

TEST(ThreadPool, RunsEachTaskOnce) {
  std::vector<int> runs(10000);
  runtime::parallel_for(runs.size(), [&](std::size_t task) { ++runs[task]; });
  EXPECT_EQ(runs, std::vector<int>(runs.size(), 1));
}

TEST(ThreadPool, KeepsShortJobsOfSeveralCallersApart) {
  const auto call_often = [] {
    for (std::size_t count = 0; count < 3000; ++count) {
      std::vector<int> runs(count % 40);
      runtime::parallel_for(runs.size(), [&](std::size_t task) { ++runs[task]; });
      ASSERT_EQ(runs, std::vector<int>(runs.size(), 1));
    }
  };
  const std::jthread other(call_often);
  call_often();
}

/// Takes whole graphs, and fills each output with the number of the graph's nodes.
class GraphBackend final : public ForwardingBackend {
 public:
  struct Program final : runtime::GraphProgram {
    explicit Program(ir::Graph graph) : graph(std::move(graph)) {}
    std::string describe(const std::vector<runtime::Slot>& /*slots*/) const override { return "one whole graph\n"; }

    void run(runtime::Context& context, runtime::Stream&, std::vector<runtime::Slot>& slots) override {
      for (std::size_t node = 0; node < graph.size(); ++node) {
        if (!graph[node].is_output) continue;
        const std::size_t size_bytes = byte_size(graph[node].operation.shape, graph[node].operation.dtype);
        slots[node].buffer = context.pool().allocate(size_bytes);
        std::memset(runtime::host_pointer(slots[node].buffer->address()), static_cast<int>(graph.size()), size_bytes);
      }
    }

    ir::Graph graph;
  };

  std::unique_ptr<runtime::GraphProgram> compile_graph(const ir::Graph& graph) override {
    return std::make_unique<Program>(graph);
  }
};

TEST(GraphSeam, ABackEndCanTakeGraphsBeforeFusion) {
  TestContext context(Device("pjrt"), std::make_unique<GraphBackend>());
  const Tensor x = resident(context, uint8, {2, 3});
  for (const int scalar : {1, 2}) {
    // An input, a scalar, an addition and a reduction.
    const Tensor y = max(x + scalar, {.axis = 1});
    EXPECT_EQ(explain(y), "on pjrt:0:\none whole graph\n");
    EXPECT_EQ(y.to_vector<std::uint8_t>(), (std::vector<std::uint8_t>{4, 4}));
  }
  EXPECT_EQ(context.counters().plans, 1);
  EXPECT_EQ(context.counters().compiles + context.counters().cache_hits, 0);
}

}  // namespace
}  // namespace tenure::testing
