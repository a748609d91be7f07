#pragma once

#include <cstdint>
#include <optional>

#include "tenure/tensor.hpp"

#pragma GCC visibility push(default)
namespace tenure::random {

// Counter-based: an element depends only on the seed and on its row-major position. So these fuse like any elementwise
// function, and a seed gives the same integers and uniforms on every device.

struct UniformOptions {
  /// By default a fresh one from the operating system.
  std::optional<std::uint64_t> seed = std::nullopt;
  double low = 0;
  /// The upper bound, which is excluded.
  double high = 1;
  std::optional<DType> dtype = std::nullopt;
  std::optional<Device> device = std::nullopt;
};

/// With a field as the dtype, any of its elements.
Tensor uniform(const Shape& shape, const UniformOptions& options = {});

struct NormalOptions {
  std::optional<std::uint64_t> seed = std::nullopt;
  double loc = 0;
  double scale = 1;
  std::optional<DType> dtype = std::nullopt;
  std::optional<Device> device = std::nullopt;
};

Tensor normal(const Shape& shape, const NormalOptions& options = {});

struct IntegersOptions {
  std::optional<std::uint64_t> seed = std::nullopt;
  /// Whether `high` itself can come up.
  bool endpoint = false;
  /// By default `int64`.
  std::optional<DType> dtype = std::nullopt;
  std::optional<Device> device = std::nullopt;
};

Tensor integers(Scalar low, Scalar high, const Shape& shape, const IntegersOptions& options = {});

}  // namespace tenure::random
#pragma GCC visibility pop
