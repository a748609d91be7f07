#include "compiler/schedules/contraction/sums.hpp"

#include "compiler/ir/matrix.hpp"
#include "compiler/schedules/reduce/reducer.hpp"

namespace tenure::schedules {
namespace {

using ir::fragment_side;
using tracing::Value;
using tracing::Variable;
using Values = std::vector<Value>;

constexpr int fragment_sums = 8;

/// Appends the sums that an item holds of some fragments side by side to its two rows.
void append_fragments(const Value& sums, Values& upper, Values& lower) {
  for (int lane = 0; lane < sums.lanes(); ++lane) (lane % 4 < 2 ? upper : lower).push_back(extract(sums, lane));
}

Value scaled(const Value& sums, const Value& upper, const Value& lower) {
  Values factors;
  while (std::ssize(factors) < sums.lanes()) factors.push_back(factors.size() % 4 < 2 ? upper : lower);
  return sums * tracing::pack(factors);
}

/// The elements of an operand's lines at one step of a stage. The lines come in runs of one vector.
Values read_lines(const Slabs& slabs, std::size_t expr, const Value& start, const Values& lines) {
  Values elements;
  for (std::size_t first = 0; first < lines.size(); first += group_vector_lanes) {
    const Value run = slabs.array(expr).load_run(start + lines[first], group_vector_lanes);
    for (int lane = 0; lane < group_vector_lanes; ++lane) elements.push_back(extract(run, lane));
  }
  return elements;
}

/// A Dot in plain arithmetic. Zeros fill the last slab.
class PlainProducts final : public Sums {
 public:
  PlainProducts(DType dtype, const Share& share, const Slabs& left, const Slabs& right)
      : share_(share), left_(left), right_(right) {
    totals_.resize(share.rows.size());
    for (std::vector<Total>& row : totals_) {
      while (row.size() < share.columns.size()) row.emplace_back(ir::Type{summed_as(dtype)});
    }
    is_unrolled_ = is_float(dtype) && !tracing::current_target().limits_loops;
  }

  void add(const Value& left_stage, const Value& right_stage, const Range& /*steps*/,
           const tracing::Block& meanwhile) override {
    const Value left_start = left_.start_of(left_stage);
    const Value right_start = right_.start_of(right_stage);
    const int depth = right_.shape().depth;
    const int unroll = is_unrolled_ ? depth : std::min(depth, 4);
    const auto take_steps = [&](const Value& first) {
      for (int turn = 0; turn < unroll; ++turn) {
        const Values a = read_lines(left_, 0, left_start + (first + turn) * left_.shape().pitch(), share_.rows);
        const Values b = read_lines(right_, 0, right_start + (first + turn) * right_.shape().pitch(), share_.columns);
        for (std::size_t row = 0; row < a.size(); ++row) {
          for (std::size_t column = 0; column < b.size(); ++column) totals_[row][column].add(a[row], b[column]);
        }
      }
    };
    unroll == depth ? take_steps(0) : tracing::for_range(int32, 0, depth, unroll, take_steps);
    meanwhile();
  }

  std::vector<Values> get() const override {
    std::vector<Values> sums(totals_.size());
    for (std::size_t row = 0; row < sums.size(); ++row) {
      for (const Total& total : totals_[row]) sums[row].push_back(total.get());
    }
    return sums;
  }

  void scale(const Values& factors) const override {
    for (std::size_t row = 0; row < totals_.size(); ++row) {
      for (const Total& total : totals_[row]) total.scale(factors[row]);
    }
  }

 private:
  const Share& share_;
  const Slabs& left_;
  const Slabs& right_;
  std::vector<std::vector<Total>> totals_;
  bool is_unrolled_;
};

/// A Reduce, whose term is any expression of what the slabs hold.
class PlainTerms final : public Sums {
 public:
  PlainTerms(const Product& product, const Tiling& tiling, const Share& share, const Slabs& left, const Slabs& right,
             const Tile& tile)
      : reducer_(tile.base.frame().region(), product.sum.value()),
        share_(share),
        left_(left),
        right_(right),
        has_blocks_(tiling.has_blocks) {
    const Frame& frame = tile.base.frame();
    const auto at_line = [&](const Point& point, const AxisList& axes, const Value& first, const Value& own) {
      return point.at(axes, lesser(first + convert(own, frame.index()), frame.count(axes) - 1));
    };
    for (const Value& row : share.rows) {
      const Point in_row = at_line(tile.base, product.left.lines, tile.first_row, row);
      for (const Value& column : share.columns) {
        points_.push_back(at_line(in_row, product.right.lines, tile.first_column, column));
        points_.back().prepare({frame.region().exprs[reducer_.id()].operands[0]});
        blocks_.emplace_back(reducer_.identity(1).value);
        if (has_blocks_) totals_.emplace_back(reducer_.identity(1).value);
      }
    }
  }

  void add(const Value& left_stage, const Value& right_stage, const Range& steps,
           const tracing::Block& meanwhile) override {
    const Frame& frame = points_[0].frame();
    const Value end = lesser(steps.begin + left_.shape().depth, steps.end);
    tracing::for_range(int32, 0, convert(end - steps.begin, int32), 1, [&](const Value& step) {
      std::vector<Point> points;
      points.reserve(points_.size());
      for (const Point& point : points_)
        points.push_back(point.at(left_.operand().depth, steps.begin + convert(step, frame.index())));
      const auto define = [&](const Slabs& slabs, const Value& stage, const Values& lines, std::size_t period) {
        for (std::size_t at = 0; at < slabs.operand().exprs.size(); ++at) {
          const ExprId expr = slabs.operand().exprs[at];
          const Values elements = read_lines(slabs, at, slabs.start_of(stage) + step * slabs.shape().pitch(), lines);
          for (std::size_t point = 0; point < points.size(); ++point)
            points[point].define(expr,
                                 convert(elements[point / period % lines.size()], frame.region().exprs[expr].dtype));
        }
      };
      define(left_, left_stage, share_.rows, share_.columns.size());
      define(right_, right_stage, share_.columns, 1);
      for (std::size_t at = 0; at < points.size(); ++at)
        blocks_[at].set(combined(blocks_[at].get(), reducer_.element(points[at]).value));
    });
    if (has_blocks_) {
      tracing::if_then(((end & (slab_depth - 1)) == 0) | (end == steps.end), [&] {
        for (std::size_t at = 0; at < blocks_.size(); ++at) {
          totals_[at].set(combined(totals_[at].get(), blocks_[at].get()));
          blocks_[at].set(reducer_.identity(1).value);
        }
      });
    }
    meanwhile();
  }

  std::vector<Values> get() const override {
    std::vector<Values> sums(share_.rows.size());
    for (std::size_t at = 0; at < blocks_.size(); ++at)
      sums[at / share_.columns.size()].push_back((has_blocks_ ? totals_ : blocks_)[at].get());
    return sums;
  }

 private:
  Value combined(const Value& a, const Value& b) const { return reducer_.combine({a}, {b}).value; }

  Reducer reducer_;
  const Share& share_;
  const Slabs& left_;
  const Slabs& right_;
  bool has_blocks_;
  /// These three have an entry for each of the item's results, row after row.
  std::vector<Point> points_;
  std::vector<Variable> blocks_;
  std::vector<Variable> totals_;
};

class SubgroupProducts final : public Sums {
 public:
  SubgroupProducts(const Share& share, const Slabs& left, const Slabs& right)
      : share_(share),
        left_(left),
        right_(right),
        sums_(left.shape().factor, 8 * static_cast<int>(share.rows.size()),
              4 * static_cast<int>(share.columns.size())) {}

  void add(const Value& left_stage, const Value& right_stage, const Range& /*steps*/,
           const tracing::Block& meanwhile) override {
    for (int step = 0; step < left_.shape().depth;
         step += left_.shape().is_words() ? 2 * left_.shape().piece_length() : 4) {
      sums_.add(
          [&](int row) { return load_fragment(left_, left_stage, share_.block_row, row, step, false); },
          [&](int column) { return load_fragment(right_, right_stage, share_.block_column, column, step, true); });
    }
    meanwhile();
  }

  void add_from_registers(const Fragments& left, const Value& right_stage) override {
    for (int number = 0; number < right_.shape().depth / fragment_side; ++number) {
      sums_.add([&](int row) { return left(row, number, 1); },
                [&](int column) {
                  return load_fragment(right_, right_stage, share_.block_column, column, number * fragment_side, true);
                });
    }
  }

  std::vector<Values> get() const override { return sums_.get(); }
  void scale(const Values& factors) const override { sums_.scale(factors); }

 private:
  const Share& share_;
  const Slabs& left_;
  const Slabs& right_;
  FragmentSums sums_;
};

class GroupProducts final : public Sums {
 public:
  GroupProducts(const Share& share, const Slabs& left, const Slabs& right)
      : share_(share),
        left_(left),
        right_(right),
        sums_(Value(0).as({float32, 2 * static_cast<int>(share.columns.size())})) {}

  void add(const Value& left_stage, const Value& right_stage, const Range& /*steps*/,
           const tracing::Block& meanwhile) override {
    const Value own_block = left_.start_of(left_stage) + (share_.block_row & -ir::product_side) * left_.shape().pitch();
    multiply(own_block, !left_.shape().has_runs_along_depth(), right_stage, meanwhile);
  }

  void add_from_registers(const Fragments& left, const Value& right_stage) override {
    multiply(left(0, 0, ir::product_side / fragment_side), false, right_stage, [] {});
  }

  void scale(const Values& factors) const override { sums_.set(scaled(sums_.get(), factors[0], factors[1])); }

  std::vector<Values> get() const override {
    std::vector<Values> sums(2);
    append_fragments(sums_.get(), sums[0], sums[1]);
    return sums;
  }

 private:
  void multiply(const Value& left, bool transposes_left, const Value& right_stage,
                const tracing::Block& meanwhile) const {
    const int transposed = (transposes_left ? 1 : 0) + (right_.shape().has_runs_along_depth() ? 0 : 2);
    const ir::MatrixAttribute attribute{.memory = static_cast<std::uint16_t>(right_.array().memory()),
                                        .factor = right_.shape().factor,
                                        .transposed = static_cast<std::uint8_t>(transposed)};
    const Value right = right_.start_of(right_stage);
    const Value before = sums_.get();
    const ir::Type type{float32, before.lanes()};
    const Value started = tracing::emit(ir::Op::StartProduct, type, {left, right, before}, attribute.bits());
    meanwhile();
    sums_.set(tracing::emit(ir::Op::FinishProduct, type, {started}));
  }

  const Share& share_;
  const Slabs& left_;
  const Slabs& right_;
  Variable sums_;
};

}  // namespace

Share::Share(Tiling::Unit unit, int tile_rows, int tile_columns, int block_rows, int block_columns) {
  const Value item = tracing::item_id(int32);
  const int across = tile_columns / block_columns;
  const int across_bits = std::countr_zero(static_cast<unsigned>(across));
  if (unit == Tiling::Unit::Item) {
    // Each item reads the same columns as one neighbour and the same rows as another, so that shared memory serves two
    // quarters of a subgroup at once.
    const int down = tile_rows / block_rows;
    const Value own_row = ((item >> (across_bits + 1)) * 2 + (item & 1)) * group_vector_lanes;
    const Value own_column = ((item >> 1) & (across - 1)) * group_vector_lanes;
    run_length = group_vector_lanes;
    for (int row = 0; row < block_rows; ++row)
      rows.push_back(own_row + (row / run_length * down * run_length + row % run_length));
    for (int column = 0; column < block_columns; ++column)
      columns.push_back(own_column + (column / run_length * across * run_length + column % run_length));
    for (int distance = 1; distance < across; distance *= 2) row_distances.push_back(2 * distance);
    return;
  }
  const Value subgroup = item >> std::countr_zero(unsigned{ir::fragment_items});
  block_row = (subgroup >> across_bits) * block_rows;
  block_column = across == 1 ? Value(0) : (subgroup & (across - 1)) * block_columns;
  run_length = 2;
  for (int row = 0; row < block_rows; row += 8) rows.push_back(block_row + ((item >> 2) & 7) + row);
  for (int column = 0; column < block_columns / 4; ++column)
    columns.push_back(block_column + (item & 3) * 2 + (column / 2 * 8 + column % 2));
  row_distances = {1, 2};
  for (int distance = 1; distance < across; distance *= 2) row_distances.push_back(ir::fragment_items * distance);
}

std::unique_ptr<Sums> make_sums(const Product& product, const Tiling& tiling, const Share& share, const Slabs& left,
                                const Slabs& right, const Tile& tile) {
  if (tiling.unit == Tiling::Unit::Group) return std::make_unique<GroupProducts>(share, left, right);
  if (tiling.unit == Tiling::Unit::Subgroup) return std::make_unique<SubgroupProducts>(share, left, right);
  if (!product.is_dot) return std::make_unique<PlainTerms>(product, tiling, share, left, right, tile);
  return std::make_unique<PlainProducts>(tile.base.frame().region().exprs[right.operand().exprs[0]].dtype, share, left,
                                         right);
}

FragmentSums::FragmentSums(DType factor, int block_rows, int block_columns)
    : factor_(factor), fragments_(static_cast<std::size_t>(block_rows / fragment_side)) {
  for (std::vector<Variable>& row : fragments_) {
    while (std::ssize(row) < block_columns / fragment_side)
      row.emplace_back(Value(0).as({ir::sum_dtype_of(factor), fragment_sums}));
  }
}

void FragmentSums::add(const std::function<Value(int)>& left, const std::function<Value(int)>& right) const {
  Values lefts;
  while (lefts.size() < fragments_.size()) lefts.push_back(left(static_cast<int>(lefts.size())));
  for (std::size_t column = 0; column < fragments_[0].size(); ++column) {
    const Value factor = right(static_cast<int>(column));
    for (std::size_t row = 0; row < lefts.size(); ++row) {
      const Value before = fragments_[row][column].get();
      fragments_[row][column].set(tracing::emit(ir::Op::MultiplyFragments, {before.dtype(), fragment_sums},
                                                {lefts[row], factor, before},
                                                ir::MatrixAttribute{.factor = factor_}.bits()));
    }
  }
}

std::vector<Values> FragmentSums::get() const {
  std::vector<Values> sums(2 * fragments_.size());
  for (std::size_t row = 0; row < fragments_.size(); ++row) {
    for (const Variable& fragment : fragments_[row]) append_fragments(fragment.get(), sums[2 * row], sums[2 * row + 1]);
  }
  return sums;
}

void FragmentSums::scale(const Values& factors) const {
  for (std::size_t row = 0; row < fragments_.size(); ++row) {
    for (const Variable& fragment : fragments_[row])
      fragment.set(scaled(fragment.get(), factors[2 * row], factors[2 * row + 1]));
  }
}

Value load_fragment(const Slabs& slabs, const Value& stage, const Value& block_line, int number, int step,
                    bool is_right) {
  const SlabShape& shape = slabs.shape();
  if (!shape.is_words()) {
    const Value item = tracing::item_id(int32);
    const Value own = slabs.start_of(stage) + block_line + (item & 3) * shape.pitch() + ((item >> 2) & 7) +
                      (step * shape.pitch() + number * fragment_side);
    return tracing::pack({slabs.array().load(own), slabs.array().load(own + 8)});
  }
  const int in_word = shape.piece_length() / 4;
  const bool is_deep = shape.has_runs_along_depth();
  const int line = number * fragment_side;
  const Value block = is_deep ? block_line * shape.pitch() : block_line.is_literal() ? block_line / 2 : block_line >> 1;
  const int corner = is_deep ? line * shape.pitch() + step / in_word : line / 2 + step * shape.pitch();
  const ir::MatrixAttribute attribute{.memory = static_cast<std::uint16_t>(slabs.array().memory()),
                                      .count = static_cast<std::uint8_t>(shape.pitch() / 4),
                                      .factor = shape.factor,
                                      .is_right = is_right,
                                      .transposed = static_cast<std::uint8_t>(is_deep    ? 0
                                                                              : is_right ? 2
                                                                                         : 1)};
  return tracing::emit(ir::Op::LoadFragment, {uint32, 4}, {(slabs.start_of(stage) + block + corner).as({int32})},
                       attribute.bits());
}

Value Exchange::operator()(const Value& x, int distance) const {
  if (distance < tracing::current_target().subgroup_size &&
      tracing::current_kernel().group_size % tracing::current_target().subgroup_size == 0)
    return items_xor(x, distance);
  const DType bits = is_float(x.dtype()) ? itemsize(x.dtype()) == 8 ? uint64 : uint32 : x.dtype();
  const Value item = tracing::item_id(int32);
  words_.store(item, convert(bitcast(x, bits), uint64));
  tracing::barrier();
  const Value other = bitcast(convert(words_.load(item ^ distance), bits), x.dtype());
  tracing::barrier();
  return other;
}

}  // namespace tenure::schedules
