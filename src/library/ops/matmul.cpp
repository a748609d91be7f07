#include "tenure/matmul.hpp"

#include "base/error.hpp"
#include "base/shape.hpp"
#include "library/ops/contract.hpp"
#include "library/ops/support.hpp"
#include "tenure/manipulation.hpp"

namespace tenure {
namespace {

Shape batch_of(const Tensor& matrices) {
  return Shape(std::span(matrices.shape().begin(), matrices.shape().size() - 2));
}

Shape with_matrix(Shape batch, std::int64_t rows, std::int64_t columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

std::int64_t rows_of(const Tensor& matrices) { return matrices.shape()[matrices.shape().size() - 2]; }

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options) {
  core::check_same_device("matmul", a, b);
  const auto refuse = [&](std::string_view rule) {
    fail<ValueError>("matmul: {}: {} and {}", rule, to_string(a.shape()), to_string(b.shape()));
  };
  if (a.ndim() == 0 || b.ndim() == 0) refuse("each operand needs at least one axis");
  const DType dtype = options.dtype.value_or(result_type(a.dtype(), b.dtype()));
  if (b.ndim() == 1) {
    if (a.shape().back() != b.size()) refuse("inner sizes differ");
    return ops::contract_trailing(a, b, 0, 1, dtype);
  }
  if (b.ndim() == 2) {
    if (a.shape().back() != rows_of(b)) refuse("inner sizes differ");
    Shape shape = a.shape();
    shape[shape.size() - 1] = b.shape().back();
    check_shape("matmul", shape);
    return ops::contract_trailing(a, b, 0, 1, dtype);
  }
  const Tensor left = a.ndim() == 1 ? expand_dims(a, 0) : a;
  if (left.shape().back() != rows_of(b)) refuse("inner sizes differ");
  Shape batch;
  try {
    batch = broadcast_shapes("matmul", batch_of(left), batch_of(b));
  } catch (const ValueError&) {
    refuse("batch axes do not broadcast");
  }
  Shape shape = batch;
  if (a.ndim() > 1) shape.push_back(rows_of(left));
  shape.push_back(b.shape().back());
  check_shape("matmul", shape);

  // Matrices that share one of `b` are further rows of one product.
  std::size_t own_axes = b.shape().size() - 2;
  while (own_axes > 0 && b.shape()[own_axes - 1] == 1) --own_axes;
  const Shape own(std::span(b.shape().begin(), own_axes));
  const std::size_t batch_axes = own_axes == 0 ? 0 : batch.size() - (b.shape().size() - 2 - own_axes);
  const Tensor right =
      broadcast_to(reshape(b, with_matrix(own, rows_of(b), b.shape().back())),
                   with_matrix(Shape(std::span(batch.begin(), batch_axes)), rows_of(b), b.shape().back()));
  return reshape(ops::contract_trailing(broadcast_to(left, with_matrix(batch, rows_of(left), rows_of(b))), right,
                                        static_cast<int>(batch_axes), 1, dtype),
                 shape);
}

}  // namespace tenure
