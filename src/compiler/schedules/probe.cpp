#include "compiler/schedules/probe.hpp"

#include "compiler/lowering/lower.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::kernels {

ir::Kernel halving_kernel(const ir::Target& target) {
  const auto body = [] {
    const dsl::Array input = dsl::Array::input(float32);
    const dsl::Array output = dsl::Array::output(float32);
    const dsl::Value group = dsl::group_id(int32);
    const dsl::Value half = input.load(group) * 0.5;
    // A device may keep a subnormal in a product, and still compare it as zero.
    output.store(group, select(half != 0, half, -1));
  };
  return lower(dsl::trace(target, {}, body), target);
}

}  // namespace tenure::kernels
