#pragma once

#include "library/core/elementwise_rules.hpp"
#include "library/ops/support.hpp"

// Takes tensors and numbers, promotes and broadcasts them, and records an elementwise op on them.

namespace tenure::ops {

/// Records a function of library/core/elementwise_rules.hpp.
Tensor apply_rule(RuleName rule, const Tensor& x);
Tensor apply_rule(RuleName rule, const Operand& a, const Operand& b);
/// The dtype that it computes in.
DType dtype_for(RuleName rule, const Operand& a, const Operand& b);

/// Converts both operands to `dtype` and broadcasts them. Throws TypeError if `op` does not take the dtype.
Tensor binary(std::string_view operation, ir::Op op, const Operand& a, const Operand& b, DType dtype);
/// Converts `x` to `dtype` first.
Tensor unary(std::string_view operation, ir::Op op, const Tensor& x, DType dtype);

/// Whether it is the integer 1, and no tensor.
inline bool is_one(const Operand& x) { return x.scalar() != nullptr && x.scalar()->value() == Scalar(1).value(); }

/// The operand that is a tensor, after checking that there is one and that two are on one device.
const Tensor& tensor_among(std::string_view operation, const Operand& a, const Operand& b);
/// The operand with that dtype, on the device of `beside`.
Tensor as_tensor(std::string_view operation, const Operand& operand, DType dtype, const Tensor& beside);
/// Both operands as tensors of `dtype`, by default their common one. Throws unless their shapes broadcast.
std::pair<Tensor, Tensor> promoted_pair(std::string_view operation, const Operand& a, const Operand& b,
                                        std::optional<DType> dtype = std::nullopt);

}  // namespace tenure::ops
