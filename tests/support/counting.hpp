#pragma once

#include <cstdint>
#include <vector>

#include "tenure/creation.hpp"

namespace tenure::test {

using Integers = std::vector<std::int64_t>;

/// `start`, `start + step`, and so on.
inline Integers counting(std::int64_t length, std::int64_t start = 0, std::int64_t step = 1) {
  Integers values(static_cast<std::size_t>(length));
  for (std::int64_t i = 0; i < length; ++i) values[i] = start + i * step;
  return values;
}

/// 0, 1, 2, ... uploaded.
inline Tensor counting_on(const Device& device, std::int64_t length) {
  return asarray(counting(length), {length}, {.device = device});
}

inline Integers integers_of(const Tensor& x) { return x.to_vector<std::int64_t>(); }

}  // namespace tenure::test
