#include "compiler/schedules/contraction/panels.hpp"

#include <algorithm>

#include "compiler/schedules/vector_loops.hpp"

namespace tenure::schedules {
namespace {

using tracing::Array;
using tracing::Value;

/// The width of the vectors that fill a strip. A block has at most this many rows.
constexpr int strip_lanes = 16;
/// A vector that starts within a slab may end past it.
constexpr int panel_depth = slab_depth + max_block_side;
constexpr int strip_depth = slab_depth + strip_lanes;

std::vector<Array> arrays_for(const Frame& frame, const Operand& operand, std::int64_t size) {
  std::vector<Array> arrays;
  for (const ExprId id : operand.exprs) arrays.push_back(Array::shared(frame.region().exprs[id].dtype, size));
  return arrays;
}

Value vector_of(Point& point, ExprId expr, int lanes) {
  const Value value = point.value(expr);
  return value.as({value.dtype(), lanes});
}

void prefetch_operand(const Point& point, const Operand& operand, std::size_t axis, const Value& steps) {
  for (const std::size_t access : reads_behind(point.frame().region(), operand.exprs))
    point.prefetch(access, axis, steps);
}

}  // namespace

void choose_block(Tiling& tiling, DType dtype, bool is_dot, const ir::Target& target) {
  const int full = target.vector_bytes == 64 ? 12 : 6;
  tiling.block_rows = !is_float(dtype) ? 4 : is_dot ? full : full / 3 * 2;
  tiling.block_columns = std::min(32, 2 * target.vector_bytes / static_cast<int>(itemsize(dtype)));
}

void for_each_run(const Point& start, const AxisList& axes, const Range& range, int lanes, const RunBody& body) {
  if (!axes.empty())
    return for_each_vector(start, axes, range,
                           {.lanes = lanes, .peels_tail = !tracing::current_target().mask_registers}, body);
  Point only = start.at_each({}, 0, lanes).only_first(1);
  body(only, range.begin);
}

Panels::Panels(const Frame& frame, Operand operand, bool is_along_depth, int width, int max_columns)
    : operand_(std::move(operand)),
      is_along_depth_(is_along_depth),
      width_(width),
      arrays_(arrays_for(frame, operand_, std::int64_t{panel_depth} * max_columns)) {}

Value Panels::index_of(const Value& column, const Value& step) const { return column * panel_depth + step * width_; }

void Panels::pack(const Point& base, const Range& columns, const Range& steps) const {
  if (operand_.exprs.empty()) return;
  const DType index = base.frame().index();
  if (!is_along_depth_) {
    return tracing::for_range(index, steps.begin, steps.end, 1, [&](const Value& step) {
      for_each_run(base.at(operand_.depth, step), operand_.lines, columns, width_,
                   [&](Point& point, const Value& column) {
                     prefetch_operand(point, operand_, operand_.depth.back(), 4);
                     for (std::size_t at = 0; at < arrays_.size(); ++at)
                       arrays_[at].store(index_of(column - columns.begin, step - steps.begin),
                                         vector_of(point, operand_.exprs[at], width_));
                   });
    });
  }
  // Squares are read along the lines, and transposed in registers.
  const int side = std::min(max_block_side, width_);
  tracing::for_range(index, 0, columns.end - columns.begin, side, [&](const Value& first) {
    const Value in_panel = first & (width_ - 1);
    for_each_run(base, operand_.depth, steps, side, [&](Point& run, const Value& step) {
      std::vector<Point> lines;
      for (int line = 0; line < side; ++line) {
        lines.push_back(run.at(operand_.lines, lesser(columns.begin + first + line, columns.end - 1)));
        if (!operand_.lines.empty()) prefetch_operand(lines.back(), operand_, operand_.lines.back(), side);
      }
      for (std::size_t at = 0; at < arrays_.size(); ++at) {
        std::vector<Value> square;
        square.reserve(lines.size());
        for (Point& line : lines) square.push_back(vector_of(line, operand_.exprs[at], side));
        transpose_block(square);
        for (int turn = 0; turn < side; ++turn)
          arrays_[at].store(index_of(first - in_panel, step - steps.begin + turn) + in_panel,
                            square[static_cast<std::size_t>(turn)]);
      }
    });
  });
}

Value Panels::read(std::size_t expr, const Value& column, const Value& step) const {
  const int line_elements =
      tracing::current_target().cache_line_elements(tracing::current_kernel().memories[arrays_[expr].memory()].dtype);
  for (int lane = 0; lane < width_; lane += line_elements) arrays_[expr].prefetch(index_of(column, step + 8) + lane);
  return arrays_[expr].load_run(index_of(column, step), width_);
}

Strips::Strips(const Frame& frame, Operand operand, bool is_along_depth, int height, int count)
    : operand_(std::move(operand)),
      is_along_depth_(is_along_depth || operand_.lines.size() != 1),
      height_(height),
      arrays_(arrays_for(frame, operand_, std::int64_t{count} * strip_depth * strip_lanes)) {}

Value Strips::index_of(const Value& row, const Value& step, const Value& strip) const {
  return strip * (strip_depth * strip_lanes) + (is_along_depth_ ? row * strip_depth + step : step * strip_lanes + row);
}

void Strips::pack(const Point& base, const Value& first_row, const Range& steps, const Value& strip) const {
  if (operand_.exprs.empty()) return;
  const DType index = base.frame().index();
  const Value count = base.frame().count(operand_.lines);
  const auto store = [&](Point& point, const Value& row, const Value& step) {
    for (std::size_t at = 0; at < arrays_.size(); ++at)
      arrays_[at].store(index_of(row, step - steps.begin, strip), vector_of(point, operand_.exprs[at], strip_lanes));
  };
  if (is_along_depth_) {
    return tracing::for_range(index, 0, height_, 1, [&](const Value& row) {
      for_each_run(base.at(operand_.lines, lesser(first_row + row, count - 1)), operand_.depth, steps, strip_lanes,
                   [&](Point& point, const Value& step) { store(point, row, step); });
    });
  }
  const Point rows = base.at(operand_.lines, first_row).across(operand_.lines.back(), strip_lanes);
  const auto pack_from = [&](const Point& start) {
    tracing::for_range(index, steps.begin, steps.end, 1, [&](const Value& step) {
      Point point = start.at(operand_.depth, step);
      prefetch_operand(point.at(operand_.lines, first_row + strip_lanes + height_), operand_, operand_.depth.back(), 0);
      prefetch_operand(point, operand_, operand_.depth.back(), 8);
      store(point, 0, step);
    });
  };
  tracing::if_then(
      first_row + strip_lanes <= count, [&] { pack_from(rows); },
      [&] { pack_from(rows.only_first(count - first_row)); });
}

Value Strips::read(std::size_t expr, int row, const Value& step, const Value& strip) const {
  return arrays_[expr].load(index_of(row, step, strip));
}

void Strips::prefetch(const Point& base, const Value& first_row, const Range& steps, const Value& piece) const {
  if (!is_along_depth_ || operand_.lines.size() != 1 || operand_.depth.size() != 1) return;
  const Value step = lesser(steps.begin + piece * strip_lanes, steps.end - 1);
  for (int row = 0; row < height_; ++row) {
    const Point point =
        base.at(operand_.lines, first_row + row).at(operand_.depth, step).across(operand_.depth.back(), strip_lanes);
    prefetch_operand(point, operand_, operand_.depth.back(), 0);
  }
}

std::vector<Value> multiply_block(ir::Type type, int rows, const Value& steps,
                                  const std::function<Value(int row, const Value& step)>& left,
                                  const std::function<Value(const Value& step)>& right) {
  std::vector<Total> totals;
  while (std::ssize(totals) < rows) totals.emplace_back(type);
  tracing::for_range(int64, 0, steps, 1, [&](const Value& step) {
    const Value vector = right(step);
    for (int row = 0; row < rows; ++row) totals[static_cast<std::size_t>(row)].add(left(row, step), vector);
  });
  std::vector<Value> sums;
  sums.reserve(totals.size());
  for (const Total& total : totals) sums.push_back(total.get());
  return sums;
}

}  // namespace tenure::schedules
