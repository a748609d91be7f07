#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>

#include "backends/cuda/toolkit.hpp"
#include "support/scratch.hpp"
#include "tenure/detail/process.hpp"

namespace tenure::test {
namespace {

TEST(CudaToolkit, ComesFromTheWheelsBeforeTheSystem) {
  const ScratchFolder packages;
  offer_wheel_folder(packages.path());
  for (const char* file : {"nvidia/cublas/lib/libcublas.so.12", "nvidia/cu13/lib/libcublas.so.13"}) {
    const std::filesystem::path path = packages.path() / file;
    EXPECT_NE(cuda::toolkit_candidates("cublas", 13000, 90).front(), path);
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path).put('x');
    EXPECT_EQ(cuda::toolkit_candidates("cublas", 13000, 90).front(), path);
  }
}

TEST(CudaToolkit, SuitsTheDriverAndTheGpu) {
  const auto has = [](const char* name, int driver_version, int architecture) {
    return std::ranges::count(cuda::toolkit_candidates("cublas", driver_version, architecture), name) > 0;
  };
  EXPECT_TRUE(has("libcublas.so.13", 13000, 75));
  EXPECT_FALSE(has("libcublas.so.13", 12080, 90));
  EXPECT_FALSE(has("libcublas.so.13", 13000, 70));
  EXPECT_TRUE(has("libcublas.so.12", 13000, 70));
}

}  // namespace
}  // namespace tenure::test
