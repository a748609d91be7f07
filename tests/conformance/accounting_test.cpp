// Exact values of every counter, what reads move, and the memory limit.

#include <thread>

#include "conformance/harness/device_test.hpp"
#include "support/counting.hpp"
#include "support/new_process.hpp"
#include "support/scratch.hpp"
#include "tenure/detail/handle.hpp"
#include "tenure/detail/text.hpp"

namespace tenure::test {
namespace {

Report counters_of(const Device& device) {
  Report counters;
  for (const auto& [name, count] : stats(device).items()) counters.emplace(name, count);
  return counters;
}

TENURE_RUNTIME_SUITE(Accounting);

TEST_P(Accounting, EveryCounterIsExactInANewProcess) {
  const NewProcess process([&] {
    const ScratchFolder folder;
    const std::string path = folder.path() / "x.npy";
    // The harness has left a block of 256 bytes in the pool.
    set_memory_limit(0, device());
    set_memory_limit(std::nullopt, device());
    reset_stats(device());

    save(path, counting_on(device(), 16384));           // 128 KiB up and down; the block is pooled, and reused next.
    const Tensor x = load(path, {.device = device()});  // 128 KiB read and up.
    const Tensor y = x * 2;
    eval(y);      // The first plan, kernel and launch.
    eval(x * 3);  // The same again. Its 128 KiB are pooled at once.
    integers_of(y);
    y[7].item<std::int64_t>();  // From the copy.
    x[7].item<std::int64_t>();  // 8 bytes down.
    Report counters = counters_of(device());
    std::erase_if(counters, [](const auto& counter) { return counter.first.starts_with("plugin_"); });
    return counters;
  });
  Report expected = {{"launches", 2},
                     {"submissions", 2},
                     {"compiles", 1},
                     {"cache_hits", 1},
                     {"plans", 1},
                     {"uploaded_bytes", 262144},
                     {"downloaded_bytes", 262152},
                     {"readbacks", 3},
                     {"scalar_syncs", 1},
                     {"file_read_bytes", 131072},
                     {"mapped_bytes", 0},
                     {"mapped_write_bytes", 0},
                     {"live_bytes", 262144},
                     {"peak_bytes", 393216},
                     {"pooled_bytes", is_pjrt() ? 0 : 131072},
                     {"segments", 0},
                     {"evictions", 0}};
  EXPECT_EQ(process.run(), expected);
  expected["compiles"] = 0;
  expected["cache_hits"] = 2;
  EXPECT_EQ(process.run(), expected);
}

TEST_P(Accounting, OneSubmissionCanHoldSeveralLaunches) {
  const Tensor x = counting_on(device(), 10000);
  const Tensor y = counting_on(device(), 20000);
  reset_stats(device());
  eval(x + 1, y + 1);
  EXPECT_EQ(stats(device()).launches, is_pjrt() ? 1 : 2);
  EXPECT_EQ(stats(device()).submissions, 1);
  EXPECT_EQ(stats(device()).readbacks + stats(device()).downloaded_bytes, 0);
}

TEST_P(Accounting, ThreadsShareOneDownload) {
  constexpr std::int64_t length = 500'000;
  const Tensor x = counting_on(device(), length) + 1;
  reset_stats(device());
  std::vector<std::thread> threads;
  threads.reserve(8);
  for (int i = 0; i < 8; ++i) threads.emplace_back([&] { EXPECT_EQ(integers_of(x), counting(length, 1)); });
  for (std::thread& thread : threads) thread.join();

  const Tensor matrix = reshape(x, {1000, 500});
  EXPECT_EQ(integers_of(x[slice(10, 20)]), counting(10, 11));
  EXPECT_EQ(integers_of(matrix.index({slice(), 3})), counting(1000, 4, 500));
  EXPECT_EQ(integers_of(flip(x)), counting(length, length, -1));
  EXPECT_EQ(integers_of(matrix_transpose(matrix.index({slice(0, 2), slice(0, 2)}))), (Integers{1, 501, 2, 502}));
  EXPECT_NE(to_string(matrix).find("500000"), std::string::npos);
  EXPECT_EQ(stats(device()).readbacks, 1);
  EXPECT_EQ(stats(device()).downloaded_bytes, 8 * length);
}

TEST_P(Accounting, PartsMoveOnlyWhatTheyNeedAndOnlyOnce) {
  const Tensor x = reshape(counting_on(device(), 1'000'000), {1000, 1000});
  reset_stats(device());
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(x.index({3, 4}).item<std::int64_t>(), 3004);
    EXPECT_NE(to_string(x).find("999999"), std::string::npos);
    EXPECT_EQ(stats(device()).downloaded_bytes, 8 + 36 * 8);
    EXPECT_EQ(stats(device()).scalar_syncs, 1);
  }
}

TEST_P(Accounting, ADownloadCanStartEarly) {
  const Tensor x = counting_on(device(), 1000) * 2;
  reset_stats(device());
  copy_to_host_async(x).wait();
  EXPECT_EQ(stats(device()).downloaded_bytes, device().kind() == "cpu" ? 0 : 8000);
  EXPECT_EQ(integers_of(x), counting(1000, 0, 2));
  EXPECT_EQ(stats(device()).downloaded_bytes, 8000);
  EXPECT_EQ(stats(device()).readbacks, 1);
}

TEST_P(Accounting, HostSpacesCountOnlyAtTheBorder) {
  for (const MemorySpace space : {MemorySpace::PinnedHost, MemorySpace::Host}) {
    const std::int64_t live_bytes = stats(device()).live_bytes;
    reset_stats(device());
    const Tensor parked = to_memory_space(counting_on(device(), 1000), space);
    EXPECT_EQ(stats(device()).live_bytes, live_bytes);
    EXPECT_EQ(integers_of(parked), counting(1000));
    EXPECT_EQ(stats(device()).downloaded_bytes, 8000);
    EXPECT_EQ(stats(device()).readbacks, 0);
    parked[slice(0, 10)].to_device(device());
    EXPECT_EQ(stats(device()).uploaded_bytes, 8080);
  }
}

TEST_P(Accounting, LentMemoryIsReadAfresh) {
  if (is_pjrt()) GTEST_SKIP() << "its memory has no addresses";
  const Handle x(counting_on(device(), 4));
  EXPECT_EQ(integers_of(x.value()), counting(4));
  reset_stats(device());
  {
    const SharedMemory lent = x.share();
    for (int read = 0; read < 2; ++read) integers_of(x.value());
  }
  for (int read = 0; read < 2; ++read) integers_of(x.value());
  EXPECT_EQ(stats(device()).readbacks, 3);
}

TEST_P(Accounting, TheLimitFreesThePoolThenRefusesAndTheDeviceStillWorks) {
  const NewProcess process([&] {
    set_memory_limit(10 * mebibyte, device());
    const auto block = [&](std::int64_t mebibytes) {
      Tensor x = full({mebibytes * mebibyte}, 1, on_device(uint8));
      eval(x);
      return x;
    };
    block(7);
    const Tensor kept = block(6);
    // What an operation reads cannot be spilled.
    const Tensor refused = kept[slice(0, 5 * mebibyte)] + 1;
    try {
      eval(refused);
      ADD_FAILURE() << "the limit was passed";
    } catch (const MemoryError& error) {
      EXPECT_EQ(error.what(), device().name() +
                                  " is out of memory: 5.0 MiB asked for, 6.0 MiB in use, 10.0 MiB allowed "
                                  "by the memory limit");
    }
    EXPECT_EQ(block(4)[-1].item<std::uint8_t>(), 1);
    const Stats limited = stats(device());
    EXPECT_EQ(sum(kept).item<std::uint64_t>(), 6 * mebibyte);
    set_memory_limit(std::nullopt, device());
    EXPECT_EQ(integers_of(astype(refused[slice(0, 2)], int64)), (Integers{2, 2}));
    eval(refused);
    return Report{{"peak", limited.peak_bytes}, {"held", limited.live_bytes + limited.pooled_bytes}};
  });
  EXPECT_EQ(process.run(), (Report{{"peak", 10 * mebibyte}, {"held", (is_pjrt() ? 6 : 10) * mebibyte}}));
}

TEST(Sizes, AreParsed) {
  EXPECT_EQ(parse_size("1048576"), mebibyte);
  for (const char* text : {"256M", "256MiB", "256 mib", "0.25G"}) EXPECT_EQ(parse_size(text), 256 * mebibyte) << text;
  EXPECT_EQ(parse_size("1.5GB"), 1'500'000'000);
  for (const char* text : {"", "MiB", "-1", "1e3", "nan", "inf", "1XB", "1MiBs", "99999999999T"})
    EXPECT_THROW(parse_size(text), ValueError) << text;
}

}  // namespace
}  // namespace tenure::test
