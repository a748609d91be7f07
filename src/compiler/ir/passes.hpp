#pragma once

#include "compiler/ir/kernel.hpp"

// General-purpose passes over the kernel IR. Each takes a kernel and returns an equivalent, rewritten one.

namespace tenure::ir {

/// Splits every vector into scalars, for a target with no vector arithmetic. Only loads and stores of consecutive
/// elements stay vectors, unpacked by Extract and packed by Insert; every remaining mask is a scalar or gone.
///
/// Such accesses must be aligned to the vector's size, and their masks must be true for a leading run of lanes. A
/// partly masked load then reads the whole vector, which is safe because allocations are padded.
Kernel scalarize(const Kernel& kernel);
/// Like `scalarize`, but it splits loads and stores too, so that no vector is left.
Kernel scalarize_fully(const Kernel& kernel);

/// Replaces a Private array by one variable for each element, if all its indices are in-range constants. The first
/// access to an element must be a store, in a block that encloses the other accesses.
Kernel promote_arrays(const Kernel& kernel);

/// Rewrites each index of a load or store as `base + constant`, so that accesses which differ only in their
/// constant terms share one computation of the base.
Kernel share_indices(const Kernel& kernel);

/// Repeats the body of each short loop with a constant count a few times, unless it `is_worth_unrolling` fully.
Kernel unroll_loops(const Kernel& kernel);

/// Moves each loop's exit test to its end, behind one test in front of the loop. Loads and divisions that are the same
/// in every trip then move out of the loop.
Kernel rotate_loops(const Kernel& kernel);

/// Dead-code elimination and common-subexpression elimination.
Kernel simplify(const Kernel& kernel);

}  // namespace tenure::ir
