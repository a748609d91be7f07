// A tile is read along the axis on which the input is contiguous, and used along the axis on which the output is.
#include <algorithm>
#include <optional>

#include "kernels/schedules.hpp"
#include "kernels/teams.hpp"
#include "kernels/vector_loops.hpp"

namespace tenure::kernels {
namespace {

using dsl::Value;

constexpr int large_tile = 64;
constexpr int small_tile = 32;
/// Below this a tile is mostly empty, and the cache does as well.
constexpr std::int64_t min_extent = 16;

/// The outer axis, other than the innermost, along which a read is contiguous.
std::optional<std::size_t> crossing_axis(const Region& region, const Expr& expr) {
  if (expr.kind != ExprKind::Access || region.accesses[expr.source].kind != AccessKind::Read) return std::nullopt;
  const ir::Layout& layout = region.accesses[expr.source].layout;
  const std::size_t inner = region.axes.size() - 1;
  if (std::abs(layout.stride(inner)) <= 1 || region.axes[inner].extent < min_extent) return std::nullopt;
  for (std::size_t axis = 0; axis < inner; ++axis) {
    if (std::abs(layout.stride(axis)) == 1 && region.axes[axis].extent >= min_extent) return axis;
  }
  return std::nullopt;
}

void swap_axes(Region& region, std::size_t a, std::size_t b) {
  std::swap(region.axes[a], region.axes[b]);
  for (Access& access : region.accesses) std::swap(access.layout.strides[a], access.layout.strides[b]);
}

/// The padding spreads a column over the banks of shared memory, or over the sets of a cache.
int pitch_of(int side, int lanes) { return side + lanes; }

/// Makes the crossing axis the last but one, and chooses the tile's side and the reads that go through tiles.
void configure_tiles(Launch& launch, const ir::Target& target) {
  Region& region = launch.region;
  Tuning& tuning = launch.tuning;
  std::optional<std::size_t> crossing;
  std::int64_t element_bytes = 0;
  const auto fits = [&](std::int64_t bytes, int side) {
    return bytes * side * pitch_of(side, tuning.lanes) <= target.shared_bytes;
  };
  for (ExprId id = 0; id < region.exprs.size(); ++id) {
    const std::optional<std::size_t> axis = crossing_axis(region, region.exprs[id]);
    if (!crossing) crossing = axis;
    const std::int64_t with_this = element_bytes + static_cast<std::int64_t>(itemsize(region.exprs[id].dtype));
    if (!axis || axis != crossing || !fits(with_this, small_tile)) continue;
    tuning.staged.push_back(id);
    element_bytes = with_this;
  }
  const std::size_t inner = region.axes.size() - 1;
  swap_axes(region, crossing.value(), inner - 1);

  const std::int64_t across = region.axes[inner - 1].extent;
  const std::int64_t along = region.axes[inner].extent;
  // Several groups must fit on a multiprocessor at once.
  const bool is_large =
      !target.has_groups() || (fits(2 * element_bytes, large_tile) && std::min(across, along) > small_tile);
  tuning.team = is_large && fits(element_bytes, large_tile) ? large_tile : small_tile;
  launch.group_count =
      region.count_of(AxisRole::Outer) / across / along * ceil_div(across, tuning.team) * ceil_div(along, tuning.team);
}

/// The group's tile, and its arrays.
struct Tile {
  Tile(const Frame& frame, const Tuning& tuning)
      : along(frame.region().axes.size() - 1),
        across(along - 1),
        pitch(pitch_of(tuning.team, tuning.lanes)),
        start(frame) {
    const int side = tuning.team;
    const Value tiles_along = (frame.extent(along) + (side - 1)) / side;
    const Value tiles_across = (frame.extent(across) + (side - 1)) / side;
    const Value group = dsl::group_id(frame.index());
    first_along = group % tiles_along * side;
    first_across = group / tiles_along % tiles_across * side;
    start = start.at(axes_in(axis_bit(across) - 1), group / tiles_along / tiles_across);
    for (const ExprId id : tuning.staged) {
      arrays.emplace_back(id, dsl::Array::shared(frame.region().exprs[id].dtype, std::int64_t{side} * pitch));
    }
  }

  /// The place of an element in the arrays, given its coordinates.
  Value index(const Value& at_across, const Value& at_along) const {
    return convert((at_along - first_along) * pitch + (at_across - first_across), int32);
  }

  std::size_t along;
  std::size_t across;
  int pitch;
  Point start;
  Value first_along;
  Value first_across;
  std::vector<std::pair<ExprId, dsl::Array>> arrays;
};

void configure_loops(Launch& launch, const ir::Target& target) {
  tune_vectors(launch, target, launch.region.axes.size() - 1);
  configure_tiles(launch, target);
}

void trace_loops(const Frame& frame, const Tuning& tuning) {
  const Tile tile(frame, tuning);
  const Range along{tile.first_along, lesser(tile.first_along + tuning.team, frame.extent(tile.along))};
  const Range across{tile.first_across, lesser(tile.first_across + tuning.team, frame.extent(tile.across))};
  for_each_position(tile.start, {tile.along}, along, [&](Point& line) {
    for_each_vector(line, {tile.across}, across, tuning, [&](Point& point, const Value& at) {
      for (const auto& [id, array] : tile.arrays)
        array.store(tile.index(at, line.coordinate(tile.along)), point.value(id));
    });
  });
  for_each_position(tile.start, {tile.across}, across, [&](Point& line) {
    for_each_vector(line, {tile.along}, along, tuning, [&](Point& point, const Value& at) {
      const Value column =
          tile.index(line.coordinate(tile.across), at) + dsl::lane_ids({int32, tuning.lanes}) * tile.pitch;
      for (const auto& [id, array] : tile.arrays) point.define(id, array.load(column));
      point.store(frame.region().outputs);
    });
  });
}

void configure_groups(Launch& launch, const ir::Target& target) {
  launch.tuning.group_size = default_group_size(target);
  configure_tiles(launch, target);
  launch.tuning.unroll = body_cost(launch.region) <= 64 ? 4 : 1;
}

void trace_groups(const Frame& frame, const Tuning& tuning) {
  const Tile tile(frame, tuning);
  const int side = tuning.team;
  const int lines = tuning.group_size / side;
  const Value item = dsl::item_id(frame.index());
  const Value column = item & (side - 1);
  const Value line = item / side;
  const auto point_at = [&](const Value& across, const Value& along) {
    const Value at_across = tile.first_across + across;
    const Value at_along = tile.first_along + along;
    return tile.start.at(tile.across, at_across)
        .at(tile.along, at_along)
        .only_if((at_across < frame.extent(tile.across)) & (at_along < frame.extent(tile.along)));
  };
  const auto index_of = [&](const Point& point) {
    return tile.index(point.coordinate(tile.across), point.coordinate(tile.along));
  };

  std::vector<Point> points;
  for (int step = 0; step < side; step += lines) {
    points.push_back(point_at(column, line + step));
    points.back().start_reads(tuning.staged);
  }
  for (Point& point : points) {
    for (const auto& [id, array] : tile.arrays) array.store(index_of(point), point.value(id));
  }
  dsl::barrier();

  ExprList results;
  for (const Output& output : frame.region().outputs) results.push_back(output.expr);
  dsl::for_range(frame.index(), line, side, lines * tuning.unroll, [&](const Value& first) {
    points.clear();
    for (int turn = 0; turn < tuning.unroll; ++turn) {
      Point& point = points.emplace_back(point_at(first + turn * lines, column));
      for (const auto& [id, array] : tile.arrays) point.define(id, array.load(index_of(point)));
      point.start_reads(results);
    }
    for (Point& point : points) point.store(frame.region().outputs);
  });
}

}  // namespace

bool wants_tiles(const Region& region) {
  return region.axes.back().role == AxisRole::Outer &&
         std::ranges::any_of(region.exprs, [&](const Expr& expr) { return crossing_axis(region, expr).has_value(); });
}

const SchedulePair transpose_schedule = {{"transpose", configure_loops, trace_loops},
                                         {"transpose", configure_groups, trace_groups}};

}  // namespace tenure::kernels
