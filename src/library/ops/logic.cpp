// Comparisons, logic, bit operations and selection.
#include <limits>

#include "base/constants.hpp"
#include "library/ops/operands.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/reduction.hpp"

namespace tenure {

using core::promote;
using ir::Op;
using ops::apply_rule;
using ops::binary;

namespace {

/// The comparison's result where `a` is known to be less than `b`, or known to be greater.
bool outcome(Op op, bool a_is_less) { return op == Op::NotEqual || (op != Op::Equal && a_is_less); }

/// Integers compare by their values, even where no dtype holds both.
Tensor compare(std::string_view name, Op op, const Operand& a, const Operand& b) {
  const Tensor& tensor = ops::tensor_among(name, a, b);
  const DType dtype = promote(a, b);
  if (const Scalar* number = a.scalar() != nullptr ? a.scalar() : b.scalar()) {
    if (core::fits(*number, dtype)) return binary(name, op, a, b, dtype);
    const bool number_is_less = core::to_double(*number) < 0;
    return full_like(tensor, outcome(op, number_is_less == (number == a.scalar())), {.dtype = bool_});
  }
  if (!is_float(dtype) || is_float(a.tensor()->dtype()) || is_float(b.tensor()->dtype()))
    return binary(name, op, a, b, dtype);
  const bool a_is_signed = is_signed(a.tensor()->dtype());
  const Tensor as_unsigned = binary(name, op, a, b, uint64);
  return where((a_is_signed ? a : b) < 0, outcome(op, a_is_signed), as_unsigned);
}

Tensor compare(core::RuleName rule, const Operand& a, const Operand& b) { return compare(rule->name, rule->op, a, b); }

/// Checks the operands in the order written, so that an error shows them that way.
Tensor compare_swapped(std::string_view name, core::RuleName rule, const Operand& a, const Operand& b) {
  if (a.tensor() != nullptr && b.tensor() != nullptr) {
    core::check_same_device(name, *a.tensor(), *b.tensor());
    broadcast_shapes(name, a.tensor()->shape(), b.tensor()->shape());
  }
  return compare(name, rule->op, b, a);
}

Tensor constant_truth(const Tensor& x, bool value) { return full_like(x, value, {.dtype = bool_}); }

Tensor are_close(std::string_view name, const Operand& a, const Operand& b, const CloseOptions& options) {
  const Tensor& beside = ops::tensor_among(name, a, b);
  ops::refuse_field(name, beside);
  // As a float: integers would wrap in the difference.
  const DType own = b.tensor() != nullptr ? b.tensor()->dtype() : promote(a, b);
  const Tensor goal = ops::as_tensor(name, b, result_type_with_weak(own, float64), beside);
  const Tensor value = a.tensor() != nullptr ? *a.tensor() : ops::as_tensor(name, a, promote(a, goal), beside);
  broadcast_shapes(name, value.shape(), goal.shape());
  const Tensor close =
      ((abs(value - goal) <= options.atol + options.rtol * abs(goal)) & isfinite(goal)) | (value == goal);
  return options.equal_nan ? close | (isnan(value) & isnan(goal)) : close;
}

}  // namespace

Tensor equal(const Operand& a, const Operand& b) { return compare("equal", a, b); }
Tensor not_equal(const Operand& a, const Operand& b) { return compare("not_equal", a, b); }
Tensor less(const Operand& a, const Operand& b) { return compare("less", a, b); }
Tensor less_equal(const Operand& a, const Operand& b) { return compare("less_equal", a, b); }
Tensor greater(const Operand& a, const Operand& b) { return compare_swapped("greater", "less", a, b); }
Tensor greater_equal(const Operand& a, const Operand& b) {
  return compare_swapped("greater_equal", "less_equal", a, b);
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

Tensor logical_and(const Operand& a, const Operand& b) { return apply_rule("logical_and", a, b); }
Tensor logical_or(const Operand& a, const Operand& b) { return apply_rule("logical_or", a, b); }
Tensor logical_xor(const Operand& a, const Operand& b) { return apply_rule("logical_xor", a, b); }
Tensor logical_not(const Tensor& x) { return apply_rule("logical_not", x); }

Tensor bitwise_and(const Operand& a, const Operand& b) { return apply_rule("bitwise_and", a, b); }
Tensor bitwise_or(const Operand& a, const Operand& b) { return apply_rule("bitwise_or", a, b); }
Tensor bitwise_xor(const Operand& a, const Operand& b) { return apply_rule("bitwise_xor", a, b); }
Tensor bitwise_invert(const Tensor& x) { return apply_rule("bitwise_invert", x); }
Tensor bitwise_left_shift(const Operand& a, const Operand& b) { return apply_rule("bitwise_left_shift", a, b); }
Tensor bitwise_right_shift(const Operand& a, const Operand& b) { return apply_rule("bitwise_right_shift", a, b); }

Tensor where(const Tensor& condition, const Operand& a, const Operand& b) {
  const DType dtype = promote(a, b);
  const Tensor if_true = ops::as_tensor("where", a, dtype, condition);
  const Tensor if_false = ops::as_tensor("where", b, dtype, condition);
  const Shape shape =
      broadcast_shapes("where", condition.shape(), broadcast_shapes("where", if_true.shape(), if_false.shape()));
  return core::elementwise(Op::Select, dtype, shape,
                           {core::node_of(astype(condition, bool_)), core::node_of(if_true), core::node_of(if_false)});
}

Tensor isclose(const Operand& a, const Operand& b, const CloseOptions& options) {
  return are_close("isclose", a, b, options);
}

bool allclose(const Operand& a, const Operand& b, const CloseOptions& options) {
  return all(are_close("allclose", a, b, options)).item<bool>();
}

bool array_equal(const Tensor& a, const Tensor& b, const EqualOptions& options) {
  return a.shape() == b.shape() && all(options.equal_nan ? (a == b) | (isnan(a) & isnan(b)) : a == b).item<bool>();
}

}  // namespace tenure
