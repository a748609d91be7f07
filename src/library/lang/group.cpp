#include "tenure/lang/group.hpp"

#include <limits>

#include "library/lang/division.hpp"
#include "library/lang/tracer.hpp"

namespace tenure::lang {
namespace {

constexpr std::int64_t max_groups = std::numeric_limits<std::int32_t>::max();

std::size_t checked_axis(int axis) {
  if (axis < 0 || axis > 2) refuse<ValueError>("a grid has the axes 0, 1 and 2, not {}", axis);
  return static_cast<std::size_t>(axis);
}

/// The item's flat index in its group. It has 32 bits, because splitting it into coordinates divides, and a GPU does
/// that much faster in 32 bits.
tracing::Value flat_item() {
  const tracing::Value item = tracing::item_id(uint32);
  Tracer::current().assume(item, {0, tracing::current_kernel().group_size - 1});
  return item;
}

tracing::Value groups_along(std::size_t axis) {
  Tracer& tracer = Tracer::current();
  const tracing::Value count = tracer.argument({Binding::Kind::GroupCount, 0, axis, uint32});
  tracer.assume(count, {1, max_groups});
  return count;
}

/// One coordinate of a flat position, among `rank` extents of which the first changes fastest.
Value coordinate(tracing::Value flat, std::size_t axis, std::size_t rank,
                 const std::function<tracing::Value(std::size_t)>& extent) {
  Tracer& tracer = Tracer::current();
  if (axis >= rank) return tracer.wrap(tracing::constant(int64, 0));
  for (std::size_t before = 0; before < axis; ++before) flat = floor_quotient(flat, extent(before));
  return tracer.wrap(convert(axis + 1 == rank ? flat : floor_remainder(flat, extent(axis)), int64));
}

/// Applies a subgroup shuffle to each lane of a vector.
Value exchange(const Value& x, const std::function<tracing::Value(const tracing::Value&)>& one) {
  Tracer& tracer = Tracer::current();
  return detail::for_lanes(x.lanes(), [&](int lane) {
    const Value& scalar = detail::Access::lane(x, lane);
    return tracer.wrap(one(tracer.typed(scalar, x.dtype())), is_weak(scalar) && is_inexact(x.dtype()));
  });
}

}  // namespace

Value item_id(int axis) {
  const Shape& items = Tracer::current().grid.items;
  return coordinate(flat_item(), checked_axis(axis), items.size(),
                    [&](std::size_t at) { return tracing::constant(uint32, items[at]); });
}

Value group_id(int axis) {
  Tracer& tracer = Tracer::current();
  const tracing::Value group = tracing::group_id(uint32);
  tracer.assume(group, {0, max_groups - 1});
  return coordinate(group, checked_axis(axis), tracer.grid.groups.size(), groups_along);
}

Value group_count(int axis) {
  Tracer& tracer = Tracer::current();
  const std::size_t at = checked_axis(axis);
  return tracer.wrap(at < tracer.grid.groups.size() ? convert(groups_along(at), int64) : tracing::constant(int64, 1));
}

std::int64_t group_size(int axis) {
  const Shape& items = Tracer::current().grid.items;
  return checked_axis(axis) < items.size() ? items[checked_axis(axis)] : 1;
}

void barrier() {
  Tracer::current();
  tracing::barrier();
}

std::int64_t subgroup_size() {
  Tracer::current();
  return tracing::current_target().user_subgroup_size();
}

Value subgroup_id() { return floor_divide(Tracer::current().wrap(convert(flat_item(), int64)), subgroup_size()); }
Value subgroup_lane() { return Tracer::current().wrap(convert(flat_item(), int64)) & (subgroup_size() - 1); }

Value subgroup_shuffle(const Value& x, const Value& lane) {
  Tracer& tracer = Tracer::current();
  const std::int64_t last = subgroup_size() - 1;
  const tracing::Value given = tracer.folded(tracer.index(lane, "a subgroup's lane"));
  const tracing::Value place = convert(given & last, int32);
  return exchange(x, [&](const tracing::Value& scalar) { return items_at(scalar, place); });
}

Value subgroup_any(const Value& condition) { return subgroup_reduce(astype(condition, bool_), maximum); }
Value subgroup_all(const Value& condition) { return subgroup_reduce(astype(condition, bool_), minimum); }

Value subgroup_ballot(const Value& condition) {
  if (subgroup_size() > 64)
    refuse<ValueError>("a ballot has 64 bits, and this device's subgroups have {} items", subgroup_size());
  const DType dtype = subgroup_size() > 32 ? uint64 : uint32;
  const Value bit = astype(astype(condition, bool_), dtype);
  return astype(subgroup_reduce(bit << astype(subgroup_lane(), dtype)), uint64);
}

Value subgroup_reduce(const Value& x, const Combine& combine) {
  std::vector<Value> partial = {x};
  for (int distance = 1; distance < subgroup_size(); distance *= 2) {
    const Value other =
        exchange(partial.back(), [&](const tracing::Value& scalar) { return items_xor(scalar, distance); });
    partial.push_back(combine(partial.back(), other));
  }
  // Only the subgroup's first item has combined the values in order, so broadcast its result.
  return subgroup_broadcast(partial.back());
}

Value subgroup_scan(const Value& x, const Combine& combine) {
  std::vector<Value> partial = {x};
  const Value lane = astype(subgroup_lane(), int32);
  for (int distance = 1; distance < subgroup_size(); distance *= 2) {
    const Value before =
        exchange(partial.back(), [&](const tracing::Value& scalar) { return items_up(scalar, distance); });
    const Value both = combine(before, partial.back());
    partial.push_back(where(lane >= distance, both, partial.back()));
  }
  return partial.back();
}

}  // namespace tenure::lang
