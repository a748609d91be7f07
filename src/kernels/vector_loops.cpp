#include "kernels/vector_loops.hpp"

#include <algorithm>

namespace tenure::kernels {

using dsl::Value;

namespace {

/// Visits the coordinates `first` to `end` of one axis. `origin` is the position of coordinate 0.
void walk_axis(const Point& start, std::size_t axis, const Range& range, const Value& origin, const Tuning& tuning,
               const VectorBody& body) {
  const DType index = start.frame().index();
  const auto visit = [&](const Value& coordinate, bool is_masked) {
    Point point = start.at(axis, coordinate).across(axis, tuning.lanes);
    if (is_masked) point = point.only_first(range.end - coordinate);
    body(point, origin + coordinate);
  };
  if (!tuning.peels_tail) {
    return dsl::for_range(index, range.begin, range.end, tuning.lanes, [&](const Value& at) { visit(at, true); });
  }
  const Value tail = range.end - (convert(range.end - range.begin, index) & (tuning.lanes - 1));
  dsl::for_range(index, range.begin, tail, tuning.lanes, [&](const Value& at) { visit(at, false); });
  dsl::if_then(tail < range.end, [&] { visit(tail, true); });
}

}  // namespace

void tune_vectors(Launch& launch, const ir::Target& target, std::size_t axis) {
  const Region& region = launch.region;
  std::size_t widest_bytes = 1;
  for (const Expr& expr : region.exprs) {
    // The result of a reduction along the lanes is not a vector.
    const bool is_folded = expr.reduces_row() && region.axes[axis].role == AxisRole::Row;
    if (!is_folded) widest_bytes = std::max(widest_bytes, itemsize(computed_as(part_dtype(expr.dtype))));
  }
  // Narrow elements are gathered one lane at a time, so more lanes would only make more code.
  for (const Access& access : region.accesses) {
    const std::int64_t stride = access.layout.stride(axis);
    if (stride != 0 && stride != 1) widest_bytes = std::max<std::size_t>(widest_bytes, 4);
  }
  launch.tuning.lanes = target.vector_bytes / static_cast<int>(widest_bytes);
  // A second copy of the body doubles the time to compile, and a large body hides the cost of a mask anyway.
  const bool is_unrolled = region.count_of(launch.tuning.fixed_axes) > 4;
  launch.tuning.peels_tail = body_cost(region) * (is_unrolled ? 4 : 1) <= (target.cheap_masks ? 12 : 200);
}

void for_each_vector(const Point& start, const AxisList& axes, const Range& range, const Tuning& tuning,
                     const VectorBody& body) {
  const std::size_t inner = axes.back();
  if (axes.size() == 1) return walk_axis(start, inner, range, 0, tuning, body);

  // The coordinates count up like an odometer, so only the start needs divisions.
  const Frame& frame = start.frame();
  const Point first = start.at(axes, range.begin);
  std::vector<dsl::Variable> coordinates;
  coordinates.reserve(axes.size());
  for (const std::size_t axis : axes) coordinates.emplace_back(convert(first.coordinate(axis), frame.index()));
  const dsl::Variable origin(convert(range.begin - first.coordinate(inner), frame.index()));

  dsl::while_loop([&] { return origin.get() < range.end; },
                  [&] {
                    Point line = start;
                    for (std::size_t i = 0; i + 1 < axes.size(); ++i) line = line.at(axes[i], coordinates[i].get());
                    const Value here = origin.get();
                    const Value end = lesser(frame.extent(inner), range.end - here);
                    walk_axis(line, inner, {coordinates.back().get(), end}, here, tuning, body);

                    origin.set(here + frame.extent(inner));
                    coordinates.back().set(0);
                    Value carries = true;
                    for (std::size_t i = axes.size() - 1; i-- > 0;) {
                      const Value next = line.coordinate(axes[i]) + convert(carries, frame.index());
                      carries = next == frame.extent(axes[i]);
                      coordinates[i].set(select(carries, 0, next));
                    }
                  });
}

void configure_row_tasks(Launch& launch) {
  const Region& region = launch.region;
  const std::int64_t length = region.is_chunked() ? region.chunk_length : region.count_of(AxisRole::Row);
  const std::int64_t rows_per_task = ceil_div(task_elements, length);
  launch.group_count = ceil_div(region.count_of(AxisRole::Outer), rows_per_task) * region.count_of(AxisRole::Chunk);
  launch.parameters = {rows_per_task};
}

void for_each_row_of_task(const Frame& frame, const std::function<void(Point& row, const Range& range)>& body) {
  const Value& rows_per_task = frame.parameter(0);
  const AxisList outer = frame.region().axes_of(AxisRole::Outer);
  const Value task = dsl::group_id(frame.index());
  const Value chunk = task % frame.chunk_count();
  const Value first = task / frame.chunk_count() * rows_per_task;
  const Range range = frame.row_range(chunk);
  for_each_position(Point(frame).at(frame.region().axes_of(AxisRole::Chunk), chunk), outer,
                    {first, lesser(first + rows_per_task, frame.count(outer))}, [&](Point& row) { body(row, range); });
}

}  // namespace tenure::kernels
