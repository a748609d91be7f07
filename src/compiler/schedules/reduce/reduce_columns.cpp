// Reductions whose lanes lie along the innermost outer axis (the columns), such as a sum over axis 0. A group reduces
// one chunk of the reduced axes for a block of neighbouring columns.
#include <algorithm>
#include <map>

#include "compiler/schedules/reduce/teams.hpp"
#include "compiler/schedules/schedules.hpp"
#include "compiler/schedules/vector_loops.hpp"

namespace tenure::schedules {
namespace {

using tracing::Value;

/// The accumulators of this many columns stay in the first-level cache.
constexpr std::int64_t task_columns = 1024;
constexpr int max_group_width = 64;
/// The fewest steps that each line of items in a group should take: to pay for the final tree reduction, and in one
/// chunk.
constexpr std::int64_t min_group_steps = 8;
constexpr std::int64_t min_chunk_steps = 16;

std::size_t column_axis(const Region& region) { return region.axes_of(AxisRole::Outer).back(); }

void configure_blocks(Launch& launch, std::int64_t block_columns) {
  const Region& region = launch.region;
  const std::int64_t columns = region.axes[column_axis(region)].extent;
  const std::int64_t blocks = ceil_div(columns, block_columns);
  launch.group_count = region.count_of(AxisRole::Outer) / columns * region.count_of(AxisRole::Chunk) * blocks;
  launch.parameters = {blocks};
}

struct Block {
  explicit Block(const Frame& frame) : axis(column_axis(frame.region())), start(frame) {
    const Value& blocks = frame.parameter(0);
    const Value group = tracing::group_id(frame.index());
    const Value chunk = group / blocks % frame.chunk_count();
    number = group % blocks;
    rows = frame.row_range(chunk);
    start = start.at(frame.region().axes_of(AxisRole::Chunk), chunk)
                .at(axes_in(axis_bit(axis) - 1), group / blocks / frame.chunk_count());
  }

  std::size_t axis;
  /// A point with the chunk and all outer coordinates except the column.
  Point start;
  Value number;
  Range rows;
};

void configure_column_loops(Launch& launch, const ir::Target& target) {
  tune_vectors(launch, target, column_axis(launch.region));
  const Region& region = launch.region;
  Tuning& tuning = launch.tuning;
  const std::int64_t columns = region.axes[column_axis(region)].extent;
  tuning.is_narrow = columns <= tuning.lanes;
  // Exactly two or four columns get a vector of that width, which needs no mask.
  const bool is_large = region.count_of(AxisRole::Outer) * region.count_of(AxisRole::Row) > task_elements;
  if (tuning.is_narrow && is_large && !target.cheap_masks && (columns == 2 || columns == 4)) {
    tuning.lanes = static_cast<int>(columns);
    tuning.fixed_axes |= axis_bit(column_axis(region));
  }
  tuning.unroll = body_cost(region) <= 16 && region.mask_of(AxisRole::Nested) == 0 ? 4 : 1;
  // With more columns than that, the reads already form several streams, and need no software prefetching.
  if (!tuning.is_narrow && columns <= task_columns) find_uncached(launch, target, column_axis(region));
  configure_blocks(launch, task_columns);
}

/// A row that a single lane could reduce is one block, so that both ways give the same bits.
Value block_length(const Frame& frame) {
  const Value length = frame.count(frame.region().axes_of(AxisRole::Row));
  return select(length <= max_serial_row, tracing::constant(frame.index(), max_serial_row), block_steps);
}

/// The columns fit in one vector, so their accumulators are registers.
void trace_narrow_loops(const Frame& frame, const Tuning& tuning) {
  const Region& region = frame.region();
  const RowPass pass = row_passes(region)[0];
  const Block block(frame);
  Point columns = block.start.at(block.axis, 0).across(block.axis, tuning.lanes);
  if (!frame.extent(block.axis).is(tuning.lanes)) columns = columns.only_first(frame.extent(block.axis));
  columns.prepare(pass.values);
  const auto add_rows = [&](const Range& rows, const std::vector<Accumulator>& sums) {
    for_each_position(columns, region.axes_of(AxisRole::Row), rows, [&](Point& line) {
      for (const Accumulator& sum : sums) sum.add_element(line);
    });
  };
  for (const Accumulator& total :
       accumulate(frame, pass.reductions, tuning.lanes, block.rows, block_length(frame), add_rows))
    columns.define(total.reducer().id(), total.reducer().result(total.get()));
  columns.store(region.outputs);
}

/// For each reduction, an accumulator for each of a task's columns.
struct ColumnSums {
  ColumnSums(const Frame& frame, const RowPass& pass, const Value& columns, int lanes)
      : reducers(reducers_of(frame.region(), pass.reductions)), columns(columns), index(frame.index()), lanes(lanes) {
    for (const Reducer& reducer : reducers) arrays.emplace_back(reducer.identity(1), task_columns);
  }

  void for_each(const std::function<void(std::size_t reduction, const Value& column)>& body) const {
    tracing::for_range(index, 0, columns, lanes, [&](const Value& column) {
      for (std::size_t i = 0; i < reducers.size(); ++i) body(i, column);
    });
  }

  void clear() const {
    for_each([&](std::size_t i, const Value& column) { arrays[i].store(column, reducers[i].identity(lanes)); });
  }

  Partial get(std::size_t reduction, const Value& column) const { return arrays[reduction].load(column, lanes); }

  void add(std::size_t reduction, const Value& column, const Partial& partial) const {
    arrays[reduction].store(column, reducers[reduction].combine(get(reduction, column), partial));
  }

  std::vector<Reducer> reducers;
  std::vector<PartialArray> arrays;
  Value columns;
  DType index;
  int lanes;
};

// The columns are the inner loop, so that memory is read in order; their accumulators are arrays.
void trace_column_loops(const Frame& frame, const Tuning& tuning) {
  if (tuning.is_narrow) return trace_narrow_loops(frame, tuning);
  const Region& region = frame.region();
  const RowPass pass = row_passes(region)[0];
  const Block block(frame);
  const Value first = block.number * task_columns;
  const Range columns{first, lesser(first + task_columns, frame.extent(block.axis))};

  const ColumnSums totals(frame, pass, columns.end - first, tuning.lanes);
  const auto add_rows = [&](const Range& rows, const ColumnSums& sums) {
    sums.clear();
    // Several rows at once keep more reads in flight, and spare the accumulators' loads and stores.
    tracing::for_range(frame.index(), rows.begin, rows.end, tuning.unroll, [&](const Value& first_row) {
      std::vector<Point> lines;
      for (int turn = 0; turn < tuning.unroll; ++turn) {
        lines.push_back(block.start.at(region.axes_of(AxisRole::Row), lesser(first_row + turn, rows.end - 1)));
        lines.back().prepare(pass.values);
      }
      for_each_vector(lines[0], {block.axis}, columns, tuning, [&](Point& point, const Value& column) {
        std::vector<Point> points = {point};
        for (int turn = 1; turn < tuning.unroll; ++turn) points.push_back(lines[turn].beside(point));
        for (const Point& each : points) prefetch_streams(each, tuning);
        for (std::size_t i = 0; i < sums.reducers.size(); ++i) {
          const Reducer& reducer = sums.reducers[i];
          Partial partial = reducer.combine(sums.get(i, column - first), reducer.element(points[0]));
          for (int turn = 1; turn < tuning.unroll; ++turn)
            partial = reducer.combine(partial, reducer.element_if(first_row + turn < rows.end, points[turn]));
          sums.arrays[i].store(column - first, partial);
        }
      });
    });
  };
  if (sums_floats(region, pass.reductions)) {
    const ColumnSums sums(frame, pass, totals.columns, tuning.lanes);
    totals.clear();
    for_each_block(frame, block.rows, block_length(frame), [&](const Range& rows) {
      add_rows(rows, sums);
      totals.for_each([&](std::size_t i, const Value& column) { totals.add(i, column, sums.get(i, column)); });
    });
  } else {
    add_rows(block.rows, totals);
  }
  for_each_vector(block.start, {block.axis}, columns, tuning, [&](Point& point, const Value& column) {
    for (std::size_t i = 0; i < totals.reducers.size(); ++i) {
      point.define(totals.reducers[i].id(), totals.reducers[i].result(totals.get(i, column - first)));
    }
    point.store(region.outputs);
  });
}

int column_lanes(const Region& region) { return is_light(region) ? aligned_lanes(region, column_axis(region)) : 1; }

/// The lanes that a packed tensor would get. The group's shape decides the order of a floating sum, and so must not
/// depend on the actual accesses.
int packed_lanes(const ir::ReductionOrder& order) {
  return order.columns % group_vector_lanes == 0 ? group_vector_lanes : 1;
}

int full_width(const ir::ReductionOrder& order) {
  return static_cast<int>(std::min<std::int64_t>(order.columns / packed_lanes(order), max_group_width));
}

/// The number of items along the columns. A narrower group has more lines of items, which can let a small region do
/// without chunks, and so save a launch.
int group_width(const Region& region, const ir::Target& target) {
  constexpr std::int64_t max_small_elements = 1 << 20;
  constexpr std::int64_t min_columns = 8;
  const std::int64_t length = region.count_of(AxisRole::Row);
  const auto steps_with = [&](int width) { return ceil_div(length, default_group_size(target) / width); };
  const int full = full_width(region.order);
  const bool is_small = region.order.rows * length <= max_small_elements;
  if (region.is_chunked() || !is_small || steps_with(full) <= 2 * min_chunk_steps) return full;

  int width = max_group_width;
  while (std::int64_t{width} * packed_lanes(region.order) > min_columns && steps_with(width) > min_group_steps)
    width /= 2;
  return width < full && steps_with(width) <= 2 * min_chunk_steps ? width : full;
}

/// Of one lane.
std::size_t accumulator_bytes(const Region& region) {
  std::size_t bytes = 0;
  for (const Expr& expr : region.exprs)
    if (expr.reduces_row()) bytes += itemsize(region.exprs[expr.operands[0]].dtype);
  return bytes;
}

/// Roughly how many lanes a large GPU runs at once. A few more would run in a second wave, with most of the GPU idle.
/// Wider accumulators take more registers, which lowers occupancy.
std::int64_t resident_lanes(const Region& region) {
  std::size_t bytes = accumulator_bytes(region);
  // The chunks of a floating sum must not depend on the other reductions of its kernel.
  if (region.order.affects_bits()) bytes = std::size_t{2} * region.order.float_bytes;
  return (bytes <= 4 ? 4 : bytes <= 8 ? 3 : 2) << 18;
}

// A group is `width` items along the columns, by `group_size / width` lines. The lines take interleaved steps along the
// reduced axes.
void configure_column_groups(Launch& launch, const ir::Target& target) {
  const Region& region = launch.region;
  Tuning& tuning = launch.tuning;
  tuning.group_size = default_group_size(target);
  tuning.lanes = column_lanes(region);
  tuning.unroll = !is_light(region) ? 1 : tuning.lanes > 1 ? 4 : 8;
  const int width = group_width(region, target);
  configure_blocks(launch, std::int64_t{width} * tuning.lanes);
  const int lines = tuning.group_size / width;
  launch.parameters.insert(launch.parameters.end(), {width, lines, power_of_two_for(lines, 1, tuning.group_size) / 2});
}

/// Combines the partial results of a group's lines, by a tree reduction in shared memory. Reductions with equal dtypes
/// share an array, which bounds the memory however many there are.
class LineCombiner {
 public:
  /// `half_lines` is a power of two, and at least half of the lines.
  LineCombiner(const Value& item, const Value& width, const Value& half_lines, int group_size)
      : item_(item), width_(width), half_lines_(half_lines), group_size_(group_size) {}

  /// Only the items of the first line get the correct result.
  Value combine(const Reducer& reducer, const Partial& own) {
    const std::pair key(own.value.dtype(), own.position.is_literal() ? bool_ : own.position.dtype());
    const PartialArray& array = arrays_.try_emplace(key, own, group_size_).first->second;
    // After the last barrier each item reads only its own element, so the array can be reused without another barrier.
    array.store(item_, own);
    tracing::barrier();
    const tracing::Variable half(half_lines_ * width_);
    tracing::while_loop([&] { return half.get() >= width_; },
                        [&] {
                          tracing::if_then((item_ < half.get()) & (item_ + half.get() < group_size_), [&] {
                            array.store(item_, reducer.combine(array.load(item_), array.load(item_ + half.get())));
                          });
                          tracing::barrier();
                          half.set(half.get() >> 1);
                        });
    return reducer.result(array.load(item_));
  }

 private:
  Value item_;
  Value width_;
  Value half_lines_;
  int group_size_;
  std::map<std::pair<DType, DType>, PartialArray> arrays_;
};

void trace_column_groups(const Frame& frame, const Tuning& tuning) {
  const Region& region = frame.region();
  const RowPass pass = row_passes(region)[0];
  const Block block(frame);
  // With wide accumulators too, or else the compiler makes room for them by waiting for one load at a time.
  if (tuning.lanes > 1 && (body_cost(region) > 16 || accumulator_bytes(region) > 4)) allow_many_registers();
  const Value& width = frame.parameter(1);
  const Value& lines = frame.parameter(2);
  const Value item = tracing::item_id(frame.index());
  const Value line = item / width;
  Point columns = vector_at(block.start, {block.axis}, (block.number * width + item % width) * tuning.lanes,
                            frame.extent(block.axis), tuning.lanes)
                      .only_if(line < lines);
  columns.keep_lanes_apart();
  columns.prepare(pass.values);

  const auto add_rows = [&](const Range& rows, const std::vector<Accumulator>& sums) {
    tracing::for_range(frame.index(), rows.begin + line, rows.end, lines * tuning.unroll, [&](const Value& first) {
      std::vector<Point> points;
      for (int turn = 0; turn < tuning.unroll; ++turn) {
        const Value row = first + lines * turn;
        points.push_back(columns.at(region.axes_of(AxisRole::Row), row).only_if(row < rows.end));
        points.back().start_reads(pass.values);
      }
      for (const Accumulator& sum : sums) sum.add_masked_elements(points);
    });
  };
  const std::vector<Accumulator> accumulators =
      accumulate(frame, pass.reductions, tuning.lanes, block.rows, lines * block_steps, add_rows);

  LineCombiner combiner(item, width, frame.parameter(3), tuning.group_size);
  for (const Accumulator& accumulator : accumulators) {
    const Partial own = accumulator.get();
    std::vector<Value> results;
    results.reserve(static_cast<std::size_t>(tuning.lanes));
    for (int lane = 0; lane < tuning.lanes; ++lane) {
      results.push_back(
          combiner.combine(accumulator.reducer(), own.map([&](const Value& part) { return extract(part, lane); })));
    }
    columns.define(accumulator.reducer().id(), tracing::pack(results));
  }
  columns.only_if(line == 0).store(region.outputs);
}

}  // namespace

bool starves_column_groups(const ir::ReductionOrder& order, std::int64_t length, const ir::Target& target) {
  return target.has_groups() && length < min_group_steps * (default_group_size(target) / full_width(order));
}

std::int64_t column_chunk_length(const Region& region, const ir::Target& target) {
  const std::int64_t length = region.count_of(AxisRole::Row);
  const std::int64_t columns = region.order.rows;
  // With many columns, few chunks keep the partial results small.
  constexpr std::int64_t max_steps = 1 << 16;
  std::int64_t chunk = 0;
  if (target.has_groups()) {
    const int lines = default_group_size(target) / group_width(region, target);
    const std::int64_t steps = columns * length / resident_lanes(region);
    chunk = lines * round_up(std::clamp(steps, min_chunk_steps, max_steps / lines), 4);
  } else {
    chunk = std::clamp<std::int64_t>(columns * length / task_columns / 256,
                                     std::max<std::int64_t>(block_steps, task_elements / columns), max_steps);
  }
  return length <= 2 * chunk ? length : chunk;
}

const SchedulePair column_schedule = {{"reduce columns", configure_column_loops, trace_column_loops},
                                      {"reduce columns", configure_column_groups, trace_column_groups}};

}  // namespace tenure::schedules
