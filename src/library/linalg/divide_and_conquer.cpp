// Cuppen's method for tridiagonal matrices. The matrix is cut into a power of two of equal blocks, which are solved on
// chip. Each level then joins all pairs of neighbours at once: their difference from the joined matrix has rank one. No
// shape depends on the values, so the host never waits.
#include <cmath>
#include <numbers>

#include "compiler/schedules/linalg/in_memory.hpp"
#include "library/linalg/large.hpp"
#include "tenure/dtype_info.hpp"
#include "tenure/sorting.hpp"

namespace tenure::linalg {
namespace {

/// The eigenvalues of each block, in any order, and some rows of its eigenvectors, which include the first and the
/// last.
struct Blocks {
  Tensor values;
  Tensor vectors;
};

/// The eigenvectors of `diag(d) + rho * z * z^T`, whose eigenvalues are `poles + distances`. They are those of the
/// nearby `z` for which these eigenvalues are exact, which makes them orthogonal however close the eigenvalues are.
Tensor rank_one_vectors(const Tensor& d, const Tensor& z, const Tensor& poles, const Tensor& distances) {
  const Tensor is_same = eye(columns_of(d), std::nullopt, {.dtype = bool_, .device = d.device()});
  const Tensor are_both_coupled = as_column(z != 0) & as_row(z != 0);
  const Tensor gaps = (as_column(d) - as_row(poles)) - as_row(distances);
  const Tensor ratios = where(are_both_coupled, gaps / where(is_same, 1, as_column(d) - as_row(d)), 1);
  const Tensor nearby = copysign(sqrt(abs(prod(ratios, {.axis = -1}))), z);
  // The factor of each column keeps its squares in range.
  const Tensor columns =
      where(are_both_coupled, as_column(nearby) * (as_row(distances) / gaps), astype(is_same, d.dtype()));
  return columns / sqrt(sum(square(columns), {.axis = -2, .keepdims = true}));
}

/// `links` are the elements that were cut between the blocks of each pair.
Blocks joined_pairs(const Blocks& blocks, const Tensor& links, bool keeps_all_rows) {
  const std::int64_t pairs = links.size();
  const std::int64_t half = columns_of(blocks.values);
  const std::int64_t rows = rows_of(blocks.vectors);
  const Shape shape = {pairs, 2 * half};
  const DType dtype = links.dtype();
  const Tensor halves = reshape(blocks.vectors, {pairs, 2, rows, half});
  const Tensor link = reshape(links, {pairs, 1});
  const Tensor second = halves.index({slice(), 1, 0});
  const Tensor z = concat({halves.index({slice(), 0, -1}), where(link < 0, -second, second)}, {.axis = 1}) *
                   (1 / std::numbers::sqrt2);
  const Tensor d = reshape(blocks.values, shape);
  const Tensor rho = 2 * abs(link);
  const Tensor order = argsort(d);

  const Tensors deflated =
      run_packed(schedules::linalg::deflation(dtype, shape), {take_elements(d, order), take_elements(z, order), rho});
  const Tensors roots = run_packed(schedules::linalg::secular_roots(dtype, shape), {deflated[0], deflated[1], rho});
  const Tensor rotated = run_packed(
      schedules::linalg::row_rotations(dtype, {pairs, 2 * half, 2 * half}),
      {rank_one_vectors(deflated[0], deflated[1], roots[0], roots[1]), deflated[2], deflated[3], deflated[4]})[0];
  const Tensor mixing = reshape(take_rows(rotated, argsort(order)), {pairs, 2, half, 2 * half});
  const Tensor vectors = reshape(matmul(halves, mixing), {pairs, 2 * rows, 2 * half});
  return {roots[0] + roots[1], keeps_all_rows ? vectors : part(vectors, slice(0, 2 * rows, 2 * rows - 1), slice())};
}

}  // namespace

Tensors tridiagonal_eigh(const Tensor& diagonal, const Tensor& beside, bool wants_vectors) {
  const std::int64_t count = diagonal.shape()[0];
  const std::int64_t n = columns_of(diagonal);
  std::int64_t pieces = 1;
  while (ceil_div(n, pieces) > block_side(diagonal)) pieces *= 2;
  const std::int64_t side = ceil_div(n, pieces);
  const std::int64_t size = side * pieces;

  // The norm is then under 6, so the eigenvalues of the padding come last.
  constexpr double padding = 8;
  const ReduceOptions each_matrix{.axis = -1, .keepdims = true};
  const Tensor scale = power_of_two_near(maximum(max(abs(diagonal), each_matrix), max(abs(beside), each_matrix)));
  const Tensor d = concat({diagonal / scale, full({count, size - n}, padding, like(diagonal))}, {.axis = 1});
  const Tensor e =
      concat({zeros({count, 1}, like(d)), beside / scale, zeros({count, size - n + 1}, like(d))}, {.axis = 1});

  const auto in_blocks = [&](const Tensor& x) { return reshape(x, {count, pieces, side}); };
  const Tensor before = in_blocks(part(e, slice(0, size)));
  const Tensor after = in_blocks(part(e, from(1)));
  const Tensor place = ops::count_up(side, d);
  const Tensor cut = in_blocks(d) - where(place == 0, abs(before), 0) - where(place == side - 1, abs(after), 0);
  const Tensor depth = as_column(place) - place;
  const Tensors leaves =
      compute_on_chip(Problem::Kind::Eigh, {where(depth == 0, as_row(cut), where(depth == 1, as_row(after), 0))}, side);

  Blocks blocks{leaves[0], wants_vectors ? leaves[1] : part(leaves[1], slice(0, side, side - 1), slice())};
  for (std::int64_t half = side; half < size; half *= 2)
    blocks = joined_pairs(blocks, part(e, slice(half, size, 2 * half)), wants_vectors);

  const Tensor values = reshape(blocks.values, {count, size});
  const Tensor order = part(argsort(values), slice(0, n));
  Tensors results = {take_elements(values, order) * scale};
  if (wants_vectors)
    results.push_back(
        take_elements(part(reshape(blocks.vectors, {count, size, size}), slice(0, n), slice()), as_row(order)));
  return results;
}

}  // namespace tenure::linalg
