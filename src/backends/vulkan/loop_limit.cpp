#include "backends/vulkan/loop_limit.hpp"

#include <algorithm>

#include "compiler/trace/trace.hpp"

namespace tenure::vulkan {

ir::Kernel with_loop_alarm(const ir::Kernel& kernel, const ir::Target& target) {
  const bool has_loops = std::ranges::count(kernel.code, ir::Op::Loop, &ir::Instruction::op) > 0;
  return dsl::trace(target, kernel, [&] {
    const dsl::Array alarm = dsl::Array::output(int32);
    if (!has_loops) return;
    const dsl::Variable trips_left(alarm.load(0));
    dsl::while_loop([&] { return trips_left.get() > 0; }, [&] { trips_left.set(trips_left.get() - 1); });
    dsl::if_then(trips_left.get() > 0, [&] { alarm.store(1, dsl::constant(int32, 1)); });
  });
}

}  // namespace tenure::vulkan
