#include "tenure/random.hpp"

#include <algorithm>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "frontend/functions/row.hpp"

namespace tenure::functions {
namespace {

using Seed = std::optional<std::uint64_t>;
using Bound = std::optional<Integer>;

Tensor python_uniform(const Shape& shape, double low, double high, Seed seed, const CreateOptions& options) {
  return random::uniform(shape, {seed, low, high, options.dtype, options.device});
}

Tensor python_normal(const Shape& shape, double loc, double scale, Seed seed, const CreateOptions& options) {
  return random::normal(shape, {seed, loc, scale, options.dtype, options.device});
}

/// As in NumPy, one bound alone is the high one. With none, it is the end of the dtype.
std::pair<Integer, Integer> integer_bounds(Bound low, Bound high, bool endpoint, DType dtype) {
  if (low && high) return {*low, *high};
  if (low || high) return {0, low ? *low : *high};
  return {0, Integer{is_field(dtype) ? field_of(dtype).modulus - 1 : iinfo(dtype).max} + (endpoint ? 0 : 1)};
}

Tensor integers_of_shape(const Shape& shape, Bound given_low, Bound given_high, bool endpoint, Seed seed,
                         const CreateOptions& options) {
  auto [low, high] = integer_bounds(given_low, given_high, endpoint, options.dtype.value_or(int64));
  // No Scalar holds 2**64, the end of the whole range of uint64.
  if (!endpoint && high == Integer{1} << 64) {
    endpoint = true;
    --high;
  }
  return random::integers(to_scalar(Number(low)), to_scalar(Number(high)), shape,
                          {seed, endpoint, options.dtype, options.device});
}

/// `low` is annotated for both orders of the arguments.
Tensor python_integers(const Given<"_Axes">& low, Bound high, const std::optional<Shape>& shape, bool endpoint,
                       Seed seed, const CreateOptions& options) {
  if (!shape) fail<TypeError>("random.integers: argument 'shape' is missing");
  return integers_of_shape(*shape, Parameter<Bound>::read(low), high, endpoint, seed, options);
}

/// The shape may come first too, as it does for the other distributions.
Entry with_shape_first(Entry entry) {
  entry.other_form = [](std::span<const Value> arguments, std::span<const std::string_view> keywords) -> const Entry* {
    static const Entry& other =
        *new Entry(row("random.integers", integers_of_shape,
                       "shape, low=None, high=None, *, endpoint=False, seed=None, dtype=None, device=None", ""));
    const auto has = [&](std::string_view name) { return std::ranges::count(keywords, name) != 0; };
    if (arguments.size() <= keywords.size() || has("shape") || has("size")) return nullptr;
    return arguments[0].is<Sequence>() || has("low") || has("high") ? &other : nullptr;
  };
  return entry;
}

}  // namespace

Entries random_entries() {
  return {
      row("random.uniform", python_uniform, "shape|size, *, low=0.0, high=1.0, seed=None, dtype=None, device=None",
          "Uniform random floats in [low, high), or elements of a field. A seed gives the same values on every "
          "device."),
      row("random.normal", python_normal, "shape|size, *, loc=0.0, scale=1.0, seed=None, dtype=None, device=None",
          "Normal random floats with mean loc and standard deviation scale."),
      with_shape_first(
          row("random.integers", python_integers,
              "low=None, high=None, shape|size=None, *, endpoint=False, seed=None, dtype=None, device=None",
              "Uniform random integers from low up to high, which comes up only with endpoint=True. One bound alone is "
              "high. The shape may also come first. A seed gives the same values on every device.")),
  };
}

}  // namespace tenure::functions
