// The parts of the Vulkan back end whose mistakes a software device would hide.
#include <gtest/gtest.h>

#include <cstring>
#include <random>
#include <thread>

#include "backends/vulkan/backend.hpp"
#include "backends/vulkan/hazards.hpp"
#include "backends/vulkan/timeline.hpp"
#include "base/environment.hpp"
#include "base/vendor_library.hpp"
#include "kernels/probe.hpp"
#include "support/new_process.hpp"
#include "support/scratch.hpp"
#include "tenure/error.hpp"

namespace tenure::testing {
namespace {

using runtime::Extent;
using Extents = std::vector<Extent>;

TEST(VulkanBarriers, GoOnlyBetweenCommandsThatConflict) {
  vulkan::Hazards hazards;
  const auto needs_barrier = [&](const Extents& reads, const Extents& writes) {
    const runtime::Footprint footprint{reads, writes};
    return hazards.needs_barrier(&footprint);
  };
  const Extent a{1000, 100};
  const Extent b{1100, 100};
  const Extent c{1200, 100};
  EXPECT_FALSE(needs_barrier({a}, {b}));
  EXPECT_FALSE(needs_barrier({a}, {c})) << "two reads, and writes that only touch";
  EXPECT_TRUE(needs_barrier({{1199, 1}}, {})) << "a read after a write";
  EXPECT_FALSE(needs_barrier({c}, {a})) << "the barrier has settled those";
  EXPECT_TRUE(needs_barrier({}, {c})) << "a write after a read";
  EXPECT_TRUE(needs_barrier({}, {c})) << "a write after a write";
  EXPECT_TRUE(hazards.needs_barrier(nullptr));
  EXPECT_TRUE(needs_barrier({a}, {})) << "after a command that may have touched anything";
}

struct VulkanDevice : ::testing::Test {
  void SetUp() override {
    try {
      vulkan::count_devices();
    } catch (const DeviceError& error) {
      GTEST_SKIP() << error.what();
    }
  }
};

TEST_F(VulkanDevice, BlocksAreAlignedAndApartAndTheirGapsMerge) {
  const auto backend = vulkan::make_backend(0);
  std::mt19937 random(3);
  std::map<runtime::Address, std::size_t> blocks;
  const runtime::Address first = backend->allocate(MemorySpace::Device, 256);
  for (int round = 0; round < 2000; ++round) {
    const std::size_t size_bytes = 256 * (1 + random() % (round % 50 == 0 ? 9000 : 400));
    const runtime::Address address = backend->allocate(MemorySpace::Device, size_bytes);
    ASSERT_TRUE(address % 256 == 0 && backend->can_reach(address, size_bytes));
    const auto [block, is_new] = blocks.emplace(address, size_bytes);
    ASSERT_TRUE(is_new);
    ASSERT_TRUE(block == blocks.begin() || std::prev(block)->first + std::prev(block)->second <= address);
    ASSERT_TRUE(std::next(block) == blocks.end() || address + size_bytes <= std::next(block)->first);
    if (blocks.size() < 200) continue;
    const auto freed = std::next(blocks.begin(), static_cast<std::ptrdiff_t>(random() % blocks.size()));
    backend->release(MemorySpace::Device, freed->first, freed->second);
    blocks.erase(freed);
  }
  for (const auto& [address, size_bytes] : blocks) backend->release(MemorySpace::Device, address, size_bytes);
  EXPECT_EQ(backend->allocate(MemorySpace::Device, 1 << 20), first + 256);
  backend->release(MemorySpace::Device, first + 256, 1 << 20);
  backend->release(MemorySpace::Device, first, 256);
  EXPECT_FALSE(backend->can_reach(first, 1));
}

TEST_F(VulkanDevice, TheLimitOnAllocationsIsKeptAndStillHoldsManyBlocks) {
  const test::ScopedVariable limits("TENURE_VULKAN_LIMITS", "allocation_count=16");
  const auto backend = vulkan::make_backend(0);
  const auto count_that_fit = [&](std::size_t size_bytes, std::size_t most) {
    std::vector<runtime::Address> blocks;
    while (blocks.size() < most) {
      const runtime::Address address = backend->allocate(MemorySpace::Device, size_bytes);
      if (address == 0) break;
      blocks.push_back(address);
    }
    for (const runtime::Address address : blocks) backend->release(MemorySpace::Device, address, size_bytes);
    return blocks.size();
  };
  EXPECT_LE(count_that_fit(65 << 20, 20), 16U);
  EXPECT_EQ(count_that_fit(5 << 18, 100), 100U);
}

test::Report fail_behind_a_gate() {
  const vulkan::PhysicalDevice& physical = vulkan::physical_devices().front();
  vulkan::Gpu gpu(physical, physical.abilities);
  const vulkan::Timeline gate(gpu);
  VkSemaphore semaphore = gate.handle();
  const std::uint64_t open = 1;
  const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  const VkTimelineSemaphoreSubmitInfo values{
      VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, 1, &open, 0, nullptr};
  const VkSubmitInfo work{VK_STRUCTURE_TYPE_SUBMIT_INFO, &values, 1, &semaphore, &stage, 0, nullptr, 0, nullptr};
  EXPECT_EQ(gpu.submit(gpu.engine_for(runtime::QueueUse::Copies), vulkan::vk()->QueueSubmit, work), VK_SUCCESS);

  std::atomic<bool> is_open = false;
  const std::jthread opener([&] {
    const PFN_vkSignalSemaphore signal = VendorLibrary("Vulkan", {"libvulkan.so.1"}, "")["vkSignalSemaphore"];
    const VkSemaphoreSignalInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr, semaphore, open};
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    is_open = true;
    signal(gpu.handle(), &info);
  });
  EXPECT_THROW(gpu.check_work(VK_ERROR_OUT_OF_HOST_MEMORY, "submit its work"), DeviceError);
  return {{"was_open", is_open}};
}

TEST_F(VulkanDevice, AFailureIsNotReportedWhileEarlierWorkStillRuns) {
  const test::NewProcess process(fail_behind_a_gate);
  // The layer of Debian 12 sometimes loses track of a semaphore that the host signals.
  EXPECT_EQ(process.run({{"TENURE_VULKAN_VALIDATE", "0"}}).at("was_open"), 1);
}

TEST_F(VulkanDevice, ValidationStopsABadModule) {
  if (!environment_flag("TENURE_VULKAN_VALIDATE")) GTEST_SKIP() << "TENURE_VULKAN_VALIDATE is not set";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto backend = vulkan::make_backend(0);
  std::string module = backend->emit(kernels::halving_kernel(backend->properties().target));
  // The fourth word is the bound on the module's ids.
  const std::uint32_t too_low = 5;
  std::memcpy(&module[12], &too_low, sizeof too_low);
  EXPECT_DEATH(backend->compile(module), "Vulkan validation.*SPIR-V module not valid");
}

}  // namespace
}  // namespace tenure::testing
