#pragma once

#include <cstdint>
#include <string_view>

#include "tenure/dtype.hpp"
#include "tenure/shape.hpp"

// Arithmetic on shapes and axes, and the checks of those that users give.

namespace tenure {

/// A set of axes: bit `k` stands for axis `k`.
using AxisMask = std::uint64_t;

constexpr AxisMask axis_bit(std::size_t axis) { return AxisMask{1} << axis; }
constexpr AxisMask first_axes(std::size_t count) { return axis_bit(count) - 1; }
constexpr bool has_axis(AxisMask mask, std::size_t axis) { return (mask & axis_bit(axis)) != 0; }

constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }
constexpr std::int64_t round_up(std::int64_t a, std::int64_t multiple) { return ceil_div(a, multiple) * multiple; }

inline std::int64_t element_count(const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) count *= extent;
  return count;
}

/// The product of the extents of some axes.
std::int64_t element_count(const Shape& shape, AxisMask axes);
std::size_t byte_size(const Shape& shape, DType dtype);

/// Throws ValueError for a rank over 32, a negative extent, or more elements than 64-bit byte offsets can reach.
void check_shape(std::string_view operation, const Shape& shape);

Shape broadcast_shapes(std::string_view operation, const Shape& a, const Shape& b);

/// Resolves a negative axis. Throws ValueError if it is out of range.
std::size_t resolve_axis(std::string_view operation, std::int64_t axis, std::size_t rank);
/// Throws ValueError for an axis that is out of range or repeated.
AxisMask resolve_axes(std::string_view operation, const Axes& axes, std::size_t rank);

}  // namespace tenure
