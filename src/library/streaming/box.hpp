#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/layout.hpp"

// Boxes, which are strided rectangular parts of a tensor, and their arithmetic.

namespace tenure::streaming {

/// Increasing, evenly spaced indices along one axis. A range is never empty, and if it has one index its step is 1.
struct Range {
  std::int64_t start = 0;
  std::int64_t extent = 1;
  std::int64_t step = 1;

  std::int64_t last() const { return start + (extent - 1) * step; }
  /// The subrange that `inner` selects, where `inner` counts positions within this range.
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

/// Restricts `layout` to a box: the result maps an index within the box to the position that `layout` gives that
/// element.
ir::Layout restricted(const ir::Layout& layout, const Box& box);

/// A box of a view's source that contains all of the view's elements, and the layout of those elements within that box.
struct Cover {
  Box box;
  ir::Layout layout;
};

/// `layout` takes an index within `extents` to a row-major position within `source`.
Cover cover(const Shape& source, const Shape& extents, const ir::Layout& layout);

/// Converts a list with one entry per axis of `from` into one for `to`. The shapes may differ only in axes of extent 1,
/// which get `Item{}`.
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
