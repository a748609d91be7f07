#include "library/ops/operands.hpp"

#include <cmath>

#include "base/error.hpp"
#include "tenure/elementwise.hpp"

namespace tenure::ops {
namespace {

void check_dtype(std::string_view operation, ir::Op op, DType dtype) {
  if (!ir::accepts(op, dtype)) fail<TypeError>("{}: not defined for {}", operation, dtype_name(dtype));
}

/// Whether the operand is a number beyond a float that has no infinity. As NaN it would spoil `x < inf` and `x / 1000`.
bool overflows_to_nan(const Operand& operand, DType dtype) {
  return operand.scalar() != nullptr && !float_layout(dtype).has_infinity &&
         std::abs(to_double(*operand.scalar())) > finfo(dtype).max;
}

DType raised(Promotion promotion, DType common) {
  switch (promotion) {
    case Promotion::AtLeastInteger: return common == bool_ ? int8 : common;
    case Promotion::Floating: return floating_dtype(common);
    case Promotion::Quotient: return is_inexact(common) || is_field(common) ? common : float64;
    case Promotion::Logical: return bool_;
    default: return common;
  }
}

}  // namespace

DType dtype_for(RuleName rule, const Operand& a, const Operand& b) {
  if (rule->promotion == Promotion::Logical) return bool_;
  // As in NumPy, each tensor finds its own floating dtype: `int16` and `uint16` give `float32`, not that of `int32`.
  if (rule->promotion == Promotion::Floating && a.tensor() != nullptr && b.tensor() != nullptr)
    return result_type(floating_dtype(a.tensor()->dtype()), floating_dtype(b.tensor()->dtype()));
  return raised(rule->promotion, promote(a, b));
}

Tensor apply_rule(RuleName rule, const Tensor& x) {
  if (rule->promotion == Promotion::Rounding && (x.dtype() == bool_ || is_integer(x.dtype())))
    return core::snapshot_if_shared(x);
  const DType dtype = raised(rule->promotion, x.dtype());
  return unary(rule->name, rule->op_for(dtype), x, dtype);
}

Tensor apply_rule(RuleName rule, const Operand& a, const Operand& b) {
  const DType dtype = dtype_for(rule, a, b);
  return binary(rule->name, rule->op_for(dtype), a, b, dtype);
}

const Tensor& tensor_among(std::string_view operation, const Operand& a, const Operand& b) {
  if (a.tensor() == nullptr && b.tensor() == nullptr)
    fail<TypeError>("{}: at least one operand must be a tensor", operation);
  if (a.tensor() != nullptr && b.tensor() != nullptr) check_same_device(operation, *a.tensor(), *b.tensor());
  return a.tensor() != nullptr ? *a.tensor() : *b.tensor();
}

Tensor as_tensor(std::string_view operation, const Operand& operand, DType dtype, const Tensor& beside) {
  if (operand.tensor() == nullptr) return scalar_tensor(operation, *operand.scalar(), dtype, node_of(beside)->context);
  check_same_device(operation, beside, *operand.tensor());
  return promoted(operation, *operand.tensor(), dtype);
}

std::pair<Tensor, Tensor> promoted_pair(std::string_view operation, const Operand& a, const Operand& b,
                                        std::optional<DType> dtype) {
  const Tensor& beside = tensor_among(operation, a, b);
  const DType common = dtype ? *dtype : promote(a, b);
  std::pair pair(as_tensor(operation, a, common, beside), as_tensor(operation, b, common, beside));
  broadcast_shapes(operation, pair.first.shape(), pair.second.shape());
  return pair;
}

Tensor binary(std::string_view operation, ir::Op op, const Operand& a, const Operand& b, DType dtype) {
  const Tensor& beside = tensor_among(operation, a, b);
  check_dtype(operation, op, dtype);
  if (overflows_to_nan(a, dtype) || overflows_to_nan(b, dtype)) {
    const Tensor wide = binary(operation, op, a, b, compute_dtype(dtype));
    return ir::is_comparison(op) ? wide : astype(wide, dtype);
  }
  const auto node_for = [&](const Operand& operand) {
    if (operand.tensor() != nullptr && operand.tensor()->dtype() == dtype) return node_of(*operand.tensor());
    return TensorAccess::take(as_tensor(operation, operand, dtype, beside));
  };
  graph::Inputs inputs(node_for(a), node_for(b));
  ir::Operation result{ir::NodeKind::Elementwise, ir::is_comparison(op) ? bool_ : dtype,
                       broadcast_shapes(operation, inputs[0]->shape(), inputs[1]->shape()), op};
  return wrap(engine::record(std::move(result), std::move(inputs)));
}

Tensor unary(std::string_view operation, ir::Op op, const Tensor& x, DType dtype) {
  check_dtype(operation, op, dtype);
  return elementwise(op, dtype, x.shape(), {TensorAccess::take(astype(x, dtype))});
}

}  // namespace tenure::ops
