#include "compiler/stablehlo/fourier.hpp"

#include "base/format.hpp"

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

}  // namespace

Value emit_fft(Builder& builder, const schedules::fft::Lines& lines, Value input) {
  const Transform& transform = lines.transform;
  const bool is_real = transform.kind != Transform::Kind::Complex;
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
  const std::size_t last = input.shape.size() - 1;
  if (lines.axis == last) return result;
  Shape order;
  for (std::size_t axis = 0; axis <= last; ++axis)
    order.push_back(static_cast<std::int64_t>(axis < lines.axis ? axis : axis == lines.axis ? last : axis - 1));
  return builder.add("transpose", {result}, result.dtype, lines.results[0].shape, list("permutation", order));
}

}  // namespace tenure::stablehlo
