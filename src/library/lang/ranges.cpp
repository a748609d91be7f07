#include "library/lang/ranges.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "base/dtype.hpp"

namespace tenure::lang {
namespace {

using ir::Op;
using Wide = Range::Wide;

constexpr int all_bits = 64;

Range product(const Range& a, const Range& b, const Range& whole) {
  const int zero_bits = std::min(a.zero_bits + b.zero_bits, all_bits);
  // Beyond this, a product of the ends could overflow.
  const Range safe = Range::of(int64);
  if (!a.is_within(safe) || !b.is_within(safe)) return {whole.low, whole.high, zero_bits};
  const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return {low, high, zero_bits};
}

Range either(const Range& a, const Range& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high), std::min(a.zero_bits, b.zero_bits)};
}

/// The range of the exact result, before any wrap-around.
Range binary(Op op, const Range& a, const Range& b, const Range& whole) {
  const int zero_bits = std::min(a.zero_bits, b.zero_bits);
  const bool is_fixed = b.low == b.high;
  switch (op) {
    case Op::Add: return {a.low + b.low, a.high + b.high, zero_bits};
    case Op::Sub: return {a.low - b.high, a.high - b.low, zero_bits};
    case Op::Mul: return product(a, b, whole);
    case Op::Minimum: return {std::min(a.low, b.low), std::min(a.high, b.high), zero_bits};
    case Op::Maximum: return {std::max(a.low, b.low), std::max(a.high, b.high), zero_bits};
    case Op::Div: return a.low >= 0 && b.low > 0 ? Range{a.low / b.high, a.high / b.low} : whole;
    case Op::Shr: return is_fixed ? Range{a.low >> b.low, a.high >> b.low} : whole;
    case Op::Shl:
      return is_fixed ? product(a, {Wide{1} << b.low, Wide{1} << b.low, static_cast<int>(b.low)}, whole) : whole;
    case Op::And:
      if (a.low < 0 && b.low < 0) return whole;
      return {0, std::min(a.low < 0 ? b.high : a.high, b.low < 0 ? a.high : b.high),
              std::max(a.zero_bits, b.zero_bits)};
    default: return whole;
  }
}

}  // namespace

Range Range::of(DType dtype) {
  if (!is_integer(dtype)) return {0, 1};
  return {integer_value(dtype, lowest_bits(dtype)), highest_bits(dtype)};
}

std::optional<std::int64_t> Range::only_value() const {
  if (low != high || high > std::numeric_limits<std::int64_t>::max()) return std::nullopt;
  return static_cast<std::int64_t>(low);
}

Range Ranges::of(const ir::Kernel& kernel, ir::ValueId id) {
  while (std::ssize(known_) <= id) {
    const ir::Instruction& instruction = kernel.code[known_.size()];
    const Range whole = Range::of(instruction.type.dtype);
    const DType source = ir::is_conversion(instruction.op) ? kernel[instruction.operands[0]].type.dtype : bool_;
    const bool has_unknown_source = is_inexact(source) || is_field(source);
    const Range exact = is_integer(instruction.type.dtype) && !has_unknown_source ? derive(instruction) : whole;
    known_.push_back(exact.is_within(whole) ? exact : Range{whole.low, whole.high, exact.zero_bits});
  }
  return known_[static_cast<std::size_t>(id)];
}

void Ranges::assume(const ir::Kernel& kernel, ir::ValueId id, const Range& range) {
  of(kernel, id);
  known_[static_cast<std::size_t>(id)] = range;
}

Range Ranges::derive(const ir::Instruction& instruction) const {
  const DType dtype = instruction.type.dtype;
  const auto operand = [&](std::size_t at) { return known_[static_cast<std::size_t>(instruction.operands[at])]; };
  switch (instruction.op) {
    case Op::Constant: {
      const Wide value =
          is_signed(dtype) ? Wide{integer_value(dtype, instruction.attribute)} : Wide{instruction.attribute};
      return {value, value, std::countr_zero(instruction.attribute)};
    }
    case Op::Cast:
    case Op::Convert: return operand(0);
    case Op::Neg: return {-operand(0).high, -operand(0).low, operand(0).zero_bits};
    case Op::Select: return either(operand(1), operand(2));
    default:
      if (!ir::is_elementwise(instruction.op) || ir::operand_count(instruction.op) != 2) return Range::of(dtype);
      return binary(instruction.op, operand(0), operand(1), Range::of(dtype));
  }
}

}  // namespace tenure::lang
