#include "compiler/stablehlo/scatter.hpp"

#include "base/format.hpp"

namespace tenure::stablehlo {
namespace {

/// `combiner` is the op that takes an element and a value. With none, the value replaces the element.
Value scatter(Builder& builder, std::string_view combiner, const Value& base, const Value& positions,
              const Value& values) {
  const auto combine = [&](const Values& pair) {
    return Values{combiner.empty() ? pair[1] : builder.apply(combiner, pair)};
  };
  const Value element{.dtype = base.dtype};
  return builder.add("scatter", {base, builder.reshape(positions, {positions.shape[0], 1}), values}, {base},
                     formatted("scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], "
                               "scatter_dims_to_operand_dims = [0], index_vector_dim = 1>, unique_indices = {}",
                               combiner.empty()),
                     {{{element, element}, combine}})[0];
}

/// XLA adds with CUDA's atomic instruction, which flushes the subnormals of `float32` to zero.
Value add_keeping_subnormals(Builder& builder, const Value& base, const Value& positions, const Value& values) {
  // The instruction for `float64` keeps them, and converting so few elements costs little.
  if (base.shape[0] <= values.shape[0]) {
    const Value wide = builder.convert(base, float64);
    return builder.convert(scatter(builder, "add", wide, positions, builder.convert(values, float64)), float32);
  }
  // Flushing cannot matter if the value is 2^-100 or more: a subnormal is then below its last bit, and no sum is
  // subnormal. A smaller one is negated and subtracted, which XLA does by compare-and-swap.
  const Value limit = builder.constant(float32, float_bits(float32, 0x1p-100));
  const Value is_tiny = builder.compare("LT", builder.apply("abs", {values}), limit);
  const Value nowhere = builder.integer(positions.dtype, base.shape[0]);
  const Value sums = scatter(builder, "add", base, builder.select(is_tiny, nowhere, positions), values);
  const Value negated = builder.apply("negate", {values});
  return scatter(builder, "subtract", sums, builder.select(is_tiny, positions, nowhere), negated);
}

}  // namespace

Value scatter_at(Builder& builder, const Value& base, const Value& positions, const Value& values) {
  return emit_scatter(builder, ir::Op::Copy, base, positions, values, Platform::Other);
}

Value emit_scatter(Builder& builder, ir::Op op, const Value& base, const Value& positions, const Value& values,
                   Platform platform) {
  if (is_complex(base.dtype)) {
    // Scatter the parts separately, since a GPU has no atomics as wide as a complex number.
    Values parts;
    for (const char* take : {"real", "imag"}) {
      const auto part = [&](const Value& x) { return builder.apply(take, {x}, part_dtype(x.dtype)); };
      const Value base_part = part(base);
      parts.push_back(emit_scatter(builder, op, base_part, positions, part(values), platform));
    }
    return builder.apply("complex", parts, base.dtype);
  }
  if (op == ir::Op::Add && base.dtype == float32 && platform == Platform::Cuda)
    return add_keeping_subnormals(builder, base, positions, values);
  return scatter(builder, op == ir::Op::Copy ? "" : op == ir::Op::Add ? "add" : "maximum", base, positions, values);
}

}  // namespace tenure::stablehlo
