#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/layout.hpp"

namespace tenure::streaming {

/// Rising indices along one axis. There is at least one, and the step of a single one is 1.
struct Range {
  std::int64_t start = 0;
  std::int64_t extent = 1;
  std::int64_t step = 1;

  std::int64_t last() const { return start + (extent - 1) * step; }
  /// Its own elements at the positions that `inner` gives.
  Range part(const Range& inner) const;

  friend auto operator<=>(const Range&, const Range&) = default;
};

/// A part of a tensor: one range for each axis.
using Box = std::vector<Range>;

Box whole_box(const Shape& shape);
Shape extents_of(const Box& box);
inline std::int64_t volume(const Box& box) { return element_count(extents_of(box)); }
Box part_of(const Box& outer, const Box& inner);

bool contains(const Box& outer, const Box& inner);
/// The smallest box that contains both.
Box hull(const Box& a, const Box& b);
/// Where the elements of `inner` are among those of `outer`, which contains it.
Box relative_to(const Box& outer, const Box& inner);
/// The elements of `box` that lie within `window`, whose steps are 1.
std::optional<Box> clipped(const Box& box, const Box& window);

/// The same positions for an index into the box as `layout` gives for one into the whole.
ir::Layout restricted(const ir::Layout& layout, const Box& box);

/// A box of a view's source that holds all of the view's elements, and where those are among the box's own.
struct Cover {
  Box box;
  ir::Layout layout;
};

/// `layout` takes an index within `extents` to a row-major position within `source`.
Cover cover(const Shape& source, const Shape& extents, const ir::Layout& layout);

/// Carries one item for each axis over to a shape that differs only in axes of extent 1. Those get `Item{}`.
template <class Item>
std::vector<Item> realigned(const std::vector<Item>& items, const Shape& from, const Shape& to) {
  std::vector<Item> result(to.size());
  std::size_t source = 0;
  for (std::size_t axis = 0; axis < to.size(); ++axis) {
    if (to[axis] == 1) continue;
    while (from[source] == 1) ++source;
    result[axis] = items[source++];
  }
  return result;
}

}  // namespace tenure::streaming
