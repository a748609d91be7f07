#include "compiler/ir/layout.hpp"

#include <algorithm>

namespace tenure::ir {
namespace {

/// A layout's axes, innermost first. Axes of extent 1 are dropped, and adjacent axes that are contiguous with each
/// other are merged.
struct Runs {
  Shape extents;
  Shape strides;

  Runs(const Shape& shape, const Layout& layout) {
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      if (shape[axis] == 1) continue;
      if (!extents.empty() && layout.stride(axis) == strides.back() * extents.back()) {
        extents[extents.size() - 1] *= shape[axis];
      } else {
        extents.push_back(shape[axis]);
        strides.push_back(layout.stride(axis));
      }
    }
  }

  Shape index_at(std::int64_t position) const {
    Shape index;
    for (const std::int64_t extent : extents) {
      const bool is_within = position >= 0 && position < extent;
      index.push_back(is_within ? position : position % extent);
      position = is_within ? 0 : position / extent;
    }
    return index;
  }
};

}  // namespace

void Layout::set_stride(std::size_t axis, std::int64_t stride) {
  while (strides.size() <= axis) strides.push_back(0);
  strides[axis] = stride;
}

AxisMask Layout::moving_axes() const {
  AxisMask axes = 0;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) axes |= strides[axis] != 0 ? axis_bit(axis) : 0;
  return axes;
}

bool operator==(const Layout& a, const Layout& b) {
  for (std::size_t axis = 0; axis < std::max(a.strides.size(), b.strides.size()); ++axis) {
    if (a.stride(axis) != b.stride(axis)) return false;
  }
  return a.offset == b.offset;
}

Layout packed_layout(const Shape& shape) {
  Layout layout{shape};
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis])
    layout.strides[axis] = shape[axis] > 1 ? stride : 0;
  return layout;
}

bool is_packed(const Shape& shape, const Layout& layout) {
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
    if (shape[axis] != 1 && layout.stride(axis) != stride) return false;
  }
  return true;
}

Layout broadcast_layout(const Shape& from, const Shape& to) {
  Layout layout{Shape::filled(to.size(), 0)};
  std::int64_t stride = 1;
  for (std::size_t axis = from.size(); axis-- > 0;) {
    if (from[axis] > 1) layout.strides[axis + to.size() - from.size()] = stride;
    stride *= from[axis];
  }
  return layout;
}

std::optional<Layout> compose(const Shape& extents, const Layout& outer, const Shape& shape, const Layout& inner) {
  // Take one step along each outer axis and see how the inner index changes. If repeating those steps keeps every inner
  // coordinate within its extent, no coordinate ever carries into the next, so the composition is exactly strided.
  const Runs runs(shape, inner);
  const Shape start = runs.index_at(outer.offset);
  Shape lowest = start;
  Shape highest = start;
  Layout result{Shape::filled(extents.size(), 0), inner.offset};
  for (std::size_t run = 0; run < start.size(); ++run) result.offset += start[run] * runs.strides[run];

  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] == 1 || outer.stride(axis) == 0) continue;
    const Shape next = runs.index_at(outer.offset + outer.stride(axis));
    for (std::size_t run = 0; run < start.size(); ++run) {
      const std::int64_t move = next[run] - start[run];
      std::int64_t travel = 0;
      if (__builtin_mul_overflow(move, extents[axis] - 1, &travel) || travel >= runs.extents[run] - highest[run] ||
          travel < -lowest[run]) {
        return std::nullopt;
      }
      (move < 0 ? lowest : highest)[run] += travel;
      result.strides[axis] += move * runs.strides[run];
    }
  }
  return result;
}

std::optional<std::vector<StridedRange>> gaps_around(const StridedRange& part, std::int64_t size) {
  std::vector<StridedRange> gaps;
  // The distance from the first position to one past the last, over the axes visited so far.
  std::int64_t span = 1;
  for (std::size_t axis = part.shape.size(); axis-- > 0;) {
    const std::int64_t stride = part.layout.stride(axis);
    if (part.shape[axis] == 1) continue;
    // A gap needs one more axis than the part has up to this one, so it must still fit in `max_rank`.
    if (stride < span || axis + 1 == max_rank) return std::nullopt;
    if (stride > span) {
      StridedRange gap{Shape(std::span(part.shape.begin(), axis + 1)), {{}, part.layout.offset + span}};
      for (std::size_t outer = 0; outer <= axis; ++outer) gap.layout.set_stride(outer, part.layout.stride(outer));
      --gap.shape[axis];
      gap.shape.push_back(stride - span);
      gap.layout.set_stride(axis + 1, 1);
      gaps.push_back(gap);
    }
    span += (part.shape[axis] - 1) * stride;
  }
  const std::int64_t end = part.layout.offset + span;
  if (part.layout.offset > 0) gaps.push_back({{part.layout.offset}, {{1}, 0}});
  if (end < size) gaps.push_back({{size - end}, {{1}, end}});
  return gaps;
}

}  // namespace tenure::ir
