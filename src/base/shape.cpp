#include "base/shape.hpp"

#include <algorithm>
#include <ostream>

#include "base/error.hpp"

namespace tenure {

void Shape::copy_spilled(const Shape& other) {
  spilled_ = std::make_unique<std::vector<std::int64_t>>(*other.spilled_);
}

void Shape::push_spilled(std::int64_t value) {
  if (!spilled_) spilled_ = std::make_unique<std::vector<std::int64_t>>(inline_.begin(), inline_.end());
  spilled_->push_back(value);
  ++size_;
}

std::string to_string(const Shape& shape) { return formatted("({}{})", joined(shape), shape.size() == 1 ? "," : ""); }

std::ostream& operator<<(std::ostream& stream, const Shape& shape) { return stream << to_string(shape); }

std::int64_t element_count(const Shape& shape, AxisMask axes) {
  std::int64_t count = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) count *= has_axis(axes, axis) ? shape[axis] : 1;
  return count;
}

std::size_t byte_size(const Shape& shape, DType dtype) {
  return static_cast<std::size_t>(element_count(shape)) * itemsize(dtype);
}

void check_shape(std::string_view operation, const Shape& shape) {
  // Leaves room for the widest element, and for rounding a byte count up.
  constexpr std::int64_t max_elements = std::int64_t{1} << 56;
  if (shape.size() > max_rank)
    fail<ValueError>("{}: rank {} is over the limit of {}", operation, shape.size(), max_rank);
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0) fail<ValueError>("{}: an extent is negative: {}", operation, to_string(shape));
    // Strides are products of the other extents even when one extent is zero.
    if (__builtin_mul_overflow(count, std::max<std::int64_t>(extent, 1), &count) || count > max_elements) {
      fail<ValueError>("{}: shape {} is over the limit of 2^56 elements", operation, to_string(shape));
    }
  }
}

Shape broadcast_shapes(std::string_view operation, const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape result = a.size() < b.size() ? b : a;
  const std::size_t skipped = result.size() - shorter.size();
  bool grew = false;
  for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
    std::int64_t& extent = result[skipped + axis];
    if (shorter[axis] == extent || shorter[axis] == 1) continue;
    if (extent != 1) fail<ValueError>("{}: shapes do not broadcast: {} and {}", operation, to_string(a), to_string(b));
    extent = shorter[axis];
    grew = true;
  }
  if (grew) check_shape(operation, result);
  return result;
}

std::size_t resolve_axis(std::string_view operation, std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count) fail<AxisError>("{}: axis {} is out of range for rank {}", operation, axis, rank);
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

AxisMask resolve_axes(std::string_view operation, const Axes& axes, std::size_t rank) {
  if (axes.is_all()) return axis_bit(rank) - 1;
  AxisMask mask = 0;
  for (const std::int64_t given : axes.list()) {
    const std::size_t axis = resolve_axis(operation, given, rank);
    if (has_axis(mask, axis))
      fail<ValueError>("{}: axis {} is repeated in {}", operation, axis, to_string(axes.list()));
    mask |= axis_bit(axis);
  }
  return mask;
}

}  // namespace tenure
