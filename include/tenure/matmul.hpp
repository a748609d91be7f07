#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "tenure/tensor.hpp"

#pragma GCC visibility push(default)
namespace tenure {

struct MatmulOptions {
  /// The operands are converted to this dtype first, and the result has it.
  std::optional<DType> dtype = std::nullopt;
};

/// NumPy's `a @ b`: vectors, matrices, and batches of matrices that broadcast.
Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options = {});

/// Sums the products over the last `axes` axes of `a` and the first of `b`.
Tensor tensordot(const Tensor& a, const Tensor& b, std::int64_t axes = 2);
/// The same over these pairs of axes.
Tensor tensordot(const Tensor& a, const Tensor& b, const Shape& a_axes, const Shape& b_axes);

struct VecdotOptions {
  std::int64_t axis = -1;
};

/// `sum(conj(a) * b)` along one axis; the others broadcast.
Tensor vecdot(const Tensor& a, const Tensor& b, const VecdotOptions& options = {});

/// The sum of products over the last axis of `a` and the last but one of `b`, or its only one. A tensor of rank 0 just
/// multiplies.
Tensor dot(const Tensor& a, const Tensor& b);
/// The matrix of all products of an element of `a` and one of `b`.
Tensor outer(const Tensor& a, const Tensor& b);

/// The sum of products over the last axes of both.
Tensor inner(const Tensor& a, const Tensor& b);
/// `vecdot` of the flattened tensors.
Tensor vdot(const Tensor& a, const Tensor& b);
/// Batches of matrices times batches of vectors, and conjugated vectors times matrices.
Tensor matvec(const Tensor& matrices, const Tensor& vectors);
Tensor vecmat(const Tensor& vectors, const Tensor& matrices);
/// The Kronecker product.
Tensor kron(const Tensor& a, const Tensor& b);

struct CrossOptions {
  /// The axis of the vectors in each operand, and in the result.
  std::int64_t axisa = -1;
  std::int64_t axisb = -1;
  std::int64_t axisc = -1;
  /// Sets all three.
  std::optional<std::int64_t> axis = std::nullopt;
};

/// The cross product of vectors of three elements.
Tensor cross(const Tensor& a, const Tensor& b, const CrossOptions& options = {});

/// Sums of products in Einstein's notation, such as "ij,jk->ik". The operands are contracted in pairs, in the order
/// that takes the fewest multiplications; beyond ten operands, the cheapest pair goes first.
Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands);
/// That order. Each step takes two operands out of the list, and adds their product to its end.
std::vector<std::pair<std::int64_t, std::int64_t>> einsum_path(std::string_view subscripts,
                                                               const std::vector<Shape>& shapes);

}  // namespace tenure
#pragma GCC visibility pop
