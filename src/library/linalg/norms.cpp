// Norms and condition numbers.
#include <cmath>

#include "base/error.hpp"
#include "library/linalg/problems.hpp"
#include "tenure/statistics.hpp"

namespace tenure::linalg {
namespace {

std::string text_of(const Order& order) {
  const double* number = std::get_if<double>(&order.value);
  return number != nullptr ? formatted("{}", *number) : formatted("'{}'", std::get<std::string>(order.value));
}

/// The largest of some magnitudes for a positive order, and else the smallest.
Tensor extreme(const Tensor& magnitudes, double order) {
  if (order < 0) return min(magnitudes, {.axis = -1});
  return columns_of(magnitudes) == 0 ? sum(magnitudes, {.axis = -1}) : max(magnitudes, {.axis = -1});
}

Tensor norm_of_matrices(std::string_view name, const Tensor& x, const Order& order) {
  if (const auto* word = std::get_if<std::string>(&order.value)) {
    if (*word == "fro" || *word == "f") return tenure::norm(x, {.axis = {-2, -1}});
    if (*word == "nuc") return sum(svdvals(x), {.axis = -1});
  } else if (const double number = std::get<double>(order.value); std::abs(number) == 2) {
    return extreme(svdvals(x), number);
  } else if (std::abs(number) == 1 || std::isinf(number)) {
    return extreme(tenure::norm(x, {.ord = 1, .axis = std::isinf(number) ? -1 : -2}), number);
  }
  fail<ValueError>("{}: the order of a matrix norm is 'fro', 'nuc', 1, 2, inf or one of their negatives, not {}", name,
                   text_of(order));
}

}  // namespace

Tensor matrix_norm(const Tensor& x, const MatrixNormOptions& options) {
  ops::require_min_rank("matrix_norm", x, 2);
  const Tensor norms = norm_of_matrices("matrix_norm", x, options.ord);
  return options.keepdims ? expand_dims(norms, {-2, -1}) : norms;
}

Tensor vector_norm(const Tensor& x, const VectorNormOptions& options) {
  return tenure::norm(x, {.ord = options.ord, .axis = options.axis, .keepdims = options.keepdims});
}

Tensor norm(const Tensor& x, const NormOptions& options) {
  if (!options.ord && options.axis.is_all()) return tenure::norm(x, {.keepdims = options.keepdims});
  Shape axes;
  for (std::int64_t axis = 0; axis < x.ndim(); ++axis) axes.push_back(axis);
  if (!options.axis.is_all()) axes = options.axis.list();
  if (axes.size() == 2) {
    const Tensor norms = norm_of_matrices("norm", moveaxis(x, axes, {-2, -1}), options.ord.value_or("fro"));
    return options.keepdims ? expand_dims(norms, {axes[0], axes[1]}) : norms;
  }
  if (axes.size() != 1) fail<ValueError>("norm: takes one axis or two, not {}", axes.size());
  const Order order = options.ord.value_or(2);
  if (!std::holds_alternative<double>(order.value))
    fail<ValueError>("norm: the order of a vector norm is a number, not {}", text_of(order));
  return vector_norm(x, {axes[0], options.keepdims, std::get<double>(order.value)});
}

Tensor cond(const Tensor& x, const std::optional<Order>& p) {
  const Tensor a = as_matrices("cond", x);
  if (rows_of(a) * columns_of(a) == 0) fail<LinAlgError>("cond: is not defined for matrices without elements");
  if (a.size() == 0) return zeros(batch_of(a), {part_dtype(a.dtype()), a.device()});
  const Order order = p.value_or(2);
  if (const double* number = std::get_if<double>(&order.value); number != nullptr && std::abs(*number) == 2) {
    const Tensor values = svdvals(a);
    const Tensor largest = values.index({ellipsis, 0});
    const Tensor smallest = values.index({ellipsis, -1});
    return where(largest == 0, INFINITY, *number > 0 ? largest / smallest : smallest / largest);
  }
  require_square("cond", a);
  const Tensor own = norm_of_matrices("cond", a, order);
  const Tensor product = own * norm_of_matrices("cond", compute(Problem::Kind::Inverse, {a})[0], order);
  return where(isnan(product) & !isnan(own), INFINITY, product);
}

}  // namespace tenure::linalg
