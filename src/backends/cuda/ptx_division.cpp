#include "backends/cuda/ptx_division.hpp"

#include <bit>

#include "base/dtype.hpp"

namespace tenure::cuda {
namespace {

using ir::Op;

__extension__ using Uint128 = unsigned __int128;

/// Division by a constant of 2 or more, as a multiplication by its rounded reciprocal. The method is Granlund and
/// Montgomery's ("Division by invariant integers using multiplication", 1994).
class ConstantDivisor {
 public:
  ConstantDivisor(PtxBody& body, DType dtype, std::uint64_t divisor)
      : body_(body),
        signed_(signed_like(dtype)),
        unsigned_(unsigned_like(dtype)),
        width_(bit_width(dtype)),
        divisor_(divisor),
        log_(static_cast<int>(std::bit_width(divisor - 1))) {}

  std::string divide_unsigned(const std::string& n) {
    if (std::has_single_bit(divisor_)) return as_unsigned("shr", n, log_);
    const Uint128 excess = (Uint128{1} << log_) - divisor_;
    const std::string high = as_unsigned("mul.hi", n, literal(unsigned_, (excess << width_) / divisor_ + 1));
    return as_unsigned("shr", as_unsigned("add", high, as_unsigned("shr", as_unsigned("sub", n, high), 1)), log_ - 1);
  }

  /// For a dividend whose top bit is clear, the reciprocal fits one word.
  std::string divide_non_negative(const std::string& n) {
    if (std::has_single_bit(divisor_)) return as_unsigned("shr", n, log_);
    return as_unsigned("shr", as_unsigned("mul.hi", n, literal(unsigned_, short_reciprocal())), log_ - 1);
  }

  std::string divide_signed(const std::string& n) {
    const std::string sign = as_signed("shr", n, width_ - 1);
    if (std::has_single_bit(divisor_))
      return as_signed("shr", as_signed("add", n, as_unsigned("shr", sign, width_ - log_)), log_);
    const std::string high = as_signed("add", as_signed("mul.hi", n, literal(signed_, short_reciprocal())), n);
    return as_signed("sub", as_signed("shr", high, log_ - 1), sign);
  }

 private:
  Uint128 short_reciprocal() const { return (Uint128{1} << (width_ + log_ - 1)) / divisor_ + 1; }

  static std::string literal(DType dtype, Uint128 value) {
    return ptx_literal(dtype, integer_bits(dtype, static_cast<std::int64_t>(value)));
  }

  std::string as_unsigned(std::string_view name, const auto&... operands) {
    return body_.compute(unsigned_, formatted("{}.{}", name, ptx_type(unsigned_)), operands...);
  }

  std::string as_signed(std::string_view name, const auto&... operands) {
    return body_.compute(signed_, formatted("{}.{}", name, ptx_type(signed_)), operands...);
  }

  PtxBody& body_;
  DType signed_;
  DType unsigned_;
  int width_;
  std::uint64_t divisor_;
  /// The divisor's base-2 logarithm, rounded up.
  int log_;
};

/// The routine for 64 bits is several times as long as that for 32, and most operands are too small to need it.
std::string divide_wide(PtxBody& body, DType dtype, const std::string& a, const std::string& b) {
  const auto [a_low, a_high] = body.split(a);
  const auto [b_low, b_high] = body.split(b);
  const std::string is_small = body.compute(bool_, "setp.eq.u32", body.compute(uint32, "or.b32", a_high, b_high), 0);
  const std::string small = body.new_label();
  const std::string end = body.new_label();
  body.add("@{} bra {}", is_small, small);
  std::string quotient = body.compute(dtype, "div." + ptx_type(dtype), a, b);
  body.add("bra {}", end);
  body.place(small);
  body.add("cvt.u64.u32 {}, {}", quotient, body.compute(uint32, "div.u32", a_low, b_low));
  body.place(end);
  return quotient;
}

}  // namespace

std::string emit_integer_division(PtxBody& body, const ir::Instruction& division) {
  const ir::Kernel& kernel = body.kernel();
  const auto [a, b, unused] = division.operands;
  const DType dtype = register_dtype(division.type.dtype);
  if (kernel[b].op == Op::Constant && body.upper_bound(b) && kernel[b].attribute >= 2) {
    ConstantDivisor divisor(body, dtype, kernel[b].attribute);
    if (!is_signed(dtype)) return divisor.divide_unsigned(body[a]);
    return body.upper_bound(a) ? divisor.divide_non_negative(body[a]) : divisor.divide_signed(body[a]);
  }
  if (itemsize(dtype) == 8) return divide_wide(body, dtype, body[a], body[b]);
  return body.compute(dtype, "div." + ptx_type(dtype), body[a], body[b]);
}

}  // namespace tenure::cuda
