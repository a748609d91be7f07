#include "engine/graph/read_patterns.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <optional>

#include "base/dtype.hpp"
#include "compiler/schedules/contraction/tiling.hpp"

namespace tenure::graph {
namespace {

/// The distance between the elements that neighbouring positions read.
enum Step : std::uint8_t { NoStep, UnitStep, NearStep, FarStep };

/// The elements of `float32` in a cache line.
constexpr std::int64_t far_stride = 16;
constexpr std::size_t max_axes = 16;

Step step_of(std::int64_t stride) {
  const std::int64_t distance = std::abs(stride);
  return stride == 0 ? NoStep : stride == 1 ? UnitStep : distance < far_stride ? NearStep : FarStep;
}

std::uint32_t with_step(std::uint32_t pattern, std::size_t axis, std::size_t rank, Step step) {
  const std::size_t place = rank - 1 - axis;
  return place < max_axes ? pattern | std::uint32_t{step} << (2 * place) : pattern;
}

Step step_in(std::uint32_t pattern, std::size_t axis, std::size_t rank) {
  const std::size_t place = rank - 1 - axis;
  return place < max_axes ? static_cast<Step>((pattern >> (2 * place)) & 3) : FarStep;
}

/// The step of a view's axis that has this stride within a source.
Step step_through(std::uint32_t pattern, const Shape& source, std::int64_t stride) {
  std::int64_t inner_elements = 1;
  for (std::size_t axis = source.size(); stride != 0 && axis-- > 0; inner_elements *= source[axis]) {
    if (std::abs(stride) >= inner_elements * source[axis]) continue;
    const Step step = step_in(pattern, axis, source.size());
    return step == NoStep || stride == inner_elements ? step : std::max(step, step_of(stride / inner_elements));
  }
  return NoStep;
}

/// Whether the layout has several innermost lines, and no axis steps from one straight to the next.
bool has_gaps(const Shape& shape, const ir::Layout& layout) {
  const auto distance = [&](std::size_t axis) { return shape[axis] > 1 ? std::abs(layout.stride(axis)) : 0; };
  std::optional<std::size_t> inner;
  int moving_axes = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (distance(axis) == 0) continue;
    ++moving_axes;
    if (!inner || distance(axis) < distance(*inner)) inner = axis;
  }
  if (!inner || moving_axes == 1) return false;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && layout.stride(axis) == layout.stride(*inner) * shape[*inner]) return false;
  }
  return true;
}

}  // namespace

struct ReadPatterns::Cost {
  /// The elements between neighbouring lanes, up to a cache line for each read.
  int distance = 0;
  bool gathers = false;

  bool loses_to(const Cost& other) const { return gathers && other.distance < distance; }
};

ReadPatterns ReadPatterns::packed(const Shape& shape) {
  ReadPatterns result;
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
    if (shape[axis] > 1) result.patterns_[0] = with_step(result.patterns_[0], axis, shape.size(), step_of(stride));
  }
  return result;
}

ReadPatterns ReadPatterns::viewed(const Shape& source, const Shape& shape, const ir::Layout& layout) const {
  const bool is_plain = patterns_[1] == 0 && patterns_[0] == packed(source).patterns_[0];
  ReadPatterns result;
  result.large_product_depth_ = large_product_depth_;
  result.has_gaps_ = shape.size() > 1 && (has_gaps_ || has_gaps(shape, layout));
  for (const Pattern known : patterns_) {
    if (known == 0) break;
    Pattern pattern = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const std::int64_t stride = shape[axis] > 1 ? layout.stride(axis) : 0;
      pattern =
          with_step(pattern, axis, shape.size(), is_plain ? step_of(stride) : step_through(known, source, stride));
    }
    result.add(pattern);
  }
  return result;
}

ReadPatterns ReadPatterns::reduced(const Shape& source, AxisMask axes, bool keeps_axes) const {
  ReadPatterns result;
  for (const Pattern known : patterns_) {
    Pattern pattern = 0;
    std::size_t place = 0;
    for (std::size_t axis = source.size(); known != 0 && axis-- > 0;) {
      if (!has_axis(axes, axis)) pattern = with_step(pattern, 0, place + 1, step_in(known, axis, source.size()));
      if (keeps_axes || !has_axis(axes, axis)) ++place;
    }
    result.add(pattern);
  }
  return result;
}

ReadPatterns::Cost ReadPatterns::cost_along(std::size_t axis, const Shape& shape, AxisMask reduced) const {
  constexpr std::array distances = {0, 1, 4, 16};
  Cost cost;
  for (const Pattern pattern : patterns_) {
    // A read that does not move along the row is made once, before the row's loop.
    bool moves = false;
    for (std::size_t other = 0; pattern != 0 && other < shape.size(); ++other)
      moves = moves || (has_axis(reduced, other) && step_in(pattern, other, shape.size()) != NoStep);
    if (!moves) continue;
    const Step step = step_in(pattern, axis, shape.size());
    cost = {cost.distance + distances[step], cost.gathers || step > UnitStep};
  }
  return cost;
}

// The last axis is the contiguous one if the input is materialised, so another is taken only to avoid a gather.
std::size_t ReadPatterns::best_among(AxisMask candidates, const Shape& shape, AxisMask reduced) const {
  auto best = static_cast<std::size_t>(std::bit_width(candidates)) - 1;
  for (std::size_t axis = best; axis-- > 0;) {
    if (has_axis(candidates, axis) && cost_along(best, shape, reduced).loses_to(cost_along(axis, shape, reduced)))
      best = axis;
  }
  return best;
}

std::size_t ReadPatterns::best_row_axis(const Shape& shape, AxisMask axes) const {
  return best_among(axes, shape, axes);
}

bool ReadPatterns::breaks_between_lines(const Shape& shape, AxisMask axes) const {
  const auto last = static_cast<std::size_t>(std::bit_width(axes)) - 1;
  const auto before = static_cast<std::size_t>(std::bit_width(axes & ~axis_bit(last))) - 1;
  for (std::size_t kept = before + 1; kept < last; ++kept) {
    if (shape[kept] > 1) return true;
  }
  return has_gaps_ || std::ranges::any_of(patterns_, [&](Pattern pattern) {
           return (step_in(pattern, last, shape.size()) == NoStep) !=
                  (step_in(pattern, before, shape.size()) == NoStep);
         });
}

std::optional<ir::ProductShape> ReadPatterns::paired_lines(const Shape& shape, AxisMask axes) const {
  if (shape.size() > max_axes || patterns_[1] == 0) return std::nullopt;
  std::vector<AxisMask> reads;
  for (const Pattern pattern : patterns_) {
    AxisMask moving = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      moving |= step_in(pattern, axis, shape.size()) != NoStep ? axis_bit(axis) : 0;
    if ((moving & axes) != 0) reads.push_back(moving & ~axes);
  }
  const auto [rows, columns] = schedules::split_between(reads, shape);
  const auto is_one_sided = [rows = rows, columns = columns](AxisMask read) {
    return (read & rows) == 0 || (read & columns) == 0;
  };
  const ir::ProductShape sizes{1, element_count(shape, rows), element_count(shape, axes),
                               element_count(shape, columns)};
  if (std::min(sizes.rows, sizes.columns) < schedules::min_tiled_side || !std::ranges::all_of(reads, is_one_sided))
    return std::nullopt;
  return sizes;
}

ir::ReductionOrder ReadPatterns::order_for(const ir::Operation& operation, const Shape& shape,
                                           const ir::Target& target) const {
  AxisMask kept = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    kept |= shape[axis] > 1 && !has_axis(operation.axes, axis) ? axis_bit(axis) : 0;
  ir::ReductionOrder order{.rows = element_count(shape, kept)};
  // A minimum counts too, since its order decides between zeros of opposite signs.
  if (is_inexact(operation.dtype)) order.float_bytes = static_cast<std::uint8_t>(itemsize(part_dtype(operation.dtype)));
  const bool has_tile_schedule = operation.kind == ir::NodeKind::Reduce && !is_field(operation.dtype) &&
                                 operation.dtype != bool_ &&
                                 (operation.reducer == ir::Reducer::Sum || operation.reducer == ir::Reducer::Min ||
                                  operation.reducer == ir::Reducer::Max);
  const std::optional<ir::ProductShape> sizes =
      has_tile_schedule && std::popcount(kept) > 1 &&
              order.rows >= schedules::min_tiled_side * schedules::min_tiled_side
          ? paired_lines(shape, operation.axes)
          : std::nullopt;
  if (sizes && schedules::suits_tiled_reduction(*sizes)) {
    order.along_row = false;
    order.is_tiled = true;
    return order;
  }
  // The interpreter takes a small tensor's row as one line.
  order.by_lines = order.affects_bits() && target.vector_bytes > 0 && !std::has_single_bit(operation.axes) &&
                   element_count(shape) > ir::max_small_elements && breaks_between_lines(shape, operation.axes);
  if (kept == 0) return order;

  const std::size_t column = best_among(kept, shape, operation.axes);
  const Cost along_row = cost_along(best_row_axis(shape, operation.axes), shape, operation.axes);
  const Cost along_columns = cost_along(column, shape, operation.axes);
  const AxisMask after_row = kept & ~(axis_bit(static_cast<std::size_t>(std::bit_width(operation.axes))) - 1);
  order.along_row = after_row == 0 ? !along_row.loses_to(along_columns) : along_columns.loses_to(along_row);
  // So few columns cannot fill a subgroup's accesses, so each is scanned in one pass as a strided row.
  constexpr std::int64_t few_columns = 4;
  if (operation.kind == ir::NodeKind::Scan && target.groups_can_wait && order.rows <= few_columns &&
      element_count(shape) > ir::max_small_elements)
    order.along_row = true;
  if (order.along_row) return order;
  order.by_lines = false;
  order.columns = has_axis(after_row, column) ? element_count(shape, after_row) : shape[column];
  order.streams_columns = along_columns.distance > 0;
  return order;
}

std::uint64_t ReadPatterns::hash() const {
  std::uint64_t sum = (has_gaps_ ? 1 : 0) + (large_product_depth_ > 0 ? 2 : 0);
  for (const Pattern pattern : patterns_) sum = sum * 0x9e3779b97f4a7c15 + pattern;
  return sum;
}

}  // namespace tenure::graph
