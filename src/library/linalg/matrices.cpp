#include "library/linalg/matrices.hpp"

#include <cmath>

#include "base/error.hpp"
#include "engine/evaluation/pending_checks.hpp"
#include "tenure/dtype_info.hpp"

namespace tenure::linalg {
namespace {

std::string describe_position(std::int64_t position, const Shape& batch) {
  if (batch.empty()) return "";
  Shape index = batch;
  for (std::size_t axis = batch.size(); axis-- > 0; position /= batch[axis]) index[axis] = position % batch[axis];
  return formatted(" at position {} of the batch", batch.size() == 1 ? std::to_string(index[0]) : to_string(index));
}

}  // namespace

Shape batch_of(const Tensor& x) { return Shape(std::span(x.shape().begin(), x.shape().size() - 2)); }

Shape joined_axes(Shape batch, const Shape& entry) {
  for (const std::int64_t extent : entry) batch.push_back(extent);
  return batch;
}

void require_matrices(std::string_view name, const Tensor& x) {
  if (x.ndim() < 2) fail<LinAlgError>("{}: needs at least two axes, but the shape is {}", name, to_string(x.shape()));
}

void require_square(std::string_view name, const Tensor& x) {
  require_matrices(name, x);
  if (rows_of(x) != columns_of(x))
    fail<LinAlgError>("{}: the last two axes must be square, but the shape is {}", name, to_string(x.shape()));
}

DType factored_dtype(std::string_view name, DType dtype) {
  if (is_field(dtype)) fail<TypeError>("{}: is not defined for {}", name, dtype_name(dtype));
  if (is_narrow_float(dtype))
    fail<TypeError>("{}: {} is too narrow for a factorisation; convert it to float32 first", name, dtype_name(dtype));
  return is_inexact(dtype) ? dtype : float64;
}

Tensor as_matrices(std::string_view name, const Tensor& x) {
  require_matrices(name, x);
  return astype(x, factored_dtype(name, x.dtype()));
}

Tensor as_square(std::string_view name, const Tensor& x) {
  require_square(name, x);
  return as_matrices(name, x);
}

double epsilon_of(DType dtype) { return finfo(dtype).eps; }

Tensor adjoint(const Tensor& x) { return matrix_transpose(is_complex(x.dtype()) ? conj(x) : x); }

Tensor with_batch(const Tensor& x, const Shape& batch) {
  return broadcast_to(x, joined_axes(batch, {rows_of(x), columns_of(x)}));
}

Tensor identities(const Shape& batch, std::int64_t rows, std::int64_t columns, const Tensor& beside) {
  return with_batch(eye(rows, columns, {.dtype = beside.dtype(), .device = beside.device()}), batch);
}

Tensor part(const Tensor& x, const Slice& rows, const Slice& columns) { return x.index({ellipsis, rows, columns}); }
Tensor part(const Tensor& x, const Slice& elements) { return x.index({ellipsis, elements}); }

Tensor with_part(const Tensor& x, std::int64_t row, std::int64_t column, const Tensor& values) {
  ir::Layout layout = ir::packed_layout(x.shape());
  layout.offset = row * columns_of(x) + column;
  return ops::update(x, layout, values);
}

Tensor take_rows(const Tensor& x, const Tensor& positions) {
  return ops::take_along_unchecked(x, as_column(astype(positions, int64)), x.shape().size() - 2);
}

Tensor take_elements(const Tensor& x, const Tensor& positions) {
  return ops::take_along_unchecked(x, astype(positions, int64), x.shape().size() - 1);
}

Tensor larger_part(const Tensor& x) { return is_complex(x.dtype()) ? maximum(abs(real(x)), abs(imag(x))) : abs(x); }

Tensor power_of_two_near(const Tensor& magnitudes) {
  const DType dtype = magnitudes.dtype();
  const double least = finfo(dtype).smallest_normal;
  const Tensor bits = ops::reinterpreted(minimum(maximum(magnitudes, least), 1 / least), signed_like(dtype));
  return ops::reinterpreted(bits & static_cast<std::int64_t>(highest_bits(dtype)), dtype);
}

Tensor or_nan(const Tensor& x, const Tensor& is_valid) {
  Shape shape = is_valid.shape();
  while (shape.size() < x.shape().size()) shape.push_back(1);
  return where(reshape(is_valid, shape), x, is_complex(x.dtype()) ? Scalar(Scalar::Complex{NAN, NAN}) : Scalar(NAN));
}

Tensor checked(std::string_view name, const Tensor& result, const Tensor& failed, std::string_view cause) {
  if (result.size() == 0 || failed.size() == 0) return result;
  // The largest of these belongs to the first matrix that failed.
  const Tensor places =
      where(astype(failed, bool_), -core::iota(failed.shape(), core::context_of(failed)), graph::DeferredCheck::none);
  const auto describe = [message = formatted("{}: {}", name, cause), batch = failed.shape()](std::int64_t worst) {
    return message + describe_position(-worst, batch);
  };
  const auto own = std::make_shared<const graph::DeferredCheck>(
      engine::record_unchecked_copy(core::node_of(max(places))), describe, graph::DeferredCheck::describe_any_matrix);
  return core::wrap(engine::record_copy(core::node_of(result), std::make_shared<const graph::CheckList>(1, own)));
}

void check(const Tensor& x) {
  if (!is_streamed(x)) engine::PendingChecks(*core::node_of(x)).make();
}

}  // namespace tenure::linalg
