#include "library/fft/methods.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/schedules/fft/lines.hpp"
#include "library/ops/update.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/joining.hpp"

namespace tenure::fft {
namespace {

using schedules::fft::is_smooth;
using schedules::fft::Transform;

/// A CPU has a line in each lane. With fewer lines than this, one of more points is better split into many short ones.
constexpr std::int64_t few_lines = 32;
constexpr std::int64_t max_points_of_few_lines = 2048;

/// On an H100, 2^22 points take longer in two steps of 2048 than in three shorter ones.
constexpr std::int64_t max_step_length = 1024;

/// A plugin has transforms of its own, of any length.
bool is_left_to_device(const Tensor& x) { return !core::context_of(x).properties().runs_kernels; }

/// See `Transform::dtype`.
DType point_dtype(const Tensor& x) { return is_field(x.dtype()) ? x.dtype() : complex_like(x.dtype()); }

bool fits_on_chip(const Tensor& x, const Dft& dft, Transform::Kind kind) {
  if (is_left_to_device(x)) return true;
  const std::int64_t points = kind == Transform::Kind::Plain ? dft.length : dft.length / 2;
  if (kind != Transform::Kind::Plain && dft.length % 2 != 0) return false;
  const ir::Target& target = core::context_of(x).target();
  if (!target.has_groups() && dft.lines < few_lines && points > max_points_of_few_lines) return false;
  const bool is_across = element_count(x.shape(), ~first_axes(dft.axis + 1)) > 1;
  return is_smooth(points) && points <= schedules::fft::max_points(kind, point_dtype(x), is_across, target);
}

Tensor on_chip(const Tensor& x, const Dft& dft, Transform::Kind kind) {
  const Home home = home_of(x);
  const Transform transform{kind, point_dtype(x), dft.length, dft.is_inverse, dft.scale, dft.is_bit_reversed};
  const Tensor lines = moveaxis(x, {static_cast<std::int64_t>(dft.axis)}, {-1});
  std::vector<graph::NodePtr> inputs = {core::node_of(lines)};
  if (!is_left_to_device(x)) {
    KeyBuilder key;
    key.add(std::string_view("twiddles"), kind == Transform::Kind::Plain, dft.length, transform.dtype,
            is_field(x.dtype()) && dft.is_inverse);
    const auto make = [&] { return uploaded(home, twiddle_table(transform, home.context.target())); };
    inputs.push_back(core::node_of(remembered(home, key, make)));
  }
  const Shape batch(std::span(lines.shape().begin(), lines.shape().size() - 1));
  const std::vector<graph::NodePtr> results =
      engine::record_results(std::make_shared<const schedules::fft::Lines>(transform, batch, dft.axis), inputs,
                             home.context, nullptr, nullptr);
  return core::wrap(results[0]);
}

/// `shape` with several extents in the place of `count` of its axes.
Shape replaced(const Shape& shape, std::size_t axis, std::size_t count, const Shape& extents) {
  std::vector<std::int64_t> result(shape.begin(), shape.begin() + axis);
  result.insert(result.end(), extents.begin(), extents.end());
  result.insert(result.end(), shape.begin() + axis + count, shape.end());
  return result;
}

/// At least two factors of a smooth length. They are as few as the limit allows, and about equal.
std::vector<std::int64_t> step_lengths(std::int64_t length, std::int64_t limit) {
  std::vector<std::int64_t> steps;
  while (steps.empty() || length > limit) {
    const double count = std::max(2.0, std::ceil(std::log2(length) / std::log2(limit)));
    const auto distance = [&](std::int64_t factor) { return std::abs(std::log2(factor) - std::log2(length) / count); };
    std::int64_t best = 0;
    for (std::int64_t factor = 2; factor <= limit; ++factor) {
      if (length % factor == 0 && (best == 0 || distance(factor) < distance(best))) best = factor;
    }
    steps.push_back(best);
    length /= best;
  }
  steps.push_back(length);
  return steps;
}

/// Multiplies the element at (row, column) of the axes from `axis` on by `w^(row * column)`. A large table is the
/// product of two that are broadcast along parts of the columns, so the result has the columns as two axes.
Tensor twiddled(const Tensor& x, const Dft& dft) {
  const std::size_t axis = dft.axis;
  const std::int64_t rows = x.shape()[axis];
  const std::int64_t columns = x.shape()[axis + 1];
  // The part that a CPU's vectors lie along should nearly fill them.
  constexpr std::int64_t lanes = 16;
  std::int64_t low = rows * columns <= max_host_entries ? columns : static_cast<std::int64_t>(std::sqrt(columns));
  while (columns % low != 0 || (low < columns && 8 * low < 7 * round_up(low, lanes))) ++low;
  const std::int64_t high = columns / low;
  const auto factor = [&](std::int64_t step, const Shape& extents) {
    const Tensor table = twiddle_matrix(home_of(x), rows, extents[1] * extents[2], dft.is_inverse ? -step : step,
                                        rows * columns, dft.is_bit_reversed);
    return reshape(table, replaced(Shape::filled(x.shape().size(), 1), axis, 2, extents));
  };
  const Tensor split = reshape(x, replaced(x.shape(), axis, 2, {rows, high, low}));
  const Tensor first = factor(1, {rows, 1, low});
  if (high == 1) return split * first;
  const Tensor second = factor(low, {rows, high, 1});
  if (!is_field(x.dtype())) return split * first * second;
  // A field's products are dear, so a batch shares those of the two tables. Where the batch lies across the lines, a
  // tile goes down one column of that product, which is therefore stored by columns.
  if (element_count(x.shape(), ~first_axes(axis + 2)) == 1) return split * (first * second);
  const auto row_axis = static_cast<std::int64_t>(axis);
  return split * moveaxis(moveaxis(first, {row_axis}, {-1}) * moveaxis(second, {row_axis}, {-1}), {-1}, {row_axis});
}

/// One of the short transforms that make up a long one.
Dft step_of(const Dft& whole, std::int64_t length, std::size_t axis) {
  return {.length = length, .axis = axis, .is_inverse = whole.is_inverse, .is_bit_reversed = whole.is_bit_reversed};
}

/// Bailey's four steps: the line as a matrix has its columns transformed and twiddled, then its rows transformed, and
/// is transposed. Long rows are split in the same way, and the last step makes all the transpositions. Bit-reversed
/// results need none.
Tensor in_steps(const Tensor& x, const Dft& dft, const std::vector<std::int64_t>& steps) {
  Tensor y = x;
  std::size_t axis = dft.axis;
  std::int64_t columns = dft.length;
  for (const std::int64_t rows : std::span(steps).first(steps.size() - 1)) {
    columns /= rows;
    const std::int64_t given_rows = ceil_div(y.shape()[axis], columns);
    y = reshape(zero_extended(y, axis, given_rows * columns), replaced(y.shape(), axis, 1, {given_rows, columns}));
    const Dft step = step_of(dft, rows, axis++);
    y = on_chip(y, step, Transform::Kind::Plain);
    y = reshape(twiddled(y, step), y.shape());
  }
  const Shape shape = ops::with_extent(x.shape(), dft.axis, dft.length);
  if (dft.is_bit_reversed) return reshape(on_chip(y, step_of(dft, columns, axis), Transform::Kind::Plain), shape);
  std::vector<std::int64_t> order(y.shape().size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::reverse(std::span(order).subspan(dft.axis, steps.size()));
  y = on_chip(permute_dims(y, order), {columns, dft.axis, dft.is_inverse, dft.scale}, Transform::Kind::Plain);
  return reshape(y, shape);
}

/// For bit-reversed inputs: those steps undone, from the last to the first.
Tensor in_reversed_steps(const Tensor& x, const Dft& dft, const std::vector<std::int64_t>& steps) {
  Tensor y = x;
  std::int64_t columns = 1;
  for (const std::int64_t rows : steps) {
    y = reshape(y, replaced(x.shape(), dft.axis, 1, {dft.length / rows / columns, rows, columns}));
    const Dft step = step_of(dft, rows, dft.axis + 1);
    y = on_chip(columns == 1 ? y : twiddled(y, step), step, Transform::Kind::Plain);
    columns *= rows;
  }
  return reshape(y, x.shape());
}

/// `-i w^k` for the first `count` frequencies of a real line, or for an inverse its conjugate.
Tensor mixing_factors(const Tensor& x, const Dft& dft, std::int64_t count) {
  const std::int64_t sign = dft.is_inverse ? -1 : 1;
  return aligned_with(table_of(home_of(x), {count, 4 * dft.length, 0, 4 * sign, dft.length * sign}), x, dft.axis);
}

Tensor first_of(const Tensor& x, std::size_t axis, std::int64_t count) { return ops::along(x, axis, slice(0, count)); }

/// A copy that is stored by itself, and so does not keep the rest of what `x` is a view of.
Tensor own_copy(const Tensor& x) { return core::wrap(engine::record_copy(core::node_of(x))); }

/// Defers the transform, which streaming later applies to a few whole lines at a time.
Tensor deferred(std::string_view name, const Tensor& x, Dft dft, const pjrt::TensorType& result,
                const std::function<Tensor(const Tensor&, const Dft&)>& method) {
  const std::int64_t length = result.shape[dft.axis];
  const auto axis = static_cast<std::int64_t>(std::exchange(dft.axis, 1));
  const Tensor lines = moveaxis(x, {axis}, {-1});
  const auto apply = [method, dft](const graph::NodePtr& rows, std::int64_t /*first_column*/) {
    return core::node_of(method(core::wrap(rows), dft));
  };
  const Tensor results = core::wrap(
      engine::record_rows({.name = name, .apply = apply, .has_long_rows = true},
                          core::node_of(reshape(lines, {dft.lines, lines.shape().back()})), result.dtype, length));
  return moveaxis(reshape(results, ops::with_extent(lines.shape(), lines.shape().size() - 1, length)), {-1}, {axis});
}

}  // namespace

Tensor transformed(std::string_view name, const Tensor& x, Dft dft, const pjrt::TensorType& result,
                   const std::function<Tensor(const Tensor&, const Dft&)>& method) {
  const std::int64_t extent = x.shape()[dft.axis];
  dft.lines = x.size() / extent;
  if (core::node_of(x)->is_streamed()) return deferred(name, x, dft, result, method);
  // A long transform needs a few more axes.
  if (x.ndim() < max_rank / 2) return method(x, dft);
  const std::int64_t outer = element_count(x.shape(), first_axes(std::exchange(dft.axis, 1)));
  return reshape(method(reshape(x, {outer, extent, dft.lines / outer}), dft), result.shape);
}

Tensor zero_extended(const Tensor& x, std::size_t axis, std::int64_t length) {
  std::vector<std::pair<std::int64_t, std::int64_t>> widths(x.shape().size());
  widths[axis].second = length - x.shape()[axis];
  return pad(x, widths);
}

Tensor plain_dft(const Tensor& x, const Dft& dft) {
  if (fits_on_chip(x, dft, Transform::Kind::Plain)) return on_chip(x, dft, Transform::Kind::Plain);
  if (!is_smooth(dft.length)) return bluestein(x, dft, dft.length);
  const ir::Target& target = core::context_of(x).target();
  std::int64_t limit = schedules::fft::max_points(Transform::Kind::Plain, x.dtype(), true, target);
  // Where a batch makes the rows of every step far apart, a GPU's group should take two sectors of each, even if that
  // needs a further step. With 48 KiB of shared memory, an NTT down 2^20 × 128 then takes 1.26 ms in place of 1.54.
  const std::int64_t row_bytes =
      element_count(x.shape(), ~first_axes(dft.axis + 1)) * static_cast<std::int64_t>(itemsize(x.dtype()));
  if (target.has_groups() && row_bytes >= target.cache_line_bytes) limit /= 2;
  std::vector<std::int64_t> steps = step_lengths(dft.length, std::min(limit, max_step_length));
  // The last step of a transform and the first of its inverse can then be one kernel.
  if (dft.is_inverse) std::ranges::reverse(steps);
  return dft.is_inverse && dft.is_bit_reversed ? in_reversed_steps(x, dft, steps) : in_steps(x, dft, steps);
}

Tensor dft_from_real(const Tensor& x, const Dft& dft) {
  const std::size_t axis = dft.axis;
  const std::int64_t half = dft.length / 2;
  const bool is_even = dft.length % 2 == 0;
  if (fits_on_chip(x, dft, Transform::Kind::FromReal)) return on_chip(x, dft, Transform::Kind::FromReal);
  if (!is_smooth(dft.length)) return bluestein(x, dft, half + 1);
  if (!is_even) return own_copy(first_of(plain_dft(astype(x, complex_like(x.dtype())), dft), axis, half + 1));

  // As on chip: pairs of elements are the points of a transform of half the length.
  const Tensor pairs = zero_extended(x, axis, round_up(x.shape()[axis], 2));
  const Tensor points = plain_dft(complex_from_parts(ops::along(pairs, axis, slice(0, std::nullopt, 2)),
                                                     ops::along(pairs, axis, slice(1, std::nullopt, 2))),
                                  {half, axis, false, dft.scale / 2, dft.lines});
  const Tensor k = ops::count_up(half + 1, x);
  const Tensor own = ops::take_unchecked(points, where(k == half, 0, k), axis);
  const Tensor mirrored = conj(ops::take_unchecked(points, where(k == 0, 0, half - k), axis));
  return own + mirrored + (own - mirrored) * mixing_factors(x, dft, half + 1);
}

Tensor dft_to_real(const Tensor& x, const Dft& dft) {
  const std::size_t axis = dft.axis;
  const std::int64_t half = dft.length / 2;
  const bool is_even = dft.length % 2 == 0;
  if (fits_on_chip(x, dft, Transform::Kind::ToReal)) return on_chip(x, dft, Transform::Kind::ToReal);
  if (!is_even || !is_smooth(dft.length)) {
    // A negative frequency adds as much to the real part as its positive one.
    const Tensor is_single = tabulated("real frequencies", dft.length, x.shape()[axis], x,
                                       [&](const Tensor& k) { return (k == 0) | (2 * k == dft.length); });
    return real(plain_dft(where(aligned_with(is_single, x, axis), real(x), x + x), dft));
  }

  const Tensor spectrum = zero_extended(x, axis, half + 1);
  const Tensor is_first = aligned_with(ops::count_up(half, x) == 0, x, axis);
  const auto real_at_first = [&](const Tensor& part) { return where(is_first, real(part), part); };
  const Tensor own = real_at_first(first_of(spectrum, axis, half));
  const Tensor mirrored = conj(real_at_first(ops::along(spectrum, axis, slice(half, 0, -1))));
  const Tensor points = plain_dft(own + mirrored + (own - mirrored) * mixing_factors(x, dft, half),
                                  {half, axis, true, dft.scale, dft.lines});
  const Tensor pairs = expand_dims(points, static_cast<std::int64_t>(axis + 1));
  return reshape(where(aligned_with(ops::count_up(2, x) == 0, pairs, axis + 1), real(pairs), imag(pairs)),
                 ops::with_extent(x.shape(), axis, dft.length));
}

// Makhoul's method: a real FFT of the even elements, followed by the odd ones in reverse.
Tensor cosine_dft(const Tensor& x, const Dft& dft, double first_scale) {
  const std::size_t axis = dft.axis;
  const std::int64_t n = dft.length;
  const Tensor k = ops::count_up(n, x);
  const auto turns = [&](std::int64_t count) {
    return aligned_with(table_of(home_of(x), {count, 4 * n, 0, dft.is_inverse ? -1 : 1}), x, axis);
  };
  const auto rescaled = [&](const Tensor& values, const Tensor& places) {
    return first_scale == 1 ? values : where(aligned_with(places == 0, x, axis), values * first_scale, values);
  };
  const auto taken = [&](const Tensor& values, std::string_view order, std::int64_t count, const auto& place_of) {
    return ops::take_unchecked(values, tabulated(order, n, count, x, place_of), axis);
  };
  if (!dft.is_inverse) {
    const Tensor reordered =
        taken(x, "evens first", n, [&](const Tensor& j) { return where(2 * j < n, 2 * j, 2 * (n - j) - 1); });
    const Tensor spectrum = dft_from_real(reordered, {n, axis, false, 2 * dft.scale, dft.lines});
    const Tensor folded = taken(spectrum, "folded", n, [&](const Tensor& j) { return minimum(j, n - j); });
    return rescaled(real(where(aligned_with(2 * k <= n, x, axis), folded, conj(folded)) * turns(n)), k);
  }
  const Tensor low = ops::count_up(n / 2 + 1, x);
  const Tensor mirrored = taken(x, "mirrored", low.size(), [&](const Tensor& j) { return where(j == 0, 0, n - j); });
  const Tensor paired = complex_from_parts(rescaled(first_of(x, axis, low.size()), low),
                                           where(aligned_with(low == 0, x, axis), 0, -mirrored));
  const Tensor reordered = dft_to_real(paired * turns(low.size()), dft);
  return taken(reordered, "interleaved", n,
               [&](const Tensor& j) { return where((j & 1) == 0, j >> 1, n - 1 - (j >> 1)); });
}

}  // namespace tenure::fft
