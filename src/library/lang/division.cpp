#include "library/lang/division.hpp"

#include <bit>

#include "library/lang/tracer.hpp"

namespace tenure::lang {
namespace {

using ir::Op;
using tracing::apply;

Range range_of(const tracing::Value& value) { return Tracer::current().range(value); }

/// The base-2 logarithm of the divisor, if that is known to be a power of two.
std::optional<int> exponent_of(const tracing::Value& divisor) {
  const std::int64_t value = range_of(divisor).only_value().value_or(0);
  if (value <= 0 || !std::has_single_bit(static_cast<std::uint64_t>(value))) return std::nullopt;
  return std::countr_zero(static_cast<std::uint64_t>(value));
}

bool is_plain(const tracing::Value& a, const tracing::Value& b) { return range_of(a).low >= 0 && range_of(b).low > 0; }
bool have_no_sign(const tracing::Value& a, const tracing::Value& b) {
  return range_of(a).low >= 0 && range_of(b).low >= 0;
}

tracing::Value rounds_down(const tracing::Value& a, const tracing::Value& b, const tracing::Value& rest) {
  return (rest != 0) & ((a ^ b) < 0);
}

}  // namespace

tracing::Value floor_quotient(const tracing::Value& a, const tracing::Value& b) {
  if (const std::optional<int> exponent = exponent_of(b)) return a >> *exponent;
  if (!is_plain(a, b)) return apply(Op::FloorDivide, {a, b});
  const DType dtype =
      range_of(a).is_within(Range::of(uint32)) && range_of(b).is_within(Range::of(uint32)) ? uint32 : uint64;
  // On the CPU, inactive vector lanes may hold values outside the known range, and must not divide by zero.
  const std::optional<std::int64_t> known = range_of(b).only_value();
  const tracing::Value divisor = known ? tracing::constant(dtype, *known) : apply(Op::Maximum, {convert(b, dtype), 1});
  return convert(apply(Op::Div, {convert(a, dtype), divisor}), a.dtype());
}

tracing::Value floor_remainder(const tracing::Value& a, const tracing::Value& b) {
  if (const std::optional<int> exponent = exponent_of(b))
    return apply(Op::And, {a, (std::int64_t{1} << *exponent) - 1});
  const Range divisor = range_of(b);
  const tracing::Value rest = is_plain(a, b) ? a - floor_quotient(a, b) * b : apply(Op::Remainder, {a, b});
  if (divisor.low >= 0) Tracer::current().assume(rest, {0, std::max<Range::Wide>(divisor.high - 1, 0)});
  return rest;
}

tracing::Value truncated_quotient(const tracing::Value& a, const tracing::Value& b) {
  const tracing::Value quotient = floor_quotient(a, b);
  return have_no_sign(a, b) ? quotient : quotient + convert(rounds_down(a, b, floor_remainder(a, b)), a.dtype());
}

tracing::Value truncated_remainder(const tracing::Value& a, const tracing::Value& b) {
  const tracing::Value rest = floor_remainder(a, b);
  return have_no_sign(a, b) ? rest : select(rounds_down(a, b, rest), rest - b, rest);
}

}  // namespace tenure::lang
