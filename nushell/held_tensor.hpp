#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tenure/tensor.hpp"

namespace tenure::nushell {

/// The names of the entries of a tensor's last axis, or null.
using Columns = std::shared_ptr<const std::vector<std::string>>;

/// What a handle in the shell stands for. A tensor that was a table keeps the names of its columns.
struct HeldTensor {
  Tensor tensor;
  Columns columns = nullptr;
};

/// The names for an elementwise result of both: those of the operands whose last axis it has, unless they differ.
inline Columns common_columns(const Tensor& result, const Columns& a, const Columns& b) {
  const auto fits = [&](const Columns& names) { return names && std::ssize(*names) == result.shape().back(); };
  if (fits(a) && fits(b)) return *a == *b ? a : nullptr;
  return fits(a) ? a : fits(b) ? b : nullptr;
}

}  // namespace tenure::nushell
