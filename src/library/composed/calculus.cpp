// Slopes, areas and interpolation of sampled functions.

#include <cmath>

#include "base/error.hpp"
#include "library/ops/axis.hpp"
#include "library/ops/operands.hpp"
#include "library/ops/support.hpp"
#include "library/ops/update.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/joining.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/reduction.hpp"
#include "tenure/sampled.hpp"
#include "tenure/searching.hpp"
#include "tenure/sorting.hpp"
#include "tenure/statistics.hpp"

namespace tenure {
namespace {

/// The slope along one axis. `steps` is one number, or the distances between neighbours, aligned with that axis.
Tensor slope_along(const Tensor& f, std::size_t axis, const Operand& steps, std::int64_t edge_order) {
  const auto part = [&](const Tensor& x, std::int64_t start, std::optional<std::int64_t> stop) {
    return ops::along(x, axis, slice(start, stop));
  };
  const auto at = [&](const Tensor& x, std::int64_t position) {
    return part(x, position, position == -1 ? std::nullopt : std::optional(position + 1));
  };
  const bool is_even = steps.tensor() == nullptr || steps.tensor()->ndim() == 0;
  const Tensor distances =
      steps.tensor() != nullptr ? *steps.tensor() : ops::as_tensor("gradient", steps, core::promote(f, steps), f);
  const auto step = [&](std::int64_t position) { return is_even ? distances : at(distances, position); };

  // At an end: `inward` is 1 at the start and -1 at the finish.
  const auto edge = [&](std::int64_t end, std::int64_t inward) {
    const Tensor near = step(end);
    const Tensor first = (at(f, end + inward) - at(f, end)) / near;
    if (edge_order == 1) return inward * first;
    const Tensor far = step(end + inward);
    const Tensor second = (at(f, end + 2 * inward) - at(f, end + inward)) / far;
    return inward * (first + (first - second) * (near / (near + far)));
  };
  const auto interior = [&] {
    if (is_even) return (part(f, 2, std::nullopt) - part(f, 0, -2)) / (2 * distances);
    const Tensor before = part(distances, 0, -1);
    const Tensor after = part(distances, 1, std::nullopt);
    const Tensor behind = (part(f, 1, -1) - part(f, 0, -2)) / before;
    const Tensor ahead = (part(f, 2, std::nullopt) - part(f, 1, -1)) / after;
    // Where the steps are equal the middle sample drops out, even if it is NaN.
    const Tensor central = (part(f, 2, std::nullopt) - part(f, 0, -2)) / (before + after);
    return where(all(before == after), central, (behind * after + ahead * before) / (before + after));
  };
  return concat({edge(0, 1), interior(), edge(-1, -1)}, {.axis = static_cast<std::int64_t>(axis)});
}

Operand steps_of(const Operand& spacing, const Tensor& f, std::size_t axis) {
  const Tensor* given = spacing.tensor();
  if (given == nullptr) return spacing;
  const Tensor values = ops::as_inexact("gradient", *given);
  if (values.ndim() == 0) return values;
  if (values.shape() != Shape{f.shape()[axis]})
    fail<ValueError>("gradient: coordinates of shape {} do not match axis {} of shape {}", to_string(values.shape()),
                     axis, to_string(f.shape()));
  return ops::along_axis_of_rank(diff(values), axis, f.shape().size());
}

/// For real `fp`. `below` is the point at or before each `x`, or else the first.
Tensor interpolated(const Tensor& x, const Tensor& xp, const Tensor& fp, const Tensor& below) {
  const Tensor above = minimum(below + 1, xp.size() - 1);
  const Tensor x0 = ops::take_unchecked(xp, below, 0);
  const Tensor x1 = ops::take_unchecked(xp, above, 0);
  const Tensor y0 = ops::take_unchecked(fp, below, 0);
  const Tensor y1 = ops::take_unchecked(fp, above, 0);
  const Tensor slope = (y1 - y0) / (x1 - x0);
  const Tensor forwards = slope * (x - x0) + y0;
  // Beside an infinity, one of the two directions still has a value.
  const Tensor inside = where(isnan(forwards), where(y0 == y1, y0, slope * (x - x1) + y1), forwards);
  return where(isnan(x), x, where(x == x0, y0, inside));
}

}  // namespace

std::vector<Tensor> gradient(const Tensor& x, const std::vector<Operand>& spacings, const GradientOptions& options) {
  if (options.edge_order != 1 && options.edge_order != 2)
    fail<ValueError>("gradient: edge_order must be 1 or 2, not {}", options.edge_order);
  const Tensor f = ops::as_inexact("gradient", x);
  resolve_axes("gradient", options.axis, f.shape().size());
  const std::size_t count = options.axis.is_all() ? f.shape().size() : options.axis.list().size();
  const bool is_shared = spacings.size() == 1 && (spacings[0].tensor() == nullptr || spacings[0].tensor()->ndim() == 0);
  if (!spacings.empty() && !is_shared && spacings.size() != count)
    fail<TypeError>("gradient: there are {} spacings for {} axes", spacings.size(), count);
  std::vector<Tensor> slopes;
  for (std::size_t at = 0; at < count; ++at) {
    const std::size_t axis =
        options.axis.is_all() ? at : resolve_axis("gradient", options.axis.list()[at], f.shape().size());
    if (f.shape()[axis] <= options.edge_order)
      fail<ValueError>("gradient: axis {} of shape {} is too small for edge_order {}", axis, to_string(f.shape()),
                       options.edge_order);
    const Operand steps = spacings.empty() ? Operand(1) : steps_of(spacings[is_shared ? 0 : at], f, axis);
    slopes.push_back(astype(slope_along(ops::as_computed(f), axis, steps, options.edge_order), f.dtype()));
  }
  return slopes;
}

Tensor trapezoid(const Tensor& y, const TrapezoidOptions& options) {
  const std::size_t axis = resolve_axis("trapezoid", options.axis, y.shape().size());
  const Tensor values = ops::as_inexact("trapezoid", y);
  const auto widths = [&]() -> Operand {
    if (!options.x) return options.dx;
    if (options.x->ndim() == 1) return ops::along_axis_of_rank(diff(*options.x), axis, y.shape().size());
    return diff(*options.x, {.axis = options.axis});
  };
  const Tensor heights = ops::along(values, axis, slice(1, std::nullopt)) + ops::along(values, axis, slice(0, -1));
  return sum(widths() * heights / 2, {.axis = options.axis});
}

Tensor interp(const Tensor& x, const Tensor& xp, const Tensor& fp, const InterpOptions& options) {
  constexpr std::string_view name = "interp";
  if (xp.ndim() != 1 || xp.shape() != fp.shape() || xp.size() == 0)
    fail<ValueError>("{}: xp and fp must be vectors of one length, not empty, but their shapes are {} and {}", name,
                     to_string(xp.shape()), to_string(fp.shape()));
  const Tensor wanted = ops::as_tensor(name, x, float64, xp);
  const Tensor points = contiguous(astype(xp, float64));
  const Tensor values = ops::as_tensor(name, fp, result_type(fp.dtype(), float64), xp);
  if (options.period) {
    const double period = std::abs(*options.period);
    if (period == 0) fail<ValueError>("{}: the period must not be 0", name);
    const Tensor order = argsort(points % period);
    const Tensor sorted = ops::take_unchecked(points % period, order, 0);
    const Tensor heights = ops::take_unchecked(values, order, 0);
    const Slice last = slice(-1, std::nullopt);
    return interp(wanted % period, concat({sorted[last] - period, sorted, sorted[slice(0, 1)] + period}),
                  concat({heights[last], heights, heights[slice(0, 1)]}));
  }
  const Tensor below = maximum(searchsorted(points, wanted, {.side = "right"}) - 1, 0);
  const Tensor inside = is_complex(values.dtype())
                            ? complex_from_parts(interpolated(wanted, points, real(values), below),
                                                 interpolated(wanted, points, imag(values), below))
                            : interpolated(wanted, points, values, below);
  return where(wanted < points[0], options.left.value_or(values[0]),
               where(wanted > points[-1], options.right.value_or(values[-1]), inside));
}

Tensor ediff1d(const Tensor& x, const Ediff1dOptions& options) {
  const Tensor flat = ops::flattened(x);
  const auto end = [&](const std::optional<Tensor>& given) {
    if (given && result_type_with_weak(x.dtype(), given->dtype()) != x.dtype())
      fail<TypeError>("ediff1d: an end of {} is not compatible with {}", dtype_name(given->dtype()),
                      dtype_name(x.dtype()));
    return given ? astype(ops::flattened(*given), x.dtype()) : flat[slice(0, 0)];
  };
  return concat({end(options.to_begin), flat[slice(1, std::nullopt)] - flat[slice(0, -1)], end(options.to_end)});
}

Tensor unwrap(const Tensor& x, const UnwrapOptions& options) {
  ops::refuse_unordered("unwrap", x);
  const std::size_t axis = resolve_axis("unwrap", options.axis, x.shape().size());
  const double period = core::to_double(options.period);
  const Tensor values = astype(x, core::promote(x, options.period));
  const bool is_whole = !is_float(values.dtype());
  const Scalar half = is_whole ? Scalar(core::real_part<std::int64_t>(options.period) / 2) : Scalar(period / 2);
  const Tensor jumps = diff(values, {.axis = options.axis});
  const Tensor wrapped = (jumps + half) % options.period - half;
  // A jump of exactly half a period keeps its sign.
  const Tensor kept = where((wrapped == -period / 2) & (jumps > 0), half, wrapped);
  const Tensor corrections = where(abs(jumps) < options.discont.value_or(period / 2), 0, kept - jumps);
  const Tensor offsets =
      cumulative_sum(corrections, {.axis = options.axis, .dtype = values.dtype(), .include_initial = true});
  return x.shape()[axis] == 0 ? values : values + offsets;
}

}  // namespace tenure
