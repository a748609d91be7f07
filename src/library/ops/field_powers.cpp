// Powers of a field's elements.

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "library/ops/axis.hpp"
#include "library/ops/field.hpp"
#include "library/ops/update.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/field.hpp"

namespace tenure {
namespace {

using core::node_of;
using ir::Op;

/// By squaring, in as many steps as the `uint64` exponent has bits.
Tensor raised(const Tensor& x, const Tensor& exponent) {
  return core::elementwise(Op::FieldPow, x.dtype(), broadcast_shapes("pow", x.shape(), exponent.shape()),
                           {node_of(exponent), node_of(x)});
}

/// A base that is raised to so many exponents gets tables, which then have an eighth as many entries at most.
constexpr std::int64_t min_tabulated_powers = 1024;
/// Two tables of so many bits fit in a first-level cache.
constexpr int max_table_bits = 12;

/// The two lowest digits of each exponent pick their factors from tables of the base's powers. A digit has half the
/// bits of `count`, the exponents of one base, so those of `arange` have no more to square for.
Tensor raised_by_tables(const Tensor& base, const Tensor& exponents, const Tensor& magnitudes, std::int64_t count) {
  const int bits =
      std::min(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count - 1)) + 1) / 2, max_table_bits);
  const std::int64_t radix = std::int64_t{1} << bits;
  // A row has the powers for the first digit, those for the second, and the base for the rest. Every base has a row,
  // and then one for its inverse.
  const std::int64_t length = 2 * radix + 1;
  const Tensor k = ops::count_up(length, base);
  const Tensor column = reshape(base, {-1, 1, 1});
  const Tensor table = raised(where(reshape(ops::count_up(2, base), {2, 1}) == 0, column, 1 / column),
                              astype(where(k < radix, k, (k - radix) * radix), uint64));

  const Tensor is_negative = exponents < 0;
  const Tensor starts = core::iota(base.shape(), core::context_of(base)) * (2 * length);
  const auto factor = [&](int shift, std::int64_t first) {
    const Tensor digit = astype(magnitudes >> shift & (radix - 1), int64);
    const Tensor row = where(is_negative, first + length, first);
    return ops::take_unchecked(ops::flattened(table), (base.size() == 1 ? row : starts + row) + digit, 0);
  };
  const auto last = [&](int sign) { return reshape(table.index({slice(), sign, -1}), base.shape()); };
  return factor(0, 0) * factor(bits, radix) * raised(where(is_negative, last(1), last(0)), magnitudes >> 2 * bits);
}

}  // namespace

Tensor powers(const Tensor& x, std::int64_t count) {
  if (!is_field(x.dtype())) fail<TypeError>("powers: {} is not a field", dtype_name(x.dtype()));
  Shape shape = x.shape();
  shape.push_back(count);
  check_shape("powers", shape);
  const auto every = [&](std::int64_t step, std::int64_t length) {
    return raised(expand_dims(x, -1), astype(ops::count_up(length, x) * step, uint64));
  };
  if (count <= min_tabulated_powers || x.size() == 0) return every(1, count);
  // Each is one product of two from short lists.
  const std::int64_t columns = std::int64_t{1} << std::bit_width(static_cast<std::uint64_t>(count)) / 2;
  const std::int64_t rows = ceil_div(count, columns);
  const Tensor matrix = expand_dims(every(columns, rows), -1) * expand_dims(every(1, columns), -2);
  const std::size_t axis = x.shape().size();
  return ops::along(reshape(matrix, ops::with_extent(shape, axis, rows * columns)), axis, slice(0, count));
}

namespace ops {

Tensor field_power(const Tensor& base, const Operand& exponent) {
  const DType given = exponent.tensor() != nullptr ? exponent.tensor()->dtype() : natural_dtype(*exponent.scalar());
  if (!is_integer(given) && given != bool_)
    fail<TypeError>("pow: the exponent of {} must be an integer, not {}", dtype_name(base.dtype()), dtype_name(given));
  if (const Tensor* counts = exponent.tensor()) {
    check_same_device("pow", base, *counts);
    const std::int64_t size = element_count(broadcast_shapes("pow", base.shape(), counts->shape()));
    const Tensor magnitudes = astype(is_signed(given) ? abs(astype(*counts, int64)) : *counts, uint64);
    if (size > ir::max_small_elements && size / base.size() >= min_tabulated_powers && !node_of(base)->is_streamed())
      return raised_by_tables(base, *counts, magnitudes, size / base.size());
    return raised(is_signed(given) ? where(*counts < 0, 1 / base, base) : base, magnitudes);
  }
  const auto count = real_part<WideInteger>(*exponent.scalar());
  if (count < 0) return pow(1 / base, static_cast<std::uint64_t>(-count));
  return raised(base, scalar_tensor("pow", *exponent.scalar(), uint64, context_of(base)));
}

Tensor field_power(const Tensor& base, bool is_negative, std::string_view magnitude) {
  // The powers of an element repeat with the group's order. The exponent is reduced to between 1 and that order, and
  // never to 0, since the power 0 of zero is 1.
  const __uint128_t order = group_order(base.dtype());
  __uint128_t exponent = 0;
  const auto add = [&](__uint128_t term) {
    exponent = exponent > order - term ? exponent - (order - term) : exponent + term;
  };
  for (const char byte : magnitude) {
    for (int bit = 7; bit >= 0; --bit) {
      add(exponent);
      add(static_cast<unsigned char>(byte) >> bit & 1U);
    }
  }
  const Tensor x = is_negative ? 1 / base : base;
  const Tensor low = pow(x, static_cast<std::uint64_t>(exponent));
  constexpr std::uint64_t half_word = std::uint64_t{1} << 32;
  return exponent >> 64 == 0 ? low
                             : low * pow(pow(pow(x, half_word), half_word), static_cast<std::uint64_t>(exponent >> 64));
}

}  // namespace ops
}  // namespace tenure
