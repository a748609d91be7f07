#include <algorithm>

#include "base/error.hpp"
#include "library/ops/support.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/joining.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/polynomial.hpp"
#include "tenure/reduction.hpp"
#include "tenure/sampled.hpp"
#include "tenure/sorting.hpp"

namespace tenure {
namespace {

Tensor as_polynomial(std::string_view name, const Tensor& p) {
  if (p.ndim() > 1)
    fail<ValueError>("{}: a polynomial must be a vector, but its shape is {}", name, to_string(p.shape()));
  return atleast_1d(p);
}

/// With leading zeros, so that it is as long as `other`.
Tensor lengthened(std::string_view name, const Tensor& p, const Tensor& other) {
  return pad(as_polynomial(name, p), {{std::max<std::int64_t>(other.size() - p.size(), 0), 0}});
}

/// Without the leading coefficients that count as zero, but with at least one.
Tensor from_first(const Tensor& p, const Tensor& is_significant) {
  if (p.size() == 0) return pad(p, {{1, 0}});
  return p[slice(where(any(is_significant), argmax(is_significant), p.size() - 1).item<std::int64_t>(), std::nullopt)];
}

void check_order(std::string_view name, std::int64_t m) {
  if (m < 0) fail<ValueError>("{}: the order must not be negative, but it is {}", name, m);
}

/// `count` down to 1.
Tensor falling_powers(std::int64_t count, const Tensor& beside) { return count - ops::count_up(count, beside); }

}  // namespace

Tensor polyval(const Tensor& p, const Tensor& x) {
  ops::require_min_rank("polyval", p, 1);
  Tensor value = zeros_like(x);
  for (const Tensor& coefficient : unstack(p)) value = value * x + coefficient;
  return value;
}

Tensor polyadd(const Tensor& a, const Tensor& b) { return lengthened("polyadd", a, b) + lengthened("polyadd", b, a); }
Tensor polysub(const Tensor& a, const Tensor& b) { return lengthened("polysub", a, b) - lengthened("polysub", b, a); }

Tensor polymul(const Tensor& a, const Tensor& b) {
  // Floating coefficients differ so much in size that transforms would lose the small ones.
  const bool is_exact = !is_inexact(a.dtype()) && !is_inexact(b.dtype());
  return convolve(from_first(as_polynomial("polymul", a), a != 0), from_first(as_polynomial("polymul", b), b != 0),
                  "full", {.method = is_exact ? "auto" : "direct"});
}

std::pair<Tensor, Tensor> polydiv(const Tensor& u, const Tensor& v) {
  const Tensor divisor = ops::as_inexact("polydiv", as_polynomial("polydiv", v));
  const Tensor dividend = ops::as_inexact("polydiv", as_polynomial("polydiv", u));
  Tensor rest = astype(dividend, core::promote(dividend, divisor));
  const std::int64_t steps = u.size() - v.size() + 1;
  Tensor quotient = zeros({std::max<std::int64_t>(steps, 1)}, {rest.dtype(), rest.device()});
  for (std::int64_t step = 0; step < steps; ++step) {
    const Tensor factor = rest[step] / divisor[0];
    const Slice part = slice(step, step + v.size());
    quotient.set(step, factor);
    rest.set(part, rest[part] - factor * divisor);
  }
  return {quotient, from_first(rest, ~isclose(rest, 0))};
}

Tensor polyder(const Tensor& p, std::int64_t m) {
  check_order("polyder", m);
  Tensor result = as_polynomial("polyder", p);
  for (; m > 0 && result.size() > 0; --m) result = result[slice(0, -1)] * falling_powers(result.size() - 1, p);
  return result;
}

Tensor polyint(const Tensor& p, std::int64_t m) {
  check_order("polyint", m);
  check_shape("polyint", {m});
  Tensor result = as_polynomial("polyint", p);
  for (; m > 0; --m) result = pad(result / falling_powers(result.size(), p), {{0, 1}});
  return result;
}

Tensor poly(const Tensor& roots) {
  if (roots.ndim() > 1)
    fail<TypeError>("poly: takes a vector of roots, and not the shape {}", to_string(roots.shape()));
  const Tensor values = ops::as_inexact("poly", atleast_1d(roots));
  Tensor result = ones({1}, {values.dtype() == float16 ? float64 : values.dtype(), values.device()});
  for (const Tensor& root : unstack(values)) result = pad(result, {{0, 1}}) - root * pad(result, {{1, 0}});
  if (values.size() == 0) return reshape(real(result), {});
  return is_complex(values.dtype()) && array_equal(sort(values), sort(conj(values))) ? real(result) : result;
}

Tensor vander(const Tensor& x, const VanderOptions& options) {
  ops::require_rank("vander", x, 1);
  const std::int64_t columns = options.n.value_or(x.size());
  check_shape("vander", {x.size(), columns});
  const Tensor factors =
      where(ops::count_up(columns, x) == 0, 1, expand_dims(astype(x, result_type(x.dtype(), int64)), 1));
  const Tensor powers = cumulative_prod(factors, {.axis = 1});
  return options.increasing ? powers : fliplr(powers);
}

}  // namespace tenure
