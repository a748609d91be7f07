#include "conformance/harness/device_test.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <sstream>

#include "support/simulated_device.hpp"

namespace tenure::test {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// Whether a list that is split by commas names the device.
bool lists(const std::string& list, const std::string& device) {
  std::istringstream names(list);
  for (std::string name; std::getline(names, name, ',');) {
    if (Device(name) == Device(device)) return true;
  }
  return false;
}

/// The same numbers for every row of the running test on this device.
std::mt19937 generator_for(const Variant& variant) {
  const std::string test = ::testing::UnitTest::GetInstance()->current_test_info()->name();
  const std::string key = variable("TENURE_TEST_SAMPLE") + test.substr(0, test.find('/')) + variant.device;
  std::seed_seq seed(key.begin(), key.end());
  return std::mt19937(seed);
}

bool is_chosen(const Variant& variant, bool is_sampled) {
  std::mt19937 generator = generator_for(variant);
  const std::string wanted = variable("TENURE_TEST_PART");
  const char* part = is_sampled && generator() % 3 > 0 ? "rest" : "first";
  if (!wanted.empty() && wanted != part) return false;
  // Every sixth row, from a start that differs from test to test, so that a suite's tests cover most rows together.
  const std::size_t step = std::min<std::size_t>(6, variant.row_count);
  return !is_sampled || variant.row % step == generator() % step;
}

/// Why the device cannot be used; empty if it can. Only this device is started, and no kernel is compiled.
const std::string& problem_with(const std::string& device) {
  static std::map<std::string, std::string> problems;
  const auto [entry, is_new] = problems.try_emplace(device);
  try {
    if (is_new) upload(reference::vector_of(uint8, {1}), device_named(device));
  } catch (const DeviceError& error) {
    entry->second = error.what();
  }
  return entry->second;
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Variant& variant) { return stream << variant.name; }

Device device_named(const std::string& name) {
  if (name != "simulated") return Device(name);
  static const Device simulated = SimulatedDevice().device();
  return simulated;
}

std::vector<Variant> variants(const std::vector<std::string>& row_names, bool with_simulated) {
  std::vector<Variant> result;
  // Device by device, so that every shard gets its part of each.
  for (const std::string device : {"cpu", "cuda", "vulkan", "pjrt", "simulated"}) {
    if (device == "simulated" && !with_simulated) continue;
    for (std::size_t row = 0; row < row_names.size(); ++row) {
      result.push_back(
          {device, row, row_names[row].empty() ? device : device + "_" + row_names[row], row_names.size()});
    }
  }
  return result;
}

std::vector<std::string> dtype_names() {
  std::vector<std::string> names;
  names.reserve(reference::dtypes.size());
  for (const DType dtype : reference::dtypes) names.emplace_back(dtype_name(dtype));
  return names;
}

bool DeviceTest::is_sampled() {
  const std::string& name = GetParam().device;
  return !variable("TENURE_TEST_SAMPLE").empty() && name != "cpu" && name != "simulated";
}

void DeviceTest::SetUp() {
  const std::string& name = GetParam().device;
  const std::string wanted = variable("TENURE_TEST_DEVICES");
  if (!wanted.empty() && !lists(wanted, name == "simulated" ? "cpu" : name))
    GTEST_SKIP() << "not in TENURE_TEST_DEVICES";
#ifdef TENURE_TEST_SANITIZED
  // Kernels are not instrumented, so the whole of a table would only repeat the plain run.
  const bool samples_rows = !variable("TENURE_TEST_SAMPLE").empty();
#else
  const bool samples_rows = is_sampled();
#endif
  if (!is_chosen(GetParam(), samples_rows)) GTEST_SKIP() << "not in this sample";
  const std::string& problem = problem_with(name);
  if (problem.empty()) return set_device_under_test(device());
  if (name == "cpu" || name == "simulated" || lists(variable("TENURE_REQUIRE_DEVICES"), name))
    FAIL() << name << " is required: " << problem;
  GTEST_SKIP() << problem;
}

Twin DeviceTest::integers(DType dtype, const Shape& shape, int low, int high) {
  std::uniform_int_distribution draw(static_cast<int>(std::max<Number>(low, reference::lowest(dtype))),
                                     static_cast<int>(std::min<Number>(high, reference::highest(dtype))));
  return twin(reference::generate(dtype, shape, [&](std::int64_t) { return draw(random_); }));
}

Twin DeviceTest::reals(DType dtype, const Shape& shape) {
  std::normal_distribution draw;
  return twin(reference::generate(dtype, shape,
                                  [&](std::int64_t) { return reference::converted(draw(random_), float64, dtype); }));
}

Tensor DeviceTest::noise(const Shape& shape) {
  std::normal_distribution<float> draw;
  std::vector<float> values(static_cast<std::size_t>(reference::element_count(shape)));
  for (float& value : values) value = draw(random_);
  return asarray(values, shape, on_device());
}

}  // namespace tenure::test
