#pragma once

#include <cstddef>
#include <cstdint>

#include "compiler/ir/layout.hpp"

// Copies between strided arrays in host memory, on the calling thread.

namespace tenure::interpreter {

/// For each index within `shape`, copies the element at its position in `from` to its position in `to`. The two must
/// not overlap.
void copy_strided(const Shape& shape, std::size_t element_bytes, void* to, const ir::Layout& to_layout,
                  const void* from, const ir::Layout& from_layout);

/// The same along one axis, with strides in elements.
void copy_line(std::int64_t count, std::size_t element_bytes, void* to, std::int64_t to_stride, const void* from,
               std::int64_t from_stride);

}  // namespace tenure::interpreter
