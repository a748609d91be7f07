// Cholesky's and Gauss's eliminations, and substitution, for large matrices.
#include <algorithm>
#include <utility>

#include "compiler/schedules/linalg/in_memory.hpp"
#include "library/linalg/large.hpp"
#include "library/linalg/vendor.hpp"
#include "runtime/routine.hpp"

namespace tenure::linalg {
namespace {

Tensor substitute_on_chip(const Tensor& a, Triangle triangle, const Tensor& b) {
  return compute_on_chip(Problem::Kind::Substitute, {a, b}, 0, triangle)[0];
}

/// `x` with `values` in the given rows, from `column` on.
Tensor with_rows(const Tensor& x, const Tensor& rows, std::int64_t column, const Tensor& values) {
  return ops::update(x, {{rows_of(x) * columns_of(x), 0, 1}, column}, values, as_column(rows) * columns_of(x));
}

}  // namespace

// Each block of columns is made from all those before it, so the upper triangle costs no work.
Tensors large_cholesky(const Tensor& a) {
  if (suits_routine(routine::potrf, a)) {
    const Tensors factor = run_routine(routine::potrf, 0, a, {}, {{int32}});
    return {factor[0], factor[1] != 0};
  }
  const std::int64_t n = rows_of(a);
  const std::int64_t side = schedules::linalg::cholesky_panel_side(a.dtype(), kernel_target(a));
  Tensor factor = ops::uninitialised(a.shape(), a.dtype(), core::context_of(a));
  for (std::int64_t first = 0; first < n; first += side) {
    const Slice block = slice(first, first + side);
    const Slice earlier = slice(0, first);
    Tensor panel = part(a, from(first), block);
    if (first > 0) panel = panel - matmul(part(factor, from(first), earlier), adjoint(part(factor, block, earlier)));
    factor = run(schedules::linalg::cholesky_panel(a.dtype(), a.shape()), {factor, contiguous(panel)})[0];
  }
  return {factor, !all(real(linalg::diagonal(factor)) > 0, {.axis = -1})};
}

// Finished elements are kept in the rows that they came from, so that later swaps need not move them.
Tensors large_lu(const Tensor& a) {
  const std::int64_t steps = std::min(rows_of(a), columns_of(a));
  if (suits_routine(routine::getrf, a)) {
    const Tensors factors = run_routine(routine::getrf, 0, a, {}, {{int32, {steps}}, {int32}});
    // Overflow can leave a library without a pivot.
    return {factors[0], minimum(maximum(factors[1] - 1, 0), rows_of(a) - 1)};
  }
  const std::int64_t count = a.shape()[0];
  const std::int64_t side = block_side(a);
  Tensor finished = ops::uninitialised(a.shape(), a.dtype(), core::context_of(a));
  Tensor pivots = ops::uninitialised({count, 1, steps}, int32, core::context_of(a));
  Tensor origins = broadcast_to(ops::count_up(rows_of(a), a), {count, rows_of(a)});
  Tensor rest = a;
  for (std::int64_t first = 0; first < steps; first += side) {
    const std::int64_t width = std::min(side, steps - first);
    const Slice top = slice(0, width);
    const Tensor given = matrix_transpose(part(rest, top));
    const Tensors factored = run_packed(schedules::linalg::lu_panel(a.dtype(), given.shape()), {given});
    const Tensor panel = matrix_transpose(factored[0]);
    const Tensor& sources = factored[2];
    pivots = with_part(pivots, 0, first, as_row(factored[1]) + first);
    origins = take_elements(origins, sources);
    finished = with_rows(finished, origins, first, panel);
    if (columns_of(rest) == width) break;

    rest = part(rest, from(width));
    const Tensor upper = substitute_on_chip(part(panel, top, slice()), {.is_lower = true, .is_unit = true},
                                            take_rows(rest, part(sources, top)));
    finished = with_rows(finished, part(origins, top), first + width, upper);
    origins = part(origins, from(width));
    if (first + width < steps)
      rest = take_rows(rest, part(sources, from(width))) - matmul(part(panel, from(width), slice()), upper);
  }
  pivots = squeeze(pivots, 1);
  return {take_rows(finished, sources_of_rows(pivots, rows_of(a))), pivots};
}

Tensor sources_of_rows(const Tensor& pivots, std::int64_t rows) {
  return run_packed(schedules::linalg::row_sources(pivots.shape(), rows), {pivots})[0];
}

Tensor large_substitute(const Tensor& a, Triangle triangle, const Tensor& b) {
  if (suits_routine(routine::trsm, a) && std::in_range<std::int32_t>(columns_of(b))) {
    const Tensor readable = runtime::as_matrices(a.shape(), graph::layout_of(*core::node_of(a))) ? a : contiguous(a);
    const std::uint32_t flags =
        (triangle.is_lower ? routine::lower : 0) | (triangle.is_unit ? routine::unit_diagonal : 0);
    return run_routine(routine::trsm, flags, b, {readable}, {})[0];
  }
  const std::int64_t n = rows_of(a);
  const std::int64_t side = block_side(a);
  const std::int64_t blocks = ceil_div(n, side);
  Tensor x = ops::uninitialised(b.shape(), b.dtype(), core::context_of(b));
  for (std::int64_t step = 0; step < blocks; ++step) {
    const std::int64_t first = side * (triangle.is_lower ? step : blocks - 1 - step);
    const Slice block = slice(first, first + side);
    const Slice known = triangle.is_lower ? slice(0, first) : from(first + side);
    Tensor rest = part(b, block, slice());
    if (step > 0) rest = rest - matmul(part(a, block, known), part(x, known, slice()));
    x = with_part(x, first, 0, substitute_on_chip(part(a, block, block), triangle, rest));
  }
  return x;
}

}  // namespace tenure::linalg
