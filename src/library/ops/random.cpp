// docs/random.md defines these results bit for bit, and programs rely on that.
#include "tenure/random.hpp"

#include <cmath>
#include <random>

#include "base/error.hpp"
#include "library/core/random_draws.hpp"
#include "library/ops/operands.hpp"
#include "tenure/elementwise.hpp"

namespace tenure::random {
namespace {

namespace draws = core::draws;
using core::WideInteger;

std::uint64_t fresh_seed() {
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint64_t>()(entropy);
}

/// Two independent `uint64` for each element.
class Words {
 public:
  template <class Options>
  Words(std::string_view name, const Shape& shape, const Options& options)
      : positions_(positions(name, shape, options.device)), seed_(options.seed ? *options.seed : fresh_seed()) {}

  Tensor first() const { return encrypted(positions_); }
  Tensor second() const { return encrypted(positions_ | draws::second_word_bit); }

 private:
  static Tensor positions(std::string_view name, const Shape& shape, const std::optional<Device>& device) {
    check_shape(name, shape);
    return astype(core::iota(shape, core::context_for(device)), uint64);
  }

  Tensor encrypted(const Tensor& counters) const {
    return ops::binary("random", ir::Op::Threefry, counters, seed_, uint64);
  }

  Tensor positions_;
  std::uint64_t seed_;
};

DType floating_result(std::string_view name, const std::optional<DType>& chosen) {
  const DType dtype = chosen.value_or(float64);
  if (!is_float(dtype)) fail<TypeError>("{}: the dtype must be real and floating, not {}", name, dtype_name(dtype));
  return dtype;
}

/// The next value of the dtype in the direction of `step`, which is 1 or -1.
double neighbour(DType dtype, double value, int step) {
  if (value == 0) return step * float_value(dtype, 1);
  const Bits bits = float_bits(dtype, value);
  return float_value(dtype, (value > 0) == (step > 0) ? bits + 1 : bits - 1);
}

double rounded(DType dtype, double value) { return float_value(dtype, float_bits(dtype, value)); }

/// In [0, count).
Tensor below(const Words& words, WideInteger count) {
  if (count == WideInteger{1} << 64) return words.first();
  const auto factor = static_cast<std::uint64_t>(count);
  if (factor <= draws::most_for_one_word) return draws::below_small(words.first(), factor);
  return draws::below_large(words.first(), words.second(), factor);
}

WideInteger integer_bound(const Scalar& bound) {
  if (is_inexact(core::natural_dtype(bound))) {
    fail<TypeError>("integers: the bounds must be integers, not {}", dtype_name(core::natural_dtype(bound)));
  }
  return core::real_part<WideInteger>(bound);
}

}  // namespace

Tensor uniform(const Shape& shape, const UniformOptions& options) {
  if (options.dtype && is_field(*options.dtype)) {
    if (options.low != 0 || options.high != 1) fail<TypeError>("uniform: {} has no bounds", dtype_name(*options.dtype));
    return integers(0, field_of(*options.dtype).modulus, shape, {options.seed, false, options.dtype, options.device});
  }
  const DType dtype = floating_result("uniform", options.dtype);
  const double low = options.low;
  const double high = options.high;
  const double largest = finfo(dtype).max;
  if (!(std::abs(low) <= largest && std::abs(high) <= largest && high - low <= finfo(compute_dtype(dtype)).max)) {
    fail<ValueError>("uniform: the bounds and their distance must be finite in {}: {} and {}", dtype_name(dtype), low,
                     high);
  }
  const double least = rounded(dtype, low) >= low ? rounded(dtype, low) : neighbour(dtype, rounded(dtype, low), 1);
  const double most = rounded(dtype, high) < high ? rounded(dtype, high) : neighbour(dtype, rounded(dtype, high), -1);
  if (least > most) fail<ValueError>("uniform: no {} is at least {} and below {}", dtype_name(dtype), low, high);
  const Tensor values =
      draws::fraction(Words("uniform", shape, options).first(), compute_dtype(dtype)) * (high - low) + low;
  // Rounding can leave the interval.
  return astype(clip(values, {.min = least, .max = most}), dtype);
}

Tensor normal(const Shape& shape, const NormalOptions& options) {
  const DType dtype = floating_result("normal", options.dtype);
  if (!(options.scale >= 0)) fail<ValueError>("normal: the scale must be at least 0, but it is {}", options.scale);
  const Tensor standard = draws::standard_normal(Words("normal", shape, options), compute_dtype(dtype));
  return astype(standard * options.scale + options.loc, dtype);
}

Tensor integers(Scalar low, Scalar high, const Shape& shape, const IntegersOptions& options) {
  const DType dtype = options.dtype.value_or(int64);
  if (is_inexact(dtype)) fail<TypeError>("integers: the dtype must be an integer or bool, not {}", dtype_name(dtype));
  if (is_field(dtype)) {
    const DType word = integer_bound(low) < 0 ? int64 : uint64;
    return astype(
        integers(low, high, as_words(dtype, shape).second, {options.seed, options.endpoint, word, options.device}),
        dtype);
  }
  const WideInteger least = integer_bound(low);
  const WideInteger most = integer_bound(high) - (options.endpoint ? 0 : 1);
  if (least > most) fail<ValueError>("integers: the range from {} to {} is empty", least, integer_bound(high));
  if (least < integer_value(dtype, lowest_bits(dtype)) || most > highest_bits(dtype)) {
    fail<OverflowError>("integers: the values from {} to {} do not all fit {}", least, most, dtype_name(dtype));
  }
  // The sum wraps, and so does the conversion.
  return astype(below(Words("integers", shape, options), most - least + 1) + static_cast<std::uint64_t>(least), dtype);
}

}  // namespace tenure::random
