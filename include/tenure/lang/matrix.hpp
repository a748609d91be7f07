#pragma once

#include <memory>

#include "tenure/lang/array.hpp"

// Products of matrices in shared arrays, by the device's matrix instructions where it has them.

namespace tenure::lang {

struct ProductOptions {
  /// Whether the array holds the factor's transpose.
  bool transpose_a = false;
  bool transpose_b = false;
};

/// A matrix of sums, which starts as zeros and is spread over the registers of a group's items. Its methods wait for
/// all items at their start and at their end, as `barrier` does.
class MatrixSums {
 public:
  /// Factors of `float16` and `bfloat16` are summed in `float32`, and those of `int8` in `int32`.
  MatrixSums(std::int64_t rows, std::int64_t columns, DType factor);

  /// Adds `a @ b`, of two shared matrices.
  void add_product(const Input& a, const Input& b, const ProductOptions& options = {}) const;
  /// Writes the sums to a shared matrix of their shape and dtype.
  void store(const Array& to) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace tenure::lang
