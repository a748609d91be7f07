// Elementwise functions that only integers have.

#include "base/error.hpp"
#include "library/ops/operands.hpp"
#include "library/ops/support.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/mathematics.hpp"

namespace tenure {
namespace {

/// Unsigned, so that it is right for the lowest integer too.
Tensor integer_magnitude(std::string_view name, const Tensor& x) {
  if (!is_integer(x.dtype())) fail<TypeError>("{}: not defined for {}", name, dtype_name(x.dtype()));
  return astype(abs(x), unsigned_like(x.dtype()));
}

Tensor common_divisor(std::string_view name, const Tensor& a, const Tensor& b) {
  return ops::binary(name, ir::Op::Gcd, a, b, a.dtype());
}

}  // namespace

Tensor gcd(const Operand& a, const Operand& b) {
  const auto [x, y] = ops::promoted_pair("gcd", a, b);
  return astype(common_divisor("gcd", integer_magnitude("gcd", x), integer_magnitude("gcd", y)), x.dtype());
}

Tensor lcm(const Operand& a, const Operand& b) {
  const auto [x, y] = ops::promoted_pair("lcm", a, b);
  const Tensor left = integer_magnitude("lcm", x);
  const Tensor right = integer_magnitude("lcm", y);
  return astype(floor_divide(left, common_divisor("lcm", left, right)) * right, x.dtype());
}

Tensor bitwise_count(const Tensor& x) {
  if (x.dtype() == bool_) return astype(x, uint8);
  Tensor counts = integer_magnitude("bitwise_count", x);
  // Each step adds neighbouring fields of `width` bits.
  for (int width = 1; width < bit_width(x.dtype()); width *= 2) {
    const Bits low_fields = highest_bits(counts.dtype()) / ((Bits{1} << width) + 1);
    counts = (counts & low_fields) + ((counts >> width) & low_fields);
  }
  return astype(counts, uint8);
}

}  // namespace tenure
