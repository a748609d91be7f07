#pragma once

#include "compiler/schedules/contraction/product.hpp"

// On the CPU: products with a few rows, which read the right operand once and straight from memory, with no packing.

namespace tenure::schedules {

/// The most columns of one task.
inline constexpr int max_thin_columns = 2048;

/// A task's part of a product, and the scratch memory for its sums, which has a row of `pitch` for each row.
struct ThinTask {
  const Product& product;
  Point base;
  Range columns;
  Range depth;
  tracing::Array sums;
  tracing::Value pitch;
};

/// With lanes along the depth, which has one axis. It takes `block_rows` rows and `block_columns` columns at a time.
void multiply_along_depth(const ThinTask& task, int block_rows, int block_columns);
/// With vectors of `width` columns. It adds in the order of the packed schedule.
void multiply_along_columns(const ThinTask& task, int width);

}  // namespace tenure::schedules
