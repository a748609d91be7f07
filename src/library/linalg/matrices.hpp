#pragma once

#include <vector>

#include "library/ops/update.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/joining.hpp"
#include "tenure/linalg.hpp"
#include "tenure/reduction.hpp"

// What the functions of `linalg` share: the checks of their arguments, and parts of batches of matrices.

namespace tenure::linalg {

using Tensors = std::vector<Tensor>;

inline std::int64_t rows_of(const Tensor& x) { return x.shape()[x.shape().size() - 2]; }
inline std::int64_t columns_of(const Tensor& x) { return x.shape().back(); }
Shape batch_of(const Tensor& x);
Shape joined_axes(Shape batch, const Shape& entry);
inline bool is_streamed(const Tensor& x) { return core::node_of(x)->is_streamed(); }
inline CreateOptions like(const Tensor& x) { return {x.dtype(), x.device()}; }

/// These throw LinAlgError, as NumPy does.
void require_matrices(std::string_view name, const Tensor& x);
void require_square(std::string_view name, const Tensor& x);
/// The dtype in which such elements are factored. Throws TypeError if there is none.
DType factored_dtype(std::string_view name, DType dtype);
/// `x` in that dtype, after those checks.
Tensor as_matrices(std::string_view name, const Tensor& x);
Tensor as_square(std::string_view name, const Tensor& x);
double epsilon_of(DType dtype);

/// A packed tensor of its own, which a kernel may overwrite.
inline Tensor copy_of(const Tensor& x) { return core::wrap(engine::record_copy(core::node_of(x))); }
/// The conjugate transpose.
Tensor adjoint(const Tensor& x);
Tensor with_batch(const Tensor& x, const Shape& batch);
Tensor identities(const Shape& batch, std::int64_t rows, std::int64_t columns, const Tensor& beside);
/// From `first` to the end.
inline Slice from(std::int64_t first) { return slice(first, std::nullopt); }
Tensor part(const Tensor& x, const Slice& rows, const Slice& columns);
/// Along the last axis.
Tensor part(const Tensor& x, const Slice& elements);
/// `x` with `values` from that row and column on. It is written in place if nothing else needs it.
Tensor with_part(const Tensor& x, std::int64_t row, std::int64_t column, const Tensor& values);
/// A vector for each matrix as a column, and as a row.
inline Tensor as_column(const Tensor& x) { return expand_dims(x, -1); }
inline Tensor as_row(const Tensor& x) { return expand_dims(x, -2); }
/// The rows, or the elements of the last axis, at positions that are known to be in range.
Tensor take_rows(const Tensor& x, const Tensor& positions);
Tensor take_elements(const Tensor& x, const Tensor& positions);

/// The magnitude of each element's larger part.
Tensor larger_part(const Tensor& x);
/// A power of two near each magnitude, whose reciprocal is a normal number too.
Tensor power_of_two_near(const Tensor& magnitudes);
/// `x` with NaN for each entry of the batch where `is_valid` is false.
Tensor or_nan(const Tensor& x, const Tensor& is_valid);

/// `result`, which raises LinAlgError when it is read if `failed` is not zero for some matrix of the batch.
Tensor checked(std::string_view name, const Tensor& result, const Tensor& failed, std::string_view cause);

}  // namespace tenure::linalg
