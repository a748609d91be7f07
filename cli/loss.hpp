#pragma once

#include <optional>

#include "tenure/tensor.hpp"

namespace tenure::cli {

/// The values that a change of dtype does not keep.
struct Loss {
  std::int64_t count = 0;
  /// Whether they lose their fractions. If not, the new dtype has no such value.
  bool is_of_fractions = false;
};

/// Compares a tensor with its cast. Rounding from one floating dtype to another is no loss, but overflow is.
std::optional<Loss> find_loss(const Tensor& old, const Tensor& now);

}  // namespace tenure::cli
