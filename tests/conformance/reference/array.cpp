#include "conformance/reference/array.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace tenure::test::reference {
namespace {

std::size_t position_of(DType dtype) {
  return static_cast<std::size_t>(std::ranges::find(dtypes, dtype) - dtypes.begin());
}

Shape packed_strides(const Shape& shape) {
  Shape strides = Shape::filled(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Array gather(const Array& x, const Shape& shape, const Shape& strides, std::int64_t offset) {
  const std::vector<std::int64_t> extents(shape.begin(), shape.end());
  const std::vector<std::int64_t> steps(strides.begin(), strides.end());
  std::vector<std::int64_t> counters(shape.size());
  return generate(x.dtype, shape, [&](std::int64_t) {
    const Number value = x[offset];
    for (std::size_t axis = extents.size(); axis-- > 0;) {
      offset += steps[axis];
      if (++counters[axis] < extents[axis]) break;
      offset -= steps[axis] * extents[axis];
      counters[axis] = 0;
    }
    return value;
  });
}

struct Range {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

Range resolve(const Slice& range, std::int64_t extent) {
  const bool forwards = range.step > 0;
  const std::int64_t low = forwards ? 0 : -1;
  const std::int64_t high = forwards ? extent : extent - 1;
  const auto bound = [&](std::optional<std::int64_t> given, std::int64_t otherwise) {
    return given ? std::clamp(*given < 0 ? *given + extent : *given, low, high) : otherwise;
  };
  Range result{bound(range.start, forwards ? low : high)};
  const std::int64_t stop = bound(range.stop, forwards ? high : low);
  for (__int128_t at = result.first; forwards ? at < stop : at > stop; at += range.step) ++result.count;
  return result;
}

}  // namespace

bool is_floating(DType dtype) { return dtype == float16 || dtype == float32 || dtype == float64; }

bool is_unsigned_integer(DType dtype) {
  return dtype == uint8 || dtype == uint16 || dtype == uint32 || dtype == uint64;
}

int bits_in(DType dtype) {
  return dtype == float16 ? 16 : std::array{1, 8, 16, 32, 64, 8, 16, 32, 64, 32, 64}[position_of(dtype)];
}

Number highest(DType dtype) {
  if (dtype == float16) return 65504;
  if (dtype == float32) return std::numeric_limits<float>::max();
  if (dtype == float64) return std::numeric_limits<double>::max();
  return std::ldexp(1.0L, bits_in(dtype) - (lowest(dtype) < 0 ? 1 : 0)) - 1;
}

Number lowest(DType dtype) {
  if (is_floating(dtype)) return -highest(dtype);
  return dtype == bool_ || is_unsigned_integer(dtype) ? 0 : -std::ldexp(1.0L, bits_in(dtype) - 1);
}

DType promoted(DType a, DType b) {
  // The first dtype, by size, that holds every value of both.
  const auto holds = [](DType wide, DType narrow) {
    if (wide == float16) return narrow == float16 || bits_in(narrow) <= 8;
    if (wide == float32) return narrow == float32 || bits_in(narrow) <= 16;
    return !is_floating(narrow) && lowest(wide) <= lowest(narrow) && highest(narrow) <= highest(wide);
  };
  for (const DType dtype : {bool_, uint8, int8, uint16, int16, uint32, int32, uint64, int64, float16, float32}) {
    if (holds(dtype, a) && holds(dtype, b)) return dtype;
  }
  return float64;
}

Number wrapped(__int128_t value, DType dtype) {
  if (dtype == bool_) return value != 0 ? 1 : 0;
  const int unused = 64 - bits_in(dtype);
  const std::uint64_t top_aligned = static_cast<std::uint64_t>(value) << unused;
  if (is_unsigned_integer(dtype)) return static_cast<Number>(top_aligned >> unused);
  return static_cast<Number>(static_cast<std::int64_t>(top_aligned) >> unused);
}

Number half_spacing(Number value) { return std::ldexp(1.0L, std::max(std::ilogb(value), -14) - 10); }

Number converted(Number value, DType from, DType to) {
  if (to == bool_) return value != 0 ? 1 : 0;
  if (to == float16) {
    if (!std::isfinite(value)) return value;
    const Number rounded = std::nearbyint(value / half_spacing(value)) * half_spacing(value);
    return std::abs(rounded) > highest(float16) ? value * std::numeric_limits<Number>::infinity() : rounded;
  }
  if (to == float32) return static_cast<float>(value);
  if (to == float64) return static_cast<double>(value);
  if (!is_floating(from)) return wrapped(static_cast<__int128_t>(value), to);
  return std::isnan(value) ? 0 : wrapped(static_cast<__int128_t>(std::clamp(value, lowest(to), highest(to))), to);
}

std::int64_t element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

Array generate(DType dtype, const Shape& shape, const std::function<Number(std::int64_t)>& element) {
  const std::int64_t count = element_count(shape);
  Array result{dtype, shape, {}};
  result.values.reserve(static_cast<std::size_t>(count));
  for (std::int64_t position = 0; position < count; ++position) result.values.push_back(element(position));
  return result;
}

Array vector_of(DType dtype, const std::vector<Number>& values) {
  return {dtype, {static_cast<std::int64_t>(values.size())}, values};
}

Array astype(const Array& x, DType dtype) {
  if (x.dtype == dtype && !is_floating(dtype)) return x;
  return generate(dtype, x.shape, [&](std::int64_t at) { return converted(x[at], x.dtype, dtype); });
}

Array index(const Array& x, const std::vector<Index>& entries) {
  const Shape source_strides = packed_strides(x.shape);
  const auto named_axes = static_cast<std::size_t>(std::ranges::count_if(entries, [](const Index& entry) {
    return std::holds_alternative<std::int64_t>(entry.value()) || std::holds_alternative<Slice>(entry.value());
  }));
  Shape shape;
  Shape strides;
  std::int64_t offset = 0;
  std::size_t axis = 0;
  const auto take = [&](const Slice& range) {
    const auto [first, count] = resolve(range, x.shape[axis]);
    shape.push_back(count);
    strides.push_back(count > 1 ? range.step * source_strides[axis] : 0);
    offset += first * source_strides[axis++];
  };
  for (const Index& entry : entries) {
    if (const auto* position = std::get_if<std::int64_t>(&entry.value())) {
      offset += (*position < 0 ? *position + x.shape[axis] : *position) * source_strides[axis];
      ++axis;
    } else if (const auto* range = std::get_if<Slice>(&entry.value())) {
      take(*range);
    } else if (std::holds_alternative<NewAxis>(entry.value())) {
      shape.push_back(1);
      strides.push_back(0);
    } else {
      for (std::size_t count = named_axes; count < x.shape.size(); ++count) take({});
    }
  }
  while (axis < x.shape.size()) take({});
  return gather(x, shape, strides, offset);
}

Array permute(const Array& x, const Shape& axes) {
  const Shape source_strides = packed_strides(x.shape);
  Shape shape;
  Shape strides;
  for (const std::int64_t axis : axes) {
    shape.push_back(x.shape[static_cast<std::size_t>(axis)]);
    strides.push_back(source_strides[static_cast<std::size_t>(axis)]);
  }
  return gather(x, shape, strides, 0);
}

Array broadcast(const Array& x, const Shape& shape) {
  const Shape source_strides = packed_strides(x.shape);
  Shape strides = Shape::filled(shape.size() - x.shape.size(), 0);
  for (std::size_t axis = 0; axis < x.shape.size(); ++axis) {
    strides.push_back(x.shape[axis] == 1 ? 0 : source_strides[axis]);
  }
  return gather(x, shape, strides, 0);
}

Shape broadcast_shape(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast_shape(b, a);
  Shape shape = a;
  for (std::size_t axis = 0; axis < b.size(); ++axis) {
    if (b[axis] != 1) shape[a.size() - b.size() + axis] = b[axis];
  }
  return shape;
}

}  // namespace tenure::test::reference
