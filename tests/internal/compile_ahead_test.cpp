#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "runtime/threads/thread_pool.hpp"
#include "support/scratch.hpp"
#include "tenure/tenure.hpp"

namespace tenure::test {
namespace {

TEST(CompileAhead, StartsBeforeAStreamedFileIsRead) {
  if (runtime::thread_count() == 1) GTEST_SKIP() << "there is one thread";
  const Device device("cpu");
  const ScratchFolder folder;
  const std::string path = folder.path() / "a.npy";
  save(path, arange(5 << 20, {.dtype = int32, .device = device}));
  const auto loaded_kernels = [&] { return stats(device).compiles + stats(device).cache_hits; };
  const std::int64_t before = loaded_kernels();
  std::atomic<bool> has_waited_in_vain = false;
  // No byte arrives until a kernel is there.
  const auto wait_for_a_kernel = [&](std::uint64_t) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    while (loaded_kernels() == before && !has_waited_in_vain) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      has_waited_in_vain = has_waited_in_vain || std::chrono::steady_clock::now() > deadline;
    }
  };
  const Tensor x = load(path, {device, LoadMode::StreamIfLarge, wait_for_a_kernel});
  EXPECT_EQ(max(((x ^ 1) | 2) & ~x).item<std::int32_t>(), 3);
  EXPECT_FALSE(has_waited_in_vain);
}

}  // namespace
}  // namespace tenure::test
