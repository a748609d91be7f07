#include "tenure/random.hpp"

#include <limits>

#include "base/error.hpp"
#include "table/entry.hpp"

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

Value call_integers(Args args) {
  const Integer low = to_wide_integer(args["low"], args.role("low"));
  Integer high = to_wide_integer(args["high"], args.role("high"));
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
       "Uniform random floats in [low, high). A seed gives the same values on every device."},
      {"random.normal", "shape|size, *, loc=0.0, scale=1.0, seed=None, dtype=None, device=None", call_normal,
       "Normal random floats with mean loc and standard deviation scale."},
      {"random.integers", "low, high, shape|size, *, endpoint=False, seed=None, dtype=None, device=None", call_integers,
       "Uniform random integers from low up to high, which comes up only with endpoint=True. A seed gives the same "
       "values on every device."},
  };
}

}  // namespace tenure::table
