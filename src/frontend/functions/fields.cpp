#include "frontend/functions/records.hpp"
#include "frontend/functions/row.hpp"
#include "tenure/field.hpp"

namespace tenure::functions {
namespace {

FieldInfo python_field_info(DTypeOf type) { return field_info(type.dtype); }

}  // namespace

Entries field_entries() {
  return {
      row("field_info", python_field_info, "type, /",
          "The modulus, generator, two_adicity, degree, nonresidue, base and extension of a field."),
      row("coefficients", coefficients, "x, /",
          "An extension's elements as those of its base along a new last axis, with the constant term first."),
      row("from_coefficients", from_coefficients, "x, /, dtype=None",
          "The extension's elements whose coefficients lie along the last axis, with the constant term first."),
      row("mle.partial_lagrange", mle::partial_lagrange, "z, /",
          "Entry i is the product over k of z[k] where that bit of i is set, else of 1 - z[k]. Bit 0 is the highest."),
      row("mle.evaluate", mle::evaluate, "v, z, /",
          "The multilinear polynomial with the values v at the point z. Missing values count as zero."),
      row("mle.fix_last_variable", mle::fix_last_variable, "v, a, /, *, padding=0",
          "(1 - a) * v[2i] + a * v[2i + 1] along the last axis. The padding follows an odd tail."),
      row("mle.fold", mle::fold, "v, b, /", "v[2i] + b * v[2i + 1] along the last axis. A zero follows an odd tail."),
  };
}

}  // namespace tenure::functions
