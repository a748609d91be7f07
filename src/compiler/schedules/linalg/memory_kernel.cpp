#include "compiler/schedules/linalg/memory_kernel.hpp"

#include <algorithm>
#include <bit>

#include "base/format.hpp"
#include "compiler/lowering/lower.hpp"

namespace tenure::schedules::linalg {

Matrix KernelArguments::matrix(std::size_t operand, const Value& rows, const Value& columns) const {
  return {arrays[operand], entry * convert(rows, int64) * convert(columns, int64), rows, columns, rows};
}

CompositeLaunch MemoryKernel::launch(std::int64_t entries, std::int64_t groups_in_entry, double operations) const {
  KeyBuilder key;
  key.add(name, block_side, team.width, team.height, team.count, team.loads_in_flight);
  Call call;
  call.group_count = entries * groups_in_entry;
  call.is_open_ended = true;
  for (const Operand& operand : operands) {
    key.add(operand.dtype);
    call.arguments.push_back(address(operand.slot));
    (operand.is_written ? call.writes : call.reads).push_back(operand.slot);
  }
  for (const std::int64_t size : sizes) call.arguments.push_back(number(size));
  call.arguments.push_back({Argument::Kind::Round});
  call.arguments.push_back(number(groups_in_entry));
  call.key = key.hash();
  call.describe = [name = name, entries, sizes = sizes] {
    return formatted("{} of {}, with sizes {}", name, entries, joined(sizes));
  };
  call.generate = [kernel = *this](const ir::Target& target) {
    const auto trace_all = [&] {
      KernelArguments arguments;
      for (const Operand& operand : kernel.operands)
        arguments.arrays.push_back(operand.is_written ? tracing::Array::output(operand.dtype)
                                                      : tracing::Array::input(operand.dtype));
      while (arguments.sizes.size() < kernel.sizes.size()) arguments.sizes.push_back(tracing::scalar_argument(int32));
      arguments.block_side = kernel.block_side;
      arguments.round = tracing::scalar_argument(int32);
      const Value parts = tracing::scalar_argument(int32);
      arguments.entry = convert(tracing::group_id(int32) / parts, int64);
      arguments.part = tracing::group_id(int32) % parts;
      kernel.trace(Team(kernel.team), arguments);
    };
    ir::Kernel start;
    start.group_size = kernel.team.group_size();
    return lowering::lower(tracing::build_kernel(target, start, trace_all), target);
  };
  return {std::move(call), operations * static_cast<double>(entries)};
}

Team::Shape group_team(int size, DType dtype, const ir::Target& target) {
  const int width = target.user_subgroup_size();
  if (!target.has_groups()) return {.width = width};
  const auto items = static_cast<int>(std::bit_floor(static_cast<unsigned>(std::min(size, target.max_group_size))));
  // The loads of two operands then take 16 registers.
  const int loads = target.overlaps_loads ? std::max(32 / static_cast<int>(itemsize(dtype)), 2) : 1;
  return {.width = width, .height = std::max(items / width, 1), .loads_in_flight = loads};
}

Team::Shape single_items(const ir::Target& target) {
  return {.count = 64, .loads_in_flight = target.has_groups() && target.overlaps_loads ? 8 : 1};
}

Value item_in_entry(const Team& team, const KernelArguments& arguments) {
  return arguments.part * team.shape().count + team.number();
}

}  // namespace tenure::schedules::linalg
