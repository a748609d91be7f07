#include "library/lang/validate.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "compiler/ir/passes.hpp"
#include "compiler/ir/uniformity.hpp"
#include "library/lang/tuning.hpp"

namespace tenure::lang {
namespace {

using ir::UniformScope;

/// The limit on an item's local arrays. A GPU reserves their memory for every item that it could run at once.
constexpr std::int64_t max_local_bytes = 4 << 10;
/// CUDA's parameters take 4 KiB.
constexpr int max_arguments = 500;

template <class... Args>
[[noreturn]] void refuse_size(fmt::format_string<Args...> pattern, Args&&... arguments) {
  note_unfit_kernel();
  fail<ValueError>(pattern, std::forward<Args>(arguments)...);
}

bool is_exchange(const ir::Instruction& instruction) { return ir::op_class(instruction.op) == ir::OpClass::Subgroup; }

/// An error message if a barrier or a subgroup operation is in divergent control flow.
std::optional<std::string> find_divergent_barrier(const ir::Kernel& kernel, const ir::Target& target) {
  const std::vector<ir::Uniformity> uniformities = ir::analyze_uniformity(kernel, target.user_subgroup_size());
  int barriers = 0;
  for (std::size_t id = 0; id < kernel.code.size(); ++id) {
    const UniformScope control = uniformities[id].control;
    const bool is_barrier = kernel.code[id].op == ir::Op::Barrier;
    if (is_barrier) ++barriers;
    if (is_barrier && control != UniformScope::Group) {
      return formatted(
          "barrier {} is under a condition, in a loop or after an early exit that may differ between the items of a "
          "group; let all items reach it, and guard only their accesses",
          barriers);
    }
    if (is_exchange(kernel.code[id]) &&
        control > (target.exchanges_need_group ? UniformScope::Group : UniformScope::Subgroup)) {
      return formatted(
          "a subgroup operation is under a condition, in a loop or after an early exit that may differ between the "
          "items of a {}",
          control == UniformScope::Item ? "subgroup"
                                        : "group, and this device can only exchange values within whole groups");
    }
  }
  return std::nullopt;
}

/// The extra exit after a fault (`Flow::FaultExit`) makes a loop divergent. If that would make a barrier or a subgroup
/// operation divergent, the exit is kept only in loops that are divergent anyway.
ir::Kernel check_barriers(const std::string& title, const ir::Kernel& kernel,
                          const std::vector<Flow::FaultExit>& fault_exits, const ir::Target& target) {
  if (!find_divergent_barrier(kernel, target)) return kernel;
  ir::Kernel plain = kernel;
  for (const Flow::FaultExit& exit : fault_exits) erase(plain, exit.test);
  if (const std::optional<std::string> problem = find_divergent_barrier(plain, target))
    fail<ValueError>("{}: {}", title, *problem);
  const std::vector<ir::Uniformity> uniformities = ir::analyze_uniformity(plain, target.user_subgroup_size());
  for (const auto& [loop, test] : fault_exits) {
    if (uniformities[static_cast<std::size_t>(loop)].control == UniformScope::Item)
      plain.code[static_cast<std::size_t>(test)] = kernel[test];
  }
  return plain;
}

std::int64_t bytes_in(const ir::Kernel& kernel, ir::Space space, std::int64_t alignment) {
  std::int64_t total = 0;
  for (const ir::Memory& memory : kernel.memories) {
    if (memory.space == space)
      total += round_up(memory.element_count * static_cast<std::int64_t>(itemsize(memory.dtype)), alignment);
  }
  return total;
}

void check_limits(const std::string& title, const ir::Kernel& kernel, const runtime::Context& context) {
  const ir::Target& target = context.target();
  const std::string device = context.device().name();
  if (const std::int64_t bytes = bytes_in(kernel, ir::Space::Shared, 32); bytes > target.shared_bytes)
    refuse_size("{}: its shared arrays take {} bytes, and {} has {} for a group", title, bytes, device,
                target.shared_bytes);
  if (const std::int64_t bytes = bytes_in(kernel, ir::Space::Private, 1); bytes > max_local_bytes)
    refuse_size("{}: its local arrays take {} bytes, and the limit is {}", title, bytes, max_local_bytes);
  if (kernel.argument_count > max_arguments)
    refuse_size("{}: it needs {} addresses, extents, strides and numbers, and the limit is {}", title,
                kernel.argument_count, max_arguments);
  if (kernel.group_size % target.user_subgroup_size() != 0 && std::ranges::any_of(kernel.code, is_exchange)) {
    refuse_size("{}: subgroup operations need whole subgroups, which have {} items on {}, and a group has {}", title,
                target.user_subgroup_size(), device, kernel.group_size);
  }
  for (const ir::Instruction& instruction : kernel.code) context.check_dtype(instruction.type.dtype);
}

}  // namespace

void check_group_size(const std::string& title, std::int64_t size, const runtime::Context& context) {
  const int limit = context.target().max_user_group_size;
  if (size > limit)
    refuse_size("{}: a group has {} items, and {} allows {}", title, size, context.device().name(), limit);
}

ir::Kernel validate(const std::string& title, const ir::Kernel& traced, const std::vector<Flow::FaultExit>& fault_exits,
                    const runtime::Context& context) {
  ir::verify(traced);
  ir::Kernel kernel = ir::simplify(check_barriers(title, ir::promote_arrays(traced), fault_exits, context.target()));
  check_limits(title, kernel, context);
  return kernel;
}

}  // namespace tenure::lang
