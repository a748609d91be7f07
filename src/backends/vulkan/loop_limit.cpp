#include "backends/vulkan/loop_limit.hpp"

#include <algorithm>

#include "compiler/trace/trace.hpp"

namespace tenure::vulkan {

ir::Kernel with_loop_alarm(const ir::Kernel& kernel, const ir::Target& target) {
  const bool has_loops = std::ranges::count(kernel.code, ir::Op::Loop, &ir::Instruction::op) > 0;
  return tracing::build_kernel(target, kernel, [&] {
    const tracing::Array alarm = tracing::Array::output(int32);
    if (!has_loops) return;
    const tracing::Variable trips_left(alarm.load(0));
    tracing::while_loop([&] { return trips_left.get() > 0; }, [&] { trips_left.set(trips_left.get() - 1); });
    tracing::if_then(trips_left.get() > 0, [&] { alarm.store(1, tracing::constant(int32, 1)); });
  });
}

}  // namespace tenure::vulkan
