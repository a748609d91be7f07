#include "compiler/ir/bounds.hpp"

#include <algorithm>

#include "base/dtype.hpp"

namespace tenure::ir {
namespace {

using Bound = std::optional<std::uint64_t>;

/// Whether this is `a - a / b * b`, as a remainder is traced.
bool is_remainder(const Kernel& kernel, const Instruction& difference) {
  const Instruction& product = kernel[difference.operands[1]];
  if (product.op != Op::Mul) return false;
  const Instruction& quotient = kernel[product.operands[0]];
  return quotient.op == Op::Div && quotient.operands[0] == difference.operands[0] &&
         quotient.operands[1] == product.operands[1];
}

/// The bound of the exact result, which may be too large for the dtype.
Bound bound_before_wrapping(const Kernel& kernel, const Instruction& value, const UpperBounds& known) {
  const auto bound_of = [&](ValueId id) { return id == no_value ? Bound() : known[static_cast<std::size_t>(id)]; };
  const auto constant_of = [&](ValueId id) { return kernel[id].op == Op::Constant ? bound_of(id) : Bound(); };
  const Bound a = bound_of(value.operands[0]);
  const Bound b = bound_of(value.operands[1]);
  std::uint64_t result = 0;
  switch (value.op) {
    case Op::Constant: return value.attribute;
    case Op::ItemId: return kernel.group_size - 1;
    case Op::Convert: return a;
    case Op::Add: return a && b && !__builtin_add_overflow(*a, *b, &result) ? result : Bound();
    case Op::Mul: return a && b && !__builtin_mul_overflow(*a, *b, &result) ? result : Bound();
    case Op::And: return a && b ? std::min(*a, *b) : a ? a : b;
    case Op::Shr: return a ? *a >> (constant_of(value.operands[1]).value_or(0) % 64) : a;
    case Op::Div: {
      const Bound divisor = constant_of(value.operands[1]);
      return a && divisor > 0 ? *a / *divisor : Bound();
    }
    case Op::Sub: return a && is_remainder(kernel, value) ? a : Bound();
    default: return std::nullopt;
  }
}

}  // namespace

UpperBounds upper_bounds(const Kernel& kernel) {
  UpperBounds bounds;
  bounds.reserve(kernel.code.size());
  for (const Instruction& value : kernel.code) {
    const DType dtype = value.type.dtype;
    if (!is_integer(dtype) || value.type.lanes > 1 || !has_result(value.op)) {
      bounds.emplace_back();
      continue;
    }
    const Bound exact = bound_before_wrapping(kernel, value, bounds);
    const bool is_never_negative = is_unsigned(dtype) || value.op == Op::GroupId;
    bounds.push_back(exact && *exact <= highest_bits(dtype) ? exact
                     : is_never_negative                    ? highest_bits(dtype)
                                                            : Bound());
  }
  return bounds;
}

}  // namespace tenure::ir
