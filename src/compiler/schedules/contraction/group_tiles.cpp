#include "compiler/schedules/contraction/group_tiles.hpp"

#include <algorithm>

#include "compiler/schedules/reduce/teams.hpp"

namespace tenure::schedules {
namespace {

using tracing::Value;
using tracing::Variable;

/// Neighbouring results of one row of a tile.
struct Run {
  Value row;
  Value column;
  std::vector<Value> sums;
};

/// Where an item's runs are half a vector, two neighbouring items trade one of each two, so that each has a whole
/// vector.
std::vector<Run> runs_of(const Share& share, const std::vector<std::vector<Value>>& sums, int lanes) {
  const auto length = static_cast<std::size_t>(group_vector_lanes);
  const bool trades = lanes > share.run_length;
  const Value is_odd = (tracing::item_id(int32) & 1) != 0;
  std::vector<Run> runs;
  for (std::size_t row = 0; row < sums.size(); ++row) {
    for (std::size_t first = 0; first < sums[row].size(); first += trades ? length : static_cast<std::size_t>(lanes)) {
      const auto own = sums[row].begin() + static_cast<std::ptrdiff_t>(first);
      if (!trades) {
        runs.push_back({share.rows[row], share.columns[first], {own, own + lanes}});
        continue;
      }
      const Value low = items_xor(select(is_odd, own[0], own[2]), 1);
      const Value high = items_xor(select(is_odd, own[1], own[3]), 1);
      runs.push_back({share.rows[row],
                      select(is_odd, share.columns[first + 2] - 2, share.columns[first]),
                      {select(is_odd, low, own[0]), select(is_odd, high, own[1]), select(is_odd, own[2], low),
                       select(is_odd, own[3], high)}});
    }
  }
  return runs;
}

}  // namespace

Pipeline::Pipeline(const Slabs* left, const Slabs& right, const Tile& first, Range depth,
                   std::optional<Value> end_column)
    : left_(left),
      right_(right),
      first_(first),
      depth_(depth),
      end_column_(end_column),
      is_asynchronous_(right.is_asynchronous() || (left != nullptr && left->is_asynchronous())),
      next_step_(depth_.begin.as({first.base.frame().index()})),
      next_column_(first.first_column.as({first.base.frame().index()})),
      stage_(tracing::constant(int32, 0)) {
  const auto fetch_now = [&](const Value& /*stage*/) { fetch(false, [](const tracing::Block& finish) { finish(); }); };
  right.shape().stages == 2 ? fetch_now(0) : tracing::for_range(int32, 1, right.shape().stages, 1, fetch_now);
}

void Pipeline::fetch(bool may_start_late, const std::function<void(const tracing::Block&)>& around) const {
  const Value stage = stage_.get();
  const Range steps{next_step_.get(), depth_.end};
  const Value column = end_column_ ? next_column_.get() : first_.first_column;
  Slabs::Fetch left;
  Slabs::Fetch right;
  const auto start = [&] {
    if (left_ != nullptr) left = left_->start(first_.base, first_.first_row, steps, stage);
    right = right_.start(first_.base, column, steps, stage);
    commit_slabs(is_asynchronous_);
  };
  if (!may_start_late) start();
  around([&] {
    if (may_start_late) start();
    if (left_ != nullptr) left_->finish(left);
    right_.finish(right);
  });
  const Value next = steps.begin + right_.shape().depth;
  stage_.set(select(stage == right_.shape().stages - 1, 0, stage + 1));
  if (!end_column_) return next_step_.set(next);
  const Value next_tile = column + right_.shape().lines;
  const Value wraps = (next >= depth_.end) & (next_tile < *end_column_);
  next_step_.set(select(wraps, depth_.begin, next));
  next_column_.set(select(wraps, next_tile, column));
}

// The stage that is fetched into was multiplied in the trip before, which all items have finished at the barrier.
void Pipeline::add_to(Sums& sums) const {
  const SlabShape& shape = right_.shape();
  tracing::for_range(first_.base.frame().index(), depth_.begin, depth_.end, shape.depth, [&](const Value& step) {
    await_slabs(is_asynchronous_, shape.stages - 2);
    tracing::barrier();
    const Value stage = select(stage_.get() == shape.stages - 1, 0, stage_.get() + 1);
    const Value left_stage = left_ != nullptr ? stage : convert((step - depth_.begin) / shape.depth, int32);
    // A group's product runs by itself once it has been started.
    fetch(shape.unit == Tiling::Unit::Group, [&](const tracing::Block& finish) {
      sums.add(left_stage, stage, {step, depth_.end}, finish);
    });
  });
}

std::int64_t shared_bytes_of_group(const ir::Target& target, int groups) {
  constexpr std::int64_t largest_multiprocessor_bytes = 224 << 10;
  return std::max(target.shared_bytes, std::min(target.extended_shared_bytes, largest_multiprocessor_bytes / groups));
}

std::optional<DType> matrix_factor(const Region& region, const Product& product, const ir::Target& target) {
  const DType dtype = region.exprs[(product.values.exprs.empty() ? product.right : product.values).exprs[0]].dtype;
  const bool has_doubles = dtype == float64 && target.float64_fragments && product.values.exprs.empty();
  return target.has_fragments(dtype) || has_doubles ? std::optional(dtype) : std::nullopt;
}

int result_lanes(const Region& region, const AxisList& axes, const ExprList& exprs, ExprId known, bool has_outputs) {
  if (axes.empty() || region.axes[axes.back()].extent % group_vector_lanes != 0) return 1;
  const auto has_vectors = [&](std::size_t id) {
    const Access& access = region.accesses[id];
    return access.kind == AccessKind::Position || access.layout.stride(axes.back()) == 0 ||
           is_aligned(region, access, axes.back());
  };
  const std::vector<bool> needed = needed_for(region, exprs, [&](ExprId id) { return id == known; });
  for (ExprId id = 0; id < needed.size(); ++id) {
    if (needed[id] && region.exprs[id].has_access() && !has_vectors(region.exprs[id].source)) return 1;
  }
  return !has_outputs || std::ranges::all_of(region.outputs, has_vectors, &Output::access) ? group_vector_lanes : 1;
}

ResultPoint::ResultPoint(const Tile& tile, const AxisList& rows, const AxisList& columns, const Value& row,
                         const Value& column, int lanes, bool may_pass_last_column)
    : point(tile.base) {
  const Frame& frame = point.frame();
  const Value own_row = tile.first_row + convert(row, frame.index());
  const Value own_column = tile.first_column + convert(column, frame.index());
  has_row = own_row < frame.count(rows);
  has_column = may_pass_last_column ? own_column < frame.count(columns) : true;
  point = point.at(rows, lesser(own_row, frame.count(rows) - 1))
              .at(columns, may_pass_last_column ? lesser(own_column, frame.count(columns) - lanes) : own_column);
  if (lanes > 1) point = point.across(columns.back(), lanes);
}

void store_results(const Tile& tile, const AxisList& rows, const AxisList& columns, const Share& share, ExprId expr,
                   const std::vector<std::vector<Value>>& sums, int lanes) {
  const Region& region = tile.base.frame().region();
  const ExprList results = results_of(region);
  const auto store = [&](std::span<const Run> runs) {
    std::vector<ResultPoint> points;
    for (const Run& run : runs) {
      Point& point = points.emplace_back(tile, rows, columns, run.row, run.column, lanes).point;
      point.define(expr, convert(tracing::pack(run.sums), region.exprs[expr].dtype));
      point.start_reads(results);
    }
    for (ResultPoint& result : points) {
      result.point.prepare(results);
      tracing::if_then(result.has_row & result.has_column, [&] { result.point.store(region.outputs); });
    }
  };
  const std::vector<Run> runs = runs_of(share, sums, lanes);
  const std::size_t batch = std::min<std::size_t>(runs.size(), lanes == 1 ? 8 : 4);
  // A long epilogue would take seconds to compile for every result, so it is a loop into which each batch is copied.
  constexpr int max_unrolled_cost = 1024;
  if (std::ssize(runs) * group_vector_lanes * (cost_above(region, results, {expr}) + 2) <= max_unrolled_cost) {
    for (std::size_t first = 0; first < runs.size(); first += batch) store(std::span(runs).subspan(first, batch));
    return;
  }
  tracing::for_range(int32, 0, runs.size(), batch, [&](const Value& first) {
    const auto parts_of = [&](std::size_t start) {
      std::vector<Value> parts;
      for (const Run& run : std::span(runs).subspan(start, batch)) {
        parts.insert(parts.end(), {run.row, run.column});
        parts.insert(parts.end(), run.sums.begin(), run.sums.end());
      }
      return parts;
    };
    std::vector<Variable> copies;
    for (const Value& part : parts_of(0)) copies.emplace_back(part);
    for (std::size_t start = batch; start < runs.size(); start += batch) {
      tracing::if_then(first == start, [&] {
        const std::vector<Value> parts = parts_of(start);
        for (std::size_t at = 0; at < parts.size(); ++at) copies[at].set(parts[at]);
      });
    }
    std::vector<Run> own(batch);
    auto copy = copies.begin();
    for (Run& run : own) {
      run.row = (copy++)->get();
      run.column = (copy++)->get();
      while (std::ssize(run.sums) < lanes) run.sums.push_back((copy++)->get());
    }
    store(own);
  });
}

}  // namespace tenure::schedules
