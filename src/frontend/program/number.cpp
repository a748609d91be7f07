#include "frontend/program/number.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/error.hpp"

namespace tenure::program {
namespace {

bool either_real(const Number& a, const Number& b) { return is_real(a) || is_real(b); }

Integer checked_product(Integer a, Integer b) {
  Integer product = 0;
  if (__builtin_mul_overflow(a, b, &product)) functions::reject_huge_integer();
  return product;
}

Integer checked_power(Integer base, Integer exponent) {
  Integer result = 1;
  while (exponent > 0) {
    if (exponent % 2 == 1) result = checked_product(result, base);
    exponent /= 2;
    if (exponent > 0) base = checked_product(base, base);
  }
  return result;
}

Integer bits_of(const Number& number) {
  if (is_real(number))
    fail<TypeError>("bitwise operations need integers or bools, not the float {}", real_value(number));
  return integer_value(number);
}

Integer shift_count(const Number& number) {
  const Integer count = bits_of(number);
  if (count < 0) fail<ValueError>("the shift count is negative");
  return count;
}

template <class Compare>
Number compare(const Number& a, const Number& b, Compare holds) {
  return either_real(a, b) ? holds(real_value(a), real_value(b)) : holds(integer_value(a), integer_value(b));
}

template <class Combine>
Number combine_bits(const Number& a, const Number& b, Combine combine) {
  const Integer bits = combine(bits_of(a), bits_of(b));
  if (std::holds_alternative<bool>(a) && std::holds_alternative<bool>(b)) return bits != 0;
  return bits;
}

}  // namespace

namespace host {

Number add(const Number& a, const Number& b) {
  if (either_real(a, b)) return real_value(a) + real_value(b);
  Integer sum = 0;
  if (__builtin_add_overflow(integer_value(a), integer_value(b), &sum)) functions::reject_huge_integer();
  return sum;
}

Number subtract(const Number& a, const Number& b) {
  if (either_real(a, b)) return real_value(a) - real_value(b);
  Integer difference = 0;
  if (__builtin_sub_overflow(integer_value(a), integer_value(b), &difference)) functions::reject_huge_integer();
  return difference;
}

Number multiply(const Number& a, const Number& b) {
  if (either_real(a, b)) return real_value(a) * real_value(b);
  return checked_product(integer_value(a), integer_value(b));
}

Number divide(const Number& a, const Number& b) { return real_value(a) / real_value(b); }

Number floor_divide(const Number& a, const Number& b) {
  if (either_real(a, b)) {
    const double dividend = real_value(a);
    const double divisor = real_value(b);
    if (divisor == 0 || std::isinf(dividend) || std::isinf(divisor)) return dividend / divisor;
    // Flooring the rounded quotient would make `1 // 0.1` ten. It is nine, as 0.1 is a little over a tenth.
    const double rest = std::fmod(dividend, divisor);
    const double quotient =
        std::round((dividend - rest) / divisor) - (rest != 0 && (rest < 0) != (divisor < 0) ? 1 : 0);
    return quotient == 0 ? std::copysign(0.0, dividend / divisor) : quotient;
  }
  const Integer dividend = integer_value(a);
  const Integer divisor = integer_value(b);
  if (divisor == 0 || divisor == -1) return checked_product(dividend, divisor);
  return dividend / divisor - (dividend % divisor != 0 && (dividend < 0) != (divisor < 0) ? 1 : 0);
}

Number remainder(const Number& a, const Number& b) {
  if (either_real(a, b)) {
    const double divisor = real_value(b);
    const double rest = std::fmod(real_value(a), divisor);
    if (rest == 0) return std::copysign(0.0, divisor);
    return (rest < 0) != (divisor < 0) ? rest + divisor : rest;
  }
  const Integer divisor = integer_value(b);
  if (divisor == 0 || divisor == -1) return Integer{0};
  const Integer rest = integer_value(a) % divisor;
  return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

Number pow(const Number& a, const Number& b) {
  if (either_real(a, b) || integer_value(b) < 0) return std::pow(real_value(a), real_value(b));
  return checked_power(integer_value(a), integer_value(b));
}

Number minimum(const Number& a, const Number& b) {
  return is_nonzero(less_equal(a, b)) || is_nonzero(isnan(a)) ? promoted(a, b) : promoted(b, a);
}

Number maximum(const Number& a, const Number& b) {
  return is_nonzero(greater_equal(a, b)) || is_nonzero(isnan(a)) ? promoted(a, b) : promoted(b, a);
}

Number logaddexp(const Number& a, const Number& b) {
  const double larger = real_value(maximum(a, b));
  const double smaller = real_value(minimum(a, b));
  // Equal infinities have no difference.
  return larger + std::log1p(smaller == larger ? 1 : std::exp(smaller - larger));
}

Number sign(const Number& x) {
  if (is_nonzero(isnan(x))) return x;
  return promoted(Integer{real_value(x) > 0 ? 1 : real_value(x) < 0 ? -1 : 0}, x);
}

Number reciprocal(const Number& x) {
  if (is_real(x)) return 1 / real_value(x);
  return std::abs(real_value(x)) == 1 ? integer_value(x) : Integer{0};
}

Number negative(const Number& x) { return is_real(x) ? Number(-real_value(x)) : subtract(Integer{0}, x); }
Number positive(const Number& x) { return promoted(x, Integer{0}); }
Number abs(const Number& x) { return std::signbit(real_value(x)) ? negative(x) : positive(x); }
Number square(const Number& x) { return multiply(x, x); }
Number signbit(const Number& x) { return std::signbit(real_value(x)); }
Number rsqrt(const Number& x) { return 1 / std::sqrt(real_value(x)); }
Number isnan(const Number& x) { return std::isnan(real_value(x)); }
Number isinf(const Number& x) { return std::isinf(real_value(x)); }
Number isfinite(const Number& x) { return std::isfinite(real_value(x)); }

Number equal(const Number& a, const Number& b) { return compare(a, b, std::equal_to()); }
Number not_equal(const Number& a, const Number& b) { return compare(a, b, std::not_equal_to()); }
Number less(const Number& a, const Number& b) { return compare(a, b, std::less()); }
Number less_equal(const Number& a, const Number& b) { return compare(a, b, std::less_equal()); }
Number greater(const Number& a, const Number& b) { return compare(a, b, std::greater()); }
Number greater_equal(const Number& a, const Number& b) { return compare(a, b, std::greater_equal()); }

Number logical_and(const Number& a, const Number& b) { return is_nonzero(a) && is_nonzero(b); }
Number logical_or(const Number& a, const Number& b) { return is_nonzero(a) || is_nonzero(b); }
Number logical_xor(const Number& a, const Number& b) { return is_nonzero(a) != is_nonzero(b); }
Number logical_not(const Number& x) { return !is_nonzero(x); }

Number bitwise_and(const Number& a, const Number& b) { return combine_bits(a, b, std::bit_and()); }
Number bitwise_or(const Number& a, const Number& b) { return combine_bits(a, b, std::bit_or()); }
Number bitwise_xor(const Number& a, const Number& b) { return combine_bits(a, b, std::bit_xor()); }
Number bitwise_invert(const Number& x) { return std::holds_alternative<bool>(x) ? logical_not(x) : ~bits_of(x); }

Number left_shift(const Number& a, const Number& b) {
  const Integer count = shift_count(b);
  return bits_of(a) == 0 ? Integer{0} : checked_product(bits_of(a), checked_power(2, count));
}

Number right_shift(const Number& a, const Number& b) { return bits_of(a) >> std::min<Integer>(shift_count(b), 127); }

Number promoted(const Number& chosen, const Number& other) {
  if (is_real(chosen) || std::holds_alternative<bool>(other)) return chosen;
  return is_real(other) ? Number(real_value(chosen)) : Number(integer_value(chosen));
}

}  // namespace host
}  // namespace tenure::program
