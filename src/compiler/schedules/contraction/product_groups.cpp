// The tile schedule on a GPU. A group computes one tile of a product and stores it; or else the tiles along a chunk of
// the row, which it reduces.
#include <algorithm>
#include <limits>

#include "compiler/ir/matrix.hpp"
#include "compiler/schedules/contraction/group_tiles.hpp"
#include "compiler/schedules/reduce/reducer.hpp"

namespace tenure::schedules {
namespace {

using tracing::Value;
using Unit = Tiling::Unit;

struct Candidate {
  int items() const {
    return rows / block_rows * (columns / block_columns) * (unit == Unit::Item ? 1 : ir::fragment_items);
  }
  int sums_of_item() const { return rows * columns / items(); }

  Unit unit;
  int rows;
  int columns;
  int block_rows;
  int block_columns;
  /// Its multiplications in a unit of time, if its operands were at hand. Larger blocks read shared memory less often.
  double speed;
};

constexpr std::array<Candidate, 23> candidates = {{
    {Unit::Item, 128, 128, 8, 8, 1},        {Unit::Item, 128, 64, 8, 4, 0.8},      {Unit::Item, 64, 64, 4, 4, 0.6},
    {Unit::Item, 32, 32, 4, 4, 0.6},        {Unit::Item, 128, 32, 8, 4, 0.8},      {Unit::Item, 32, 128, 4, 8, 0.8},
    {Unit::Item, 128, 16, 4, 4, 0.6},       {Unit::Item, 16, 128, 4, 4, 0.6},      {Unit::Item, 8, 128, 4, 4, 0.6},
    {Unit::Subgroup, 128, 128, 64, 64, 10}, {Unit::Subgroup, 128, 128, 64, 32, 8}, {Unit::Subgroup, 128, 64, 64, 32, 8},
    {Unit::Subgroup, 64, 64, 32, 32, 6},    {Unit::Subgroup, 32, 32, 16, 16, 3},   {Unit::Subgroup, 128, 32, 32, 32, 6},
    {Unit::Subgroup, 32, 128, 32, 32, 6},   {Unit::Subgroup, 128, 16, 32, 16, 4},  {Unit::Subgroup, 16, 128, 16, 32, 4},
    {Unit::Subgroup, 128, 64, 32, 32, 6},   {Unit::Group, 128, 256, 16, 256, 18},  {Unit::Group, 128, 128, 16, 128, 16},
    {Unit::Group, 128, 64, 16, 64, 12},     {Unit::Group, 64, 128, 16, 128, 12},
}};

/// Moving an element into a slab takes about as long as this many multiplications of the fastest plain tile.
constexpr double staging_cost = 4;
/// Neighbouring groups take the tiles of a band of this many rows of tiles, so that the cache holds the lines they
/// share.
constexpr int band_height = 8;

/// Matrix instructions multiply `int8` directly, so they take it from before a cast to a wider integer.
Product product_of(const Region& region, const Tiling& tiling, const ir::Target& target) {
  Product product(region, tiling);
  if (!product.is_dot || !target.int8_fragments) return product;
  const DType dtype = region.exprs[product.sum.value()].dtype;
  const auto before_cast = [&](ExprId id) {
    return region.exprs[id].op == ir::Op::Cast ? region.exprs[id].operands[0] : id;
  };
  const ExprId left = before_cast(product.left.exprs[0]);
  const ExprId right = before_cast(product.right.exprs[0]);
  // A chunk's sum of such products fits `int32`.
  if (is_integer(dtype) && region.exprs[left].dtype == int8 && region.exprs[right].dtype == int8) {
    product.left.exprs = {left};
    product.right.exprs = {right};
  }
  return product;
}

SlabShape slab_shape(const Region& region, const Product& product, const Tiling& tiling, std::size_t side) {
  const DType factor = product.is_dot ? region.exprs[product.left.exprs[0]].dtype : float16;
  return {tiling.unit,  factor,        side == 0 ? tiling.tile_rows : tiling.tile_columns,
          tiling.depth, tiling.stages, tiling.staging[side]};
}

class Tuner {
 public:
  Tuner(Launch& launch, const ir::Target& target)
      : launch_(launch),
        region_(launch.region),
        target_(target),
        product_(product_of(region_, launch.tuning.tiling, target)),
        factor_(product_.is_dot ? matrix_factor(region_, product_, target) : std::nullopt),
        reduces_(region_.mask_of(AxisRole::Row) != 0) {}

  void run() {
    double best_time = std::numeric_limits<double>::infinity();
    const Tiling sides = launch_.tuning.tiling;
    for (const Candidate& candidate : candidates) {
      const std::optional<Tiling> tiling = fitted(candidate, sides);
      if (!tiling || time_of(candidate) >= best_time) continue;
      best_time = time_of(candidate);
      launch_.tuning.tiling = *tiling;
      launch_.tuning.group_size = candidate.items();
    }
    const Tiling& tiling = launch_.tuning.tiling;
    ensure(tiling.block_rows > 0, "some tile fits the device");
    const std::int64_t down = ceil_div(region_.count_of(tiling.rows), tiling.tile_rows);
    const std::int64_t across = reduces_ ? 1 : ceil_div(region_.count_of(tiling.columns), tiling.tile_columns);
    launch_.group_count = batch_count() * down * across;
    launch_.parameters = {down, across};
    launch_.tuning.lanes = result_lanes(region_, product_.right.lines, results_of(region_), sum(), !reduces_);
  }

 private:
  ExprId sum() const { return product_.sum.value(); }

  std::int64_t batch_count() const { return count_of(region_, product_.batch); }

  double time_of(const Candidate& candidate) const {
    const Tiling& sides = launch_.tuning.tiling;
    const std::int64_t tiles =
        batch_count() * ceil_div(region_.count_of(sides.rows), candidate.rows) *
        ceil_div(region_.is_chunked() && reduces_ ? region_.chunk_length : region_.count_of(sides.columns),
                 candidate.columns);
    const double each =
        candidate.rows * candidate.columns / candidate.speed + staging_cost * (candidate.rows + candidate.columns);
    return each * static_cast<double>(round_up(tiles, target_.busy_items / candidate.items()));
  }

  /// The sums that an item has registers for, and whose code stays short enough where it cannot be a loop.
  int max_sums(const Tiling& tiling) const {
    const Expr& expr = region_.exprs[sum()];
    ExprList staged = product_.left.exprs;
    staged.insert(staged.end(), product_.right.exprs.begin(), product_.right.exprs.end());
    const int unrolled_cost = (product_.is_dot ? 0 : 2 * cost_above(region_, expr.operands, staged)) +
                              (reduces_ ? cost_above(region_, results_of(region_), {sum()}) : 0);
    if (unrolled_cost > 24 || is_field(expr.dtype) || tiling.has_blocks) return factor_ ? 32 : 16;
    if (!factor_ || factor_ == float64) return std::max(16, 256 / static_cast<int>(itemsize(summed_as(expr.dtype))));
    return tiling.staging[0].copies_words && tiling.staging[1].copies_words && unrolled_cost <= 8 ? 128 : 64;
  }

  /// The tiling with the deepest slabs that fit, if the candidate suits the product and the device.
  std::optional<Tiling> fitted(const Candidate& candidate, Tiling tiling) const {
    if ((candidate.unit == Unit::Item) == factor_.has_value() || candidate.items() > target_.max_group_size)
      return std::nullopt;
    const std::int64_t depth = region_.count_of(AxisRole::Depth);
    tiling.unit = candidate.unit;
    tiling.tile_rows = candidate.rows;
    tiling.tile_columns = candidate.columns;
    tiling.block_rows = candidate.block_rows;
    tiling.block_columns = candidate.block_columns;
    tiling.has_blocks = !product_.is_dot && depth > slab_depth;
    const std::array operands = {&product_.left, &product_.right};
    for (std::size_t side = 0; side < operands.size(); ++side)
      tiling.staging[side] = choose_staging(region_, *operands[side], slab_shape(region_, product_, tiling, side));
    if (candidate.sums_of_item() > max_sums(tiling)) return std::nullopt;
    const bool has_vectors = tiling.staging[0].lanes > 1 && tiling.staging[1].lanes > 1;
    if (candidate.unit == Unit::Group &&
        (!target_.group_products || !is_narrow_float(*factor_) || !has_vectors || depth < ir::product_side))
      return std::nullopt;

    // Two groups should fit a multiprocessor, unless one has all of its registers.
    const bool is_alone = candidate.rows * candidate.columns > 128 * 128;
    const std::int64_t limit_bytes = shared_bytes_of_group(target_, is_alone ? 1 : 2);
    const bool are_copied = tiling.staging[0].copies_words && tiling.staging[1].copies_words;
    const bool is_asynchronous = are_copied && target_.asynchronous_copies;
    // Slabs that pass through registers are shallower.
    const bool has_words = factor_ && factor_ != float64;
    const int least = !has_words                      ? (factor_ ? 4 : 1)
                      : candidate.unit == Unit::Group ? ir::product_side
                      : factor_ == int8               ? 64
                                                      : 32;
    const bool is_deep = (is_asynchronous || (are_copied && candidate.sums_of_item() <= 32)) &&
                         candidate.unit == Unit::Subgroup && depth > least;
    for (tiling.depth = !has_words ? 16 : is_deep ? 2 * least : least; tiling.depth >= least; tiling.depth /= 2) {
      for (tiling.stages = !is_asynchronous                             ? 2
                           : is_alone || candidate.sums_of_item() <= 16 ? 4
                                                                        : 3;
           tiling.stages >= 2; --tiling.stages) {
        std::int64_t size_bytes = reduces_ ? Exchange::shared_bytes(candidate.items()) : 0;
        for (std::size_t side = 0; side < operands.size(); ++side)
          size_bytes += shared_bytes_of(region_, *operands[side], slab_shape(region_, product_, tiling, side));
        if (size_bytes <= limit_bytes) return tiling;
      }
    }
    return std::nullopt;
  }

  Launch& launch_;
  const Region& region_;
  const ir::Target& target_;
  Product product_;
  std::optional<DType> factor_;
  bool reduces_;
};

Tile tile_of_group(const Frame& frame, const Product& product, const Tiling& tiling) {
  const Value& down = frame.parameter(0);
  const Value& across = frame.parameter(1);
  const Value group = tracing::group_id(frame.index());
  const Value matrix = divide_sizes(group, down * across);
  const Value tile = group - matrix * down * across;
  const Value band_start = divide_sizes(tile, across * band_height) * band_height;
  const Value height = lesser(down - band_start, band_height);
  const Value in_band = tile - band_start * across;
  const Value column = divide_sizes(in_band, height);
  return {Point(frame).at(product.batch, matrix), (band_start + in_band - column * height) * tiling.tile_rows,
          column * tiling.tile_columns};
}

/// Each item reduces its own results, and those that share rows combine theirs at the end.
void reduce_tiles(const Product& product, const Tuning& tuning, const Share& share, const Slabs& left,
                  const Slabs& right, Tile tile, const Value& chunk) {
  const Frame& frame = tile.base.frame();
  const Region& region = frame.region();
  const Exchange exchange;
  const ExprList reductions = row_passes(region)[0].reductions;
  std::vector<std::vector<Accumulator>> partials;
  while (partials.size() < share.rows.size()) partials.push_back(accumulators_of(region, reductions, 1));

  const Range columns = frame.row_range(chunk);
  tile.first_column = columns.begin;
  const Pipeline pipeline(&left, right, tile, frame.depth_range(chunk), columns.end);
  const int lanes = std::min(tuning.lanes, share.run_length);
  tracing::for_range(
      frame.index(), columns.begin, columns.end, tuning.tiling.tile_columns, [&](const Value& first_column) {
        const Tile own{tile.base, tile.first_row, first_column};
        const std::unique_ptr<Sums> sums = make_sums(product, tuning.tiling, share, left, right, own);
        pipeline.add_to(*sums);
        const std::vector<std::vector<Value>> values = sums->get();
        for (std::size_t column = 0; column < share.columns.size(); column += static_cast<std::size_t>(lanes)) {
          for (std::size_t row = 0; row < share.rows.size(); ++row) {
            ResultPoint result(own, product.left.lines, product.right.lines, share.rows[row], share.columns[column],
                               lanes);
            const auto first = values[row].begin() + static_cast<std::ptrdiff_t>(column);
            result.point.define(*product.sum,
                                convert(tracing::pack({first, first + lanes}), region.exprs[*product.sum].dtype));
            for (const Accumulator& partial : partials[row]) {
              const Partial elements = partial.reducer().element_if(result.has_column, result.point);
              for (int lane = 0; lane < lanes; ++lane)
                partial.add(elements.map([&](const Value& part) { return extract(part, lane); }));
            }
          }
        }
      });

  pipeline.drain();

  int sharing_bits = 0;
  for (const int distance : share.row_distances) sharing_bits |= distance;
  const Value is_first = (tracing::item_id(int32) & sharing_bits) == 0;
  for (std::size_t row = 0; row < share.rows.size(); ++row) {
    ResultPoint result(tile, product.left.lines, {}, share.rows[row], 0, 1);
    for (const Accumulator& accumulator : partials[row]) {
      Partial partial = accumulator.get();
      for (const int distance : share.row_distances)
        partial = accumulator.reducer().combine(
            partial, partial.map([&](const Value& part) { return exchange(part, distance); }));
      result.point.define(accumulator.reducer().id(), accumulator.reducer().result(partial));
    }
    tracing::if_then(result.has_row & is_first, [&] { result.point.store(region.outputs); });
  }
}

}  // namespace

void configure_tile_groups(Launch& launch, const ir::Target& target) {
  choose_sides(launch.region, launch.tuning.tiling);
  Tuner(launch, target).run();
}

void trace_tile_groups(const Frame& frame, const Tuning& tuning) {
  const Region& region = frame.region();
  const Tiling& tiling = tuning.tiling;
  const Product product = product_of(region, tiling, tracing::current_target());
  const SlabShape left_shape = slab_shape(region, product, tiling, 0);
  const SlabShape right_shape = slab_shape(region, product, tiling, 1);
  const int left_size = tiling.stages * left_shape.stage_size();
  std::optional<tracing::Array> words;
  if (left_shape.is_words())
    words = tracing::Array::shared(uint32, left_size + tiling.stages * right_shape.stage_size());
  const Slabs left(frame, product.left, left_shape, words);
  const Slabs right(frame, product.right, right_shape, words, words ? left_size : 0);
  const Share share(tiling.unit, tiling.tile_rows, tiling.tile_columns, tiling.block_rows, tiling.block_columns);
  // Leaves an item 128 registers, or 255 if half of those would be sums.
  const bool has_many_sums = share.rows.size() * share.columns.size() > 64;
  tracing::current_kernel().resident_groups = std::max(1, (has_many_sums ? 256 : 512) / tuning.group_size);

  const Tile tile = tile_of_group(frame, product, tiling);
  const Value chunk = region.is_chunked() ? tile.base.coordinate(region.axes_of(AxisRole::Chunk)[0]) : Value(0);
  if (region.mask_of(AxisRole::Row) != 0) return reduce_tiles(product, tuning, share, left, right, tile, chunk);
  const Pipeline pipeline(&left, right, tile, frame.depth_range(chunk));
  const std::unique_ptr<Sums> sums = make_sums(product, tiling, share, left, right, tile);
  pipeline.add_to(*sums);
  pipeline.drain();
  store_results(tile, product.left.lines, product.right.lines, share, product.sum.value(), sums->get(), tuning.lanes);
}

}  // namespace tenure::schedules
