#include "compiler/schedules/probe.hpp"

#include "compiler/lowering/lower.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::schedules {

ir::Kernel halving_kernel(const ir::Target& target) {
  const auto body = [] {
    const tracing::Array input = tracing::Array::input(float32);
    const tracing::Array output = tracing::Array::output(float32);
    const tracing::Value group = tracing::group_id(int32);
    const tracing::Value half = input.load(group) * 0.5;
    // A device may keep a subnormal in a product, and still compare it as zero.
    output.store(group, select(half != 0, half, -1));
  };
  return lowering::lower(tracing::build_kernel(target, {}, body), target);
}

}  // namespace tenure::schedules
