// The LLVM emitter has two ways to store under a mask. Both run here, whichever one the host's kernels take.
#include <gtest/gtest.h>

#include <bit>

#include "backends/cpu/jit.hpp"
#include "compiler/lowering/lower.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::test {
namespace {

constexpr int stored_lanes = 8;
/// Several lanes go to one place, where the last of them counts.
constexpr int scattered_places = 5;

/// A group's number is its mask. Each lane stores its own number.
ir::Kernel storing_kernel(DType dtype, bool scatters, const ir::Target& target) {
  const auto body = [&] {
    const tracing::Value lane = tracing::lane_ids({int32, stored_lanes});
    const tracing::Value mask = ((tracing::group_id(int32) >> lane) & 1) == 1;
    const tracing::Value index = scatters ? lane % scattered_places : tracing::constant(int32, 0);
    tracing::Array::output(dtype).store(index, convert(lane, dtype), mask);
  };
  return lowering::lower(tracing::build_kernel(target, {}, body), target);
}

template <class T>
void check_every_mask(DType dtype, bool scatters, bool cheap_masks) {
  const ir::Target target{.vector_bytes = 32, .cheap_masks = cheap_masks};
  cpu::Jit& jit = cpu::Jit::get();
  const auto function = jit.link(jit.compile(cpu::emit_llvm(storing_kernel(dtype, scatters, target), target)));
  for (int mask = 0; mask < 1 << stored_lanes; ++mask) {
    std::vector<T> stored(stored_lanes + 1, 99);
    std::vector<T> expected = stored;
    for (int lane = 0; lane < stored_lanes; ++lane) {
      if ((mask >> lane) % 2 == 1) expected[scatters ? lane % scattered_places : lane] = static_cast<T>(lane);
    }
    const auto address = std::bit_cast<std::uint64_t>(stored.data());
    (*function)(&address, mask, nullptr);
    ASSERT_EQ(stored, expected) << "mask " << mask << ", scatters " << scatters << ", cheap masks " << cheap_masks;
  }
}

TEST(CpuJit, StoresOnlyTheLanesOfAMask) {
  for (const bool scatters : {false, true}) {
    for (const bool cheap_masks : {false, true}) {
      check_every_mask<std::uint8_t>(uint8, scatters, cheap_masks);
      check_every_mask<float>(float32, scatters, cheap_masks);
      check_every_mask<std::int64_t>(int64, scatters, cheap_masks);
    }
  }
}

}  // namespace
}  // namespace tenure::test
