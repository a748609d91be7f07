#include <algorithm>

#include "base/error.hpp"
#include "ops/support.hpp"

namespace tenure {
namespace {

struct Selection {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

/// Python's rules: a bound may be negative, and is clamped to the axis.
Selection select(const Slice& range, std::int64_t extent) {
  if (range.step == 0) fail<ValueError>("index: the step of a slice must not be 0");
  const bool forwards = range.step > 0;
  const std::int64_t low = forwards ? 0 : -1;
  const std::int64_t high = forwards ? extent : extent - 1;
  const auto resolve = [&](const std::optional<std::int64_t>& bound, std::int64_t omitted) {
    return bound ? std::clamp(*bound < 0 ? *bound + extent : *bound, low, high) : omitted;
  };
  const std::int64_t first = resolve(range.start, forwards ? low : high);
  const std::int64_t distance = resolve(range.stop, forwards ? high : low) - first;
  if (forwards ? distance <= 0 : distance >= 0) return {};
  return {first, (distance + (forwards ? -1 : 1)) / range.step + 1};
}

template <class Entry>
std::size_t count_of(const std::vector<Index>& entries) {
  return static_cast<std::size_t>(
      std::ranges::count_if(entries, [](const Index& entry) { return std::holds_alternative<Entry>(entry.value()); }));
}

}  // namespace

Tensor Tensor::index(const std::vector<Index>& entries) const {
  const Shape& source = shape();
  const std::size_t indexed = count_of<std::int64_t>(entries) + count_of<Slice>(entries);
  if (indexed > source.size()) fail<IndexError>("index: too many indices: {} for shape {}", indexed, to_string(source));
  if (count_of<Ellipsis>(entries) > 1) fail<IndexError>("index: there may be only one ellipsis");

  const ir::Layout packed = ir::packed_layout(source);
  Shape result;
  ir::Layout layout;
  std::size_t axis = 0;
  const auto take_slice = [&](const Slice& range) {
    const Selection selection = select(range, source[axis]);
    result.push_back(selection.count);
    // With one element the step may be too large to multiply.
    layout.strides.push_back(selection.count > 1 ? range.step * packed.stride(axis) : 0);
    layout.offset += selection.first * packed.stride(axis++);
  };
  for (const Index& entry : entries) {
    if (const auto* position = std::get_if<std::int64_t>(&entry.value())) {
      const std::int64_t extent = source[axis];
      if (*position < -extent || *position >= extent) {
        fail<IndexError>("index: {} is out of range for axis {} of shape {}", *position, axis, to_string(source));
      }
      layout.offset += (*position < 0 ? *position + extent : *position) * packed.stride(axis++);
    } else if (const auto* range = std::get_if<Slice>(&entry.value())) {
      take_slice(*range);
    } else if (std::holds_alternative<NewAxis>(entry.value())) {
      result.push_back(1);
      layout.strides.push_back(0);
    } else {
      for (std::size_t skipped = indexed; skipped < source.size(); ++skipped) take_slice({});
    }
  }
  while (axis < source.size()) take_slice({});
  check_shape("index", result);
  return ops::view(*this, result, layout);
}

}  // namespace tenure
