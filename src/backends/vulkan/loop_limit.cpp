#include "backends/vulkan/loop_limit.hpp"

#include <algorithm>

#include "compiler/trace/trace.hpp"

namespace tenure::vulkan {

ir::Kernel with_loop_alarm(const ir::Kernel& kernel, const ir::Target& target) {
  const bool has_loops = std::ranges::count(kernel.code, ir::Op::Loop, &ir::Instruction::op) > 0;
  return trace::build_kernel(target, kernel, [&] {
    const trace::Array alarm = trace::Array::output(int32);
    if (!has_loops) return;
    const trace::Variable trips_left(alarm.load(0));
    trace::while_loop([&] { return trips_left.get() > 0; }, [&] { trips_left.set(trips_left.get() - 1); });
    trace::if_then(trips_left.get() > 0, [&] { alarm.store(1, trace::constant(int32, 1)); });
  });
}

}  // namespace tenure::vulkan
