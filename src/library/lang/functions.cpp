// The operators and the math library, by name.
#include <cmath>
#include <unordered_map>

#include "library/core/elementwise_rules.hpp"
#include "library/core/scalars.hpp"
#include "library/lang/division.hpp"
#include "library/lang/promotion.hpp"
#include "library/lang/tracer.hpp"

namespace tenure::lang {
namespace {

using detail::Access;
using ir::Op;
using tracing::apply;
using Traced = tracing::Value;
using Operands = std::span<const Traced>;

using core::Promotion;

struct Function {
  /// Decides which dtypes the function accepts. If `trace` is null, it is also the op that is emitted.
  Op op = Op::Copy;
  Promotion promotion = Promotion::Common;
  Traced (*trace)(Operands x) = nullptr;
  int operand_count = ir::operand_count(op);
};

Traced part(Op op, const Traced& z) { return tracing::emit(op, {part_dtype(z.dtype())}, {z}); }

Traced from_parts(const Traced& real, const Traced& imaginary) {
  const DType dtype = compute_dtype(real.dtype());
  const Traced first = convert(real, dtype);
  return tracing::emit(Op::Complex, {result_type(dtype, complex64)}, {first, convert(imaginary, dtype)});
}

Traced round_if_inexact(Op op, const Traced& x) {
  if (is_inexact(x.dtype()) && !ir::accepts(op, x.dtype()))
    refuse<TypeError>("only `round` is defined for {}", dtype_name(x.dtype()));
  return is_inexact(x.dtype()) ? apply(op, {x}) : x;
}

template <Op fast, Op safe>
Traced shift(Operands x) {
  const std::int64_t count = Tracer::current().range(x[1]).only_value().value_or(-1);
  return count >= 0 && count < bit_width(x[0].dtype()) ? apply(fast, {x[0], count}) : apply(safe, {x[0], x[1]});
}

template <Traced (*on_integers)(const Traced&, const Traced&), Op on_floats>
Traced division(Operands x) {
  return is_integer(x[0].dtype()) ? on_integers(x[0], x[1]) : apply(on_floats, {x[0], x[1]});
}

Traced multiply_add(Operands x) {
  return is_float(x[0].dtype()) ? tracing::multiply_add(x[0], x[1], x[2]) : x[0] * x[1] + x[2];
}

Traced absolute(Operands x) { return is_complex(x[0].dtype()) ? part(Op::Modulus, x[0]) : apply(Op::Abs, {x[0]}); }

Traced is_infinite(const Traced& x) {
  if (!is_complex(x.dtype())) return is_float(x.dtype()) ? fabs(x) == HUGE_VAL : tracing::constant(bool_, false);
  const Traced real = is_infinite(part(Op::Real, x));
  return real | is_infinite(part(Op::Imag, x));
}

Traced conjugate(Operands x) {
  if (!is_complex(x[0].dtype())) return x[0];
  const Traced real = part(Op::Real, x[0]);
  return from_parts(real, -part(Op::Imag, x[0]));
}

/// Sums the bits in pairs, then in nibbles, then in bytes.
Traced bit_count(Operands x) {
  const DType dtype = itemsize(x[0].dtype()) == 8 ? uint64 : uint32;
  const auto repeated = [](std::uint64_t byte) { return Traced(byte * 0x0101010101010101); };
  Traced bits = convert(bitcast(x[0], unsigned_like(x[0].dtype())), dtype);
  bits = bits - ((bits >> 1) & repeated(0x55));
  const Traced low = bits & repeated(0x33);
  bits = low + ((bits >> 2) & repeated(0x33));
  bits = (bits + (bits >> 4)) & repeated(0x0f);
  return convert(bits * repeated(1) >> (bit_width(dtype) - 8), int32);
}

using Functions = std::unordered_map<std::string_view, Function>;

Functions make_functions() {
  using enum Promotion;
  // The functions that are not in the shared table of rules, because tensors lack them or compose them from other
  // operations.
  Functions all = {
      {"quotient", {Op::Div, Arithmetic, division<truncated_quotient, Op::Div>}},
      {"fmod", {Op::Remainder, Arithmetic, division<truncated_remainder, Op::Fmod>}},
      {"fma", {Op::Mul, Arithmetic, multiply_add, 3}},
      {"abs", {Op::Neg, Arithmetic, absolute}},
      {"bit_count", {Op::Shr, Arithmetic, bit_count, 1}},
      {"where", {Op::Select}},
      {"threefry", {Op::Threefry}},
      {"rsqrt", {Op::Rsqrt, Floating}},
      {"isnan", {Op::Copy, Common, [](Operands x) { return is_nan(x[0]); }}},
      {"isinf", {Op::Copy, Common, [](Operands x) { return is_infinite(x[0]); }}},
      {"isfinite",
       {Op::Copy, Arithmetic,
        [](Operands x) {
          return ~is_nan(apply(Op::Sub, {x[0], x[0]}));
        }}},
      {"real", {Op::Copy, Common, [](Operands x) { return is_complex(x[0].dtype()) ? part(Op::Real, x[0]) : x[0]; }}},
      {"imag",
       {Op::Copy, Common,
        [](Operands x) {
          return is_complex(x[0].dtype()) ? part(Op::Imag, x[0]) : tracing::constant(x[0].dtype(), 0);
        }}},
      {"conj", {Op::Copy, Common, conjugate}},
      {"complex_from_parts", {Op::Complex, Floating, [](Operands x) { return from_parts(x[0], x[1]); }}},
  };
  for (const core::ElementwiseRule& rule : core::elementwise_rules) all[rule.name] = {rule.op, rule.promotion};
  // These have faster forms where the tracer knows the ranges of the operands.
  all.at("floor_divide").trace = division<floor_quotient, Op::FloorDivide>;
  all.at("remainder").trace = division<floor_remainder, Op::Remainder>;
  all.at("bitwise_left_shift").trace = shift<Op::Shl, Op::ShiftLeft>;
  all.at("bitwise_right_shift").trace = shift<Op::Shr, Op::ShiftRight>;
  return all;
}

const Functions& functions() {
  static const Functions& all = *new Functions(make_functions());
  return all;
}

/// Whether a weak integer may be out of range for the dtype. If so, the comparison is done in `int64`.
bool may_not_fit(const Value& scalar, DType dtype) {
  if (Access::kind(scalar) == Access::Kind::Argument) return true;
  return Access::kind(scalar) == Access::Kind::Number && !core::fits(Access::number(scalar), dtype);
}

/// As for tensors, small constant exponents are expanded into multiplications.
std::optional<Traced> simple_power(const Traced& base, const Value& exponent) {
  if (Access::kind(exponent) != Access::Kind::Number || is_narrow_float(base.dtype())) return std::nullopt;
  const Scalar& number = Access::number(exponent);
  const double power = core::imaginary_part(number) == 0 ? core::to_double(number) : 0;
  if (power == 1) return base;
  if (power != 2 && power != 3 && power != 4) return std::nullopt;
  const Traced square = base * base;
  return power == 2 ? square : square * (power == 3 ? base : square);
}

Value field_power(const Value& base, const Value& exponent) {
  Tracer& tracer = Tracer::current();
  const DType given = tracer.dtype(exponent);
  if (!is_integer(given)) refuse<TypeError>("a field's exponent must be an integer, not {}", dtype_name(given));
  Traced x = tracer.typed(base, tracer.dtype(base));
  if (const std::optional<Traced> simple = simple_power(x, exponent)) return tracer.wrap(*simple);
  Traced count = tracer.typed(exponent, given);
  if (tracer.range(count).low < 0) {
    x = select(count < 0, apply(Op::Div, {1, x}), x);
    count = apply(Op::Abs, {convert(count, int64)});
  }
  return tracer.wrap(apply(Op::FieldPow, {convert(count, uint64), x}));
}

Value call_on_scalars(std::string_view name, const Function& function, std::span<const Value> scalars) {
  Tracer& tracer = Tracer::current();
  const std::size_t first = function.op == Op::Select ? 1 : 0;
  if (name == "pow" && is_field(tracer.dtype(scalars[0]))) return field_power(scalars[0], scalars[1]);
  Promoted common = promote(name, scalars.subspan(first));
  const Promotion promotion = function.promotion;
  if ((promotion == Promotion::Arithmetic || promotion == Promotion::AtLeastInteger) && common.dtype == bool_)
    common = {int32};
  if ((promotion == Promotion::Floating || promotion == Promotion::Quotient) && !is_inexact(common.dtype) &&
      !is_field(common.dtype))
    common = {float64, true};
  if (ir::is_comparison(function.op) && is_integer(common.dtype) && itemsize(common.dtype) < 8 &&
      (may_not_fit(scalars[0], common.dtype) || may_not_fit(scalars[1], common.dtype))) {
    common = {int64};
  }
  const core::ElementwiseRule* rule = core::find_rule(name);
  const Op op = rule != nullptr ? rule->op_for(common.dtype) : function.op;
  const bool rounds = promotion == Promotion::Rounding;
  const bool needs_reals = rounds || name == "abs" || (op == Op::Copy && function.trace != nullptr);
  if ((!rounds && !ir::accepts(op, common.dtype)) || (needs_reals && is_field(common.dtype)))
    refuse<TypeError>("{} is not defined for {}", name, dtype_name(common.dtype));

  std::array<Traced, 3> x;
  for (std::size_t at = 0; at < scalars.size(); ++at)
    x[at] = tracer.typed(scalars[at], at < first ? bool_ : common.dtype);
  std::optional<Traced> result = name == "pow" ? simple_power(x[0], scalars[1]) : std::nullopt;
  if (!result) {
    result = function.trace != nullptr ? function.trace(x)
             : rounds                  ? round_if_inexact(op, x[0])
             : scalars.size() == 1     ? apply(op, {x[0]})
             : scalars.size() == 2     ? apply(op, {x[0], x[1]})
                                       : apply(op, {x[0], x[1], x[2]});
  }
  return tracer.wrap(*result, common.is_weak && is_inexact(result->dtype()));
}

}  // namespace

namespace detail {

Value call(std::string_view name, std::span<const Value> operands) {
  const auto found = functions().find(name);
  ensure(found != functions().end() && found->second.operand_count == std::ssize(operands),
         "a function of `lang` is in its table");
  int lanes = 1;
  for (const Value& operand : operands) {
    if (lanes != 1 && operand.lanes() != 1 && operand.lanes() != lanes)
      refuse<TypeError>("{}: the vectors have {} and {} lanes", name, lanes, operand.lanes());
    lanes = std::max(lanes, operand.lanes());
  }
  if (lanes == 1) return call_on_scalars(name, found->second, operands);
  return for_lanes(lanes, [&](int lane) {
    std::vector<Value> scalars;
    for (const Value& operand : operands) scalars.push_back(Access::lane(operand, lane));
    return call_on_scalars(name, found->second, scalars);
  });
}

Value call(std::string_view name, std::initializer_list<Value> operands) {
  return call(name, std::span(operands.begin(), operands.size()));
}

}  // namespace detail
}  // namespace tenure::lang
