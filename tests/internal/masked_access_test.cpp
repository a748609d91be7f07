// The LLVM emitter has several ways to load and store under a mask. All run here, whichever the host's kernels take.
#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <numeric>

#include "backends/cpu/jit.hpp"
#include "compiler/lowering/lower.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::test {
namespace {

constexpr int lane_count = 8;
/// Several lanes share a place. In a store, the last of them counts.
constexpr int shared_places = 5;
/// The index of an inactive lane. It lies beyond the address space, so an access would crash.
constexpr std::int64_t unmapped_index = std::int64_t{1} << 52;

struct Access {
  bool is_load;
  bool is_indexed;
};

/// A group's number is its mask. It copies a vector, and either the load or the store is masked.
ir::Kernel copying_kernel(DType dtype, Access access, const ir::Target& target) {
  const auto body = [&] {
    const tracing::Array source = tracing::Array::input(dtype);
    const tracing::Array destination = tracing::Array::output(dtype);
    const tracing::Value lane = tracing::lane_ids({int32, lane_count});
    const tracing::Value mask = ((tracing::group_id(int32) >> lane) & 1) == 1;
    const tracing::Value start = tracing::constant(int32, 0);
    const tracing::Value place = select(mask, convert(lane % shared_places, int64), unmapped_index);
    if (!access.is_load)
      return destination.store(access.is_indexed ? place : start, source.load_run(start, lane_count), mask);
    destination.store(start, access.is_indexed ? source.load(place, mask) : source.load_run(start, lane_count, mask));
  };
  return lowering::lower(tracing::build_kernel(target, {}, body), target);
}

template <class T>
void check_every_mask(DType dtype, Access access, const ir::Target& target) {
  cpu::Jit& jit = cpu::Jit::get();
  const auto function = jit.link(jit.compile(cpu::emit_llvm(copying_kernel(dtype, access, target), target)));
  std::vector<T> source(lane_count);
  std::iota(source.begin(), source.end(), T{1});
  for (int mask = 0; mask < 1 << lane_count; ++mask) {
    std::vector<T> stored(lane_count + 1, 99);
    std::vector<T> expected = stored;
    for (int lane = 0; lane < lane_count; ++lane) {
      const bool is_active = (mask >> lane) % 2 == 1;
      const int place = access.is_indexed ? lane % shared_places : lane;
      if (access.is_load) expected[lane] = is_active ? source[place] : T{0};
      if (!access.is_load && is_active) expected[place] = source[lane];
    }
    const std::array addresses = {std::bit_cast<std::uint64_t>(source.data()),
                                  std::bit_cast<std::uint64_t>(stored.data())};
    (*function)(addresses.data(), mask, nullptr);
    ASSERT_EQ(stored, expected) << "mask " << mask;
  }
}

TEST(CpuJit, AccessesOnlyTheLanesOfAMask) {
  for (const ir::Target& target : {ir::Target{.vector_bytes = 32}, ir::Target{.vector_bytes = 32, .cheap_masks = true},
                                   ir::Target{.vector_bytes = 32, .slow_gathers = true}}) {
    for (const Access access : {Access{false, false}, Access{false, true}, Access{true, false}, Access{true, true}}) {
      SCOPED_TRACE(::testing::Message() << "cheap masks " << target.cheap_masks << ", slow gathers "
                                        << target.slow_gathers << ", load " << access.is_load << ", indexed "
                                        << access.is_indexed);
      check_every_mask<std::uint8_t>(uint8, access, target);
      check_every_mask<float>(float32, access, target);
      check_every_mask<std::int64_t>(int64, access, target);
    }
  }
}

}  // namespace
}  // namespace tenure::test
