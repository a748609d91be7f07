#pragma once

#include <cstddef>

#include "engine/graph/node.hpp"

// The graph's primitives for small nodes. Each takes a node whose inputs are evaluated, and writes its elements to
// `result`, with the bits that a kernel would give. The thread must be in the default floating-point mode.

namespace tenure::small {

// reductions.cpp
void compute_reduction(const graph::Node& node, std::byte* result);
void compute_scan(const graph::Node& node, std::byte* result);
void compute_matmul(const graph::Node& node, std::byte* result);
/// `sum(a * b)` of two packed vectors of floats, with no node. It takes the first two blocks of scratch memory.
void compute_dot(DType dtype, const std::byte* a, const std::byte* b, std::int64_t count, const ir::Target& target,
                 std::byte* result);

// indexing.cpp
void compute_gather(const graph::Node& node, std::byte* result);
void compute_sort(const graph::Node& node, std::byte* result);
/// What an Update does to its base, whose elements are `target`. `values` broadcast to `shape`, and so do `offsets`,
/// which may be null. Neither may read `target`.
void write_values(std::byte* target, const Shape& shape, const ir::Layout& layout, const graph::Node& values,
                  const graph::Node* offsets, ir::Op combine);

}  // namespace tenure::small
