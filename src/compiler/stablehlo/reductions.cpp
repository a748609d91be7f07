#include "compiler/stablehlo/reductions.hpp"

#include <bit>

#include "base/format.hpp"
#include "compiler/schedules/sort/sort.hpp"
#include "compiler/stablehlo/elementwise.hpp"
#include "compiler/stablehlo/layouts.hpp"

namespace tenure::stablehlo {
namespace {

using ir::Reducer;

Bits identity_of(Reducer reducer, DType dtype) {
  switch (reducer) {
    case Reducer::Sum: return 0;
    case Reducer::Product:
    case Reducer::ScaledProduct:
    case Reducer::SignificandProduct: return integer_bits(dtype, 1);
    case Reducer::Min:
    case Reducer::ArgMin: return highest_bits(dtype);
    default: return lowest_bits(dtype);
  }
}

/// The operands of a `reduce` or a `reduce_window`.
Values with_identity(Builder& builder, Reducer reducer, const Array& x) {
  Values operands = x.planes;
  const Values start = is_field(x.dtype) ? constant_array(builder, x.dtype, reducer == Reducer::Sum ? 0 : 1).planes
                                         : Values{builder.constant(x.dtype, identity_of(reducer, x.dtype))};
  operands.insert(operands.end(), start.begin(), start.end());
  return operands;
}

/// The combining region for a reducer whose op StableHLO lacks.
Builder::Region expanded_combiner(Builder& builder, Reducer reducer, DType dtype) {
  const ir::Operation step{ir::NodeKind::Elementwise, dtype, {}, ir::combining_op(reducer)};
  const int planes = is_field(dtype) ? part_count(dtype) : 1;
  const auto combine = [&builder, step, planes](const Values& both) {
    const auto middle = both.begin() + planes;
    return emit_elementwise(builder, step, {{step.dtype, {both.begin(), middle}}, {step.dtype, {middle, both.end()}}})
        .planes;
  };
  return {Values(2 * static_cast<std::size_t>(planes), {.dtype = plane_dtype(dtype)}), combine};
}

Builder::Region combiner(Builder& builder, Reducer reducer, DType dtype) {
  if (is_field(dtype) || reducer == Reducer::ScaledProduct || reducer == Reducer::SignificandProduct)
    return expanded_combiner(builder, reducer, dtype);
  const bool grows = reducer == Reducer::Sum || reducer == Reducer::Max;
  const char* op = dtype == bool_                ? (grows ? "or" : "and")
                   : reducer == Reducer::Sum     ? "add"
                   : reducer == Reducer::Product ? "multiply"
                                                 : (grows ? "maximum" : "minimum");
  const Value element{.dtype = dtype};
  return {{element, element}, [&builder, op](const Values& pair) { return Values{builder.apply(op, pair)}; }};
}

/// Combines two (value, position) pairs for argmin or argmax. NaN wins, and a tie goes to the earlier position.
Values better(Builder& builder, Reducer reducer, const Values& both) {
  const Value& a = both[0];
  const Value& b = both[2];
  const auto either = [&](const Value& x, const Value& y) { return builder.apply("or", {x, y}); };
  const Value is_earlier = builder.compare("LT", both[3], both[1]);
  const Value wins_tie = builder.apply("and", {builder.compare("EQ", b, a), is_earlier});
  Value wins = either(builder.compare(reducer == Reducer::ArgMin ? "LT" : "GT", b, a), wins_tie);
  if (is_float(a.dtype)) {
    const Value outranks = either(builder.compare("EQ", a, a), is_earlier);
    wins = either(wins, builder.apply("and", {builder.compare("NE", b, b), outranks}));
  }
  return {builder.select(wins, b, a), builder.select(wins, both[3], both[1])};
}

/// A Hillis-Steele scan: each iteration combines every element with an earlier one, at twice the previous distance.
Array scan_by_doubling(Builder& builder, const ir::Operation& operation, const Array& x, std::size_t axis) {
  const Shape& shape = operation.shape;
  Shape doubled = shape;
  doubled[axis] *= 2;
  Values start = x.planes;
  // The loop counts iterations instead of doubling the distance, because XLA aborts on a counter that doubles.
  start.push_back(builder.integer(int64, 0));
  const auto trips = static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(shape[axis] - 1)));
  const auto goes_on = [&](const Values& carried) {
    return Values{builder.compare("LT", carried.back(), builder.integer(int64, trips))};
  };
  const auto trip = [&](const Values& carried) {
    const Value distance = builder.apply("shift_left", {builder.integer(int64, 1), carried.back()});
    const Array running{x.dtype, {carried.begin(), carried.end() - 1}};
    Array earlier = constant_array(builder, x.dtype, 1);
    for (std::size_t at = 0; at < running.planes.size(); ++at) {
      Value& plane = earlier.planes[at];
      Values operands(shape.size() + 1, builder.integer(int64, 0));
      operands[0] = builder.add("concatenate", {builder.broadcast(plane, shape), running.planes[at]}, plane.dtype,
                                doubled, formatted("dimension = {} : i64", axis));
      operands[axis + 1] = builder.apply("subtract", {builder.integer(int64, shape[axis]), distance});
      plane = builder.add("dynamic_slice", operands, plane.dtype, shape, list("slice_sizes", shape));
    }
    Values next =
        emit_elementwise(builder, {ir::NodeKind::Elementwise, x.dtype, shape, ir::Op::Mul}, {earlier, running}).planes;
    next.push_back(builder.apply("add", {carried.back(), builder.integer(int64, 1)}));
    return next;
  };
  const Values last = builder.add("while", start, start, "", {{start, goes_on}, {start, trip}});
  return {x.dtype, {last.begin(), last.end() - 1}};
}

/// A sum of products, which the plugin may or may not fuse.
Array field_matmul(Builder& builder, const ir::Operation& operation, const Value& a, const Value& b) {
  const DType dtype = operation.dtype;
  const std::size_t rank = operation.shape.size();
  Shape left = a.shape;
  left.push_back(1);
  Shape right = b.shape;
  right.push_back(right.back());
  right[rank - 1] = right[rank - 2];
  right[rank - 2] = 1;
  const Array products = emit_elementwise(
      builder, {ir::NodeKind::Elementwise, dtype, broadcast_shapes("matmul", left, right), ir::Op::Mul},
      {{dtype, {builder.reshape(a, left)}}, {dtype, {builder.reshape(b, right)}}});
  return emit_reduce(
      builder, {.kind = ir::NodeKind::Reduce, .dtype = dtype, .shape = operation.shape, .axes = axis_bit(rank - 1)},
      products);
}

}  // namespace

Array emit_reduce(Builder& builder, const ir::Operation& operation, const Array& input) {
  const Value& x = input.planes[0];
  Shape axes;
  Shape kept;
  ir::Layout counting;
  for (std::size_t axis = 0; axis < x.shape.size(); ++axis) {
    if (!has_axis(operation.axes, axis)) {
      kept.push_back(x.shape[axis]);
      continue;
    }
    axes.push_back(static_cast<std::int64_t>(axis));
    counting.set_stride(axis, element_count(x.shape, operation.axes & (~AxisMask{0} << (axis + 1))));
  }
  const Values operands = with_identity(builder, operation.reducer, input);
  const Value result{.dtype = x.dtype, .shape = kept};
  const auto shaped = [&](const Value& plane) { return builder.reshape(plane, operation.shape); };
  if (!ir::finds_position(operation.reducer)) {
    return Array{input.dtype,
                 builder.add("reduce", operands, Values(input.planes.size(), result), list("dimensions", axes),
                             {combiner(builder, operation.reducer, input.dtype)})}
        .map(shaped);
  }
  const Value& start = operands[1];
  const DType dtype = ir::position_dtype(element_count(x.shape, operation.axes));
  const Value positions = emit_positions(builder, x.shape, counting, dtype);
  const Value last = builder.constant(dtype, highest_bits(dtype));
  const auto choose = [&](const Values& both) { return better(builder, operation.reducer, both); };
  const Values best = builder.add("reduce", {x, positions, start, last}, {result, {.dtype = dtype, .shape = kept}},
                                  list("dimensions", axes), {{{start, last, start, last}, choose}});
  return {operation.dtype, {shaped(builder.convert(best[1], operation.dtype))}};
}

Array emit_sum_of_pairs(Builder& builder, const ir::Operation& operation, const Array& x) {
  const auto apply = [&](ir::Op op, DType dtype, const Array& operand) {
    return emit_elementwise(builder, {ir::NodeKind::Elementwise, dtype, operand.only().shape, op}, {operand});
  };
  const Value plain = emit_reduce(builder, operation, x).only();
  const Array is_finite{bool_,
                        {builder.reshape(builder.apply("is_finite", {plain}, bool_), {element_count(plain.shape)})}};
  const Value all_finite =
      emit_reduce(builder, {.dtype = bool_, .reducer = Reducer::Min, .axes = axis_bit(0)}, is_finite).only();
  const auto leave_out = [&](const Values& /*none*/) { return Values{plain}; };
  const auto sum_scaled = [&](const Values& /*none*/) {
    return emit_reduce(builder, operation,
                       apply(ir::Op::Imag, x.dtype, apply(ir::Op::RescaledPair, operation.dtype, x)))
        .planes;
  };
  const Value scaled = builder.add("if", {all_finite}, {plain}, "", {{{}, leave_out}, {{}, sum_scaled}})[0];
  return {operation.dtype, {builder.apply("complex", {plain, scaled}, operation.dtype)}};
}

Array emit_scan(Builder& builder, const ir::Operation& operation, const Array& x) {
  // XLA recognises a `reduce_window` whose window ends at each element as a scan, if it has one operand. It supports
  // only a few axes, so those before and after the scanned one are merged.
  const auto axis = static_cast<std::size_t>(std::countr_zero(operation.axes));
  if (is_extension(x.dtype)) {
    if (operation.reducer == Reducer::Product) return scan_by_doubling(builder, operation, x, axis);
    return x.map([&](const Value& plane) {
      return emit_scan(builder, operation, {part_dtype(x.dtype), {plane}}).only();
    });
  }
  const std::int64_t length = operation.shape[axis];
  const std::int64_t after = element_count(operation.shape, ~AxisMask{0} << (axis + 1));
  const std::int64_t before = element_count(operation.shape) / length / after;
  Shape shape;
  Shape window;
  std::vector<std::string> padding;
  for (const auto& [extent, is_scanned] : {std::pair(before, false), {length, true}, {after, false}}) {
    if (extent == 1 && !is_scanned) continue;
    shape.push_back(extent);
    window.push_back(is_scanned ? extent : 1);
    padding.push_back(formatted("[{}, 0]", window.back() - 1));
  }
  const Array rows = x.map([&](const Value& plane) { return builder.reshape(plane, shape); });
  const Values scanned = builder.add("reduce_window", with_identity(builder, operation.reducer, rows), rows.planes,
                                     formatted("{}, padding = dense<[{}]> : tensor<{}x2xi64>",
                                               list("window_dimensions", window), joined(padding), shape.size()),
                                     {combiner(builder, operation.reducer, x.dtype)});
  return Array{x.dtype, scanned}.map([&](const Value& plane) { return builder.reshape(plane, operation.shape); });
}

Value emit_sort(Builder& builder, const ir::Operation& operation, const Value& keys) {
  // On a GPU, XLA uses its radix sort only if the comparator is a plain comparison of the first operand.
  const ir::SortResult wanted = dynamic_cast<const schedules::Sort&>(*operation.composite).result;
  Values operands = {keys};
  if (wanted == ir::SortResult::Positions)
    operands.push_back(builder.add("iota", {}, operation.dtype, keys.shape, "iota_dimension = 1 : i64"));
  if (wanted == ir::SortResult::FloatKeys) {
    const Bits zero = Bits{1} << (bit_width(keys.dtype) - 1);
    const Value is_negative_zero = builder.compare("EQ", keys, builder.constant(keys.dtype, zero - 1));
    operands = {builder.select(is_negative_zero, builder.constant(keys.dtype, zero), keys), keys};
  }
  Values compared;
  for (const Value& operand : operands) compared.insert(compared.end(), 2, {.dtype = operand.dtype});
  const auto is_less = [&](const Values& pairs) { return Values{builder.compare("LT", pairs[0], pairs[1])}; };
  return builder.add("sort", operands, operands, "dimension = 1 : i64, is_stable = true", {{compared, is_less}}).back();
}

Array emit_matmul(Builder& builder, const ir::Operation& whole, const Array& first, const Array& second) {
  const Shape& shape = first.only().shape;
  if (is_narrow_float(first.dtype)) {
    const auto cast = [&](const Array& x, DType dtype) {
      return emit_elementwise(builder, {ir::NodeKind::Elementwise, dtype, x.only().shape, ir::Op::Cast}, {x});
    };
    ir::Operation wide = whole;
    wide.dtype = float32;
    const Array product = emit_matmul(builder, wide, cast(first, float32), cast(second, float32));
    return whole.dtype == float32 ? product : cast(product, whole.dtype);
  }
  const ir::ProductShape sizes = whole.composite ? ir::ProductShape{shape[0], shape[1], shape[2], whole.shape[2]}
                                                 : ir::ProductShape::of(shape, second.only().shape, whole.axes);
  const auto matrices = [&](std::int64_t rows, std::int64_t columns) {
    return sizes.batch > 1 ? Shape{sizes.batch, rows, columns} : Shape{rows, columns};
  };
  const Value a = builder.reshape(first.only(), matrices(sizes.rows, sizes.depth));
  const Value b = builder.reshape(second.only(), matrices(sizes.depth, sizes.columns));
  const ir::Operation operation{whole.kind, whole.dtype, matrices(sizes.rows, sizes.columns)};
  const auto restored = [&](const Value& product) { return builder.reshape(product, whole.shape); };
  if (is_field(operation.dtype)) return field_matmul(builder, operation, a, b).map(restored);
  const std::size_t rank = operation.shape.size();
  const std::string batching = sizes.batch > 1 ? "lhs_batching_dimensions = [0], rhs_batching_dimensions = [0], " : "";
  // The low bits of a product depend on neither width nor sign, and not every plugin multiplies the other integers.
  const DType dtype = !is_integer(a.dtype) ? a.dtype : itemsize(a.dtype) == 8 ? int64 : int32;
  const Value left = builder.convert(a, dtype);
  const Value product =
      builder.add("dot_general", {left, builder.convert(b, dtype)}, dtype, operation.shape,
                  formatted("dot_dimension_numbers = #stablehlo.dot<{}lhs_contracting_dimensions = [{}], "
                            "rhs_contracting_dimensions = [{}]>, "
                            "precision_config = [#stablehlo<precision HIGHEST>, #stablehlo<precision HIGHEST>]",
                            batching, rank - 1, rank - 2));
  return {operation.dtype, {restored(builder.convert(product, operation.dtype))}};
}

}  // namespace tenure::stablehlo
