// Multilinear polynomials, composed of products and sums.

#include "base/error.hpp"
#include "library/ops/axis.hpp"
#include "library/ops/operands.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/field.hpp"
#include "tenure/joining.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/reduction.hpp"

namespace tenure::mle {
namespace {

/// Up to this many coordinates, each entry of a table is computed directly as one product.
constexpr std::int64_t max_direct_coordinates = 6;
constexpr std::int64_t max_coordinates = 62;

std::int64_t length_of(std::string_view name, std::string_view parameter, const Tensor& x) {
  if (x.ndim() == 0) fail<ValueError>("{}: {} needs an axis, but its rank is 0", name, parameter);
  if (x.dtype() == bool_) fail<TypeError>("{}: not defined for bool", name);
  return x.shape().back();
}

std::int64_t table_length(std::string_view name, const Tensor& z) {
  const std::int64_t count = length_of(name, "z", z);
  if (count > max_coordinates) fail<ValueError>("{}: z has {} coordinates, over {}", name, count, max_coordinates);
  return std::int64_t{1} << count;
}

Tensor part(const Tensor& x, const Slice& range) { return x.index({ellipsis, range}); }
Tensor dot_of_rows(const Tensor& a, const Tensor& b) {
  return sum(a * b, {.axis = -1, .dtype = result_type(a.dtype(), b.dtype())});
}

/// Reshapes `x`, replacing its last `dropped` axes with `extents`.
Tensor with_last_axes(const Tensor& x, std::size_t dropped, const Shape& extents) {
  Shape shape(std::span(x.shape().begin(), x.shape().size() - dropped));
  for (const std::int64_t extent : extents) shape.push_back(extent);
  return reshape(x, shape);
}

/// If `other` is a field, converts integers to its base field before any arithmetic, in which they would wrap. Integers
/// with several axes are refused next to an extension, since they could also be its coefficients.
Tensor beside(std::string_view name, const Tensor& x, const Operand& other) {
  if (!is_integer(x.dtype()) || other.tensor() == nullptr || !is_field(other.tensor()->dtype())) return x;
  const DType dtype = other.tensor()->dtype();
  return ops::promoted(name, x, x.ndim() > 1 ? dtype : part_dtype(dtype));
}

/// Converts one number per table to a tensor that broadcasts along the tables' last axis.
Tensor for_each_table(std::string_view name, const Operand& number, const Tensor& v) {
  const DType dtype = core::promote(v, number);
  // Keep the number in the base field if possible, where multiplying by it is cheaper.
  const bool is_of_base = is_field(dtype) && (number.tensor() == nullptr || number.tensor()->dtype() != dtype);
  if (number.tensor() != nullptr) ops::promoted(name, *number.tensor(), dtype);
  return expand_dims(ops::as_tensor(name, number, is_of_base ? part_dtype(dtype) : dtype, v), -1);
}

/// `combine` on each even entry and the odd one after it.
template <class Combine>
Tensor halved(std::string_view name, const Tensor& v, const Operand& padding, const Combine& combine) {
  const std::int64_t length = length_of(name, "v", v);
  const Tensor filler = broadcast_to(astype(for_each_table(name, padding, v), v.dtype()),
                                     ops::with_extent(v.shape(), v.shape().size() - 1, 1));
  const std::int64_t paired = length - length % 2;
  const Tensor pairs = combine(part(v, slice(0, paired, 2)), part(v, slice(1, paired, 2)));
  if (paired == length) return pairs;
  const Tensor last = combine(part(v, slice(paired, length)), filler);
  return concat({pairs, last}, {.axis = -1});
}

}  // namespace

Tensor partial_lagrange(const Tensor& z) {
  const std::int64_t length = table_length("partial_lagrange", z);
  const std::int64_t count = z.shape().back();
  if (count > max_direct_coordinates) {
    const Tensor high = partial_lagrange(part(z, slice(0, count / 2)));
    const Tensor low = partial_lagrange(part(z, slice(count / 2, count)));
    return with_last_axes(expand_dims(high, -1) * expand_dims(low, -2), 2, {length});
  }
  runtime::Context& context = core::context_of(z);
  const Tensor bits = (core::iota({length, 1}, context) >> (count - 1 - core::iota({count}, context))) & 1;
  const Tensor point = expand_dims(z, -2);
  return prod(where(bits, point, 1 - point), {.axis = -1, .dtype = z.dtype()});
}

Tensor evaluate(const Tensor& values, const Tensor& point) {
  core::check_same_device("evaluate", values, point);
  const Tensor v = beside("evaluate", values, point);
  const Tensor z = beside("evaluate", point, values);
  const std::int64_t length = length_of("evaluate", "v", v);
  const std::int64_t room = table_length("evaluate", z);
  const std::int64_t count = z.shape().back();
  if (length > room)
    fail<ValueError>("evaluate: v has {} entries, but a point of {} coordinates takes {}", length, count, room);

  // The full Lagrange table is never built. Each row of `v` is multiplied with the table of the low coordinates, and
  // those sums with the table of the high ones.
  constexpr std::int64_t max_low_coordinates = 12;
  const std::int64_t split = std::max<std::int64_t>(0, count - max_low_coordinates);
  const Tensor low = partial_lagrange(part(z, slice(split, count)));
  if (split == 0) return dot_of_rows(v, part(low, slice(0, length)));
  const std::int64_t width = low.shape().back();
  const std::int64_t rows = length / width;
  const Tensor matrix = with_last_axes(part(v, slice(0, rows * width)), 1, {rows, width});
  Tensor sums = dot_of_rows(matrix, expand_dims(low, -2));
  if (rows * width < length) {
    const Tensor rest = dot_of_rows(part(v, slice(rows * width, length)), part(low, slice(0, length % width)));
    sums = concat({sums, expand_dims(rest, -1)}, {.axis = -1});
  }
  return evaluate(sums, part(z, slice(0, split)));
}

Tensor fix_last_variable(const Tensor& v, const Operand& a, const FixOptions& options) {
  constexpr std::string_view name = "fix_last_variable";
  const Tensor weight = for_each_table(name, a, v);
  return halved(name, beside(name, v, a), options.padding,
                [&](const Tensor& even, const Tensor& odd) { return even + weight * (odd - even); });
}

Tensor fold(const Tensor& v, const Operand& b) {
  const Tensor weight = for_each_table("fold", b, v);
  return halved("fold", beside("fold", v, b), 0,
                [&](const Tensor& even, const Tensor& odd) { return even + weight * odd; });
}

}  // namespace tenure::mle
