#pragma once

#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

#include "conformance/harness/twin.hpp"

namespace tenure::test {

inline constexpr auto none = std::nullopt;
inline constexpr std::int64_t mebibyte = 1 << 20;

/// One run of a test: on a device, and for one row of the test's table if it has one.
struct Variant {
  std::string device;
  std::size_t row = 0;
  std::string name;
  std::size_t row_count = 1;
};

std::ostream& operator<<(std::ostream& stream, const Variant& variant);
std::vector<Variant> variants(const std::vector<std::string>& row_names, bool with_simulated = false);
/// "simulated" is one too.
Device device_named(const std::string& name);
/// In the order of `reference::dtypes`.
std::vector<std::string> dtype_names();

template <class Table>
std::vector<std::string> names_of(const Table& table) {
  std::vector<std::string> names;
  names.reserve(table.size());
  for (const auto& row : table) names.emplace_back(row.name);
  return names;
}

/// Skips where the device is missing, or fails if TENURE_REQUIRE_DEVICES, a list split by commas, names it.
///
/// TENURE_TEST_SAMPLE, TENURE_TEST_PART and TENURE_TEST_DEVICES choose among the cases, as tests/conftest.py describes.
class DeviceTest : public testing::TestWithParam<Variant> {
 protected:
  void SetUp() override;

  static Device device() { return device_named(GetParam().device); }
  /// Its memory has no addresses and no pool, a graph is one launch that is compiled for its shapes, and it runs no
  /// user's kernel.
  static bool is_pjrt() { return GetParam().device == "pjrt"; }
  /// A test that takes many seconds and has no table to sample skips itself where this holds.
  static bool is_sampled();
  static std::size_t row() { return GetParam().row; }
  /// For suites over `dtype_names()`.
  static DType row_dtype() { return reference::dtypes.at(row()); }
  static CreateOptions on_device(std::optional<DType> dtype = std::nullopt) { return {dtype, device()}; }

  static Twin twin(const Array& values) {
    const Array host = without_flushed(values);
    return {upload(host, device()), host};
  }

  /// Random integers from `low` to `high`. Their sums are exact in any order, so that one wrong element shows.
  Twin integers(DType dtype, const Shape& shape, int low = -4, int high = 4);
  /// Normally distributed.
  Twin reals(DType dtype, const Shape& shape);
  /// The same without a reference, which would take four times the memory.
  Tensor noise(const Shape& shape);

 private:
  std::mt19937_64 random_{1};
};

}  // namespace tenure::test

/// Runs the TEST_Ps of a class that derives from DeviceTest on every device, once for each of the names.
#define TENURE_DEVICE_FIXTURE(Fixture, row_names)                             \
  INSTANTIATE_TEST_SUITE_P(, Fixture, testing::ValuesIn(variants(row_names)), \
                           [](const testing::TestParamInfo<Variant>& test) { return test.param.name; })

// NOLINTBEGIN(bugprone-macro-parentheses): a class name cannot be in parentheses.
/// The same for a suite that needs no members of its own.
#define TENURE_DEVICE_TABLE_SUITE(Suite, row_names) \
  class Suite : public DeviceTest {};               \
  TENURE_DEVICE_FIXTURE(Suite, row_names)

/// A suite whose TEST_Ps run once on every device.
#define TENURE_DEVICE_SUITE(Suite) TENURE_DEVICE_TABLE_SUITE(Suite, {""})

/// The same, and on the simulated GPU too, whose streams really do run side by side.
#define TENURE_RUNTIME_SUITE(Suite)                                          \
  class Suite : public DeviceTest {};                                        \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(variants({""}, true)), \
                           [](const testing::TestParamInfo<Variant>& test) { return test.param.name; })
// NOLINTEND(bugprone-macro-parentheses)
