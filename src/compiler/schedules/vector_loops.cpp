#include "compiler/schedules/vector_loops.hpp"

#include <algorithm>
#include <bit>
#include <optional>

namespace tenure::schedules {

using tracing::Value;

namespace {

/// Visits a range of coordinates of one axis. `origin` is the position of coordinate 0. With `aligned`, the first
/// vector is cut short, so that the others are aligned within that access.
void walk_axis(const Point& start, std::size_t axis, const Range& range, const Value& origin, const Tuning& tuning,
               std::optional<std::size_t> aligned, const VectorBody& body) {
  const DType index = start.frame().index();
  const auto visit = [&](const Value& coordinate, const std::optional<Value>& end) {
    Point point = start.at(axis, coordinate).across(axis, tuning.lanes);
    if (end) point = point.only_first(*end - coordinate);
    body(point, origin + coordinate);
  };
  if (tuning.follows_positions) {
    const Value first = range.begin - (convert(origin + range.begin, index) & (tuning.lanes - 1));
    return tracing::for_range(index, first, range.end, tuning.lanes, [&](const Value& at) {
      const auto visit_masked = [&] {
        Point point =
            start.at(axis, at).across(axis, tuning.lanes).only_first(range.end - at).without_first(range.begin - at);
        body(point, origin + at);
      };
      if (!tuning.peels_tail) return visit_masked();
      tracing::if_then((at >= range.begin) & (at + tuning.lanes <= range.end), [&] { visit(at, std::nullopt); },
                       visit_masked);
    });
  }
  if (aligned) {
    const Value excess = start.at(axis, range.begin).position_in(*aligned) & (tuning.lanes - 1);
    const Value first = range.begin - excess;
    return tracing::for_range(index, first, range.end, tuning.lanes, [&](const Value& at) {
      visit(greater(at, range.begin), lesser(at + tuning.lanes, range.end));
    });
  }
  if (!tuning.peels_tail)
    return tracing::for_range(index, range.begin, range.end, tuning.lanes,
                              [&](const Value& at) { visit(at, range.end); });
  const Value tail = range.end - (convert(range.end - range.begin, index) & (tuning.lanes - 1));
  tracing::for_range(index, range.begin, tail, tuning.lanes, [&](const Value& at) { visit(at, std::nullopt); });
  tracing::if_then(tail < range.end, [&] { visit(tail, range.end); });
}

/// For axes whose extents are compiled in, but for the first. The range starts and ends where a step of that one does.
void walk_blocks(const Point& start, const AxisList& axes, const Range& range, const Tuning& tuning,
                 const VectorBody& body) {
  const Frame& frame = start.frame();
  const std::int64_t length = *frame.extent(axes.back()).integer();
  const AxisList between(axes.begin() + 1, axes.end() - 1);
  const std::int64_t line_count = *frame.count(between).integer();
  const std::int64_t block_length = line_count * length;
  tracing::for_range(frame.index(), range.begin / block_length, range.end / block_length, 1, [&](const Value& block) {
    for (std::int64_t line = 0; line < line_count; ++line) {
      for (std::int64_t at = 0; at < length; at += tuning.lanes) {
        Point point = start.at(axes[0], block).at(between, line).at(axes.back(), at).across(axes.back(), tuning.lanes);
        if (at + tuning.lanes > length) point = point.only_first(length - at);
        body(point, block * block_length + (line * length + at));
      }
    }
  });
}

void walk_axes(const Point& start, const AxisList& axes, const Range& range, const Tuning& tuning,
               std::optional<std::size_t> aligned, const VectorBody& body) {
  const std::size_t inner = axes.back();
  if (axes.size() == 1) return walk_axis(start, inner, range, 0, tuning, aligned, body);

  const bool has_blocks = has_axis(tuning.fixed_axes, inner) && !has_axis(tuning.fixed_axes, axes[0]);
  if (has_blocks && !tuning.follows_positions && !aligned) return walk_blocks(start, axes, range, tuning, body);

  // The coordinates count up like an odometer, so only the start needs divisions.
  const Frame& frame = start.frame();
  const Point first = start.at(axes, range.begin);
  std::vector<tracing::Variable> coordinates;
  coordinates.reserve(axes.size());
  for (const std::size_t axis : axes) coordinates.emplace_back(convert(first.coordinate(axis), frame.index()));
  const tracing::Variable origin(convert(range.begin - first.coordinate(inner), frame.index()));

  tracing::while_loop([&] { return origin.get() < range.end; },
                      [&] {
                        Point line = start;
                        for (std::size_t i = 0; i + 1 < axes.size(); ++i) line = line.at(axes[i], coordinates[i].get());
                        const Value here = origin.get();
                        const Value end = lesser(frame.extent(inner), range.end - here);
                        walk_axis(line, inner, {coordinates.back().get(), end}, here, tuning, aligned, body);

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

/// Whether any access is a gather or a scatter along `axis`. On some processors those wait for each non-temporal store.
bool gathers(const Launch& launch, std::size_t axis) {
  const Region& region = launch.region;
  const std::vector<AxisMask> varying = varying_axes(region);
  for (ExprId id = 0; id < region.exprs.size(); ++id) {
    const Expr& expr = region.exprs[id];
    if (expr.kind == ExprKind::Scatter || (expr.kind == ExprKind::Gather && has_axis(varying[expr.operands[0]], axis)))
      return true;
    if (!expr.has_access() || std::ranges::count(launch.tuning.staged, id) != 0) continue;
    const Access& access = region.accesses[expr.source];
    if (access.kind == AccessKind::Read && access.layout.stride(axis) != 0 && access.layout.stride(axis) != 1)
      return true;
  }
  return false;
}

/// Whether the loops visit the access in ascending address order, and skip few elements.
bool is_stream(const Region& region, const Access& access) {
  const AxisList axes = axes_in(access.layout.moving_axes());
  std::int64_t span = 1;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t stride = access.layout.stride(axes[i]);
    const bool has_same_role = i > 0 && region.axes[axes[i - 1]].role == region.axes[axes[i]].role;
    if (stride < 0 || (has_same_role && stride > access.layout.stride(axes[i - 1]))) return false;
    span += stride * (region.axes[axes[i]].extent - 1);
  }
  return span / 8 * 7 <= region.count_of(access.layout.moving_axes());
}

/// Whether a read finds what another has read shortly before it, as in a stencil.
bool follows_other_read(const Region& region, const Access& access, const ir::Target& target) {
  // How far back the other read's data is still in the L2 cache, in elements of up to 8 bytes.
  const std::int64_t max_distance = target.l2_cache_bytes / 8;
  return std::ranges::any_of(region.accesses, [&](const Access& other) {
    const std::int64_t distance = other.layout.offset - access.layout.offset;
    return other.kind == AccessKind::Read && other.slot == access.slot &&
           other.layout.strides == access.layout.strides && distance > 0 && distance <= max_distance;
  });
}

}  // namespace

void tune_vectors(Launch& launch, const ir::Target& target, std::size_t axis) {
  const Region& region = launch.region;
  std::size_t widest_bytes = 1;
  for (const Expr& expr : region.exprs) {
    // The result of a reduction along the lanes is not a vector.
    const bool is_folded = expr.reduces_row() && region.axes[axis].role == AxisRole::Row;
    if (!is_folded) widest_bytes = std::max(widest_bytes, itemsize(compute_dtype(part_dtype(expr.dtype))));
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

void narrow_for_picked_lines(Launch& launch) {
  constexpr int short_line = 4;
  const Region& region = launch.region;
  const auto picks = [](const Expr& expr) { return expr.kind == ExprKind::Gather || expr.kind == ExprKind::Scatter; };
  if (region.axes[region.axes_of(AxisRole::Outer).back()].extent <= short_line &&
      region.count_of(AxisRole::Outer) > task_elements && std::ranges::any_of(region.exprs, picks)) {
    launch.tuning.lanes = std::min(launch.tuning.lanes, short_line);
  }
}

void find_uncached(Launch& launch, const ir::Target& target, std::size_t axis) {
  constexpr std::int64_t min_line_bytes = 512;
  const Region& region = launch.region;
  const auto bytes_of = [](const Access& access, std::int64_t count) {
    return count * static_cast<std::int64_t>(itemsize(access.dtype));
  };
  const auto is_large = [&](const Access& access) {
    return access.layout.stride(axis) == 1 &&
           bytes_of(access, region.count_of(access.layout.moving_axes())) >= target.last_level_cache_bytes;
  };
  std::vector<std::size_t>& uncached = launch.tuning.uncached;
  for (const Output& output : region.outputs) {
    const Access& access = region.accesses[output.access];
    if (is_large(access) && bytes_of(access, region.axes[axis].extent) >= min_line_bytes && !gathers(launch, axis))
      uncached.push_back(output.access);
  }
  for (const Expr& expr : region.exprs) {
    if (expr.kind != ExprKind::Access) continue;
    const Access& access = region.accesses[expr.source];
    if (access.kind == AccessKind::Read && is_large(access) && is_stream(region, access) &&
        !follows_other_read(region, access, target))
      uncached.push_back(expr.source);
  }
}

void prefetch_streams(const Point& point, const Tuning& tuning) {
  // The hardware prefetcher keeps more cache lines in flight across several pages than within one. So the lines of the
  // next four pages are prefetched round-robin.
  const ir::Target& target = tracing::current_target();
  const int page_lines = target.page_bytes / target.cache_line_bytes;
  constexpr int pages = 4;
  const Frame& frame = point.frame();
  for (const std::size_t id : tuning.uncached) {
    const Access& access = frame.region().accesses[id];
    if (access.kind != AccessKind::Read) continue;
    const int line_elements = target.cache_line_elements(access.dtype);
    for (int lane = 0; lane < point.lanes(); lane += line_elements) {
      const Value line = (point.position_in(id) + lane) >> std::countr_zero(static_cast<unsigned>(line_elements));
      const Value turn = line & (pages * page_lines - 1);
      const Value wanted = line - turn + (pages + (turn & (pages - 1))) * page_lines + turn / pages;
      frame.access(id).array.value().prefetch(wanted * line_elements);
    }
  }
}

void prefetch_reads(const Point& point, const Tuning& tuning, std::size_t axis, const Value& steps) {
  for (const std::size_t access : tuning.uncached) {
    if (point.frame().region().accesses[access].kind == AccessKind::Read) point.prefetch(access, axis, steps);
  }
}

void for_each_vector(const Point& start, const AxisList& axes, const Range& range, const Tuning& tuning,
                     const VectorBody& body) {
  walk_axes(start, axes, range, tuning, std::nullopt, body);
}

void for_each_stored_vector(const Point& start, const AxisList& axes, const Range& range, const Tuning& tuning,
                            const VectorBody& body) {
  const bool aligns = !tuning.uncached.empty() && tracing::current_target().mask_registers &&
                      start.frame().region().accesses[tuning.uncached[0]].kind == AccessKind::Write;
  walk_axes(start, axes, range, tuning, aligns ? std::optional(tuning.uncached[0]) : std::nullopt, body);
}

void for_each_batch(const Value& begin, const Value& end, const std::function<void(const std::vector<Value>&)>& body) {
  // Sorting `float64` takes a third less time than with single indices. Larger batches would not fit the registers.
  constexpr int batch_size = 8;
  const Value rest = end - ((end - begin).as({int64}) & (batch_size - 1));
  tracing::for_range(int64, begin, rest, batch_size, [&](const Value& first) {
    std::vector<Value> indices(batch_size);
    for (std::size_t at = 0; at < indices.size(); ++at) indices[at] = first + at;
    body(indices);
  });
  tracing::for_range(int64, rest, end, 1, [&](const Value& index) { body({index}); });
}

std::vector<Value> map_batch(const std::vector<Value>& batch, const std::function<Value(const Value&)>& step) {
  std::vector<Value> results;
  results.reserve(batch.size());
  for (const Value& value : batch) results.push_back(step(value));
  return results;
}

// Each round swaps the two off-diagonal blocks of every square, and then halves the size of the squares.
void transpose_block(std::vector<Value>& vectors) {
  const int side = static_cast<int>(vectors.size());
  for (int half = side / 2; half > 0; half /= 2) {
    const Value is_right = (tracing::lane_ids({int32, side}) & half) != 0;
    for (int upper = 0; upper < side; ++upper) {
      if ((upper & half) != 0) continue;
      const Value top = vectors[upper];
      const Value bottom = vectors[upper + half];
      vectors[upper] = select(is_right, lanes_xor(bottom, half), top);
      vectors[upper + half] = select(is_right, bottom, lanes_xor(top, half));
    }
  }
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
  const Value task = tracing::group_id(frame.index());
  const Value chunk = task % frame.chunk_count();
  const Value first = task / frame.chunk_count() * rows_per_task;
  const Range range = frame.row_range(chunk);
  for_each_position(Point(frame).at(frame.region().axes_of(AxisRole::Chunk), chunk), outer,
                    {first, lesser(first + rows_per_task, frame.count(outer))}, [&](Point& row) { body(row, range); });
}

}  // namespace tenure::schedules
