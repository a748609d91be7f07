#include "base/dtype.hpp"
#include "frontend/functions/entry.hpp"
#include "frontend/functions/value.hpp"
#include "tenure/field.hpp"

namespace tenure::table {
namespace {

Value call_field_info(Args args) {
  const std::optional<DType> own = dtype_in(args["type"]);
  const FieldInfo info = field_info(own ? *own : to_dtype(args["type"], args.role("type")));
  std::vector<Value> items;
  for (const Integer number :
       std::array<Integer, 5>{info.modulus, info.generator, info.two_adicity, info.degree, info.nonresidue})
    items.push_back({Number(number)});
  for (const DType dtype : {info.base, info.extension}) items.push_back({dtype});
  return {Sequence(Sequence::Kind::Tuple, std::move(items), &records::field_info)};
}

Value call_coefficients(Args args) { return tensor_to_value(coefficients(args.tensor())); }
Value call_from_coefficients(Args args) { return tensor_to_value(from_coefficients(args.tensor(), args.dtype())); }
Value call_partial_lagrange(Args args) { return tensor_to_value(mle::partial_lagrange(args.tensor("z"))); }
Value call_evaluate(Args args) { return tensor_to_value(mle::evaluate(args.tensor("v"), args.tensor("z"))); }
Value call_fold(Args args) { return tensor_to_value(mle::fold(args.tensor("v"), args.operand("b"))); }

Value call_fix_last_variable(Args args) {
  return tensor_to_value(mle::fix_last_variable(args.tensor("v"), args.operand("a"), {args.operand("padding")}));
}

}  // namespace

Entries field_entries() {
  return {
      {"field_info", "type, /", call_field_info,
       "The modulus, generator, two_adicity, degree, nonresidue, base and extension of a field."},
      {"coefficients", "x, /", call_coefficients,
       "An extension's elements as those of its base along a new last axis, with the constant term first."},
      {"from_coefficients", "x, /, dtype=None", call_from_coefficients,
       "The extension's elements whose coefficients lie along the last axis, with the constant term first."},
      {"mle.partial_lagrange", "z, /", call_partial_lagrange,
       "Entry i is the product over k of z[k] where that bit of i is set, else of 1 - z[k]. Bit 0 is the highest."},
      {"mle.evaluate", "v, z, /", call_evaluate,
       "The multilinear polynomial with the values v at the point z. Missing values count as zero."},
      {"mle.fix_last_variable", "v, a, /, *, padding=0", call_fix_last_variable,
       "(1 - a) * v[2i] + a * v[2i + 1] along the last axis. The padding follows an odd tail."},
      {"mle.fold", "v, b, /", call_fold, "v[2i] + b * v[2i + 1] along the last axis. A zero follows an odd tail."},
  };
}

}  // namespace tenure::table
