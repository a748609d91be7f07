#include <gtest/gtest.h>

#include "internal/test_backend.hpp"
#include "library/linalg/vendor.hpp"

namespace tenure::testing {
namespace {

struct BackendWithRoutines final : ForwardingBackend {
  bool has_routine(std::string_view /*name*/, DType /*dtype*/) override { return true; }
};

TEST(VendorRoutine, IsNotGivenAMatrixWhoseWorkspaceOverflows32Bits) {
  TestContext context(Device("cpu"), std::make_unique<BackendWithRoutines>());
  const auto suits = [&](std::int64_t columns) {
    const Tensor a = broadcast_to(resident(context, float32, {}), {1, 2, columns});
    return linalg::suits_routine(schedules::linalg::routine::geqrf, a);
  };
  EXPECT_TRUE(suits(1000));
  // `geqrf` asks for 32 elements a column.
  EXPECT_FALSE(suits(std::int64_t{1} << 26));
}

}  // namespace
}  // namespace tenure::testing
