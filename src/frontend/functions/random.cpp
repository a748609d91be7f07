#include "tenure/random.hpp"

#include <algorithm>
#include <limits>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "frontend/functions/entry.hpp"
#include "tenure/dtype_info.hpp"

namespace tenure::table {
namespace {

std::optional<std::uint64_t> seed_of(Args args) {
  if (!args.has("seed")) return std::nullopt;
  const Integer seed = to_wide_integer(args["seed"], args.role("seed"));
  if (seed < 0 || seed > std::numeric_limits<std::uint64_t>::max()) {
    fail<ValueError>("{} must be from 0 to 2**64 - 1", args.role("seed").text());
  }
  return static_cast<std::uint64_t>(seed);
}

Value call_uniform(Args args) {
  return tensor_to_value(
      random::uniform(args.shape(), {seed_of(args), args.real("low"), args.real("high"), args.dtype(), args.device()}));
}

Value call_normal(Args args) {
  return tensor_to_value(
      random::normal(args.shape(), {seed_of(args), args.real("loc"), args.real("scale"), args.dtype(), args.device()}));
}

/// As in NumPy, one bound alone is the high one. With none, it is the end of the dtype.
std::pair<Integer, Integer> integer_bounds(Args args) {
  const auto bound = [&](std::string_view name) { return to_wide_integer(args[name], args.role(name)); };
  if (args.has("low") && args.has("high")) return {bound("low"), bound("high")};
  if (args.has("low") || args.has("high")) return {0, bound(args.has("low") ? "low" : "high")};
  const DType dtype = args.dtype().value_or(int64);
  return {0,
          Integer{is_field(dtype) ? field_of(dtype).modulus - 1 : iinfo(dtype).max} + (args.flag("endpoint") ? 0 : 1)};
}

/// The shape may come first too, as it does for the other distributions.
const Signature* integers_by_shape(std::span<const Value> arguments, std::span<const std::string_view> keywords) {
  static const Signature& signature =
      *new Signature("shape, low=None, high=None, *, endpoint=False, seed=None, dtype=None, device=None");
  const auto has = [&](std::string_view name) { return std::ranges::count(keywords, name) != 0; };
  if (arguments.size() <= keywords.size() || has("shape") || has("size")) return nullptr;
  return arguments[0].is<Sequence>() || has("low") || has("high") ? &signature : nullptr;
}

Value call_integers(Args args) {
  if (!args.has("shape")) fail<TypeError>("random.integers: argument 'shape' is missing");
  auto [low, high] = integer_bounds(args);
  random::IntegersOptions options{seed_of(args), args.flag("endpoint"), args.dtype(), args.device()};
  // No Scalar holds 2**64, the end of the whole range of uint64.
  if (!options.endpoint && high == Integer{1} << 64) {
    options.endpoint = true;
    --high;
  }
  return tensor_to_value(random::integers(to_scalar(Number(low)), to_scalar(Number(high)), args.shape(), options));
}

}  // namespace

Entries random_entries() {
  return {
      {"random.uniform", "shape|size, *, low=0.0, high=1.0, seed=None, dtype=None, device=None", call_uniform,
       "Uniform random floats in [low, high), or elements of a field. A seed gives the same values on every device."},
      {"random.normal", "shape|size, *, loc=0.0, scale=1.0, seed=None, dtype=None, device=None", call_normal,
       "Normal random floats with mean loc and standard deviation scale."},
      {"random.integers", "low=None, high=None, shape|size=None, *, endpoint=False, seed=None, dtype=None, device=None",
       call_integers,
       "Uniform random integers from low up to high, which comes up only with endpoint=True. One bound alone is high. "
       "The shape may also come first. A seed gives the same values on every device.",
       nullptr, nullptr, integers_by_shape},
  };
}

}  // namespace tenure::table
