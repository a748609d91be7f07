// Comparisons, logic, bit operations and selection.
#include <limits>

#include "base/constants.hpp"
#include "library/ops/operands.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"

namespace tenure {

using ir::Op;
using ops::binary;
using ops::promote;

namespace {

/// The comparison's result where `a` is known to be less than `b`, or known to be greater.
bool outcome(Op op, bool a_is_less) { return op == Op::NotEqual || (op != Op::Equal && a_is_less); }

/// Integers compare by their values, even where no dtype holds both.
Tensor compare(std::string_view name, Op op, const Operand& a, const Operand& b) {
  const Tensor& tensor = ops::tensor_among(name, a, b);
  const DType dtype = promote(a, b);
  if (const Scalar* number = a.scalar() != nullptr ? a.scalar() : b.scalar()) {
    if (ops::fits(*number, dtype)) return binary(name, op, a, b, dtype);
    const bool number_is_less = ops::to_double(*number) < 0;
    return full_like(tensor, outcome(op, number_is_less == (number == a.scalar())), {.dtype = bool_});
  }
  if (!is_float(dtype) || is_float(a.tensor()->dtype()) || is_float(b.tensor()->dtype()))
    return binary(name, op, a, b, dtype);
  const bool a_is_signed = is_signed(a.tensor()->dtype());
  const Tensor as_unsigned = binary(name, op, a, b, uint64);
  return where((a_is_signed ? a : b) < 0, outcome(op, a_is_signed), as_unsigned);
}

/// Checks the operands in the order written, so that an error shows them that way.
Tensor compare_swapped(std::string_view name, Op op, const Operand& a, const Operand& b) {
  if (a.tensor() != nullptr && b.tensor() != nullptr) {
    ops::check_same_device(name, *a.tensor(), *b.tensor());
    broadcast_shapes(name, a.tensor()->shape(), b.tensor()->shape());
  }
  return compare(name, op, b, a);
}

Tensor shift(std::string_view name, Op op, const Operand& a, const Operand& b) {
  const DType dtype = promote(a, b);
  return binary(name, op, a, b, dtype == bool_ ? int8 : dtype);
}

Tensor constant_truth(const Tensor& x, bool value) { return full_like(x, value, {.dtype = bool_}); }

}  // namespace

Tensor equal(const Operand& a, const Operand& b) { return compare("equal", Op::Equal, a, b); }
Tensor not_equal(const Operand& a, const Operand& b) { return compare("not_equal", Op::NotEqual, a, b); }
Tensor less(const Operand& a, const Operand& b) { return compare("less", Op::Less, a, b); }
Tensor less_equal(const Operand& a, const Operand& b) { return compare("less_equal", Op::LessEqual, a, b); }
Tensor greater(const Operand& a, const Operand& b) { return compare_swapped("greater", Op::Less, a, b); }
Tensor greater_equal(const Operand& a, const Operand& b) {
  return compare_swapped("greater_equal", Op::LessEqual, a, b);
}

Tensor isnan(const Tensor& x) { return is_inexact(x.dtype()) ? not_equal(x, x) : constant_truth(x, false); }

Tensor isinf(const Tensor& x) {
  if (is_complex(x.dtype())) return isinf(real(x)) | isinf(imag(x));
  return is_float(x.dtype()) ? abs(x) == infinity : constant_truth(x, false);
}

Tensor isfinite(const Tensor& x) {
  if (is_complex(x.dtype())) return isfinite(real(x)) & isfinite(imag(x));
  return is_float(x.dtype()) ? abs(x) < infinity : constant_truth(x, true);
}

Tensor logical_and(const Operand& a, const Operand& b) { return binary("logical_and", Op::And, a, b, bool_); }
Tensor logical_or(const Operand& a, const Operand& b) { return binary("logical_or", Op::Or, a, b, bool_); }
Tensor logical_xor(const Operand& a, const Operand& b) { return binary("logical_xor", Op::Xor, a, b, bool_); }
Tensor logical_not(const Tensor& x) { return ops::unary("logical_not", Op::Not, x, bool_); }

Tensor bitwise_and(const Operand& a, const Operand& b) { return binary("bitwise_and", Op::And, a, b, promote(a, b)); }
Tensor bitwise_or(const Operand& a, const Operand& b) { return binary("bitwise_or", Op::Or, a, b, promote(a, b)); }
Tensor bitwise_xor(const Operand& a, const Operand& b) { return binary("bitwise_xor", Op::Xor, a, b, promote(a, b)); }
Tensor bitwise_invert(const Tensor& x) { return ops::unary("bitwise_invert", Op::Not, x, x.dtype()); }
Tensor bitwise_left_shift(const Operand& a, const Operand& b) {
  return shift("bitwise_left_shift", Op::ShiftLeft, a, b);
}
Tensor bitwise_right_shift(const Operand& a, const Operand& b) {
  return shift("bitwise_right_shift", Op::ShiftRight, a, b);
}

Tensor where(const Tensor& condition, const Operand& a, const Operand& b) {
  const DType dtype = promote(a, b);
  const Tensor if_true = ops::as_tensor("where", a, dtype, condition);
  const Tensor if_false = ops::as_tensor("where", b, dtype, condition);
  const Shape shape =
      broadcast_shapes("where", condition.shape(), broadcast_shapes("where", if_true.shape(), if_false.shape()));
  return ops::elementwise(Op::Select, dtype, shape,
                          {ops::node_of(astype(condition, bool_)), ops::node_of(if_true), ops::node_of(if_false)});
}

}  // namespace tenure
