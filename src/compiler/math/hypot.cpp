#include <cmath>
#include <limits>

#include "base/constants.hpp"
#include "compiler/math/float_parts.hpp"
#include "compiler/math/functions.hpp"

namespace tenure::math {

using tracing::Value;

Value hypot(const Value& x, const Value& y) {
  const FloatFormat format(x.dtype());
  // Between this limit and its reciprocal, squares are far from overflow and underflow. A factor of the limit squared
  // brings a larger or smaller operand close enough to that range.
  const double limit = std::ldexp(1.0, 3 * format.bias / 8);
  const Value larger = tracing::greater(fabs(x), fabs(y));
  const auto by_size = [&](double if_large) {
    return select(larger > limit, if_large,
                  select(larger < 1 / limit, 1 / if_large, tracing::constant(format.dtype, 1)));
  };
  const Value scale = by_size(1 / (limit * limit));
  const Value a = x * scale;
  const Value b = y * scale;
  const Value length = sqrt(multiply_add(a, a, b * b)) * by_size(limit * limit);
  // An infinity wins even over NaN.
  return select((fabs(x) == infinity) | (fabs(y) == infinity), infinity, length);
}

}  // namespace tenure::math
