// A tiled map for transposed reads. A tile is loaded along the input's contiguous axis, called `across`, and used along
// the output's contiguous axis, called `along`.
#include <algorithm>
#include <bit>
#include <optional>

#include "compiler/schedules/reduce/teams.hpp"
#include "compiler/schedules/schedules.hpp"
#include "compiler/schedules/vector_loops.hpp"

namespace tenure::schedules {
namespace {

using tracing::Value;

constexpr int large_tile = 64;
constexpr int small_tile = 32;
/// The loop schedule's tiles are at most this long each way.
constexpr std::int64_t tile_along = 256;
constexpr std::int64_t tile_across = 128;

/// Whether tiling pays. With smaller extents a tile is mostly empty, and relying on the cache is as fast.
bool fills_tiles(std::int64_t across, std::int64_t along, const ir::Target& target) {
  if (target.has_groups()) return along >= (across >= 16 ? 16 : 1024);
  return across * along >= 64 && (across > 2 || target.cheap_masks);
}

/// The outer axis, other than the innermost, along which a read is contiguous.
std::optional<std::size_t> crossing_axis(const Region& region, const Expr& expr, const ir::Target& target) {
  if (expr.kind != ExprKind::Access || region.accesses[expr.source].kind != AccessKind::Read) return std::nullopt;
  const ir::Layout& layout = region.accesses[expr.source].layout;
  const std::size_t inner = region.axes.size() - 1;
  if (std::abs(layout.stride(inner)) <= 1) return std::nullopt;
  for (std::size_t axis = 0; axis < inner; ++axis) {
    if (std::abs(layout.stride(axis)) == 1 && fills_tiles(region.axes[axis].extent, region.axes[inner].extent, target))
      return axis;
  }
  return std::nullopt;
}

void swap_axes(Region& region, std::size_t a, std::size_t b) {
  std::swap(region.axes[a], region.axes[b]);
  for (Access& access : region.accesses) std::swap(access.layout.strides[a], access.layout.strides[b]);
}

/// Moves the crossing axis to the second-last position, and chooses the reads that are staged through tiles. Returns
/// the sum of their element sizes in bytes.
std::int64_t stage_reads(Launch& launch, const ir::Target& target, std::int64_t max_element_bytes) {
  Region& region = launch.region;
  std::optional<std::size_t> crossing;
  std::int64_t element_bytes = 0;
  for (ExprId id = 0; id < region.exprs.size(); ++id) {
    const std::optional<std::size_t> axis = crossing_axis(region, region.exprs[id], target);
    if (!crossing) crossing = axis;
    const std::int64_t with_this = element_bytes + static_cast<std::int64_t>(itemsize(region.exprs[id].dtype));
    if (!axis || axis != crossing || with_this > max_element_bytes) continue;
    launch.tuning.staged.push_back(id);
    element_bytes = with_this;
  }
  swap_axes(region, crossing.value(), region.axes.size() - 2);
  return element_bytes;
}

void count_tiles(Launch& launch, std::int64_t side_across, std::int64_t side_along) {
  const Region& region = launch.region;
  const std::int64_t across = region.axes[region.axes.size() - 2].extent;
  const std::int64_t along = region.axes.back().extent;
  launch.group_count =
      region.count_of(AxisRole::Outer) / across / along * ceil_div(across, side_across) * ceil_div(along, side_along);
}

/// The position of the group's tile, and its shared arrays.
struct Tile {
  Tile(const Frame& frame, const Tuning& tuning, const Value& side_across, const Value& side_along,
       std::int64_t element_count)
      : along(frame.region().axes.size() - 1), across(along - 1), start(frame) {
    const Value tiles_along = (frame.extent(along) + (side_along - 1)) / side_along;
    const Value tiles_across = (frame.extent(across) + (side_across - 1)) / side_across;
    const Value group = tracing::group_id(frame.index());
    first_along = group % tiles_along * side_along;
    first_across = group / tiles_along % tiles_across * side_across;
    start = start.at(axes_in(axis_bit(across) - 1), group / tiles_along / tiles_across);
    for (const ExprId id : tuning.staged)
      arrays.emplace_back(id, tracing::Array::shared(frame.region().exprs[id].dtype, element_count));
  }

  std::size_t along;
  std::size_t across;
  Point start;
  Value first_along;
  Value first_across;
  std::vector<std::pair<ExprId, tracing::Array>> arrays;
};

// In the loop schedule, a tile's arrays hold `Tuning::team` lines, each running along the output's contiguous axis.

/// The padding makes room for a last, partial vector, and keeps a column's elements from mapping to the same cache set.
std::int64_t loop_pitch(std::int64_t along, int lanes) { return round_up(along, max_block_side) + lanes; }

void configure_transpose_loops(Launch& launch, const ir::Target& target) {
  Tuning& tuning = launch.tuning;
  const std::size_t inner = launch.region.axes.size() - 1;
  tune_vectors(launch, target, inner);
  const std::int64_t line_budget = target.shared_bytes / loop_pitch(tile_along, tuning.lanes);
  const std::int64_t element_bytes = stage_reads(launch, target, line_budget / (2 * max_block_side));
  tuning.team = static_cast<int>(std::min(tile_across, line_budget / element_bytes / max_block_side * max_block_side));
  find_uncached(launch, target, inner);
  count_tiles(launch, tuning.team, tile_along);
  launch.parameters = {loop_pitch(std::min(tile_along, launch.region.axes[inner].extent), tuning.lanes)};
}

void trace_transpose_loops(const Frame& frame, const Tuning& tuning) {
  const Tile tile(frame, tuning, tuning.team, tile_along, tuning.team * loop_pitch(tile_along, tuning.lanes));
  const Range along{tile.first_along, lesser(tile.first_along + tile_along, frame.extent(tile.along))};
  const Range across{tile.first_across, lesser(tile.first_across + tuning.team, frame.extent(tile.across))};
  const Value& pitch = frame.parameter(0);
  const auto index_of = [&](const Value& at_across, const Value& at_along) {
    return (at_across - across.begin) * pitch + (at_along - along.begin);
  };

  const int side = std::min(tuning.lanes, max_block_side);
  const auto stage_block = [&](ExprId id, const tracing::Array& array, const Value& at_across, const Value& at_along) {
    const Point column =
        tile.start.at(tile.across, at_across).across(tile.across, side).only_first(across.end - at_across);
    std::vector<Value> vectors;
    for (int line = 0; line < side; ++line) {
      Point point = column.at(tile.along, lesser(at_along + line, along.end - 1));
      point.prefetch(frame.region().exprs[id].source, tile.along, side);
      vectors.push_back(point.value(id));
    }
    transpose_block(vectors);
    for (int line = 0; line < side; ++line) array.store(index_of(at_across + line, at_along), vectors[line]);
  };
  for (const auto& staged : tile.arrays) {
    tracing::for_range(frame.index(), along.begin, along.end, side, [&](const Value& at_along) {
      tracing::for_range(frame.index(), across.begin, across.end, side, [&](const Value& at_across) {
        stage_block(staged.first, staged.second, at_across, at_along);
      });
    });
  }
  for_each_position(tile.start, {tile.across}, across, [&](Point& line) {
    for_each_stored_vector(line, {tile.along}, along, tuning, [&](Point& point, const Value& at) {
      for (const auto& [id, array] : tile.arrays)
        point.define(id, array.load_run(index_of(line.coordinate(tile.across), at), tuning.lanes));
      point.store(frame.region().outputs);
    });
  });
}

/// The padding avoids shared-memory bank conflicts when a column is accessed.
int group_pitch(int side) { return side + 1; }

// A group's tile has `Tuning::rows` elements on the `across` axis, and `Tuning::team` on the `along` axis.
void configure_transpose_groups(Launch& launch, const ir::Target& target) {
  Tuning& tuning = launch.tuning;
  const auto budget_for = [&](int across, int along) { return target.shared_bytes / along / group_pitch(across); };
  const std::int64_t element_bytes = stage_reads(launch, target, budget_for(small_tile, small_tile));
  const std::vector<Axis>& axes = launch.region.axes;
  const std::int64_t across = axes[axes.size() - 2].extent;
  // Several groups must fit on a multiprocessor at once.
  const bool has_room = 2 * element_bytes <= budget_for(large_tile, large_tile);
  if (across < small_tile / 2) {
    tuning.rows = power_of_two_for(across, 2, small_tile / 2);
    tuning.team = (has_room ? 2048 : 512) / tuning.rows;
  } else {
    tuning.rows = has_room && across > small_tile ? large_tile : small_tile;
    tuning.team = has_room && axes.back().extent > small_tile ? large_tile : small_tile;
  }
  tuning.group_size = default_group_size(target);
  tuning.unroll = std::min(is_light(launch.region) ? 4 : 1, tuning.rows * tuning.team / tuning.group_size);
  count_tiles(launch, tuning.rows, tuning.team);
}

void trace_transpose_groups(const Frame& frame, const Tuning& tuning) {
  const int side_across = tuning.rows;
  const int side_along = tuning.team;
  const int size = side_across * side_along;
  const Tile tile(frame, tuning, side_across, side_along, std::int64_t{side_along} * group_pitch(side_across));
  const Value item = tracing::item_id(frame.index());
  const auto point_at = [&](const Value& across, const Value& along) {
    const Value at_across = tile.first_across + across;
    const Value at_along = tile.first_along + along;
    return tile.start.at(tile.across, at_across)
        .at(tile.along, at_along)
        .only_if((at_across < frame.extent(tile.across)) & (at_along < frame.extent(tile.along)));
  };
  const auto index_of = [&](const Point& point) {
    const Value line_start = (point.coordinate(tile.along) - tile.first_along) * group_pitch(side_across);
    return convert(line_start + (point.coordinate(tile.across) - tile.first_across), int32);
  };

  std::vector<Point> points;
  for (int first = 0; first < size; first += tuning.group_size) {
    points.push_back(point_at(item & (side_across - 1), item / side_across + first / side_across));
    points.back().start_reads(tuning.staged);
  }
  for (Point& point : points) {
    for (const auto& [id, array] : tile.arrays) array.store(index_of(point), point.value(id));
  }
  tracing::barrier();

  ExprList results;
  for (const Output& output : frame.region().outputs) results.push_back(output.expr);
  tracing::for_range(frame.index(), item, size, tuning.group_size * tuning.unroll, [&](const Value& first) {
    points.clear();
    for (int turn = 0; turn < tuning.unroll; ++turn) {
      const Value place = first + turn * tuning.group_size;
      Point& point = points.emplace_back(
          point_at(place >> std::countr_zero(static_cast<unsigned>(side_along)), place & (side_along - 1)));
      for (const auto& [id, array] : tile.arrays) point.define(id, array.load(index_of(point)));
      point.start_reads(results);
    }
    for (Point& point : points) point.store(frame.region().outputs);
  });
}

}  // namespace

bool wants_tiles(const Region& region, const ir::Target& target) {
  return region.axes.back().role == AxisRole::Outer && std::ranges::any_of(region.exprs, [&](const Expr& expr) {
           return crossing_axis(region, expr, target).has_value();
         });
}

const SchedulePair transpose_schedule = {{"transpose", configure_transpose_loops, trace_transpose_loops},
                                         {"transpose", configure_transpose_groups, trace_transpose_groups}};

}  // namespace tenure::schedules
