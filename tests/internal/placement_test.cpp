// How a device is chosen. Devices stay started, so each test has a process of its own.
#include <gtest/gtest.h>

#include "backends/probe.hpp"
#include "backends/registry.hpp"
#include "frontend/placement/estimate.hpp"
#include "frontend/placement/profile_store.hpp"
#include "support/counting.hpp"
#include "support/new_process.hpp"
#include "support/scratch.hpp"
#include "support/simulated_device.hpp"
#include "tenure/tenure.hpp"

namespace tenure::test {
namespace {

constexpr std::int64_t side = 16384;

void in_new_process(const std::function<void()>& work) {
  NewProcess([&] {
    work();
    return Report{{"ended", 1}};
  }).run({{"TENURE_DEVICE", ""}});
}

void large_matmul(const Device& device) {
  const Tensor a = ones({side, side}, {float32, device});
  eval(matmul(a, a));
}

/// The simulated device's, with a chosen rate.
void store_gpu_profile(const std::string& driver, double matmul_flops) {
  DeviceProfile profile = placement::cautious_profile(Device("cuda"));
  profile.device = "cuda:0";
  profile.description = "a simulated GPU";
  profile.driver = driver;
  profile.matmul_float32_flops = matmul_flops;
  placement::store_profile(profile);
}

bool says(const Placement& placement, const std::string& text) {
  return placement.reasons.find(text) != std::string::npos;
}

TEST(DryRun, CountsAJobWithoutDoingIt) {
  const ScratchFolder folder;
  const std::string input = folder.path() / "in.npy";
  const std::string output = folder.path() / "out.npy";
  save(input, zeros({100, 200}, {float32, Device("cpu")}));
  reset_stats(Device("cpu"));
  std::optional<Tensor> escaped;
  const auto job = [&](const Device& device) {
    EXPECT_EQ(default_device(), device);
    const Tensor x = load(input);
    escaped = matmul(x, matrix_transpose(x)) + 1;
    save(output, *escaped);
    const auto value = escaped->index({0, 0}).item<float>();
    ADD_FAILURE() << "the job was given the value " << value;
  };
  const placement::Demand demand = placement::dry_run(job, false);
  EXPECT_EQ(demand.early_end, "where it first reads a value");
  EXPECT_EQ(demand.upload_bytes, 80'000);
  EXPECT_EQ(demand.download_bytes, 40'004);
  EXPECT_EQ(demand.peak_bytes, 120'000);
  EXPECT_NEAR(demand.work.matmul_flops_float32, 2 * 100 * 100 * 200, 100'000);
  ASSERT_EQ(demand.work.launches.size(), 1);
  EXPECT_EQ(demand.work.launches[0].traffic_bytes, 2 * 80'000 + 40'000);
  EXPECT_FALSE(std::filesystem::exists(output));
  EXPECT_EQ(stats(Device("cpu")).launches + stats(Device("cpu")).file_read_bytes, 0);

  EXPECT_THROW(escaped->to_vector<float>(), DeviceError);
  EXPECT_THROW(escaped->to_device(Device("cpu")), DeviceError);
  EXPECT_THROW(eval(*escaped * 2), DeviceError);
  EXPECT_THROW(save(output, *escaped), DeviceError);
}

TEST(DryRun, EndsAtAnError) {
  const auto job = [](const Device& device) {
    const Tensor x = counting_on(device, 10);
    max(x[x > 3]);
  };
  const placement::Demand demand = placement::dry_run(job, true);
  EXPECT_TRUE(demand.early_end.value_or("").starts_with("where its dry run failed: max"));
  EXPECT_EQ(demand.upload_bytes, 80);
}

TEST(Choice, ASmallJobStartsNoGpu) {
  in_new_process([] {
    store_gpu_profile("simulator 1", 1e15);
    const Placement placement = choose_device([](const Device& device) { eval(sum(counting_on(device, 1 << 17))); });
    EXPECT_EQ(placement.device, Device("cpu"));
    EXPECT_TRUE(says(placement, "by its profile; not started")) << placement.reasons;
    EXPECT_EQ(backends::started_contexts().size(), 1);
  });
}

TEST(Choice, FollowsTheProfile) {
  in_new_process([] {
    const SimulatedDevice gpu(Device("cuda:0"));
    store_gpu_profile("simulator 1", 1e15);
    EXPECT_EQ(choose_device(large_matmul).device, gpu.device());
    store_gpu_profile("simulator 1", 1e9);
    EXPECT_EQ(choose_device(large_matmul).device, Device("cpu"));
  });
}

TEST(Choice, IsCautiousWithoutAFreshProfile) {
  in_new_process([] {
    const ScopedVariable threads("TENURE_THREADS", "2");
    const SimulatedDevice gpu(Device("cuda:0"));
    Placement placement = choose_device(large_matmul);
    EXPECT_EQ(placement.device, gpu.device());
    EXPECT_TRUE(says(placement, "as it has no profile")) << placement.reasons;
    // Were it believed, this would rule the device out.
    store_gpu_profile("simulator 0", 1e9);
    placement = choose_device(large_matmul);
    EXPECT_EQ(placement.device, gpu.device());
    EXPECT_TRUE(says(placement, "as its profile is stale")) << placement.reasons;
  });
}

TEST(Choice, PassesOverADeviceThatIsFullOrFailsItsProbe) {
  in_new_process([] {
    SimulatedDevice gpu(Device("cuda:0"));
    store_gpu_profile("simulator 1", 1e15);
    set_memory_limit(1 << 20, gpu.device());
    Placement placement = choose_device(large_matmul);
    EXPECT_EQ(placement.device, Device("cpu"));
    EXPECT_TRUE(says(placement, "cuda:0: its free 1.0 MiB are too little")) << placement.reasons;
    set_memory_limit(std::nullopt, gpu.device());
    gpu.report_free_bytes(2 << 20);
    EXPECT_TRUE(says(choose_device(large_matmul), "cuda:0: its free 2.0 MiB are too little"));
    gpu.report_free_bytes(std::uint64_t{1} << 40);
    EXPECT_EQ(choose_device(large_matmul).device, gpu.device());
    gpu.fail_at(SimulatedDevice::Call::Launch, 0, SimulatedDevice::Failure::LastingRefusal);
    placement = choose_device(large_matmul);
    EXPECT_EQ(placement.device, Device("cpu"));
    EXPECT_TRUE(says(placement, "cuda:0: simulated: refused")) << placement.reasons;
  });
}

TEST(Probe, NeedsAnAllocationARoundTripAndAKernel) {
  using Call = SimulatedDevice::Call;
  for (const Call call : {Call::Allocate, Call::Copy, Call::Launch}) {
    SimulatedDevice gpu;
    EXPECT_TRUE(backends::probe(gpu.device()).usable);
    gpu.fail_at(call, 0, SimulatedDevice::Failure::LastingRefusal);
    const DeviceReport report = backends::probe(gpu.device());
    EXPECT_FALSE(report.usable);
    EXPECT_NE(report.problem, "");
    EXPECT_EQ(gpu.allocated_bytes(), 0);
  }
}

}  // namespace
}  // namespace tenure::test
