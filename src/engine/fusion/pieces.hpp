#pragma once

#include <optional>
#include <span>

#include "compiler/schedules/region.hpp"

// `pad`, `roll` and `concat` write their pieces into a new tensor, with an Update for each. This takes a region that
// reads such a tensor, and gives one that computes each piece in its place and chooses between them.

namespace tenure::engine {

/// `pieces` are the regions of the Updates, in their order, and `slot` is the last Update's, which has that shape.
/// Nothing unless each piece is elementwise work that fills a box, and strides give the index of each read.
std::optional<schedules::Region> with_pieces_inlined(const schedules::Region& reader, std::size_t slot,
                                                     const Shape& shape, std::span<const schedules::Region> pieces);

}  // namespace tenure::engine
