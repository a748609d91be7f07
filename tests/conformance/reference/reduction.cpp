#include "conformance/reference/reduction.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace tenure::test::reference {
namespace {

using Row = std::span<const Number>;

DType sum_dtype(DType dtype) { return is_floating(dtype) ? dtype : is_unsigned_integer(dtype) ? uint64 : int64; }

DType fold_dtype(Fold fold, DType dtype) {
  switch (fold) {
    case Fold::Sum:
    case Fold::Prod: return sum_dtype(dtype);
    case Fold::Min:
    case Fold::Max: return dtype;
    case Fold::ArgMin:
    case Fold::ArgMax: return int64;
    case Fold::All:
    case Fold::Any: return bool_;
    default: return is_floating(dtype) ? dtype : float64;
  }
}

/// An integer modulo 2^64, where sums and products wrap without undefined behaviour.
std::uint64_t residue(Number x) {
  return x < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(x)) : static_cast<std::uint64_t>(x);
}

Number plus(Number a, Number b, DType dtype) {
  return is_floating(dtype) ? a + b : wrapped(residue(a) + residue(b), dtype);
}

Number times(Number a, Number b, DType dtype) {
  return is_floating(dtype) ? a * b : wrapped(residue(a) * residue(b), dtype);
}

Number mean_of(Row row) { return std::accumulate(row.begin(), row.end(), 0.0L) / static_cast<Number>(row.size()); }

Number variance_of(Row row) {
  const Number mean = mean_of(row);
  Number total = 0;
  for (const Number x : row) total += (x - mean) * (x - mean);
  return total / static_cast<Number>(row.size());
}

std::size_t extreme_position(Row row, bool largest) {
  std::size_t best = 0;
  for (std::size_t at = 0; at < row.size(); ++at) {
    if (std::isnan(row[at])) return at;
    if (largest ? row[at] > row[best] : row[at] < row[best]) best = at;
  }
  return best;
}

Number fold_row(Fold fold, Row row, DType dtype) {
  const auto first = row.begin();
  const auto last = row.end();
  switch (fold) {
    case Fold::Sum: return std::accumulate(first, last, 0.0L, [&](Number a, Number b) { return plus(a, b, dtype); });
    case Fold::Prod: return std::accumulate(first, last, 1.0L, [&](Number a, Number b) { return times(a, b, dtype); });
    case Fold::Mean: return mean_of(row);
    case Fold::Var: return variance_of(row);
    case Fold::Std: return std::sqrt(variance_of(row));
    case Fold::Min: return row[extreme_position(row, false)];
    case Fold::Max: return row[extreme_position(row, true)];
    case Fold::ArgMin: return static_cast<Number>(extreme_position(row, false));
    case Fold::ArgMax: return static_cast<Number>(extreme_position(row, true));
    case Fold::All: return std::find(first, last, 0) == last ? 1 : 0;
    default: return std::any_of(first, last, [](Number x) { return x != 0; }) ? 1 : 0;
  }
}

Shape batch_of(const Shape& shape) { return Shape(std::span(shape.begin(), shape.size() - 2)); }

Shape with_matrix(Shape batch, std::int64_t rows, std::int64_t columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

}  // namespace

const char* name_of(Fold fold) {
  constexpr std::array names = {"sum", "prod", "mean", "var", "std", "min", "max", "argmin", "argmax", "all", "any"};
  return names.at(static_cast<std::size_t>(fold));
}

bool needs_elements(Fold fold) {
  return fold == Fold::Min || fold == Fold::Max || fold == Fold::ArgMin || fold == Fold::ArgMax;
}

Array reduce(Fold fold, const Array& x, const Axes& axes, bool keepdims) {
  const auto rank = static_cast<std::int64_t>(x.shape.size());
  Shape order;
  Shape reduced;
  Shape shape;
  std::size_t length = 1;
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    const std::int64_t extent = x.shape[static_cast<std::size_t>(axis)];
    const auto names_axis = [&](std::int64_t given) { return given == axis || given + rank == axis; };
    if (axes.is_all() || std::any_of(axes.list().begin(), axes.list().end(), names_axis)) {
      reduced.push_back(axis);
      length *= static_cast<std::size_t>(extent);
      if (keepdims) shape.push_back(1);
    } else {
      order.push_back(axis);
      shape.push_back(extent);
    }
  }
  for (const std::int64_t axis : reduced) order.push_back(axis);
  const Array rows = permute(x, order);
  const DType dtype = fold_dtype(fold, x.dtype);
  return generate(dtype, shape, [&](std::int64_t row) {
    return fold_row(fold, Row(rows.values).subspan(static_cast<std::size_t>(row) * length, length), dtype);
  });
}

Array cumulative_sum(const Array& x, std::int64_t axis, bool include_initial) {
  const auto along = static_cast<std::size_t>(axis < 0 ? axis + static_cast<std::int64_t>(x.shape.size()) : axis);
  const std::int64_t inner = element_count(Shape(std::span(x.shape.begin() + along + 1, x.shape.end())));
  Shape shape = x.shape;
  if (include_initial) ++shape[along];
  const DType dtype = sum_dtype(x.dtype);
  const std::int64_t extent = shape[along];
  std::vector<Number> totals(static_cast<std::size_t>(inner));
  std::int64_t source = 0;
  return generate(dtype, shape, [&](std::int64_t at) {
    Number& total = totals[static_cast<std::size_t>(at % inner)];
    if (at / inner % extent == 0) return total = include_initial ? 0 : x[source++];
    return total = plus(total, x[source++], dtype);
  });
}

Array matmul(const Array& a, const Array& b) {
  const DType dtype = promoted(a.dtype, b.dtype);
  Array left = astype(a.shape.size() == 1 ? index(a, {newaxis}) : a, dtype);
  Array right = astype(b.shape.size() == 1 ? index(b, {slice(), newaxis}) : b, dtype);
  const std::int64_t m = left.shape[left.shape.size() - 2];
  const std::int64_t k = left.shape.back();
  const std::int64_t n = right.shape.back();
  Shape shape = broadcast_shape(batch_of(left.shape), batch_of(right.shape));
  left = broadcast(left, with_matrix(shape, m, k));
  right = broadcast(right, with_matrix(shape, k, n));
  if (a.shape.size() > 1) shape.push_back(m);
  if (b.shape.size() > 1) shape.push_back(n);
  return generate(dtype, shape, [&](std::int64_t at) {
    const std::int64_t row = at / n * k;
    const std::int64_t column = at / (m * n) * k * n + at % n;
    Number total = 0;
    for (std::int64_t step = 0; step < k; ++step) {
      total = plus(total, times(left[row + step], right[column + step * n], dtype), dtype);
    }
    return total;
  });
}

}  // namespace tenure::test::reference
