#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/kernel.hpp"

// Takes a kernel, and finds which of its integers are never negative, and how large they can be.

namespace tenure::ir {

/// For each value, the most that it can be if it is a scalar integer that is known to lie from zero to there. That is
/// so for what is computed from constants and the ids of items and groups, without wrapping.
using UpperBounds = std::vector<std::optional<std::uint64_t>>;
UpperBounds upper_bounds(const Kernel& kernel);

}  // namespace tenure::ir
