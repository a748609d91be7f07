#pragma once

#include <optional>

#include "compiler/ir/target.hpp"
#include "compiler/schedules/reduce/split.hpp"

// Splits a normalised region with a depth into one that computes tiles, and one that does the rest.

namespace tenure::schedules {

/// Stores the tiled reduction, for a region whose other work cannot be its epilogue.
SplitReduction split_off_product(const Region& region, const NewSlot& new_slot);
/// Stores a sum for each chunk of the depth, for a region without a row.
SplitReduction split_depth(const Region& region, const NewSlot& new_slot);
/// Reduces each chunk of the row's columns, for each of its other coordinates. Nothing if one group can take the whole
/// row.
std::optional<SplitReduction> split_tiled_row(const Region& region, const ir::Target& target, const NewSlot& new_slot);

}  // namespace tenure::schedules
