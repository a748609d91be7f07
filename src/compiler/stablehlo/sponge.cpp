#include "compiler/stablehlo/sponge.hpp"

#include "base/format.hpp"
#include "compiler/stablehlo/elementwise.hpp"
#include "compiler/stablehlo/reductions.hpp"

namespace tenure::stablehlo {
namespace {

/// The states are the columns of a matrix.
class SpongeEmitter {
 public:
  SpongeEmitter(Builder& builder, const schedules::Sponge& sponge, const Value& round_constants)
      : builder_(builder),
        sponge_(sponge),
        round_constants_(builder.reshape(round_constants, {round_constants.shape[1], 1})) {}

  Value run(const Value& rows) const {
    const std::int64_t length = sponge_.shape.row_length;
    const std::int64_t rate = sponge_.shape.rate;
    const Value zero = builder_.constant(rows.dtype, 0);
    const Value padded =
        builder_.add("pad", {transposed(rows), zero}, rows.dtype, {length + width_, rows.shape[0]},
                     formatted("{}, {}, {}", list("edge_padding_low", {0, 0}), list("edge_padding_high", {width_, 0}),
                               list("interior_padding", {0, 0})));
    const auto absorb = [&](const Value& x, const Value& block) {
      const Value first = position(block, rate, 0);
      const Value given = builder_.apply("minimum", {position(block, -rate, length), number(rate)});
      const Value places = builder_.add("iota", {}, int64, x.shape, "iota_dimension = 0 : i64");
      return permuted(builder_.select(builder_.compare("LT", places, given), rows_of(padded, first, width_), x));
    };
    const Value last =
        repeated(builder_.broadcast(zero, {width_, rows.shape[0]}), number(ceil_div(length, rate)), absorb);
    return transposed(rows_of(last, number(0), sponge_.shape.kept));
  }

 private:
  Value permuted(const Value& start) const {
    const std::int64_t full_rounds = std::ssize(constants_.external);
    const auto partial_round = [&](const Value& x, const Value& round) {
      const Value first = substituted(rows_of(x, number(0), 1), position(round, 1, full_rounds * width_));
      const Value y = builder_.add("dynamic_update_slice", {x, first, number(0), number(0)}, x.dtype, x.shape);
      return apply(ir::Op::Add, apply(ir::Op::Mul, y, elements({constants_.diagonal}, {width_, 1})), summed(y, 0));
    };
    return repeated(mixed(start), number(2), [&](const Value& x, const Value& half) {
      const Value middle = constants_.internal.empty()
                               ? x
                               : repeated(x, position(half, std::ssize(constants_.internal), 0), partial_round);
      return repeated(middle, number(full_rounds / 2), [&](const Value& y, const Value& round) {
        const Value earlier = position(half, full_rounds / 2 * width_, 0);
        return mixed(substituted(y, builder_.apply("add", {earlier, position(round, width_, 0)})));
      });
    });
  }

  /// Adds the round constants from `first` on, and applies the S-box.
  Value substituted(const Value& x, const Value& first) const {
    return raised(apply(ir::Op::Add, x, rows_of(round_constants_, first, x.shape[0])), constants_.degree);
  }

  Value raised(const Value& x, std::int64_t exponent) const {
    if (exponent == 1) return x;
    const Value root = raised(x, exponent / 2);
    const Value square = apply(ir::Op::Mul, root, root);
    return exponent % 2 == 0 ? square : apply(ir::Op::Mul, square, x);
  }

  Value mixed(const Value& x) const {
    const Value fours = builder_.reshape(x, {width_ / 4, 1, 4, x.shape[1]});
    const Value products = summed(apply(ir::Op::Mul, fours, elements(constants_.matrix, {1, 4, 4, 1})), 2);
    return builder_.reshape(apply(ir::Op::Add, products, summed(products, 0)), x.shape);
  }

  Value apply(ir::Op op, const Value& a, const Value& b) const {
    const DType dtype = sponge_.dtype;
    const Shape shape = broadcast_shapes(sponge_.name(), a.shape, b.shape);
    return emit_elementwise(builder_, {ir::NodeKind::Elementwise, dtype, shape, op}, {{dtype, {a}}, {dtype, {b}}})
        .only();
  }

  /// It keeps the axis.
  Value summed(const Value& x, std::size_t axis) const {
    Shape shape = x.shape;
    shape[axis] = 1;
    return emit_reduce(builder_,
                       {.kind = ir::NodeKind::Reduce, .dtype = sponge_.dtype, .shape = shape, .axes = axis_bit(axis)},
                       {sponge_.dtype, {x}})
        .only();
  }

  Value elements(const std::vector<std::vector<std::uint64_t>>& residues, const Shape& shape) const {
    const Field& field = field_of(sponge_.dtype);
    std::vector<std::uint64_t> words;
    for (const std::vector<std::uint64_t>& row : residues) {
      for (const std::uint64_t each : row) words.push_back(field_bits(field, each));
    }
    return builder_.reshape(builder_.constant(field.word(), {std::ssize(words)}, formatted("[{}]", joined(words))),
                            shape);
  }

  Value number(std::int64_t integer) const { return builder_.integer(int64, integer); }
  Value position(const Value& counter, std::int64_t step, std::int64_t first) const {
    return builder_.apply("add", {builder_.apply("multiply", {counter, number(step)}), number(first)});
  }

  Value rows_of(const Value& x, const Value& first, std::int64_t count) const {
    const Shape shape = {count, x.shape[1]};
    return builder_.add("dynamic_slice", {x, first, number(0)}, x.dtype, shape, list("slice_sizes", shape));
  }

  Value transposed(const Value& x) const {
    return builder_.add("transpose", {x}, x.dtype, {x.shape[1], x.shape[0]}, list("permutation", {1, 0}));
  }

  Value repeated(const Value& x, const Value& count,
                 const std::function<Value(const Value& x, const Value& counter)>& step) const {
    const auto goes_on = [&](const Values& carried) { return Values{builder_.compare("LT", carried[1], count)}; };
    const auto trip = [&](const Values& carried) {
      return Values{step(carried[0], carried[1]), position(carried[1], 1, 1)};
    };
    const Values start = {x, number(0)};
    return builder_.add("while", start, start, "", {{start, goes_on}, {start, trip}})[0];
  }

  Builder& builder_;
  const schedules::Sponge& sponge_;
  const Poseidon2Constants& constants_ = sponge_.constants;
  const std::int64_t width_ = std::ssize(constants_.diagonal);
  const Value round_constants_;
};

}  // namespace

Value emit_sponge(Builder& builder, const schedules::Sponge& sponge, const Value& rows, const Value& round_constants) {
  return SpongeEmitter(builder, sponge, round_constants).run(rows);
}

}  // namespace tenure::stablehlo
