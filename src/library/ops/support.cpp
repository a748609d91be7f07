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

void refuse_unordered(std::string_view operation, const Tensor& x) {
  refuse_field(operation, x);
  if (is_complex(x.dtype())) fail<TypeError>("{}: not defined for {}", operation, dtype_name(x.dtype()));
}

void require_rank(std::string_view operation, const Tensor& x, int rank) {
  if (x.ndim() != rank)
    fail<ValueError>("{}: needs rank {}, but the shape is {}", operation, rank, to_string(x.shape()));
}

void require_min_rank(std::string_view operation, const Tensor& x, int rank) {
  if (x.ndim() < rank)
    fail<ValueError>("{}: needs rank {} or more, but the shape is {}", operation, rank, to_string(x.shape()));
}

void check_within(std::string_view operation, const Shape& shape, const ir::Layout& layout, std::int64_t size) {
  check_shape(operation, shape);
  if (layout.strides.size() != shape.size())
    fail<ValueError>("{}: strides {} do not match shape {}", operation, to_string(layout.strides), to_string(shape));
  if (element_count(shape) == 0) return;
  WideInteger lowest = layout.offset;
  WideInteger highest = layout.offset;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    (layout.strides[axis] < 0 ? lowest : highest) += WideInteger{layout.strides[axis]} * (shape[axis] - 1);
  if (lowest < 0 || highest >= size) {
    fail<ValueError>("{}: shape {} with steps of {} elements reaches outside the {} that there are", operation,
                     to_string(shape), to_string(layout.strides), size);
  }
}

Tensor as_inexact(std::string_view operation, const Tensor& x) {
  refuse_field(operation, x);
  return is_inexact(x.dtype()) ? x : astype(x, float64);
}

Tensor as_computed(const Tensor& x) { return astype(x, compute_dtype(x.dtype())); }

DType floating_dtype(DType dtype) { return is_inexact(dtype) || is_field(dtype) ? dtype : result_type(dtype, float16); }

}  // namespace tenure::ops
