#include "frontend/functions/records.hpp"
#include "frontend/functions/row.hpp"
#include "tenure/field.hpp"

namespace tenure::functions {
namespace {

FieldInfo python_field_info(DTypeOf type) { return field_info(type.dtype); }

Tensor python_powers(const Given<"_ArrayLike">& x, std::int64_t n, const CreateOptions& options) {
  return powers(to_tensor(x.value, x.name, options), n);
}

}  // namespace

Entries field_entries() {
  return {
      row("field_info", python_field_info, "type, /",
          "The modulus, generator, two_adicity, degree, nonresidue, base and extension of a field."),
      row("coefficients", coefficients, "x, /",
          "An extension's elements as those of its base along a new last axis, with the constant term first."),
      row("from_coefficients", from_coefficients, "x, /, dtype=None",
          "The extension's elements whose coefficients lie along the last axis, with the constant term first."),
      row("powers", python_powers, "x, n, /, *, dtype=None, device=None",
          "A field's elements to the powers from 0 to below n, along a new last axis."),
      row("bit_reverse", bit_reverse, "x, axis=-1",
          "x with element k at the position whose bits are those of k in reverse."),
      row("ntt", ntt, "x, axis=-1, *, inverse=False, shift=1, bit_reversed=False",
          "At k, the polynomial with the coefficients x at shift * w**k, where w is the root of unity of their count."),
      row("low_degree_extension", low_degree_extension, "x, blowup, axis=-1, *, shift=None, bit_reversed=False",
          "From a polynomial's values on a subgroup, those on shift times the one that is blowup times as large."),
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
