#pragma once

#include <algorithm>

#include "base/error.hpp"
#include "base/shape.hpp"
#include "compiler/schedules/composite.hpp"

// The factorisations that LAPACK, or cuSOLVER with cuBLAS, may run. Operands have one batch axis first. The first input
// is the packed transpose of the matrices, which is how those libraries store them, and the first result starts from
// it. Matrices among the other results are transposes too. `info` is an `int32` for each matrix, which is 0 on success.

namespace tenure::schedules::linalg {

namespace routine {

/// The lower Cholesky factor, and `info`.
inline constexpr std::string_view potrf = "potrf";
/// The LU factors, the pivots counted from 1, and `info`.
inline constexpr std::string_view getrf = "getrf";
/// The solutions for the triangle in a second input, which is not transposed and passes `runtime::as_matrices`.
inline constexpr std::string_view trsm = "trsm";
/// R and the reflectors, their taus, and `info`.
inline constexpr std::string_view geqrf = "geqrf";
/// From reflectors, and their taus as a second input: as many columns of Q, and `info`.
inline constexpr std::string_view orgqr = "orgqr";
/// From the lower triangle: the eigenvectors, the eigenvalues, and `info`.
inline constexpr std::string_view syevd = "syevd";
/// Nothing of use, the singular values, `info`, and with vectors U and the adjoint of V.
inline constexpr std::string_view gesdd = "gesdd";
/// Nothing of use, the complex eigenvalues, `info`, and with vectors the complex eigenvectors.
inline constexpr std::string_view geev = "geev";

// Flags.
inline constexpr std::uint32_t with_vectors = 1;
inline constexpr std::uint32_t lower = 2;
inline constexpr std::uint32_t unit_diagonal = 4;

}  // namespace routine

class Routine final : public Composite {
 public:
  Routine(std::string_view name, std::uint32_t flags, std::vector<Result> wanted) : name_(name), flags_(flags) {
    results = std::move(wanted);
  }

  std::string_view name() const override { return name_; }
  std::uint32_t routine_flags() const override { return flags_; }
  /// A factorisation takes a third of a product's multiplications, and an iteration several times as many. Both run at
  /// a fraction of a product's speed.
  double multiplications(const Shape& first, const Shape& /*result*/) const override {
    const bool iterates = name_ == routine::syevd || name_ == routine::gesdd;
    const std::int64_t side = std::min(first[first.size() - 1], first[first.size() - 2]);
    // No GPU has a routine for `geev`.
    return name_ == routine::geev ? 0 : (iterates ? 10 : 1) * static_cast<double>(element_count(first) * side);
  }
  std::vector<CompositeLaunch> plan(const std::vector<CompositeOperand>& /*inputs*/,
                                    const std::vector<CompositeOperand>& /*outputs*/, const ir::Target& /*target*/,
                                    const NewSlot& /*new_slot*/) const override {
    fail<ValueError>("{} runs only in a vendor's library, and has no form in StableHLO", name_);
  }

 private:
  std::string_view name_;
  std::uint32_t flags_;
};

}  // namespace tenure::schedules::linalg
