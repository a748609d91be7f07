// The parts of the Vulkan back end whose mistakes a software device would hide.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <random>
#include <thread>

#include "backends/cuda/backend.hpp"
#include "backends/vulkan/backend.hpp"
#include "backends/vulkan/hazards.hpp"
#include "backends/vulkan/timeline.hpp"
#include "backends/vulkan/watchdog.hpp"
#include "base/environment.hpp"
#include "base/vendor_library.hpp"
#include "compiler/schedules/probe.hpp"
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
  const auto backend = vulkan::make_backend(0, cuda::visible_uuids);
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
  const auto backend = vulkan::make_backend(0, cuda::visible_uuids);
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

TEST_F(VulkanDevice, LongWorkIsCutIntoSubmissionsAndShortWorkIsGathered) {
  constexpr std::int64_t count = 1000;
  constexpr std::size_t size_bytes = 4096;
  const auto backend = vulkan::make_backend(0, cuda::visible_uuids);
  const ir::Kernel halving = schedules::halving_kernel(backend->properties().target);
  const auto kernel = backend->load(backend->compile(backend->emit(halving)), halving);
  const auto queue = backend->make_queue();
  const runtime::Address host = backend->allocate(MemorySpace::PinnedHost, size_bytes);
  const std::array buffers = {backend->allocate(MemorySpace::Device, size_bytes),
                              backend->allocate(MemorySpace::Device, size_bytes)};
  const std::span values(runtime::host_pointer<float>(host), count);
  std::ranges::fill(values, 3.0F);
  queue->upload(buffers[0], std::as_bytes(values));

  const auto submitted = [&] {
    const auto marker = queue->mark(runtime::Timing::Untimed);
    marker->wait();
    return static_cast<const vulkan::BatchEnd&>(*marker).value;
  };
  const auto submissions_for = [&](int launches, double seconds) {
    const double rate = 1 / vulkan::slowest_kernel_seconds(vulkan::physical_devices()[0], {.operations = 1}, false);
    const std::array extents = {Extent{buffers[0], size_bytes}, Extent{buffers[1], size_bytes}};
    const runtime::Footprint footprint{{&extents[0], 1}, {&extents[1], 1}, {.operations = seconds * rate}};
    const std::uint64_t before = submitted();
    for (int launch = 0; launch < launches; ++launch) queue->launch_within(footprint, *kernel, count, buffers);
    return submitted() - before;
  };
  EXPECT_EQ(submissions_for(1, 9.5), 10U);
  queue->download(std::as_writable_bytes(values), buffers[1]);
  queue->finish();
  EXPECT_EQ(std::ranges::count(values, 1.5F), count);
  EXPECT_EQ(submissions_for(12, 0.3), 4U);
  EXPECT_EQ(submissions_for(12, 0.01), 1U);
  backend->release(MemorySpace::PinnedHost, host, size_bytes);
  for (const runtime::Address buffer : buffers) backend->release(MemorySpace::Device, buffer, size_bytes);
}

TEST(VulkanVisibility, FollowsTheVendorsVariables) {
  vulkan::PhysicalDevice gpu;
  gpu.uuid = "second";
  const auto is_hidden = [&](std::uint32_t vendor, const char* variable, const char* value, vulkan::CudaUuids uuids) {
    const test::ScopedVariable set(variable, value);
    gpu.properties.vendorID = vendor;
    try {
      vulkan::check_not_hidden(gpu, uuids);
      return false;
    } catch (const DeviceError& error) {
      return std::string(error.what()) == std::string(variable) + " hides it";
    }
  };
  using Uuids = std::vector<std::string>;
  const auto none = []() -> Uuids { throw DeviceError("no GPU"); };
  EXPECT_TRUE(is_hidden(0x10de, "CUDA_VISIBLE_DEVICES", "", none));
  EXPECT_TRUE(is_hidden(0x10de, "CUDA_VISIBLE_DEVICES", "0", [] { return Uuids{"first"}; }));
  EXPECT_FALSE(is_hidden(0x10de, "CUDA_VISIBLE_DEVICES", "1", [] { return Uuids{"second"}; }));
  EXPECT_TRUE(is_hidden(0x1002, "HIP_VISIBLE_DEVICES", "-1", none));
  EXPECT_FALSE(is_hidden(0x1002, "ROCR_VISIBLE_DEVICES", "0", none));
  EXPECT_FALSE(is_hidden(0x8086, "CUDA_VISIBLE_DEVICES", "", none));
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
  const auto backend = vulkan::make_backend(0, cuda::visible_uuids);
  std::string module = backend->emit(schedules::halving_kernel(backend->properties().target));
  // The fourth word is the bound on the module's ids.
  const std::uint32_t too_low = 5;
  std::memcpy(&module[12], &too_low, sizeof too_low);
  EXPECT_DEATH(backend->compile(module), "Vulkan validation.*SPIR-V module not valid");
}

}  // namespace
}  // namespace tenure::testing
