#include "engine/graph/matrix.hpp"

#include <limits>

namespace tenure::graph {

std::optional<runtime::MatrixOperand> as_matrices(const Shape& shape, const ir::Layout& layout) {
  const std::size_t row_axis = shape.size() - 2;
  const std::size_t column_axis = shape.size() - 1;
  runtime::MatrixOperand matrices;
  matrices.transposed = layout.stride(column_axis) != 1;
  const std::size_t packed_axis = matrices.transposed ? row_axis : column_axis;
  matrices.leading_stride = layout.stride(matrices.transposed ? column_axis : row_axis);
  if (layout.stride(packed_axis) != 1 || matrices.leading_stride < shape[packed_axis] ||
      matrices.leading_stride > std::numeric_limits<std::int32_t>::max()) {
    return std::nullopt;
  }

  const Shape batch(std::span(shape.begin(), row_axis));
  const auto flat = ir::compose({element_count(batch)}, {{1}}, batch, layout);
  if (!flat || flat->stride(0) < 0) return std::nullopt;
  matrices.batch_stride = flat->stride(0);
  return matrices;
}

}  // namespace tenure::graph
