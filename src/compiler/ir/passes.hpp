#pragma once

#include "compiler/ir/kernel.hpp"

namespace tenure::ir {

/// Splits every vector into scalars, for a target with no vector arithmetic. Only loads and stores of consecutive
/// elements stay vectors, unpacked by Extract and packed by Insert; every remaining mask is a scalar or gone.
///
/// Such accesses must be aligned to the vector's size, and their masks must be true for a leading run of lanes. A
/// partly masked load then reads the whole vector, which is safe because allocations are padded.
Kernel scalarize(const Kernel& kernel);
/// The same, but no vector is left at all.
Kernel scalarize_fully(const Kernel& kernel);

/// Makes variables of each Private array whose every index is a constant within it. The first access to an element must
/// be a store, in a block that holds the other accesses.
Kernel promote_arrays(const Kernel& kernel);

/// Rewrites each `int32` index of a load or store that has constant terms as the sum of the rest and one constant, so
/// that accesses which differ only in those share the rest.
Kernel share_indices(const Kernel& kernel);

/// Removes values that nothing uses, and computes a value once where an equal one is visible.
Kernel simplify(const Kernel& kernel);

}  // namespace tenure::ir
