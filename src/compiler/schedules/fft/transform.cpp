#include "compiler/schedules/fft/transform.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <optional>

#include "base/dtype.hpp"
#include "base/field.hpp"

namespace tenure::schedules::fft {
namespace {

using Radices = std::vector<std::int64_t>;

/// `count` factors of at most `limit`, in descending order, of which the first is as small as it can be.
std::optional<Radices> balanced_factors(std::int64_t n, int count, std::int64_t limit) {
  if (count == 1) return n <= limit ? std::optional(Radices{n}) : std::nullopt;
  for (std::int64_t radix = 2; radix <= limit; ++radix) {
    std::optional<Radices> rest = n % radix == 0 ? balanced_factors(n / radix, count - 1, radix) : std::nullopt;
    if (!rest) continue;
    rest->insert(rest->begin(), radix);
    return rest;
  }
  return std::nullopt;
}

/// As few as the registers allow.
Radices radices_of(std::int64_t n, DType dtype, const ir::Target& target) {
  const std::int64_t limit = std::max<std::int64_t>(target.has_groups() ? usual_item_points(dtype) : 0, 10);
  Radices radices;
  for (const std::int64_t prime : {max_prime_radix, 29L, 23L, 19L, 17L, 13L, 11L}) {
    for (; prime > limit && n % prime == 0; n /= prime) radices.push_back(prime);
  }
  for (int count = 1; n > 1 || radices.empty(); ++count) {
    const std::optional<Radices> rest = balanced_factors(n, count, limit);
    if (!rest) continue;
    radices.insert(radices.end(), rest->begin(), rest->end());
    break;
  }
  return radices;
}

}  // namespace

bool is_smooth(std::int64_t n) {
  for (std::int64_t factor = 2; factor <= max_prime_radix; ++factor) {
    while (n % factor == 0) n /= factor;
  }
  return n == 1;
}

std::int64_t bit_reversed(std::int64_t k, std::int64_t count) {
  std::int64_t reversed = 0;
  for (; count > 1; count /= 2, k /= 2) reversed = 2 * reversed + k % 2;
  return reversed;
}

std::string_view Transform::name() const {
  if (is_field(dtype)) return is_inverse ? "intt" : "ntt";
  if (kind == Kind::Plain) return is_inverse ? "ifft" : "fft";
  return is_inverse ? "irfft" : "rfft";
}

void Transform::add_to(KeyBuilder& key) const {
  key.add(KeyBuilder::packed(kind, dtype, is_inverse, is_bit_reversed), length, std::bit_cast<std::uint64_t>(scale));
}

std::vector<Pass> passes_of(const Transform& transform, const ir::Target& target) {
  const std::int64_t n = transform.points();
  std::vector<Pass> passes;
  std::int64_t span = 1;
  std::int64_t first = transform.kind == Transform::Kind::Plain ? 0 : n + 1;
  for (const std::int64_t radix : radices_of(n, transform.dtype, target)) {
    // Neighbouring items read neighbouring twiddles, and a CPU thread those of one butterfly.
    const bool is_spread = target.has_groups();
    passes.push_back({radix, n / radix, span, first, is_spread ? span : 1, is_spread ? 1 : radix - 1});
    first += (radix - 1) * span;
    span *= radix;
  }
  return passes;
}

RootPowers twiddle_table(const Transform& transform, const ir::Target& target) {
  const std::int64_t n = transform.length;
  const std::int64_t order = 4 * n;
  std::vector<std::int64_t> table;
  if (transform.kind != Transform::Kind::Plain) {
    for (std::int64_t k = 0; k <= n / 2; ++k) table.push_back(4 * k + n);
  }
  for (const Pass& pass : passes_of(transform, target)) {
    table.resize(pass.first_twiddle + (pass.radix - 1) * pass.span);
    for (std::int64_t q = 1; q < pass.radix; ++q) {
      for (std::int64_t k = 0; k < pass.span; ++k) {
        table[pass.first_twiddle + (q - 1) * pass.point_stride + k * pass.butterfly_stride] =
            q * k * (order / (pass.span * pass.radix));
      }
    }
  }
  if (transform.is_inverse && is_field(transform.dtype)) std::ranges::transform(table, table.begin(), std::negate());
  // An input of a kernel is never empty.
  if (table.empty()) table.push_back(0);
  return {std::move(table), order};
}

}  // namespace tenure::schedules::fft
