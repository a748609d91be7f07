#pragma once

#include <functional>

#include "tenure/lang/math.hpp"

// An item's position in the grid, and operations across items. An item is a work-item (a CUDA thread), a group is a
// workgroup (a thread block), and a subgroup is a warp. An axis is 0, 1 or 2; neighbouring items differ on axis 0. Ids
// and counts are `int64`.

#pragma GCC visibility push(default)
namespace tenure::lang {

/// The item's index within its group.
Value item_id(int axis = 0);
Value group_id(int axis = 0);
Value group_count(int axis = 0);
/// The items of a group along that axis. The kernel is specialised to it.
std::int64_t group_size(int axis = 0);
/// The item's index within the whole grid.
inline Value global_id(int axis = 0) { return group_id(axis) * group_size(axis) + item_id(axis); }

/// Waits for all items of the group, which then see what each has written. All must reach it together.
void barrier();

/// The number of neighbouring items that form a subgroup: a power of two that depends on the device.
std::int64_t subgroup_size();
/// The subgroup's index within its group.
Value subgroup_id();
/// The item's index within its subgroup.
Value subgroup_lane();

// The following must be reached by all items of a subgroup together, and the group's size must be a multiple of the
// subgroup's.

/// The `x` of the item whose `subgroup_lane()` is `lane`, modulo the subgroup's size.
Value subgroup_shuffle(const Value& x, const Value& lane);
inline Value subgroup_broadcast(const Value& x, const Value& lane = 0) { return subgroup_shuffle(x, lane); }
Value subgroup_any(const Value& condition);
Value subgroup_all(const Value& condition);
/// A `uint64` whose bit `i` is the condition of the item at place `i`.
Value subgroup_ballot(const Value& condition);

/// An associative function, such as `maximum`.
using Combine = std::function<Value(const Value&, const Value&)>;
/// Combines the `x` of all items in the subgroup.
Value subgroup_reduce(const Value& x, const Combine& combine = add);
/// Combines the `x` of the subgroup's items up to and including this one.
Value subgroup_scan(const Value& x, const Combine& combine = add);

}  // namespace tenure::lang
#pragma GCC visibility pop
