#include "compiler/stablehlo/fourier.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "compiler/stablehlo/elementwise.hpp"

namespace tenure::stablehlo {
namespace {

using schedules::fft::Transform;

Shape with_last(Shape shape, std::int64_t extent) {
  shape[shape.size() - 1] = extent;
  return shape;
}

Value zero_extended(Builder& builder, const Value& x, std::int64_t length) {
  if (x.shape.back() == length) return x;
  const Shape none = Shape::filled(x.shape.size(), 0);
  return builder.add(
      "pad", {x, builder.constant(x.dtype, 0)}, x.dtype, with_last(x.shape, length),
      formatted("{}, {}, {}", list("edge_padding_low", none),
                list("edge_padding_high", with_last(none, length - x.shape.back())), list("interior_padding", none)));
}

/// The op leaves the result open if a frequency that must be real is not.
Value with_real_ends(Builder& builder, const Value& x, std::int64_t length) {
  const DType part = part_dtype(x.dtype);
  const Value k = builder.add("iota", {}, int64, x.shape, formatted("iota_dimension = {} : i64", x.shape.size() - 1));
  const Value is_end =
      builder.apply("or", {builder.compare("EQ", k, builder.integer(int64, 0)),
                           builder.compare("EQ", builder.apply("add", {k, k}), builder.integer(int64, length))});
  const Value imaginary = builder.select(is_end, builder.constant(part, 0), builder.apply("imag", {x}, part));
  return builder.apply("complex", {builder.apply("real", {x}, part), imaginary}, x.dtype);
}

Value scaled(Builder& builder, const Value& x, double factor) {
  if (factor == 1) return x;
  if (!is_complex(x.dtype))
    return builder.apply("multiply", {x, builder.constant(x.dtype, float_bits(x.dtype, factor))});
  const auto part = [&](std::string_view which) {
    return scaled(builder, builder.apply(which, {x}, part_dtype(x.dtype)), factor);
  };
  return builder.apply("complex", {part("real"), part("imag")}, x.dtype);
}

/// Moves the last axis to where the composite's result has its lines.
Value with_lines_in_place(Builder& builder, const schedules::fft::Lines& lines, const Value& result) {
  const std::size_t last = result.shape.size() - 1;
  if (lines.axis == last) return result;
  Shape order;
  for (std::size_t axis = 0; axis <= last; ++axis)
    order.push_back(static_cast<std::int64_t>(axis < lines.axis ? axis : axis == lines.axis ? last : axis - 1));
  return builder.add("transpose", {result}, result.dtype, lines.results[0].shape, list("permutation", order));
}

/// Stockham's passes on arrays of the shape (lines, span, rest), which hold `rest` transforms of the length `span`. A
/// pass makes one of twice the length from each two, and an inverse one undoes that.
class FieldPasses {
 public:
  FieldPasses(Builder& builder, const Transform& transform) : builder_(builder), transform_(transform) {}

  Array run(const Array& input) const {
    const Shape& shape = input.planes[0].shape;
    const std::int64_t n = transform_.length;
    const std::int64_t lines = element_count(shape) / n;
    std::vector<Array> twiddles = all_twiddles();
    if (transform_.is_inverse) std::ranges::reverse(twiddles);
    Array x = input;
    for (const Array& twiddle : twiddles) {
      const std::int64_t span = twiddle.planes[0].shape[1];
      const Shape half = {lines, span, n / span / 2};
      // The two results of a butterfly are neighbours in bit-reversed order, and otherwise half a transform apart.
      const std::size_t results_axis = transform_.is_bit_reversed ? 2 : 1;
      if (transform_.is_inverse) {
        const auto [a, b] = unstacked(x, half, results_axis);
        x = stacked(apply(ir::Op::Add, a, b), times(apply(ir::Op::Sub, a, b), twiddle), 2);
      } else {
        const auto [a, odd] = unstacked(x, half, 2);
        const Array b = times(odd, twiddle);
        x = stacked(apply(ir::Op::Add, a, b), apply(ir::Op::Sub, a, b), results_axis);
      }
    }
    return reshaped(x, shape);
  }

 private:
  /// For each span from 1 on, with the shape (1, span, 1). Each list is the one before, and that times a further root.
  std::vector<Array> all_twiddles() const {
    const Field& field = field_of(transform_.dtype);
    std::vector<Array> all;
    if (transform_.length > 1) all.push_back(reshaped(constant_array(builder_, field.base, 1), {1, 1, 1}));
    for (std::int64_t span = 2; span < transform_.length; span *= 2) {
      const std::uint64_t root = field_root(field, transform_.is_inverse ? -1 : 1, 2 * span);
      const Array turned = times(all.back(), {field.base, {builder_.constant(field.word(), field_bits(field, root))}});
      all.push_back(reshaped(stacked(all.back(), turned, transform_.is_bit_reversed ? 1 : 2), {1, span, 1}));
    }
    return all;
  }

  Array apply(ir::Op op, const Array& a, const Array& b) const {
    return emit_elementwise(builder_, {ir::NodeKind::Elementwise, a.dtype, a.planes[0].shape, op}, {a, b});
  }

  /// The factor is of the base field, so each coefficient is multiplied by itself.
  Array times(const Array& x, const Array& factor) const {
    return x.map([&](const Value& plane) { return apply(ir::Op::Mul, {factor.dtype, {plane}}, factor).only(); });
  }

  Array reshaped(const Array& x, const Shape& shape) const {
    return x.map([&](const Value& plane) { return builder_.reshape(plane, shape); });
  }

  /// A shape as the axes before `axis`, a new one, and the rest.
  static Shape around(const Shape& shape, std::size_t axis, std::int64_t extent) {
    return {element_count(shape, first_axes(axis)), extent, element_count(shape, ~first_axes(axis))};
  }

  /// The barrier keeps a plugin from fusing the passes, which would compute each one twice as often as the next.
  Array stacked(const Array& a, const Array& b, std::size_t axis) const {
    const Shape& shape = a.planes[0].shape;
    Array both{a.dtype};
    for (std::size_t at = 0; at < a.planes.size(); ++at) {
      const Values halves = {builder_.reshape(a.planes[at], around(shape, axis, 1)),
                             builder_.reshape(b.planes[at], around(shape, axis, 1))};
      both.planes.push_back(
          builder_.add("concatenate", halves, halves[0].dtype, around(shape, axis, 2), "dimension = 1 : i64"));
    }
    return {a.dtype, builder_.add("optimization_barrier", both.planes, both.planes)};
  }

  std::pair<Array, Array> unstacked(const Array& x, const Shape& half, std::size_t axis) const {
    const Shape both = around(half, axis, 2);
    const auto part = [&](std::int64_t which) {
      const std::string bounds =
          formatted("{}, {}, {}", list("start_indices", {0, which, 0}),
                    list("limit_indices", around(half, axis, which + 1)), list("strides", {1, 1, 1}));
      return reshaped(reshaped(x, both).map([&](const Value& plane) {
        return builder_.add("slice", {plane}, plane.dtype, around(half, axis, 1), bounds);
      }),
                      half);
    };
    Array first = part(0);
    return {std::move(first), part(1)};
  }

  Builder& builder_;
  const Transform& transform_;
};

}  // namespace

Value emit_fft(Builder& builder, const schedules::fft::Lines& lines, Value input) {
  const Transform& transform = lines.transform;
  const bool is_real = transform.kind != Transform::Kind::Plain;
  input = zero_extended(builder, input, transform.input_length());
  if (transform.kind == Transform::Kind::ToReal) input = with_real_ends(builder, input, transform.length);
  Value result =
      builder.add("fft", {input}, transform.output_dtype(), with_last(input.shape, transform.output_length()),
                  formatted("fft_type = #stablehlo<fft_type {}{}FFT>, {}", transform.is_inverse ? "I" : "",
                            is_real ? "R" : "", list("fft_length", {transform.length})));
  // The op's inverse divides by the length.
  const double own_scale = transform.is_inverse ? 1 / static_cast<double>(transform.length) : 1;
  result = scaled(builder, result, transform.scale / own_scale);
  // A plugin must not contract the product with what follows, whose bits would then depend on what was evaluated when.
  result.is_rounded = true;
  return with_lines_in_place(builder, lines, result);
}

Value emit_ntt(Builder& builder, const schedules::fft::Lines& lines, const Array& input) {
  const Array padded =
      input.map([&](const Value& plane) { return zero_extended(builder, plane, lines.transform.length); });
  const Array result = FieldPasses(builder, lines.transform).run(padded);
  return pack(builder, result.map([&](const Value& plane) { return with_lines_in_place(builder, lines, plane); }));
}

}  // namespace tenure::stablehlo
