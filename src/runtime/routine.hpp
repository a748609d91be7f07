#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "compiler/ir/layout.hpp"
#include "tenure/dtype.hpp"

// A call of a vendor's routine, as a queue is given it, and as a BLAS library takes a matrix product or a triangular
// system.

namespace tenure::runtime {

/// A place in device memory. Byte offsets may be added to it.
using Address = std::uint64_t;

struct RoutineCall {
  struct Operand {
    DType dtype = float32;
    Shape shape = {};
    /// The address includes the offset.
    ir::Layout layout = {};
    Address address = 0;
  };

  std::string_view name;
  /// See `Composite::routine_flags`.
  std::uint32_t flags = 0;
  /// The inputs, and then the results.
  std::vector<Operand> operands;

  /// Where an entry along the first axis of a packed operand starts.
  Address address_of(std::size_t operand, std::int64_t entry) const;
};

/// 'S', 'D', 'C' or 'Z'.
char blas_letter(DType dtype);

/// A batch of matrices as BLAS takes them: rows are packed, or columns are if `transposed`.
struct MatrixOperand {
  Address address = 0;
  bool transposed = false;
  /// Elements from one row (or column) to the next, and from one matrix to the next.
  std::int64_t leading_stride = 0;
  std::int64_t batch_stride = 0;
};

/// A tensor of shape (..., rows, columns) as a BLAS library takes it, if its layout allows that. The address is left 0.
std::optional<MatrixOperand> as_matrices(const Shape& shape, const ir::Layout& layout);

/// `batch` products of (m, k) and (k, n), into packed row-major results. All but the batch strides fit in 31 bits.
struct MatmulCall {
  /// The routine's operands have three axes, and its inputs pass `as_matrices`.
  explicit MatmulCall(const RoutineCall& routine);

  /// Of the inputs. Narrow floats are summed in `float32`, which the result may keep.
  DType dtype;
  DType result_dtype;
  std::int64_t batch;
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
  MatrixOperand a;
  MatrixOperand b;
  Address result;
};

/// The routine `trsm`, in the terms of column-major BLAS.
struct TriangularCall {
  explicit TriangularCall(const RoutineCall& routine);

  Address triangle_of(std::int64_t entry) const { return first + static_cast<Address>(entry * batch_stride_bytes); }

  DType dtype;
  std::int64_t batch;
  int size;
  int columns;
  bool is_unit;
  bool is_transposed = false;
  bool is_stored_lower = false;
  int leading_stride = 0;
  Address first = 0;
  std::int64_t batch_stride_bytes = 0;
};

}  // namespace tenure::runtime
