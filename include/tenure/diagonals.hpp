#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tenure/creation.hpp"
#include "tenure/tensor.hpp"

// Diagonal `k` of a matrix is `k` places above the main one.

#pragma GCC visibility push(default)
namespace tenure {

struct DiagonalOptions {
  std::int64_t offset = 0;
  std::int64_t axis1 = 0;
  std::int64_t axis2 = 1;
};

/// A view, in which a last axis along the diagonal replaces the two axes.
Tensor diagonal(const Tensor& x, const DiagonalOptions& options = {});
/// The sum along that axis.
Tensor trace(const Tensor& x, const DiagonalOptions& options = {});
/// The diagonal of a matrix, or the matrix that has a vector as its diagonal.
Tensor diag(const Tensor& x, const TriangleOptions& options = {});
/// `diag` of the flattened tensor.
Tensor diagflat(const Tensor& x, const TriangleOptions& options = {});

struct FillDiagonalOptions {
  /// Whether the diagonal of a tall matrix starts again below its square part.
  bool wrap = false;
};

/// Writes `values`, repeated as needed, where all indices are equal.
void fill_diagonal(Tensor& x, const Tensor& values, const FillDiagonalOptions& options = {});

/// Ones on and below diagonal `k`, zeros elsewhere.
Tensor tri(std::int64_t n_rows, std::optional<std::int64_t> n_cols = std::nullopt, const EyeOptions& options = {});

struct DiagonalIndexOptions {
  std::int64_t ndim = 2;
  std::optional<Device> device = std::nullopt;
};

/// The index of the main diagonal.
std::vector<Tensor> diag_indices(std::int64_t n, const DiagonalIndexOptions& options = {});
std::vector<Tensor> diag_indices_from(const Tensor& x);

struct TriangleIndexOptions {
  std::int64_t k = 0;
  /// The number of columns. By default the matrix is square.
  std::optional<std::int64_t> m = std::nullopt;
  std::optional<Device> device = std::nullopt;
};

/// The rows and the columns of the elements that `tril` or `triu` keeps.
std::vector<Tensor> tril_indices(std::int64_t n, const TriangleIndexOptions& options = {});
std::vector<Tensor> triu_indices(std::int64_t n, const TriangleIndexOptions& options = {});
std::vector<Tensor> tril_indices_from(const Tensor& x, const TriangleOptions& options = {});
std::vector<Tensor> triu_indices_from(const Tensor& x, const TriangleOptions& options = {});

}  // namespace tenure
#pragma GCC visibility pop
