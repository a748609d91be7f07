// The functions of `linalg` that factor nothing.
#include <limits>

#include "base/error.hpp"
#include "library/linalg/matrices.hpp"
#include "tenure/diagonals.hpp"

namespace tenure::linalg {
namespace {

/// For each run of a chain of matrices, the place where the cheapest order splits it.
class ChainOrder {
 public:
  explicit ChainOrder(const Tensors& chain) : chain_(chain), best_(chain.size(), std::vector<Split>(chain.size())) {
    for (std::size_t length = 1; length < chain.size(); ++length) {
      for (std::size_t first = 0; first + length < chain.size(); ++first) choose(first, first + length);
    }
  }

  Tensor product(std::size_t first, std::size_t last) const {
    if (first == last) return chain_[first];
    const std::size_t middle = best_[first][last].middle;
    return matmul(product(first, middle), product(middle + 1, last));
  }

 private:
  struct Split {
    std::size_t middle = 0;
    double multiplications = 0;
  };

  void choose(std::size_t first, std::size_t last) {
    const auto size = static_cast<double>(rows_of(chain_[first])) * static_cast<double>(columns_of(chain_[last]));
    Split& best = best_[first][last] = {first, std::numeric_limits<double>::infinity()};
    for (std::size_t middle = first; middle < last; ++middle) {
      const double cost = best_[first][middle].multiplications + best_[middle + 1][last].multiplications +
                          size * static_cast<double>(columns_of(chain_[middle]));
      if (cost < best.multiplications) best = {middle, cost};
    }
  }

  const Tensors& chain_;
  std::vector<std::vector<Split>> best_;
};

}  // namespace

Tensor matrix_power(const Tensor& x, std::int64_t n) {
  require_square("matrix_power", x);
  if (n == 0) return identities(batch_of(x), rows_of(x), rows_of(x), x);
  Tensor power = n < 0 ? inv(x) : x;
  std::optional<Tensor> result;
  for (std::uint64_t left = n < 0 ? 0 - static_cast<std::uint64_t>(n) : static_cast<std::uint64_t>(n); left != 0;
       left >>= 1) {
    if ((left & 1) != 0) result = result ? matmul(*result, power) : power;
    if (left > 1) power = matmul(power, power);
  }
  return result.value();
}

Tensor multi_dot(const std::vector<Tensor>& arrays) {
  if (arrays.size() < 2) fail<ValueError>("multi_dot: needs at least two tensors, not {}", arrays.size());
  if (arrays.size() == 2) return dot(arrays[0], arrays[1]);
  Tensors chain = arrays;
  if (arrays.front().ndim() == 1) chain.front() = as_row(arrays.front());
  if (arrays.back().ndim() == 1) chain.back() = as_column(arrays.back());
  for (const Tensor& matrix : chain) {
    if (matrix.ndim() != 2)
      fail<LinAlgError>("multi_dot: takes matrices, but one tensor has shape {}", to_string(matrix.shape()));
  }
  Tensor result = ChainOrder(chain).product(0, chain.size() - 1);
  if (arrays.front().ndim() == 1) result = squeeze(result, 0);
  return arrays.back().ndim() == 1 ? squeeze(result, -1) : result;
}

Tensor outer(const Tensor& a, const Tensor& b) {
  ops::require_rank("outer", a, 1);
  ops::require_rank("outer", b, 1);
  return tenure::outer(a, b);
}

Tensor cross(const Tensor& a, const Tensor& b, const CrossOptions& options) {
  return tenure::cross(a, b, {.axis = options.axis});
}

Tensor diagonal(const Tensor& x, const DiagonalOptions& options) {
  return tenure::diagonal(x, {options.offset, -2, -1});
}

Tensor trace(const Tensor& x, const TraceOptions& options) {
  return sum(linalg::diagonal(x, {options.offset}), {.axis = -1, .dtype = options.dtype});
}

}  // namespace tenure::linalg
