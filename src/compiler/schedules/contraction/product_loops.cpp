// The tile schedule on the CPU. A task packs a slab of the right operand into panels, which stay in the L2 cache. It
// then multiplies one strip of the left operand at a time by those panels, into sums in scratch memory. After the last
// slab, the strip's sums go through the epilogue.
#include <algorithm>
#include <set>

#include "compiler/schedules/contraction/panels.hpp"
#include "compiler/schedules/contraction/thin_loops.hpp"
#include "compiler/schedules/reduce/reducer.hpp"

namespace tenure::schedules {
namespace {

using tracing::Array;
using tracing::Value;
using Values = std::vector<Value>;

/// A multiple of every block's rows.
constexpr std::int64_t max_tile_rows = 1008;
/// The rows of the sums are this much longer, which spreads them over the cache's sets.
constexpr int row_padding = 48;

int max_tile_columns(const Region& region, const Product& product, const ir::Target& target) {
  std::size_t element_bytes = itemsize(region.exprs[product.sum.value()].dtype);
  for (const ExprId id : product.right.exprs) element_bytes = std::max(element_bytes, itemsize(region.exprs[id].dtype));
  return static_cast<int>(
      std::min<std::int64_t>(512, target.shared_bytes / slab_depth / static_cast<std::int64_t>(element_bytes)));
}

class Task {
 public:
  Task(const Frame& frame, const Tuning& tuning)
      : frame_(frame),
        tiling_(tuning.tiling),
        product_(frame.region(), tiling_),
        base_(frame),
        is_thin_(tuning.is_narrow) {
    const Value& down = frame.parameter(2);
    const Value& across = frame.parameter(3);
    const Value group = tracing::group_id(frame.index());
    base_ = base_.at(product_.batch, group / across / down);
    const Value first_row = group / across % down * tile_rows();
    rows_ = {first_row, lesser(first_row + tile_rows(), frame.count(product_.left.lines))};
    const Value chunk = region_.is_chunked() ? base_.coordinate(region_.axes_of(AxisRole::Chunk)[0]) : Value(0);
    depth_ = frame.depth_range(chunk);
    const Value first_column = group % across * tile_columns();
    columns_ = reduces()
                   ? frame.row_range(chunk)
                   : Range{first_column, lesser(first_column + tile_columns(), frame.count(product_.right.lines))};
  }

  void run() {
    if (is_thin_) return run_thin();
    if (tiling_.is_symmetric) return run_symmetric();
    if (!reduces())
      return run_tile(columns_, [&](const Value& row, const Range& columns, const Value& start) {
        store_row(row, columns, start);
      });
    const std::vector<Reducer> reducers = reducers_of(region_, row_passes(region_)[0].reductions);
    std::vector<PartialArray> partials;
    partials.reserve(reducers.size());
    for (const Reducer& reducer : reducers) partials.emplace_back(reducer.identity(1), max_tile_rows);
    for_each_row([&](const Value& row) {
      for (std::size_t at = 0; at < reducers.size(); ++at)
        partials[at].store(row - rows_.begin, reducers[at].identity(1));
    });
    loop(columns_.begin, columns_.end, tile_columns(), [&](const Value& first) {
      run_tile({first, lesser(first + tile_columns(), columns_.end)}, [&](const Value& row, const Range& columns,
                                                                          const Value& start) {
        const std::vector<Accumulator> lanes = accumulators_of(region_, row_passes(region_)[0].reductions, width() / 2);
        for_each_result(row, columns, start, width() / 2, [&](Point& point) {
          for (const Accumulator& accumulator : lanes) accumulator.add_masked_elements({&point, 1});
        });
        for (std::size_t at = 0; at < reducers.size(); ++at)
          partials[at].store(row - rows_.begin, reducers[at].combine(partials[at].load(row - rows_.begin),
                                                                     reducers[at].fold_lanes(lanes[at].get())));
      });
    });
    for_each_row([&](const Value& row) {
      Point point = base_.at(product_.left.lines, row);
      for (std::size_t at = 0; at < reducers.size(); ++at)
        point.define(reducers[at].id(), reducers[at].result(partials[at].load(row - rows_.begin)));
      point.store(region_.outputs);
    });
  }

 private:
  /// It is given the index of the row's first sum.
  using RowBody = std::function<void(const Value& row, const Range& columns, const Value& start)>;

  const Value& tile_rows() const { return frame_.parameter(0); }
  const Value& tile_columns() const { return frame_.parameter(1); }
  Value pitch() const { return tile_columns() + row_padding; }
  int width() const { return tiling_.block_columns; }
  ExprId sum() const { return product_.sum.value(); }
  DType dtype() const { return region_.exprs[sum()].dtype; }
  bool reduces() const { return region_.mask_of(AxisRole::Row) != 0; }

  void loop(const Value& begin, const Value& end, const Value& step,
            const std::function<void(const Value&)>& body) const {
    tracing::for_range(frame_.index(), begin, end, step, body);
  }
  void for_each_row(const std::function<void(const Value&)>& body) const { loop(rows_.begin, rows_.end, 1, body); }

  void for_each_result(const Value& row, const Range& columns, const Value& start, int lanes,
                       const PointBody& body) const {
    for_each_run(base_.at(product_.left.lines, row), product_.right.lines, columns, lanes,
                 [&](Point& point, const Value& column) {
                   point.define(sum(), sums_.load_run(start + column - columns.begin, lanes));
                   body(point);
                 });
  }

  void store_row(const Value& row, const Range& columns, const Value& start) const {
    for_each_result(row, columns, start, width() / 2, [&](Point& point) { point.store(region_.outputs); });
  }

  void run_symmetric() {
    rows_.end = lesser(rows_.end, columns_.end);
    tracing::if_then(rows_.begin < rows_.end, [&] {
      run_tile(columns_, [&](const Value& row, const Range& columns, const Value& start) {
        const Value first = greater(row, columns.begin);
        store_row(row, {first, columns.end}, start + first - columns.begin);
        loop(greater(row + 1, columns.begin), columns.end, 1, [&](const Value& column) {
          Point mirror = base_.at(product_.left.lines, column).at(product_.right.lines, row);
          mirror.define(sum(), sums_.load(start + column - columns.begin));
          mirror.store(region_.outputs);
        });
      });
    });
  }

  void run_thin() const {
    const ThinTask task{product_, base_, columns_, depth_, sums_, pitch()};
    tiling_.staging[1].is_along_depth ? multiply_along_depth(task, tiling_.tile_rows, tiling_.tile_columns)
                                      : multiply_along_columns(task, width());
    for_each_row([&](const Value& row) { store_row(row, columns_, row * pitch()); });
  }

  void run_tile(const Range& columns, const RowBody& finish_row) const {
    const int height = tiling_.block_rows;
    const Panels panels(frame_, product_.right, tiling_.staging[1].is_along_depth, width(),
                        max_tile_columns(region_, product_, tracing::current_target()));
    const Strips strip(frame_, product_.left, tiling_.staging[0].is_along_depth, height);
    loop(depth_.begin, depth_.end, slab_depth, [&](const Value& first_step) {
      const Range steps{first_step, lesser(first_step + slab_depth, depth_.end)};
      panels.pack(base_, columns, steps);
      loop(rows_.begin, rows_.end, height, [&](const Value& first_row) {
        strip.pack(base_, first_row, steps);
        // With one slab, all strips use the same sums, which then stay in the L1 cache.
        const Value start = select(depth_.end - depth_.begin > slab_depth, (first_row - rows_.begin) * pitch(), 0);
        const Value first_column = tiling_.is_symmetric ? greater(first_row - columns.begin, 0) & -width() : 0;
        loop(first_column, columns.end - columns.begin, width(), [&](const Value& column) {
          strip.prefetch(base_, first_row + height, steps, (column - first_column) / width());
          for (int row = 0; row < height; ++row) prefetch_sums(start + row * pitch() + column);
          const Values block =
              product_.is_dot
                  ? multiply_block(
                        {dtype(), width()}, height, steps.end - steps.begin,
                        [&](int row, const Value& step) { return strip.read(0, row, step); },
                        [&](const Value& step) { return panels.read(0, column, step); })
                  : reduce_block(panels, strip, first_row, {columns.begin + column, columns.end}, column, steps);
          add_block(block, start + column, first_step == depth_.begin);
        });
        tracing::if_then(steps.end == depth_.end, [&] {
          loop(first_row, lesser(first_row + height, rows_.end), 1,
               [&](const Value& row) { finish_row(row, columns, start + (row - first_row) * pitch()); });
        });
      });
    });
  }

  void prefetch_sums(const Value& index) const {
    for (int lane = 0; lane < width(); lane += tracing::current_target().cache_line_elements(dtype()))
      sums_.prefetch(index + lane);
  }

  /// A slab's sums start anew and are added last, which keeps the chains of additions short.
  void add_block(const Values& block, const Value& corner, const Value& is_first) const {
    const auto store = [&](bool adds) {
      for (std::size_t row = 0; row < block.size(); ++row) {
        const Value index = corner + pitch() * row;
        sums_.store(index, adds ? Reducer(region_, sum()).combine({sums_.load_run(index, width())}, {block[row]}).value
                                : block[row]);
      }
    };
    tracing::if_then(
        is_first, [&] { store(false); }, [&] { store(true); });
  }

  /// For a Reduce. `columns` starts with the block's first, which is `column` in the panels.
  Values reduce_block(const Panels& panels, const Strips& strip, const Value& first_row, const Range& columns,
                      const Value& column, const Range& steps) const {
    const Reducer reducer(region_, sum());
    const AxisList& lines = product_.right.lines;
    const Point vector =
        (lines.empty() ? base_.at_each({}, 0, width()) : base_.at(lines, columns.begin).across(lines.back(), width()))
            .only_first(columns.end - columns.begin);
    std::vector<Point> rows;
    std::vector<tracing::Variable> partials;
    for (int row = 0; row < tiling_.block_rows; ++row) {
      rows.push_back(vector.at(product_.left.lines, lesser(first_row + row, rows_.end - 1)));
      rows.back().prepare({region_.exprs[sum()].operands[0]});
      partials.emplace_back(reducer.identity(width()).value);
    }
    loop(0, steps.end - steps.begin, 1, [&](const Value& step) {
      Values rights;
      while (rights.size() < product_.right.exprs.size()) rights.push_back(panels.read(rights.size(), column, step));
      for (std::size_t row = 0; row < rows.size(); ++row) {
        Point point = rows[row].at(product_.left.depth, steps.begin + step);
        for (std::size_t at = 0; at < rights.size(); ++at) point.define(product_.right.exprs[at], rights[at]);
        for (std::size_t at = 0; at < product_.left.exprs.size(); ++at)
          point.define(product_.left.exprs[at], strip.read(at, static_cast<int>(row), step));
        partials[row].set(reducer.combine({partials[row].get()}, reducer.element(point)).value);
      }
    });
    Values block;
    for (const tracing::Variable& partial : partials) block.push_back(partial.get());
    return block;
  }

  const Frame& frame_;
  const Region& region_ = frame_.region();
  const Tiling& tiling_;
  Product product_;
  Point base_;
  bool is_thin_;
  Array sums_ = Array::shared(
      dtype(), is_thin_ ? max_thin_side*(max_thin_columns + row_padding)
                        : max_tile_rows*(max_tile_columns(region_, product_, tracing::current_target()) + row_padding));
  Range rows_;
  Range columns_;
  Range depth_;
};

/// Whether the right operand is the left one with rows for columns, as in `a.T @ a`.
bool is_symmetric(const Region& region, const Product& product) {
  if (!product.is_dot || product.left.lines.size() != 1 || product.right.lines.size() != 1) return false;
  const std::size_t rows = product.left.lines[0];
  const std::size_t columns = product.right.lines[0];
  // For each pair of expressions that must be mirror images.
  std::set<std::pair<ExprId, ExprId>> open = {{product.left.exprs[0], product.right.exprs[0]}};
  while (!open.empty()) {
    const auto [left, right] = open.extract(std::prev(open.end())).value();
    const Expr& a = region.exprs[left];
    const Expr& b = region.exprs[right];
    if (a.kind != b.kind || a.op != b.op || a.dtype != b.dtype) return false;
    if (a.kind == ExprKind::Access) {
      const Access& first = region.accesses[a.source];
      const Access& second = region.accesses[b.source];
      ir::Layout mirrored = first.layout;
      mirrored.set_stride(rows, first.layout.stride(columns));
      mirrored.set_stride(columns, first.layout.stride(rows));
      if (first.kind != second.kind || first.slot != second.slot || first.offset_slot != second.offset_slot ||
          mirrored != second.layout)
        return false;
    } else if (a.kind == ExprKind::Scalar ? a.source != b.source : a.kind != ExprKind::Apply) {
      return false;
    }
    for (std::size_t at = 0; at < a.operands.size(); ++at) open.emplace(a.operands[at], b.operands[at]);
  }
  return region.axes[rows].extent == region.axes[columns].extent;
}

/// Makes the few lines of a thin product its rows, and returns whether the thin loops suit it.
bool choose_thin(const Region& region, Tiling& tiling) {
  constexpr std::int64_t min_long_side = 64;
  const Expr& sum = region.exprs[find_tiled(region).value()];
  if (sum.kind != ExprKind::Dot || !is_float(sum.dtype) || region.mask_of(AxisRole::Row) != 0) return false;
  Tiling thin = tiling;
  if (region.count_of(thin.rows) > region.count_of(thin.columns)) std::swap(thin.rows, thin.columns);
  thin.columns = std::bit_floor(thin.columns);
  const bool is_streamed = region.count_of(thin.rows) <= max_thin_side &&
                           region.count_of(thin.columns) >= min_long_side &&
                           !is_along_depth(region, Product(region, thin).right);
  if (!region.depth_order.along_row && !is_streamed) return false;
  tiling = thin;
  return true;
}

}  // namespace

void configure_tile_loops(Launch& launch, const ir::Target& target) {
  const Region& region = launch.region;
  Tiling& tiling = launch.tuning.tiling;
  choose_sides(region, tiling);
  const bool is_thin = launch.tuning.is_narrow = choose_thin(region, tiling);
  // A vector lies along one axis.
  tiling.columns = std::bit_floor(tiling.columns);
  const Product product(region, tiling);
  choose_block(tiling, region.exprs[product.sum.value()].dtype, product.is_dot, target);
  const std::int64_t rows = region.count_of(tiling.rows);
  const std::int64_t columns = region.count_of(tiling.columns);
  tiling.staging[0].is_along_depth = is_along_depth(region, product.left);
  tiling.staging[1].is_along_depth = is_thin ? region.depth_order.along_row : is_along_depth(region, product.right);
  if (region.depth_order.along_row) {
    tiling.tile_rows = rows <= 2 ? 2 : rows <= 4 || target.vector_bytes < 64 ? 4 : 8;
    tiling.tile_columns = tiling.tile_rows == 2 ? 4 : 3;
  }

  // Each tile packs its operands again, so tiles are halved only until there are enough to keep all threads busy.
  constexpr std::int64_t min_side = 64;
  const bool reduces = region.mask_of(AxisRole::Row) != 0;
  // Below this depth, storing the mirror image takes as long as computing it.
  constexpr std::int64_t min_symmetric_depth = 256;
  tiling.is_symmetric = !is_thin && !reduces && rows >= min_side &&
                        region.count_of(AxisRole::Depth) >= min_symmetric_depth && is_symmetric(region, product);
  const std::int64_t batch = count_of(region, product.batch);
  const std::int64_t max_columns = is_thin ? max_thin_columns : max_tile_columns(region, product, target);
  std::int64_t tile_rows = ceil_div(rows, ceil_div(rows, max_tile_rows));
  std::int64_t tile_columns = ceil_div(columns, ceil_div(columns, max_columns));
  const auto across = [&] { return reduces ? 1 : ceil_div(columns, tile_columns); };
  // Short runs of columns would slow down the reading of a thin product's large operand.
  const std::int64_t tasks_of_worker = is_thin && !region.depth_order.along_row ? 1 : 4;
  while (batch * ceil_div(rows, tile_rows) * across() < tasks_of_worker * target.workers) {
    std::int64_t& side = reduces || tile_rows >= tile_columns ? tile_rows : tile_columns;
    if (side < 2 * min_side) break;
    side = ceil_div(side, 2);
  }
  tile_rows = round_up(tile_rows, tiling.block_rows);
  tile_columns = round_up(tile_columns, tiling.block_columns);
  launch.parameters = {tile_rows, tile_columns, ceil_div(rows, tile_rows), across()};
  launch.group_count = batch * ceil_div(rows, tile_rows) * across();
}

void trace_tile_loops(const Frame& frame, const Tuning& tuning) { Task(frame, tuning).run(); }

}  // namespace tenure::schedules
