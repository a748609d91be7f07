#include "library/linalg/system.hpp"

#include "base/error.hpp"
#include "library/linalg/problems.hpp"
#include "tenure/dtype_info.hpp"

namespace tenure::linalg {

System::System(std::string_view name, const Tensor& left, const Tensor& right)
    : name(name), a(left), b(right), is_vector_(right.ndim() == 1) {
  require_matrices(name, left);
  core::check_same_device(name, left, right);
  if (is_vector_) b = as_column(right);
  if (b.ndim() < 2 || rows_of(b) != rows_of(a)) {
    const bool may_be_vectors = right.ndim() == left.ndim() - 1 && right.ndim() > 1 && columns_of(right) == rows_of(a);
    fail<ValueError>("{}: a of shape {} needs a b with {} rows, but that has shape {}{}", name, to_string(left.shape()),
                     rows_of(a), to_string(right.shape()),
                     may_be_vectors ? "; for a batch of vectors, pass b[..., None]" : "");
  }
  const DType dtype = result_type(factored_dtype(name, a.dtype()), factored_dtype(name, b.dtype()));
  batch_ = broadcast_shapes(name, batch_of(a), batch_of(b));
  columns_ = columns_of(b);
  a = astype(a, dtype);
  b = with_batch(astype(b, dtype), batch_);
  if (element_count(batch_of(a)) == 1 && rows_of(a) > kernel_target(a).on_chip_side && !is_streamed(b) &&
      columns_of(a) == rows_of(a)) {
    a = reshape(a, {rows_of(a), columns_of(a)});
    b = reshape(moveaxis(b, {-2}, {0}), {rows_of(a), element_count(batch_) * columns_});
  } else {
    a = with_batch(a, batch_);
  }
}

Tensor System::restored(const Tensor& x) const {
  const Tensor whole =
      batch_of(x) == batch_
          ? x
          : moveaxis(reshape(x, joined_axes(joined_axes({rows_of(x)}, batch_), {columns_})), {0}, {-2});
  return is_vector_ ? squeeze(whole, -1) : whole;
}

}  // namespace tenure::linalg
