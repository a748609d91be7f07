// Householder's QR factorisation of large matrices, and products with its Q.
#include <algorithm>

#include "compiler/schedules/linalg/in_memory.hpp"
#include "library/linalg/large.hpp"
#include "library/linalg/vendor.hpp"

namespace tenure::linalg {
namespace {

enum class Side : std::uint8_t { Itself, Adjoint };

/// The product of one panel's reflectors, or its adjoint, times `x`. That is `x - V @ y`, where each row of `y` follows
/// from those of the reflectors that act before it: a triangular system.
Tensor reflected(const Tensor& panel, const Tensor& taus, Side side, const Tensor& x) {
  const Tensor places = as_column(ops::count_up(rows_of(panel), panel)) - ops::count_up(columns_of(panel), panel);
  // It is stored, so that the products read it as it is.
  const Tensor v = with_part(ops::uninitialised(panel.shape(), panel.dtype(), core::context_of(panel)), 0, 0,
                             where(places > 0, panel, astype(places == 0, panel.dtype())));
  const Tensor weights = as_column(side == Side::Adjoint ? conj(taus) : taus);
  const Tensor y =
      compute_on_chip(Problem::Kind::Substitute, {weights * matmul(adjoint(v), v), weights * matmul(adjoint(v), x)}, 0,
                      {.is_lower = side == Side::Adjoint, .is_unit = true})[0];
  return x - matmul(v, y);
}

/// Goes through the panels from the last to the first. `grown` puts before the result so far the rows that a panel is
/// the first to change.
template <class Grown>
Tensor reflected_by_all(const Tensor& reflectors, const Tensor& taus, Tensor result, const Grown& grown) {
  const std::int64_t count = columns_of(taus);
  const std::int64_t side = block_side(reflectors);
  for (std::int64_t first = (count - 1) / side * side; first >= 0; first -= side) {
    const Slice block = slice(first, std::min(first + side, count));
    result = reflected(part(reflectors, from(first), block), part(taus, block), Side::Itself, grown(block, result));
  }
  return result;
}

}  // namespace

Tensors large_reflectors(const Tensor& a) {
  const std::int64_t steps = std::min(rows_of(a), columns_of(a));
  if (suits_routine(routine::geqrf, a)) return run_routine(routine::geqrf, 0, a, {}, {{a.dtype(), {steps}}, {int32}});
  const std::int64_t side = block_side(a);
  Tensor packed = ops::uninitialised(a.shape(), a.dtype(), core::context_of(a));
  Tensor taus = ops::uninitialised({a.shape()[0], 1, steps}, a.dtype(), core::context_of(a));
  Tensor rest = a;
  for (std::int64_t first = 0; first < steps; first += side) {
    const std::int64_t width = std::min(side, steps - first);
    const Tensor given = matrix_transpose(part(rest, slice(0, width)));
    const Tensors factored = run_packed(schedules::linalg::qr_panel(a.dtype(), given.shape()), {given});
    const Tensor panel = matrix_transpose(factored[0]);
    packed = with_part(packed, first, first, panel);
    taus = with_part(taus, 0, first, as_row(factored[1]));
    if (columns_of(rest) == width) break;
    rest = reflected(panel, factored[1], Side::Adjoint, part(rest, from(width)));
    packed = with_part(packed, first, first + width, part(rest, slice(0, width), slice()));
    rest = part(rest, from(width), slice());
  }
  return {packed, squeeze(taus, 1)};
}

Tensor form_q(const Tensor& reflectors, const Tensor& taus, std::int64_t width) {
  const Shape batch = batch_of(reflectors);
  const std::int64_t m = rows_of(reflectors);
  const std::int64_t count = columns_of(taus);
  if (const Tensor shaped = identities(batch, m, width, reflectors); suits_routine(routine::orgqr, shaped)) {
    const Tensor given = concat({part(reflectors, slice(0, count)), part(shaped, from(count))}, {.axis = -1});
    return run_routine(routine::orgqr, 0, given, {contiguous(taus)}, {{int32}})[0];
  }
  // The columns before a panel are still those of the identity, and are left out.
  const auto grown = [&](const Slice& block, const Tensor& later) {
    const std::int64_t first = block.start.value();
    const std::int64_t added = block.stop.value() - first;
    return with_part(identities(batch, m - first, width - first, reflectors), added, added, later);
  };
  return reflected_by_all(reflectors, taus, identities(batch, m - count, width - count, reflectors), grown);
}

Tensor multiply_by_q(const Tensor& reflectors, const Tensor& taus, const Tensor& x) {
  const auto grown = [&](const Slice& block, const Tensor& later) {
    return concat({part(x, block, slice()), later}, {.axis = 1});
  };
  return reflected_by_all(reflectors, taus, part(x, from(columns_of(taus)), slice()), grown);
}

}  // namespace tenure::linalg
