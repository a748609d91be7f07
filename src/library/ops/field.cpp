#include "library/ops/field.hpp"

#include "base/error.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/field.hpp"
#include "tenure/manipulation.hpp"

namespace tenure {
namespace {

using core::node_of;
using ir::Op;

Tensor apply(Op op, DType dtype, const Tensor& x) { return core::elementwise(op, dtype, x.shape(), {node_of(x)}); }

}  // namespace

Tensor coefficients(const Tensor& x) {
  if (!is_field(x.dtype())) fail<TypeError>("coefficients: {} is not a field", dtype_name(x.dtype()));
  Tensor rest = expand_dims(x, -1);
  if (!is_extension(x.dtype())) return rest;
  const DType base = part_dtype(x.dtype());
  const Tensor places = astype(core::iota({part_count(x.dtype())}, core::context_of(x)), int32);
  Tensor result = apply(Op::ConstantTerm, base, rest);
  for (int place = 1; place < places.size(); ++place) {
    rest = apply(Op::DropTerm, x.dtype(), rest);
    result = where(places == place, apply(Op::ConstantTerm, base, rest), result);
  }
  return result;
}

Tensor from_coefficients(const Tensor& x, std::optional<DType> dtype) {
  if (!dtype && is_field(x.dtype())) dtype = field_of(x.dtype()).extension;
  if (!dtype || !is_field(*dtype))
    fail<TypeError>("from_coefficients: {} is not a field", dtype_name(dtype.value_or(x.dtype())));
  const int degree = part_count(*dtype);
  if (x.ndim() == 0 || x.shape().back() != degree) {
    fail<ValueError>("{} takes its coefficients from a last axis of {}, but the shape is {}", dtype_name(*dtype),
                     degree, to_string(x.shape()));
  }
  const auto coefficient = [&](int place) { return astype(x.index({ellipsis, place}), part_dtype(*dtype)); };
  Tensor result = astype(coefficient(degree - 1), *dtype);
  for (int place = degree - 2; place >= 0; --place)
    result = core::elementwise(Op::PushTerm, *dtype, result.shape(), {node_of(coefficient(place)), node_of(result)});
  return result;
}

Tensor canonical(const Tensor& x) { return is_field(x.dtype()) ? astype(x, storage_dtype(x.dtype())) : x; }

namespace ops {

Tensor convert_field(const Tensor& x, DType dtype) {
  if (is_extension(x.dtype()) && is_integer(dtype)) return astype(coefficients(x), dtype);
  // An empty list cannot have a last axis of coefficients, so it is cast instead.
  if (is_extension(dtype) && is_integer(x.dtype()) && x.ndim() > 0 && x.shape() != Shape{0})
    return from_coefficients(x, dtype);
  return apply(Op::Cast, dtype, is_extension(dtype) ? astype(x, part_dtype(dtype)) : x);
}

}  // namespace ops
}  // namespace tenure
