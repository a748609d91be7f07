// The members of Tensor, and its in-place operators, that are other spellings of functions.
#include "base/error.hpp"
#include "library/ops/support.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/reduction.hpp"

namespace tenure {
namespace {

/// NumPy's "same_kind" casting may narrow, but never goes down this order.
int kind_rank(DType dtype) {
  if (is_field(dtype)) return is_extension(dtype) ? 6 : 5;
  return is_complex(dtype) ? 4 : is_float(dtype) ? 3 : is_signed(dtype) ? 2 : is_unsigned(dtype) ? 1 : 0;
}

}  // namespace

Tensor Tensor::T() const {
  Shape reversed;
  for (int axis = ndim() - 1; axis >= 0; --axis) reversed.push_back(axis);
  return permute_dims(*this, reversed);
}

Tensor Tensor::mT() const { return matrix_transpose(*this); }
Tensor Tensor::reshape(const Shape& shape) const { return tenure::reshape(*this, shape); }
Tensor Tensor::ravel() const { return tenure::ravel(*this); }
Tensor Tensor::squeeze(const Axes& axis) const { return tenure::squeeze(*this, axis); }
Tensor Tensor::astype(DType dtype) const { return tenure::astype(*this, dtype); }

Tensor Tensor::sum(const SumOptions& options) const { return tenure::sum(*this, options); }
Tensor Tensor::prod(const SumOptions& options) const { return tenure::prod(*this, options); }
Tensor Tensor::mean(const SumOptions& options) const { return tenure::mean(*this, options); }
Tensor Tensor::var(const VarianceOptions& options) const { return tenure::var(*this, options); }
Tensor Tensor::std(const VarianceOptions& options) const { return tenure::std(*this, options); }
Tensor Tensor::min(const ReduceOptions& options) const { return tenure::min(*this, options); }
Tensor Tensor::max(const ReduceOptions& options) const { return tenure::max(*this, options); }
Tensor Tensor::argmin(const ReduceOptions& options) const { return tenure::argmin(*this, options); }
Tensor Tensor::argmax(const ReduceOptions& options) const { return tenure::argmax(*this, options); }
Tensor Tensor::all(const ReduceOptions& options) const { return tenure::all(*this, options); }
Tensor Tensor::any(const ReduceOptions& options) const { return tenure::any(*this, options); }

Tensor detail::stored_in_place(std::string_view operation, const Tensor& x, const Tensor& result) {
  if (result.shape() != x.shape()) {
    fail<ValueError>("{}: the result has shape {}, so it cannot be stored in place of shape {}", operation,
                     to_string(result.shape()), to_string(x.shape()));
  }
  if (kind_rank(result.dtype()) > kind_rank(x.dtype())) {
    fail<TypeError>("{}: the result is {}, so it cannot be stored in place of {}", operation,
                    dtype_name(result.dtype()), dtype_name(x.dtype()));
  }
  return astype(result, x.dtype());
}

}  // namespace tenure
