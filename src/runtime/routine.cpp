#include "runtime/routine.hpp"

#include <limits>

#include "compiler/schedules/linalg/routines.hpp"

namespace tenure::runtime {

std::optional<MatrixOperand> as_matrices(const Shape& shape, const ir::Layout& layout) {
  const std::size_t row_axis = shape.size() - 2;
  const std::size_t column_axis = shape.size() - 1;
  MatrixOperand matrices;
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

namespace {

MatrixOperand matrices_of(const RoutineCall::Operand& operand) {
  MatrixOperand matrices = as_matrices(operand.shape, operand.layout).value();
  matrices.address = operand.address;
  return matrices;
}

}  // namespace

MatmulCall::MatmulCall(const RoutineCall& routine)
    : dtype(routine.operands[0].dtype),
      result_dtype(routine.operands[2].dtype),
      batch(routine.operands[2].shape[0]),
      m(routine.operands[2].shape[1]),
      n(routine.operands[2].shape[2]),
      k(routine.operands[0].shape[2]),
      a(matrices_of(routine.operands[0])),
      b(matrices_of(routine.operands[1])),
      result(routine.operands[2].address) {}

Address RoutineCall::address_of(std::size_t operand, std::int64_t entry) const {
  const Operand& whole = operands[operand];
  return whole.address +
         byte_size(whole.shape, whole.dtype) / static_cast<Address>(whole.shape[0]) * static_cast<Address>(entry);
}

char blas_letter(DType dtype) {
  return dtype == float32 ? 'S' : dtype == float64 ? 'D' : dtype == complex64 ? 'C' : 'Z';
}

TriangularCall::TriangularCall(const RoutineCall& routine)
    : dtype(routine.operands[0].dtype),
      batch(routine.operands[0].shape[0]),
      size(static_cast<int>(routine.operands[0].shape[2])),
      columns(static_cast<int>(routine.operands[0].shape[1])),
      is_unit((routine.flags & schedules::linalg::routine::unit_diagonal) != 0) {
  const MatrixOperand triangle = matrices_of(routine.operands[1]);
  // BLAS sees the transpose of a matrix whose rows are packed.
  is_transposed = !triangle.transposed;
  is_stored_lower = ((routine.flags & schedules::linalg::routine::lower) != 0) != is_transposed;
  leading_stride = static_cast<int>(triangle.leading_stride);
  first = triangle.address;
  batch_stride_bytes = triangle.batch_stride * static_cast<std::int64_t>(itemsize(dtype));
}

}  // namespace tenure::runtime
