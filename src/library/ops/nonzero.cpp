#include "library/ops/nonzero.hpp"

#include "base/error.hpp"
#include "library/ops/update.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/indexing.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/reduction.hpp"

namespace tenure {
namespace ops {

Tensor flat_nonzero(const Tensor& x) {
  runtime::Context& context = context_of(x);
  if (x.size() == 0) return iota({0}, context);
  const Tensor mask = reshape(materialized("finding the nonzero elements of a mask", astype(x, bool_)), {-1});
  const Tensor running = astype(cumulative_sum(mask, {.dtype = position_dtype(x.size())}), int64);
  const auto count = running[-1].item<std::int64_t>();
  if (count == 0 || count == x.size()) return iota({count}, context);
  return update(uninitialised({count}, int64, context), {}, iota(mask.shape(), context),
                where(mask, running - 1, skipped));
}

std::vector<Tensor> unravel(const Tensor& positions, const Shape& shape) {
  std::vector<Tensor> coordinates(shape.size(), positions);
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    // The positions are not negative, so the plain division will do.
    const Tensor extent = scalar_tensor("nonzero", shape[axis], int64, context_of(positions));
    coordinates[axis - 1] =
        elementwise(ir::Op::Div, int64, positions.shape(), {node_of(coordinates[axis]), node_of(extent)});
    coordinates[axis] = coordinates[axis] - coordinates[axis - 1] * extent;
  }
  return coordinates;
}

}  // namespace ops

std::vector<Tensor> nonzero(const Tensor& x) {
  if (x.ndim() == 0) fail<ValueError>("nonzero: the tensor needs at least one axis");
  return ops::unravel(ops::flat_nonzero(x), x.shape());
}

}  // namespace tenure
