#pragma once

#include <vector>

#include "ops/support.hpp"

namespace tenure::ops {

/// `whole` after `part[entries] = value`, where `part` is its view with that shape and layout. The caller replaces
/// `whole` by the result, so that the old memory can be overwritten.
Tensor assigned(const Tensor& whole, const Shape& shape, const ir::Layout& layout, const std::vector<Index>& entries,
                const Operand& value);

}  // namespace tenure::ops
