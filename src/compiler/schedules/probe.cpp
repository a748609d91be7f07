#include "compiler/schedules/probe.hpp"

#include "compiler/lowering/lower.hpp"
#include "compiler/trace/trace.hpp"

namespace tenure::schedules {

ir::Kernel halving_kernel(const ir::Target& target) {
  const auto body = [] {
    const trace::Array input = trace::Array::input(float32);
    const trace::Array output = trace::Array::output(float32);
    const trace::Value group = trace::group_id(int32);
    const trace::Value half = input.load(group) * 0.5;
    // A device may keep a subnormal in a product, and still compare it as zero.
    output.store(group, select(half != 0, half, -1));
  };
  return lowering::lower(trace::build_kernel(target, {}, body), target);
}

}  // namespace tenure::schedules
