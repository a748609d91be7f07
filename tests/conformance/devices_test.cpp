#include <algorithm>

#include "conformance/harness/device_test.hpp"
#include "support/new_process.hpp"

namespace tenure::test {
namespace {

TENURE_DEVICE_SUITE(Devices);

TEST_P(Devices, AreListedWithWhatTheProbeSaw) {
  EXPECT_EQ(std::ranges::count(devices(), device()), 1);
  const std::vector<DeviceReport> reports = probe_devices();
  const auto report = std::ranges::find(reports, device().name(), &DeviceReport::name);
  ASSERT_NE(report, reports.end());
  EXPECT_TRUE(report->usable);
  EXPECT_NE(report->description, "");
  EXPECT_GT(report->memory_bytes, 0U);
  const Tensor half_smallest_normal = twin({float32, {}, {0x1p-126}}).tensor * 0.5;
  EXPECT_EQ(report->keeps_subnormals, (half_smallest_normal > 0).item<bool>());
  for (const DeviceReport& other : reports) EXPECT_EQ(other.problem.empty(), other.usable) << other.name;
}

TEST_P(Devices, TheEnvironmentChoosesTheDefault) {
  const NewProcess process([] {
    try {
      const Tensor x = arange(4);
      const bool is_here = default_device() == device() && x.device() == device();
      return Report{{"is_here", is_here}, {"sum", sum(x).item<std::int64_t>()}};
    } catch (const DeviceError&) {
      return Report{{"is_missing", 1}};
    }
  });
  EXPECT_EQ(process.run({{"TENURE_DEVICE", device().name()}}), (Report{{"is_here", 1}, {"sum", 6}}));
  // Falling back to another device would hide the mistake.
  EXPECT_EQ(process.run({{"TENURE_DEVICE", "cuda:99"}}), (Report{{"is_missing", 1}}));
}

}  // namespace
}  // namespace tenure::test
