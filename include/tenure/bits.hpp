#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tenure/tensor.hpp"

// Functions of the bits that hold the elements.

#pragma GCC visibility push(default)
namespace tenure {

/// NumPy's `x.view(dtype)`: the same bytes as another dtype. If its size differs, so does the extent of the last axis.
Tensor view(const Tensor& x, DType dtype);
/// Each number, or each part of a complex one, with its bytes reversed.
Tensor byteswap(const Tensor& x);

struct PackOptions {
  /// By default the tensor is flattened.
  std::optional<std::int64_t> axis = std::nullopt;
  /// "big" puts the first element in the highest bit, and "little" in the lowest.
  std::string bitorder = "big";
};

/// Eight elements in each `uint8`, one bit for whether each is not zero.
Tensor packbits(const Tensor& x, const PackOptions& options = {});

struct UnpackOptions {
  std::optional<std::int64_t> axis = std::nullopt;
  /// The bits to keep along the axis. A negative count drops so many.
  std::optional<std::int64_t> count = std::nullopt;
  std::string bitorder = "big";
};

Tensor unpackbits(const Tensor& x, const UnpackOptions& options = {});

}  // namespace tenure
#pragma GCC visibility pop
