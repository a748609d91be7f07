#include "library/streaming/box.hpp"

#include <algorithm>
#include <numeric>

namespace tenure::streaming {
namespace {

Range range_of(std::int64_t start, std::int64_t extent, std::int64_t step) {
  return {start, extent, extent == 1 ? 1 : step};
}

/// The range's step, or 0 if it has only one index.
std::int64_t spacing(const Range& range) { return range.extent == 1 ? 0 : range.step; }

/// The lowest and highest position that a layout reaches. For a view's layout, this cannot overflow.
std::pair<std::int64_t, std::int64_t> reach(const Shape& extents, const ir::Layout& layout) {
  std::pair ends{layout.offset, layout.offset};
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const std::int64_t travel = layout.stride(axis) * (extents[axis] - 1);
    (travel < 0 ? ends.first : ends.second) += travel;
  }
  return ends;
}

/// The layout's positions modulo `modulus`, as a layout. That is only possible if they never wrap around.
std::optional<ir::Layout> remainders(const Shape& extents, const ir::Layout& layout, std::int64_t modulus) {
  ir::Layout result{Shape::filled(extents.size(), 0), layout.offset % modulus};
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] == 1) continue;
    result.strides[axis] = (layout.offset + layout.stride(axis)) % modulus - result.offset;
    if (std::abs(result.strides[axis]) > modulus / (extents[axis] - 1)) return std::nullopt;
  }
  const auto [low, high] = reach(extents, result);
  return low >= 0 && high < modulus ? std::optional(result) : std::nullopt;
}

/// Sets `ranges`, for adjacent axes with the extents `shape`, to a contiguous box that covers the row-major positions
/// from `low` to `high`. Returns the position at which the box starts.
std::int64_t cover_run(std::span<const std::int64_t> shape, std::span<Range> ranges, std::int64_t low,
                       std::int64_t high) {
  std::int64_t stride = std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
  std::int64_t start = 0;
  bool is_whole = false;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    stride /= shape[axis];
    const std::int64_t first = is_whole ? 0 : low / stride % shape[axis];
    const std::int64_t last = is_whole ? shape[axis] - 1 : high / stride % shape[axis];
    ranges[axis] = {first, last - first + 1};
    start += first * stride;
    is_whole = is_whole || first != last;
  }
  return start;
}

}  // namespace

Range Range::part(const Range& inner) const {
  return range_of(start + inner.start * step, inner.extent, inner.step * step);
}

Box whole_box(const Shape& shape) {
  Box box;
  for (const std::int64_t extent : shape) box.push_back({0, extent});
  return box;
}

Shape extents_of(const Box& box) {
  Shape extents;
  for (const Range& range : box) extents.push_back(range.extent);
  return extents;
}

Box part_of(const Box& outer, const Box& inner) {
  Box box;
  std::ranges::transform(outer, inner, std::back_inserter(box), &Range::part);
  return box;
}

bool contains(const Box& outer, const Box& inner) {
  return std::ranges::equal(outer, inner, [](const Range& large, const Range& small) {
    return small.start >= large.start && small.last() <= large.last() &&
           (small.start - large.start) % large.step == 0 && spacing(small) % large.step == 0;
  });
}

Box hull(const Box& a, const Box& b) {
  Box box;
  std::ranges::transform(a, b, std::back_inserter(box), [](const Range& one, const Range& other) {
    const std::int64_t start = std::min(one.start, other.start);
    const std::int64_t common = std::gcd(std::gcd(spacing(one), spacing(other)), one.start - other.start);
    const std::int64_t step = std::max<std::int64_t>(common, 1);
    return range_of(start, (std::max(one.last(), other.last()) - start) / step + 1, step);
  });
  return box;
}

Box relative_to(const Box& outer, const Box& inner) {
  Box box;
  std::ranges::transform(outer, inner, std::back_inserter(box), [](const Range& large, const Range& small) {
    return range_of((small.start - large.start) / large.step, small.extent, small.step / large.step);
  });
  return box;
}

std::optional<Box> clipped(const Box& box, const Box& window) {
  Box inside;
  for (std::size_t axis = 0; axis < box.size(); ++axis) {
    const Range& range = box[axis];
    const auto count_before = [&](std::int64_t index) {
      return std::min(ceil_div(std::max<std::int64_t>(index - range.start, 0), range.step), range.extent);
    };
    const std::int64_t first = count_before(window[axis].start);
    const std::int64_t end = count_before(window[axis].last() + 1);
    if (first == end) return std::nullopt;
    inside.push_back(range.part({first, end - first}));
  }
  return inside;
}

ir::Layout restricted(const ir::Layout& layout, const Box& box) {
  ir::Layout result{{}, layout.offset};
  for (std::size_t axis = 0; axis < box.size(); ++axis) {
    result.offset += box[axis].start * layout.stride(axis);
    result.strides.push_back(spacing(box[axis]) * layout.stride(axis));
  }
  return result;
}

Cover cover(const Shape& source, const Shape& extents, const ir::Layout& layout) {
  // Process the source's axes from last to first, usually one at a time. Adjacent axes are handled together if stepping
  // through the view carries from one into the one before it.
  Cover result{Box(source.size()), {Shape::filled(extents.size(), 0)}};
  ir::Layout inner;
  std::int64_t inner_size = 1;
  std::int64_t covered_size = 1;
  std::int64_t size = 1;
  for (std::size_t end = source.size(), first = end; first-- > 0;) {
    size *= source[first];
    const std::optional<ir::Layout> outer = remainders(extents, layout, size);
    if (!outer) continue;
    ir::Layout own{{}, (outer->offset - inner.offset) / inner_size};
    std::int64_t step = 0;
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      own.strides.push_back((outer->stride(axis) - inner.stride(axis)) / inner_size);
      step = std::gcd(step, own.strides.back());
    }
    const auto [low, high] = reach(extents, own);
    const std::span ranges = std::span(result.box).subspan(first, end - first);
    const std::int64_t start = cover_run({source.begin() + first, end - first}, ranges, low, high);
    if (ranges.size() > 1 || step == 0) step = 1;
    if (step > 1) ranges[0] = range_of(low, (high - low) / step + 1, step);

    result.layout.offset += (own.offset - start) / step * covered_size;
    for (std::size_t axis = 0; axis < extents.size(); ++axis)
      result.layout.strides[axis] += own.strides[axis] / step * covered_size;
    for (const Range& range : ranges) covered_size *= range.extent;
    inner = *outer;
    inner_size = size;
    end = first;
  }
  return result;
}

}  // namespace tenure::streaming
