// Decides what is compiled into a kernel and what is passed to it at run time. `structure_of` makes that decision; the
// cache key, the declared arguments and the passed arguments are all derived from it.
#include "compiler/schedules/frame.hpp"

#include <algorithm>
#include <memory>

#include "base/format.hpp"
#include "compiler/lowering/lower.hpp"

namespace tenure::schedules {
namespace {

using tracing::Value;

/// The region with `dynamic` for each size that is an argument, and without its slots.
Region structure_of(const Launch& launch) {
  Region region = launch.region;
  for (Access& access : region.accesses) {
    const bool is_on_chip = access.kind == AccessKind::OnChip;
    for (std::size_t axis = 0; axis < region.axes.size(); ++axis) {
      const std::int64_t stride = access.layout.stride(axis);
      access.layout.set_stride(axis, is_on_chip || stride == 0 || stride == 1 ? stride : dynamic);
    }
    if (is_on_chip) continue;
    access.slot = 0;
    access.offset_slot = std::nullopt;
    access.layout.offset = dynamic;
  }
  for (std::size_t axis = 0; axis < region.axes.size(); ++axis) {
    if (!has_axis(launch.tuning.fixed_axes, axis)) region.axes[axis].extent = dynamic;
  }
  if (region.is_chunked()) region.chunk_length = dynamic;
  region.order = region.depth_order = {};
  for (Expr& expr : region.exprs) {
    if (expr.kind == ExprKind::Scalar) expr.source = 0;
  }
  return region;
}

Hash kernel_key(const Launch& launch, const Region& region) {
  const Tuning& tuning = launch.tuning;
  KeyBuilder key;
  key.add(launch.schedule->name, launch.parameters.size());
  key.add(tuning.index, tuning.group_size, tuning.lanes, tuning.unroll, tuning.team, tuning.rows, tuning.peels_tail,
          tuning.is_narrow, tuning.follows_positions, tuning.staged, tuning.vector_rows, tuning.uncached);
  tuning.tiling.add_to(key);
  key.add(region.axes.size(), region.accesses.size(), region.exprs.size(), region.outputs.size());
  for (const Axis& axis : region.axes) key.add(axis.role, axis.extent);
  for (const Access& access : region.accesses) {
    key.add(access.kind, access.dtype, access.layout.strides);
    if (access.kind == AccessKind::OnChip) key.add(access.slot, access.layout.offset);
  }
  for (const Expr& expr : region.exprs) {
    key.add(expr.kind, expr.dtype, expr.operands, expr.source, expr.op, expr.reducer, expr.nested_axes);
  }
  for (const Output& output : region.outputs) key.add(output.expr, output.access);
  return key.hash();
}

std::vector<Argument> arguments_of(const Launch& launch, const Region& structure) {
  const Region& region = launch.region;
  std::vector<Argument> arguments;
  arguments.reserve(2 * (region.accesses.size() + region.axes.size() + launch.parameters.size()));
  const auto pass_if_dynamic = [&](std::int64_t compiled, std::int64_t size) {
    if (compiled == dynamic) arguments.push_back({Argument::Kind::Number, size});
  };
  for (std::size_t id = 0; id < region.accesses.size(); ++id) {
    const Access& access = region.accesses[id];
    if (access.kind == AccessKind::OnChip) continue;
    if (access.kind == AccessKind::Position) {
      arguments.push_back({Argument::Kind::Number, access.layout.offset});
    } else {
      const auto element_bytes = static_cast<std::int64_t>(itemsize(access.dtype));
      arguments.push_back({Argument::Kind::Address, access.layout.offset * element_bytes, access.slot,
                           access.offset_slot, element_bytes});
    }
    for (std::size_t axis = 0; axis < region.axes.size(); ++axis) {
      pass_if_dynamic(structure.accesses[id].layout.stride(axis), access.layout.stride(axis));
    }
  }
  for (std::size_t axis = 0; axis < region.axes.size(); ++axis) {
    pass_if_dynamic(structure.axes[axis].extent, region.axes[axis].extent);
  }
  pass_if_dynamic(structure.chunk_length, region.chunk_length);
  for (const Expr& expr : region.exprs) {
    if (expr.kind == ExprKind::Scalar) arguments.push_back({Argument::Kind::Scalar, 0, expr.source});
  }
  for (const std::int64_t parameter : launch.parameters) arguments.push_back({Argument::Kind::Number, parameter});
  return arguments;
}

}  // namespace

Frame::Frame(const Launch& launch)
    : structure_(structure_of(launch)), index_(launch.tuning.index), varying_(varying_axes(structure_)) {
  for (const Access& access : structure_.accesses) {
    BoundAccess bound;
    bound.has_vector_rows = std::ranges::count(launch.tuning.vector_rows, accesses_.size()) != 0;
    if (!access.touches_memory()) {
      bound.offset = bind(access.layout.offset);
    } else {
      bound.array =
          access.kind == AccessKind::Read ? tracing::Array::input(access.dtype) : tracing::Array::output(access.dtype);
      if (access.kind == AccessKind::Write && std::ranges::count(launch.tuning.uncached, accesses_.size()) != 0)
        bound.array->bypass_cache();
    }
    for (const std::int64_t stride : access.layout.strides) bound.strides.push_back(bind(stride));
    accesses_.push_back(std::move(bound));
  }
  for (const Axis& axis : structure_.axes) extents_.push_back(bind(axis.extent));
  chunk_length_ = bind(structure_.chunk_length);
  for (const Expr& expr : structure_.exprs) {
    scalars_.push_back(expr.kind == ExprKind::Scalar ? tracing::scalar_argument(expr.dtype) : Value());
  }
  while (parameters_.size() < launch.parameters.size()) parameters_.push_back(bind(dynamic));
}

Value Frame::bind(std::int64_t size) const { return size == dynamic ? tracing::scalar_argument(index_) : Value(size); }

Value Frame::count(const AxisList& axes) const {
  Value product = 1;
  for (const std::size_t axis : axes) product = product * extents_[axis];
  return product;
}

Range Frame::row_range(const Value& chunk) const {
  const Value length = count(structure_.axes_of(AxisRole::Row));
  if (!structure_.is_chunked()) return {0, length};
  const Value begin = chunk * chunk_length_;
  return {begin, lesser(begin + chunk_length_, length)};
}

Range Frame::depth_range(const Value& chunk) const {
  const Value length = count(structure_.axes_of(AxisRole::Depth));
  if (!structure_.is_chunked() || structure_.mask_of(AxisRole::Row) != 0) return {0, length};
  const Value begin = chunk * chunk_length_;
  return {begin, lesser(begin + chunk_length_, length)};
}

ir::Kernel generate(const Launch& launch, const ir::Target& target) {
  ir::Kernel start;
  start.group_size = launch.tuning.group_size;
  return lowering::lower(
      tracing::build_kernel(target, start, [&] { launch.schedule->trace(Frame(launch), launch.tuning); }), target);
}

Call call_of(Launch launch) {
  const auto shared = std::make_shared<const Launch>(std::move(launch));
  const Region structure = structure_of(*shared);
  Call call{kernel_key(*shared, structure), [shared](const ir::Target& target) { return generate(*shared, target); },
            [shared] { return formatted("{} {}", shared->schedule->name, describe(shared->region)); },
            shared->group_count, arguments_of(*shared, structure)};
  for (const Access& access : shared->region.accesses) {
    if (!access.touches_memory()) continue;
    std::vector<std::size_t>& slots = access.kind == AccessKind::Read ? call.reads : call.writes;
    if (std::ranges::count(slots, access.slot) == 0) slots.push_back(access.slot);
  }
  return call;
}

}  // namespace tenure::schedules
