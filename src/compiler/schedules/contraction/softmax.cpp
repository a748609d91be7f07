#include "compiler/schedules/contraction/softmax.hpp"

#include <algorithm>
#include <numbers>

#include "base/constants.hpp"

namespace tenure::schedules {
namespace {

using ir::Op;
using tracing::Value;
using tracing::Variable;

/// The keys that are looked at in one go.
constexpr int scan_length = 64;
/// A score below this, whatever the query and the key, is taken for masked.
constexpr double masked_score = -2000;
/// The exponential of minus this is zero even in `float64`.
constexpr double underflow_distance = 750;

Value maximum(const Value& a, const Value& b) {
  const bool is_native = a.dtype() == float32 && tracing::current_target().float32_extremes;
  return tracing::apply(is_native ? Op::Greatest : Op::Maximum, {a, b});
}

Value highest_lane(const Value& vector) { return fold_lanes(vector, maximum); }

AxisMask position_axes(const Product& product) {
  AxisMask positions = 0;
  for (const AxisList* axes : {&product.left.lines, &product.right.lines}) {
    for (const std::size_t axis : *axes) positions |= axis_bit(axis);
  }
  return positions;
}

/// How a mask enters the scores.
struct Mask {
  /// While masked keys are looked for, this expression is given a substitute.
  ExprId unmasked;
  /// If so the substitute is 0, and the true value must later be shown to be small. Otherwise the mask selects, and the
  /// substitute is a NaN, which only a masked score does not inherit.
  bool is_added;
};

std::optional<Mask> find_mask(const Frame& frame, const Product& product) {
  if (!product.sum) return std::nullopt;
  const Region& region = frame.region();
  const ExprId scores = region.exprs[find_attention(region).value()].operands[0];
  const AxisMask positions = position_axes(product);
  std::vector<bool> has_sum(scores + 1);
  // Whether it is the same monotonic function of the Dot at every position.
  std::vector<bool> is_monotonic(scores + 1);
  has_sum[*product.sum] = is_monotonic[*product.sum] = true;
  bool selects = false;
  for (ExprId id = *product.sum + 1; id <= scores; ++id) {
    const Expr& expr = region.exprs[id];
    const auto dependents = std::ranges::count_if(expr.operands, [&](ExprId operand) { return has_sum[operand]; });
    if (dependents == 0) continue;
    if (expr.kind != ExprKind::Apply || !is_float(expr.dtype) || expr.op == Op::CopySign || expr.op == Op::Bitcast)
      return std::nullopt;
    has_sum[id] = true;
    selects = selects || (expr.op == Op::Select && dependents == 1);
    constexpr std::array monotonic_ops = {Op::Cast, Op::Neg, Op::Add, Op::Sub, Op::Mul, Op::Tanh};
    is_monotonic[id] =
        dependents == 1 &&
        (std::ranges::count(monotonic_ops, expr.op) > 0 || (expr.op == Op::Div && has_sum[expr.operands[0]])) &&
        std::ranges::all_of(expr.operands, [&](ExprId operand) {
          return is_monotonic[operand] || (frame.varying(operand) & positions) == 0;
        });
  }
  if (selects) return Mask{*product.sum, false};
  ExprId top = scores;
  while (region.exprs[top].op == Op::Cast) top = region.exprs[top].operands[0];
  const ExprList& terms = region.exprs[top].operands;
  if (is_monotonic[top] || region.exprs[top].op != Op::Add || has_sum[terms[0]] == has_sum[terms[1]])
    return std::nullopt;
  const ExprId unmasked = terms[has_sum[terms[0]] ? 0 : 1];
  return is_monotonic[unmasked] ? std::optional(Mask{unmasked, true}) : std::nullopt;
}

class MaskScanner {
 public:
  MaskScanner(const Point& base, const Product& product, const Mask& mask, Range rows, int max_rows,
              const Scanners& scanners)
      : base_(base),
        product_(product),
        mask_(mask),
        rows_(rows),
        max_rows_(max_rows),
        scanners_(scanners),
        highest_masked_(minus_infinity({dtype_})) {}

  Range unmasked_keys() const {
    const PositionTests tests(frame_, product_);
    const Range own = tests.are_all() ? test_corners(tests) : scan_inwards();
    // Positions are under 2^24, and so are exact as floats.
    const auto highest = [&](const Value& position) {
      return convert(scanners_.highest(convert(position, dtype_)), frame_.index());
    };
    return {-highest(-own.begin), highest(own.end)};
  }

  /// Whether the keys outside `taken` would have added nothing to a row whose highest score is `lowest` or more.
  Value can_skip(const Range& taken, const Value& lowest) const {
    const auto outside = [&](const ExprList& exprs, const AxisList& inner, int lanes) {
      const Variable largest(tracing::constant(dtype_, 0));
      tracing::for_range(int32, 0, 2, 1, [&](const Value& turn) {
        const Range keys{select(turn == 0, taken.end, 0),
                         select(turn == 0, frame_.count(product_.right.lines), taken.begin)};
        largest.set(maximum(largest.get(), largest_element(exprs[0], product_.right.lines, keys, inner, lanes)));
      });
      return scanners_.highest(largest.get());
    };
    // The half leaves room for the rounding of a sum.
    Value highest = scanners_.highest(highest_masked_.get()) * 0.5;
    if (mask_.is_added) {
      const Value key = outside(product_.right.exprs, product_.right.depth, scanners_.key_lanes);
      const Value query = scanners_.highest(largest_element(product_.left.exprs[0], product_.left.lines, rows_,
                                                            product_.left.depth, scanners_.query_lanes));
      const Value bound = query * key * convert(frame_.count(product_.left.depth), dtype_) * 1.01;
      const auto size_at = [&](const Value& dot) {
        Point point = base_.at(product_.left.lines, rows_.begin).at(product_.right.lines, 0);
        point.define(product_.sum.value(), dot);
        return fabs(convert(point.value(mask_.unmasked), dtype_));
      };
      highest = highest + maximum(size_at(bound), size_at(-bound)) + bound * 0;
    }
    return (outside(product_.values.exprs, product_.values.lines, scanners_.value_lanes) < infinity) &
           (highest + underflow_distance < -scanners_.highest(-lowest));
  }

 private:
  /// Neighbouring scanners that take one line together.
  int team() const { return std::min(scanners_.count, 8); }
  Value own_line() const { return scanners_.rank / team(); }
  Value own_place() const { return scanners_.rank % team(); }

  /// The score with the substitute for what the mask hides.
  Value masked_score_at(Point& point) const {
    point.define(mask_.unmasked,
                 tracing::constant(frame_.region().exprs[mask_.unmasked].dtype, mask_.is_added ? 0.0 : not_a_number));
    return convert(point.value(attention_.operands[0]), dtype_);
  }

  /// Notes the score if it is masked, and returns whether it is.
  Value is_masked(const Value& score) const {
    const Value is_low = score < masked_score;
    highest_masked_.set(select(is_low, maximum(score, highest_masked_.get()), highest_masked_.get()));
    return is_low;
  }

  /// The scanners take the blocks of keys in turn.
  Range test_corners(const PositionTests& tests) const {
    const Value count = frame_.count(product_.right.lines);
    const Variable begin(count - count % scan_length);
    const Variable end(tracing::constant(frame_.index(), 0));
    tracing::for_range(frame_.index(), scanners_.rank * scan_length, count, scanners_.count * scan_length,
                       [&](const Value& first) {
                         const Range keys{first, lesser(first + scan_length, count)};
                         PositionTests::Block block = tests.of(base_, rows_, keys);
                         const Value counts = ~is_masked(select(block.is_uniform, masked_score_at(block.corner), 0));
                         begin.set(select(counts, lesser(begin.get(), first), begin.get()));
                         end.set(select(counts, keys.end, end.get()));
                       });
    return {begin.get(), end.get()};
  }

  /// Each scanner goes in from either end until it meets a score that counts.
  Range scan_inwards() const {
    const Variable begin(tracing::constant(frame_.index(), 0));
    const Variable end(frame_.count(product_.right.lines));
    tracing::for_range(int32, 0, 2, 1, [&](const Value& turn) {
      const Variable goes_on(tracing::constant(bool_, true));
      tracing::while_loop(
          [&] { return goes_on.get() & (begin.get() + scan_length <= end.get()); },
          [&] {
            goes_on.set(is_masked(highest_score(select(turn == 0, end.get() - scan_length, begin.get()))));
            end.set(select(goes_on.get() & (turn == 0), end.get() - scan_length, end.get()));
            begin.set(select(goes_on.get() & (turn != 0), begin.get() + scan_length, begin.get()));
          });
    });
    return {begin.get(), end.get()};
  }

  /// Of this scanner's share of the keys from `first_key` on.
  Value highest_score(const Value& first_key) const {
    const int lanes = scanners_.score_lanes;
    const Variable highest(minus_infinity({dtype_, lanes}));
    const auto scan_row = [&](const Value& row) {
      const Point in_row = base_.at(product_.left.lines, lesser(row, rows_.end - 1));
      for (int key = 0; key < scan_length; key += team() * lanes) {
        Point point = in_row.at(product_.right.lines, first_key + own_place() * lanes + key)
                          .across(product_.right.lines.back(), lanes);
        highest.set(maximum(highest.get(), masked_score_at(point)));
      }
    };
    // A GPU's item has the loads of several rows in flight.
    const int step = scanners_.count / team();
    const int unroll = scanners_.count > 1 && lanes > 1 ? std::min(8, max_rows_ / step) : 1;
    tracing::for_range(frame_.index(), rows_.begin, rows_.end, step * unroll, [&](const Value& first) {
      for (int turn = 0; turn < unroll; ++turn) scan_row(first + own_line() + turn * step);
    });
    return highest_lane(highest.get());
  }

  /// The largest magnitude in this scanner's share of some lines of an operand.
  Value largest_element(ExprId expr, const AxisList& lines, const Range& range, const AxisList& inner,
                        int lanes) const {
    if (inner.size() != 1) lanes = 1;
    const int step = scanners_.count / team();
    const int unroll = scanners_.count > 1 ? 8 : 1;
    const Value length = frame_.count(inner);
    const Variable largest(Value(0).as({dtype_, lanes}));
    tracing::for_range(frame_.index(), range.begin, range.end, step * unroll, [&](const Value& first) {
      const auto scan = [&](const Value& place, int width) {
        for (int turn = 0; turn < unroll; ++turn) {
          Point point = base_.at(lines, lesser(first + own_line() + turn * step, range.end - 1)).at(inner, place);
          if (width > 1) point = point.across(inner.back(), width);
          largest.set(maximum(largest.get(), fabs(convert(point.value(expr), dtype_))));
        }
      };
      const Value whole = length - length % lanes;
      tracing::for_range(frame_.index(), own_place() * lanes, whole, team() * lanes,
                         [&](const Value& place) { scan(place, lanes); });
      // A GPU has vectors only where they fit exactly.
      if (lanes > 1 && scanners_.count == 1)
        tracing::for_range(frame_.index(), whole, length, 1, [&](const Value& place) { scan(place, 1); });
    });
    return highest_lane(largest.get());
  }

  const Point& base_;
  const Frame& frame_ = base_.frame();
  const Expr& attention_ = frame_.region().exprs[find_attention(frame_.region()).value()];
  DType dtype_ = attention_.dtype;
  const Product& product_;
  Mask mask_;
  Range rows_;
  int max_rows_;
  const Scanners& scanners_;
  Variable highest_masked_;
};

}  // namespace

PositionTests::PositionTests(const Frame& frame, const Product& product) : product_(product) {
  const Region& region = frame.region();
  const ExprId scores = region.exprs[find_attention(region).value()].operands[0];
  const auto is_fixed = [&](ExprId id) { return (frame.varying(id) & position_axes(product)) == 0; };
  // Only 64 bits are sure not to wrap.
  std::vector<bool> is_linear(scores + 1);
  std::vector<bool> is_test(scores + 1);
  for (ExprId id = 0; id <= scores; ++id) {
    const Expr& expr = region.exprs[id];
    const bool are_linear = std::ranges::all_of(expr.operands, [&](ExprId operand) { return is_linear[operand]; });
    const bool keeps_linear = expr.op == Op::Add || expr.op == Op::Sub || expr.op == Op::Neg ||
                              (expr.op == Op::Mul && std::ranges::any_of(expr.operands, is_fixed));
    const bool is_position = expr.kind == ExprKind::Access && region.accesses[expr.source].kind == AccessKind::Position;
    is_linear[id] = expr.dtype == int64 &&
                    (is_fixed(id) || is_position || (expr.kind == ExprKind::Apply && keeps_linear && are_linear));
    is_test[id] = (expr.op == Op::Less || expr.op == Op::LessEqual) && are_linear && !is_fixed(id);
  }
  const std::vector<bool> needed =
      needed_for(region, {scores}, [&](ExprId id) { return is_test[id] || id == product.sum; });
  for (ExprId id = 0; id <= scores; ++id) {
    if (needed[id] && is_test[id]) tests_.push_back(id);
    if (needed[id] && region.exprs[id].has_access() && !is_fixed(id)) are_all_ = false;
  }
}

PositionTests::Block PositionTests::of(const Point& base, const Range& rows, const Range& keys) const {
  const AxisList& row_axes = product_.left.lines;
  Block block{true, base.at(row_axes, rows.begin).at(product_.right.lines, keys.begin)};
  for (const auto& [row, key] :
       {std::pair(rows.begin, keys.end - 1), {rows.end - 1, keys.begin}, {rows.end - 1, keys.end - 1}}) {
    Point corner = base.at(row_axes, row).at(product_.right.lines, key);
    for (const ExprId test : tests_)
      block.is_uniform = block.is_uniform & (corner.value(test) == block.corner.value(test));
    // The rows must be a run along their last axis.
    for (std::size_t at = 0; at + 1 < row_axes.size(); ++at)
      block.is_uniform = block.is_uniform & (corner.coordinate(row_axes[at]) == block.corner.coordinate(row_axes[at]));
  }
  return block;
}

void PositionTests::define(Point& point, Block& block) const {
  for (const ExprId test : tests_) point.define(test, block.corner.value(test));
}

SoftmaxStep::SoftmaxStep(const Value& old_highest, const Value& new_highest, const Value& key_count, bool rough)
    : is_rough(rough && tracing::current_target().fast_exp2),
      shift((bitcast(convert(key_count, float32), int32) >> 23) - 126),
      reference(select(new_highest == -infinity, 0, new_highest)),
      factor(is_rough ? tracing::apply(Op::FastExp2, {(old_highest - reference) * std::numbers::log2e})
                      : tracing::apply(Op::Exp, {old_highest - reference})) {}

Value SoftmaxStep::weight(const Value& score) const {
  if (is_rough) {
    const Value log2e = tracing::constant(float32, std::numbers::log2e);
    return tracing::apply(Op::FastExp2, {multiply_add(score - reference, log2e, convert(-shift, float32))});
  }
  return tracing::apply(Op::Exp, {score - reference}) * convert(bitcast((127 - shift) << 23, float32), score.dtype());
}

Value higher(const Value& a, const Value& b) {
  return a.dtype() == float32 && tracing::current_target().float32_extremes ? maximum(a, b) : greater(b, a);
}

Value minus_infinity(ir::Type type) { return Value(-infinity).as(type); }

void attend_to_unmasked(const Point& base, const Product& product, const Range& rows, int max_rows,
                        const Scanners& scanners,
                        const std::function<void(const Range& keys, const IsExact& is_exact)>& attend) {
  const Value count = base.frame().count(product.right.lines);
  const std::optional<Mask> mask = find_mask(base.frame(), product);
  if (!mask) return attend({0, count}, [](const Value& /*lowest*/) { return Value(true); });
  const MaskScanner scanner(base, product, *mask, rows, max_rows, scanners);
  const Range unmasked = scanner.unmasked_keys();
  const Variable may_skip((unmasked.begin > 0) | (unmasked.end < count));
  const Variable is_done(tracing::constant(bool_, false));
  tracing::while_loop([&] { return ~is_done.get(); },
                      [&] {
                        const Value skips = may_skip.get();
                        attend({select(skips, unmasked.begin, 0), select(skips, unmasked.end, count)},
                               [&](const Value& lowest) {
                                 is_done.set(~skips);
                                 tracing::if_then(skips, [&] { is_done.set(scanner.can_skip(unmasked, lowest)); });
                                 return is_done.get();
                               });
                        may_skip.set(false);
                      });
}

}  // namespace tenure::schedules
