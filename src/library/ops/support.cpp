#include "library/ops/support.hpp"

#include "base/error.hpp"
#include "tenure/elementwise.hpp"

namespace tenure::ops {

Tensor promoted(std::string_view operation, const Tensor& x, DType dtype) {
  if (is_extension(dtype) && is_integer(x.dtype()) && x.ndim() > 0) {
    fail<TypeError>("{0}: beside {1}, integers could be elements or coefficients; convert them to {2} or to {1}",
                    operation, dtype_name(dtype), dtype_name(part_dtype(dtype)));
  }
  if (is_extension(x.dtype()) && is_integer(dtype))
    fail<TypeError>("{}: {} cannot become {}", operation, dtype_name(x.dtype()), dtype_name(dtype));
  return astype(x, dtype);
}

void refuse_field(std::string_view operation, const Tensor& x) {
  if (is_field(x.dtype())) fail<TypeError>("{}: not defined for {}", operation, dtype_name(x.dtype()));
}

DType floating_dtype(DType dtype) { return is_inexact(dtype) || is_field(dtype) ? dtype : result_type(dtype, float16); }

}  // namespace tenure::ops
