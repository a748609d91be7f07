#pragma once

#include "compiler/schedules/batched.hpp"
#include "compiler/schedules/linalg/elimination.hpp"

// The one kernel for a batch of small matrices. It loads each matrix, factors it on chip, and hands over the results. A
// matrix with a NaN or an infinity in the part that is read gives NaNs, and does not count as failed.

namespace tenure::schedules::linalg {

/// Up to this size a matrix stays in registers, and the code has no loop but Jacobi's sweeps.
inline constexpr std::int64_t max_unrolled_side = 4;

/// What is computed for each m x n matrix `a`, where r = min(m, n). `failed` is an `int32` that is 0 or 1.
struct Problem {
  enum class Kind : std::uint8_t {
    /// The lower factor, and `failed`, from the lower triangle.
    Cholesky,
    /// The packed factors, and the r pivots.
    Lu,
    /// The n numbers whose product is the determinant.
    Determinant,
    /// The inverse, and `failed`.
    Inverse,
    /// For a second input of `width` columns: the solutions, and `failed`.
    Solve,
    /// The same for a `triangle` of the matrix.
    Substitute,
    /// R with r rows; and if `width` is not 0, so many columns of Q.
    Qr,
    /// The eigenvalues in ascending order, from the lower triangle; and if `width` is not 0, the eigenvectors.
    Eigh,
    /// For m >= n: the singular values in descending order; and if `width` is not 0, so many columns of U, and V.
    Svd,
  };

  /// That of the function which poses it.
  std::string_view name() const;
  /// Whether it is small enough for the kernel.
  bool fits(const ir::Target& target) const;

  Kind kind = Kind::Lu;
  DType dtype = float32;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::int64_t width = 0;
  Triangle triangle = {};
};

class OnChip final : public BatchedComposite {
 public:
  OnChip(const Problem& problem, const Shape& batch);

  std::string_view name() const override { return problem_.name(); }
  void add_attributes(KeyBuilder& key) const override;
  Grid grid(const ir::Target& target) const override;
  std::function<void(BatchFrames&)> body() const override;

 private:
  Problem problem_;
};

}  // namespace tenure::schedules::linalg
