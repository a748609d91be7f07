// The schedule of attention on a GPU. A group takes a tile of queries, and goes through the keys a tile at a time. The
// scores stay in registers. With matrix instructions so do the weights; plain arithmetic passes them through shared
// memory.
#include <algorithm>

#include "base/constants.hpp"
#include "compiler/ir/matrix.hpp"
#include "compiler/schedules/contraction/group_tiles.hpp"
#include "compiler/schedules/contraction/softmax.hpp"
#include "compiler/schedules/reduce/teams.hpp"

namespace tenure::schedules {
namespace {

using tracing::Value;
using tracing::Variable;
using Unit = Tiling::Unit;
using Values = std::vector<Value>;

struct AttentionTile {
  Unit unit;
  int rows;
  int keys;
  int block_rows;
};

/// The first that fits is taken.
constexpr std::array<AttentionTile, 12> attention_tiles = {{{Unit::Group, 128, 64, 16},
                                                            {Unit::Subgroup, 128, 64, 32},
                                                            {Unit::Subgroup, 128, 32, 32},
                                                            {Unit::Subgroup, 128, 64, 16},
                                                            {Unit::Subgroup, 128, 32, 16},
                                                            {Unit::Subgroup, 64, 64, 16},
                                                            {Unit::Subgroup, 64, 32, 16},
                                                            {Unit::Subgroup, 32, 32, 16},
                                                            {Unit::Subgroup, 16, 16, 16},
                                                            {Unit::Item, 128, 64, 8},
                                                            {Unit::Item, 64, 64, 4},
                                                            {Unit::Item, 32, 32, 4}}};

/// Of the queries, the keys, the values, and the weights of plain arithmetic.
std::array<SlabShape, 4> slab_shapes(const Region& region, const Product& product, const Tiling& tiling) {
  const DType factor = region.exprs[product.values.exprs[0]].dtype;
  if (tiling.unit == Unit::Group) {
    // Each block of the depth, or of the keys, counts as a stage.
    constexpr int side = ir::product_side;
    return {{{tiling.unit, factor, tiling.tile_rows, side, tiling.depth / side, tiling.staging[0]},
             {tiling.unit, factor, tiling.tile_columns, side, 2 * tiling.depth / side, tiling.staging[1]},
             {tiling.unit, factor, tiling.value_width, side, 2 * tiling.tile_columns / side, tiling.staging[2]},
             {.stages = 0}}};
  }
  const bool is_plain = tiling.unit == Unit::Item;
  return {
      {{tiling.unit, factor, tiling.tile_rows, tiling.depth, is_plain ? 2 : 1, tiling.staging[0]},
       {tiling.unit, factor, tiling.tile_columns, tiling.depth, 2, tiling.staging[1]},
       {tiling.unit, factor, tiling.value_width, is_plain ? tiling.depth : tiling.tile_columns, 2, tiling.staging[2]},
       {tiling.unit, factor, tiling.tile_rows, tiling.depth, is_plain ? tiling.tile_columns / tiling.depth : 0}}};
}

int group_size_of(const Tiling& tiling) {
  return tiling.tile_rows / tiling.block_rows *
         (tiling.unit == Unit::Item ? tiling.tile_columns / tiling.block_columns : ir::fragment_items);
}

/// If so, they only pass through the shared memory that the keys and the values then take.
bool keeps_queries_in_registers(const Tiling& tiling) { return tiling.unit == Unit::Subgroup; }

bool fits(const Region& region, const Product& product, Tiling& tiling, const ir::Target& target) {
  const std::array operands = {&product.left, &product.right, &product.values, &product.values};
  for (std::size_t side = 0; side < tiling.staging.size(); ++side) {
    if (!operands[side]->exprs.empty())
      tiling.staging[side] = choose_staging(region, *operands[side], slab_shapes(region, product, tiling)[side]);
  }
  const auto bytes_of = [&](std::size_t side) {
    return shared_bytes_of(region, *operands[side], slab_shapes(region, product, tiling)[side]);
  };
  const std::int64_t other_bytes = bytes_of(1) + bytes_of(2) + bytes_of(3);
  const std::int64_t size_bytes =
      Exchange::shared_bytes(group_size_of(tiling)) +
      (keeps_queries_in_registers(tiling) ? std::max(bytes_of(0), other_bytes) : bytes_of(0) + other_bytes);
  if (tiling.unit == Unit::Group && !std::ranges::all_of(tiling.staging, &Staging::copies_words)) return false;
  return group_size_of(tiling) <= target.max_group_size && size_bytes <= shared_bytes_of_group(target, 2);
}

Tiling choose_tiling(const Region& region, Tiling tiling, const ir::Target& target) {
  const Product product(region, tiling);
  const Expr& attention = region.exprs[find_attention(region).value()];
  const bool has_fragments = matrix_factor(region, product, target).has_value();
  const std::int64_t rows = region.count_of(tiling.rows);
  const bool has_long_scores = cost_above(region, {attention.operands[0]}, {product.sum.value_or(0)}) > 32;
  for (const AttentionTile& candidate : attention_tiles) {
    if ((candidate.unit == Unit::Item) == has_fragments) continue;
    const bool is_group = candidate.unit == Unit::Group;
    if (is_group && (!target.group_products || std::min(region.count_of(AxisRole::Depth),
                                                        region.count_of(tiling.value_columns)) <= ir::product_side / 2))
      continue;
    tiling.unit = candidate.unit;
    tiling.tile_rows = candidate.rows;
    tiling.tile_columns = candidate.keys;
    tiling.block_rows = candidate.block_rows;
    tiling.block_columns = has_fragments ? candidate.keys : group_vector_lanes;
    tiling.value_width = power_of_two_for(region.count_of(tiling.value_columns),
                                          has_fragments ? ir::fragment_side : candidate.keys, max_head_size);
    const int least =
        has_fragments ? power_of_two_for(region.count_of(AxisRole::Depth), ir::fragment_side, max_head_size) : 1;
    const int row_bytes = (candidate.keys + tiling.value_width) * static_cast<int>(itemsize(attention.dtype)) +
                          (keeps_queries_in_registers(tiling) ? 2 * least : 0);
    const int held_bytes = candidate.rows * row_bytes / group_size_of(tiling);
    const bool has_work = 2 * rows > candidate.rows &&
                          count_of(region, product.batch) * ceil_div(rows, candidate.rows) >= target.busy_items / 256;
    // What an item holds must leave registers for all else.
    if (candidate.rows > 64 && (!has_work || has_long_scores || held_bytes > (has_fragments ? 640 : 256))) continue;
    for (tiling.depth = std::max(least, 16); tiling.depth >= least; tiling.depth /= 2) {
      if (fits(region, product, tiling, target)) return tiling;
      if (candidate.rows > 32 && tiling.depth <= 8) break;
    }
  }
  broken("no tile of attention fits the device");
}

/// Two weights as the word of a factor.
Value packed_weights(const Value& first, const Value& second, DType factor) {
  const ir::Target& target = tracing::current_target();
  if (target.packs_floats || (factor == float16 && target.half_conversions))
    return tracing::emit(ir::Op::PackFloats, {uint32}, {first, second}, static_cast<std::uint64_t>(factor));
  if (factor != bfloat16) return packed_words({convert(first, factor), convert(second, factor)})[0];
  // Ties round up. A NaN may be lost here, since it reaches the result through the sum of the weights.
  const auto rounded = [](const Value& weight) { return bitcast(weight, uint32) + 0x8000; };
  return (rounded(first) >> 16) | (rounded(second) & 0xffff0000);
}

class AttentionGroup {
 public:
  AttentionGroup(const Frame& frame, const Tuning& tuning)
      : frame_(frame),
        tuning_(tuning),
        tiling_(tuning.tiling),
        product_(frame.region(), tiling_),
        shapes_(slab_shapes(frame.region(), product_, tiling_)),
        words_(tiling_.unit == Unit::Item
                   ? std::nullopt
                   : std::optional(tracing::Array::shared(uint32, std::max(words_of(0), start_of(3))))),
        queries_(frame, product_.left, shapes_[0], words_),
        keys_(frame, product_.right, shapes_[1], words_, start_of(1)),
        values_(frame, product_.values, shapes_[2], words_, start_of(2)),
        score_share_(tiling_.unit, tiling_.tile_rows, tiling_.tile_columns, tiling_.block_rows, tiling_.block_columns),
        result_share_(tiling_.unit, tiling_.tile_rows, tiling_.value_width, tiling_.block_rows,
                      tiling_.value_width / (tiling_.tile_columns / tiling_.block_columns)),
        tile_(own_tile()) {}

  void run() {
    const auto lanes_of = [&](std::size_t side, bool along_depth) {
      return tiling_.staging[side].is_along_depth == along_depth
                 ? std::min(tiling_.staging[side].lanes, group_vector_lanes)
                 : 1;
    };
    const auto highest = [&](Value x) {
      for (int distance = 1; distance < tuning_.group_size; distance *= 2)
        x = tracing::apply(ir::Op::Maximum, {x, exchange_(x, distance)});
      return x;
    };
    const Scanners scanners{tracing::item_id(frame_.index()),
                            tuning_.group_size,
                            tiling_.score_lanes,
                            lanes_of(2, false),
                            lanes_of(0, true),
                            lanes_of(1, true),
                            highest};
    attend_to_unmasked(
        tile_.base, product_, rows(), tiling_.tile_rows, scanners, [&](const Range& keys, const IsExact& is_exact) {
          for (std::size_t row = 0; row < score_share_.rows.size(); ++row) {
            highest_.emplace_back(minus_infinity({dtype_}));
            totals_.emplace_back(tracing::constant(dtype_, 0));
          }
          std::vector<Values> sums = tiling_.unit == Unit::Item ? attend_plainly(keys) : attend_in_fragments(keys);
          Value lowest = highest_[0].get();
          for (std::size_t row = 0; row < sums.size(); ++row) {
            Value total = totals_[row].get();
            for (const int distance : score_share_.row_distances) total = total + exchange_(total, distance);
            const Value reciprocal = 1 / total;
            for (Value& sum : sums[row]) sum = tiling_.unit == Unit::Item ? sum / total : sum * reciprocal;
            lowest = lesser(lowest, highest_[row].get());
          }
          tracing::if_then(is_exact(lowest), [&] {
            store_results(tile_, product_.left.lines, product_.values.lines, result_share_, attention_, sums,
                          tuning_.lanes);
          });
        });
  }

 private:
  Range rows() const {
    return {tile_.first_row, lesser(tile_.first_row + tiling_.tile_rows, frame_.count(product_.left.lines))};
  }

  int words_of(std::size_t side) const {
    return shapes_[side].is_words() ? shapes_[side].stages * shapes_[side].stage_size() : 0;
  }

  /// Where an operand's slabs start among the words.
  int start_of(std::size_t side) const {
    int start = 0;
    for (std::size_t before = keeps_queries_in_registers(tiling_) ? 1 : 0; before < side; ++before)
      start += words_of(before);
    return start;
  }

  /// Under a causal mask the last queries have the most keys, so their groups start first.
  Tile own_tile() const {
    const Value& down = frame_.parameter(0);
    const Value group = tracing::group_id(frame_.index());
    const Value matrix = divide_sizes(group, down);
    return {Point(frame_).at(product_.batch, matrix), (down - 1 - (group - matrix * down)) * tiling_.tile_rows, 0};
  }

  /// Turns the item's dot products into scores. `block` is null unless its tests are uniform.
  std::vector<Values> scores_from(std::vector<Values> dots, const Value& first_key, PositionTests::Block* block) const {
    const int lanes = std::min(tiling_.score_lanes, score_share_.run_length);
    const Tile tile{tile_.base, tile_.first_row, first_key};
    dots.resize(score_share_.rows.size(), Values(score_share_.columns.size()));
    for (std::size_t row = 0; row < dots.size(); ++row) {
      for (std::size_t column = 0; column < dots[row].size(); column += static_cast<std::size_t>(lanes)) {
        ResultPoint result(tile, product_.left.lines, product_.right.lines, score_share_.rows[row],
                           score_share_.columns[column], lanes, tiling_.has_partial_keys && block == nullptr);
        const auto run = dots[row].begin() + static_cast<std::ptrdiff_t>(column);
        if (product_.sum) result.point.define(*product_.sum, tracing::pack({run, run + lanes}));
        if (block != nullptr) tests_.define(result.point, *block);
        const Value score = convert(result.point.value(frame_.region().exprs[attention_].operands[0]), dtype_);
        for (int lane = 0; lane < lanes; ++lane) run[lane] = select(result.has_column, extract(score, lane), -infinity);
      }
    }
    return dots;
  }

  /// Most tiles lie on one side of a mask's edge, and their scores need no test of their own.
  std::vector<Values> scores_of(const std::vector<Values>& dots, const Value& first_key) const {
    if (tests_.is_empty()) return scores_from(dots, first_key, nullptr);
    std::vector<Variable> variables;
    while (variables.size() < score_share_.rows.size() * score_share_.columns.size())
      variables.emplace_back(tracing::constant(dtype_, 0));
    const auto assign = [&](PositionTests::Block* block) {
      auto variable = variables.begin();
      for (const Values& row : scores_from(dots, first_key, block)) {
        for (const Value& score : row) (variable++)->set(score);
      }
    };
    const Range keys{first_key, first_key + tiling_.tile_columns};
    PositionTests::Block block = tests_.of(tile_.base, rows(), keys);
    tracing::if_then(
        block.is_uniform & (keys.end <= frame_.count(product_.right.lines)), [&] { assign(&block); },
        [&] { assign(nullptr); });
    std::vector<Values> scores(score_share_.rows.size());
    for (std::size_t at = 0; at < variables.size(); ++at)
      scores[at / score_share_.columns.size()].push_back(variables[at].get());
    return scores;
  }

  /// Turns the item's dot products into weights, in place, and returns the factor for each row's earlier sums.
  Values weigh(std::vector<Values>& dots, const Value& first_key) const {
    dots = scores_of(dots, first_key);
    // Small weights would underflow in `float16`, and its values are too small to overflow a sum.
    const Value key_count =
        shapes_[2].factor == float16 ? tracing::constant(int32, 1) : frame_.count(product_.right.lines);
    Values factors;
    for (std::size_t row = 0; row < dots.size(); ++row) {
      Values& scores = dots[row];
      Value highest = highest_[row].get();
      for (const Value& score : scores) highest = higher(highest, score);
      for (const int distance : score_share_.row_distances) highest = higher(highest, exchange_(highest, distance));
      const SoftmaxStep step(highest_[row].get(), highest, key_count, tiling_.unit != Unit::Item);
      Value total = 0;
      for (Value& score : scores) {
        score = step.weight(score);
        total = total.is_literal() ? score : total + score;
      }
      highest_[row].set(highest);
      totals_[row].set(multiply_add(totals_[row].get(), step.factor, total));
      factors.push_back(step.factor);
    }
    return factors;
  }

  std::vector<Values> attend_plainly(const Range& keys) const {
    const Slabs weights(frame_, product_.values, shapes_[3]);
    const std::unique_ptr<Sums> sums = make_sums(product_, tiling_, result_share_, weights, values_, tile_);
    tracing::for_range(frame_.index(), keys.begin, keys.end, tiling_.tile_columns, [&](const Value& first_key) {
      std::vector<Values> scores;
      if (product_.sum) {
        const Tile tile{tile_.base, tile_.first_row, first_key};
        const std::unique_ptr<Sums> dots = make_sums(product_, tiling_, score_share_, queries_, keys_, tile);
        Pipeline(&queries_, keys_, tile, frame_.depth_range(0)).add_to(*dots);
        scores = dots->get();
      } else {
        tracing::barrier();
      }
      sums->scale(weigh(scores, first_key));
      for (std::size_t column = 0; column < score_share_.columns.size(); ++column) {
        for (std::size_t row = 0; row < scores.size(); row += group_vector_lanes) {
          weights.array().store(score_share_.columns[column] * shapes_[3].pitch() + score_share_.rows[row],
                                tracing::pack({scores[row][column], scores[row + 1][column], scores[row + 2][column],
                                               scores[row + 3][column]}));
        }
      }
      const Range steps{first_key, lesser(first_key + tiling_.tile_columns, frame_.count(product_.right.lines))};
      Pipeline(nullptr, values_, tile_, steps).add_to(*sums);
    });
    return sums->get();
  }

  /// The weights of 16 rows and of `count` fragments of keys from `first` on, as left factors.
  Value weight_fragments(const std::vector<Values>& weights, int row_number, int first, int count) const {
    const DType factor = shapes_[2].factor;
    Values words;
    for (int word = 4 * first; word < 4 * (first + count); ++word) {
      const int row = 2 * row_number + word % 2;
      const auto pair = weights[static_cast<std::size_t>(row)].begin() + word / 2 * 2;
      words.push_back(packed_weights(pair[0], pair[1], factor));
    }
    return tracing::pack(words);
  }

  /// Starts to fetch all the slabs that make up `length` steps, into one of the two sets of stages.
  std::vector<Slabs::Fetch> start_all(const Slabs& slabs, const Value& first_line, const Range& steps, int length,
                                      const Value& set) const {
    const int count = length / slabs.shape().depth;
    std::vector<Slabs::Fetch> fetches;
    fetches.reserve(static_cast<std::size_t>(count));
    for (int part = 0; part < count; ++part)
      fetches.push_back(slabs.start(tile_.base, first_line, {steps.begin + part * slabs.shape().depth, steps.end},
                                    set * count + part));
    return fetches;
  }

  /// If they are kept in registers, it returns the fragments along the depth for each set of 16 rows.
  std::vector<Values> fetch_queries() const {
    if (!product_.sum) return {};
    for (Slabs::Fetch& fetch : start_all(queries_, tile_.first_row, frame_.depth_range(0), tiling_.depth, 0))
      queries_.finish(fetch);
    if (!keeps_queries_in_registers(tiling_)) return {};
    commit_slabs(queries_.is_asynchronous());
    await_slabs(queries_.is_asynchronous(), 0);
    tracing::barrier();
    std::vector<Values> fragments(static_cast<std::size_t>(tiling_.block_rows / ir::fragment_side));
    for (std::size_t row = 0; row < fragments.size(); ++row) {
      for (int step = 0; step < tiling_.depth; step += ir::fragment_side)
        fragments[row].push_back(
            load_fragment(queries_, 0, score_share_.block_row, static_cast<int>(row), step, false));
    }
    tracing::barrier();
    return fragments;
  }

  std::vector<Values> attend_in_fragments(const Range& keys) const {
    const bool is_asynchronous = queries_.is_asynchronous() || keys_.is_asynchronous() || values_.is_asynchronous();
    const Range depth = frame_.depth_range(0);
    // Returns the work that ends the fetch.
    const auto start_fetch = [&](const Value& first_key, const Value& set) -> tracing::Block {
      auto of_keys = start_all(keys_, first_key, depth, tiling_.depth, set);
      auto of_values =
          start_all(values_, 0, {first_key, frame_.count(product_.right.lines)}, tiling_.tile_columns, set);
      commit_slabs(is_asynchronous);
      return [this, of_keys, of_values]() mutable {
        for (Slabs::Fetch& fetch : of_keys) keys_.finish(fetch);
        for (Slabs::Fetch& fetch : of_values) values_.finish(fetch);
      };
    };
    const std::vector<Values> queries = fetch_queries();
    start_fetch(keys.begin.as({frame_.index()}), 0)();

    const Variable set(tracing::constant(int32, 0));
    const std::unique_ptr<Sums> sums = make_sums(product_, tiling_, result_share_, values_, values_, tile_);
    tracing::for_range(frame_.index(), keys.begin, keys.end, tiling_.tile_columns, [&](const Value& first_key) {
      await_slabs(is_asynchronous, 0);
      tracing::barrier();
      const Value now = set.get();
      const tracing::Block finish_fetch = start_fetch(first_key + tiling_.tile_columns, now ^ 1);
      std::vector<Values> weights;
      if (product_.sum) {
        const std::unique_ptr<Sums> dots = make_sums(product_, tiling_, score_share_, queries_, keys_, tile_);
        const int count = tiling_.depth / shapes_[1].depth;
        if (keeps_queries_in_registers(tiling_)) {
          dots->add_from_registers(
              [&](int row, int number, int /*length*/) {
                return queries[static_cast<std::size_t>(row)][static_cast<std::size_t>(number)];
              },
              now);
        } else {
          for (int part = 0; part < count; ++part) dots->add(part, now * count + part, depth, [] {});
        }
        weights = dots->get();
      }
      finish_fetch();
      sums->scale(weigh(weights, first_key));
      const int count = tiling_.tile_columns / shapes_[2].depth;
      for (int part = 0; part < count; ++part) {
        const int first = part * shapes_[2].depth / ir::fragment_side;
        sums->add_from_registers(
            [&](int row, int number, int length) { return weight_fragments(weights, row, first + number, length); },
            now * count + part);
      }
      set.set(now ^ 1);
    });
    await_slabs(is_asynchronous, 0);
    return sums->get();
  }

  const Frame& frame_;
  const Tuning& tuning_;
  const Tiling& tiling_;
  ExprId attention_ = find_attention(frame_.region()).value();
  DType dtype_ = frame_.region().exprs[attention_].dtype;
  Product product_;
  PositionTests tests_{frame_, product_};
  std::array<SlabShape, 4> shapes_;
  std::optional<tracing::Array> words_;
  Slabs queries_;
  Slabs keys_;
  Slabs values_;
  Exchange exchange_;
  Share score_share_;
  Share result_share_;
  Tile tile_;
  /// For each of the item's rows: the highest score so far, and the item's part of the sum of the weights.
  std::vector<Variable> highest_;
  std::vector<Variable> totals_;
};

}  // namespace

void configure_attention_groups(Launch& launch, const ir::Target& target) {
  const Region& region = launch.region;
  Tuning& tuning = launch.tuning;
  Tiling& tiling = tuning.tiling;
  choose_attention_sides(region, tiling);
  tiling = choose_tiling(region, tiling, target);
  const Product product(region, tiling);
  const ExprId attention = find_attention(region).value();
  tiling.has_partial_keys = region.count_of(AxisRole::Row) % tiling.tile_columns != 0;
  tiling.score_lanes = result_lanes(region, product.right.lines, {region.exprs[attention].operands[0]},
                                    product.sum.value_or(attention), false);
  tuning.lanes = result_lanes(region, product.values.lines, results_of(region), attention, true);
  tuning.group_size = group_size_of(tiling);
  const std::int64_t down = ceil_div(region.count_of(tiling.rows), tiling.tile_rows);
  launch.group_count = count_of(region, product.batch) * down;
  launch.parameters = {down};
}

void trace_attention_groups(const Frame& frame, const Tuning& tuning) {
  const bool needs_all_registers = keeps_queries_in_registers(tuning.tiling) && tuning.group_size > 128;
  tracing::current_kernel().resident_groups = needs_all_registers ? 1 : 2;
  AttentionGroup(frame, tuning).run();
}

}  // namespace tenure::schedules
