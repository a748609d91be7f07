#include "library/linalg/tall.hpp"

#include <bit>
#include <cmath>

#include "library/linalg/streamed.hpp"

namespace tenure::linalg {

Tensors qr_of_blocks(const Tensor& a, std::int64_t length, bool wants_q) {
  const Shape batch = batch_of(a);
  const std::int64_t n = columns_of(a);
  const std::int64_t count = rows_of(a) / length;
  const std::int64_t width = wants_q ? n : 0;
  const auto in_blocks = [&](const Tensor& x, std::int64_t rows) {
    return reshape(part(x, slice(0, count * rows), slice()), joined_axes(batch, {count, rows, n}));
  };
  const auto stacked = [&](const Tensor& blocks, const Tensor& rest) {
    return concat({reshape(blocks, joined_axes(batch, {count * rows_of(blocks), n})), rest}, {.axis = -2});
  };
  const Tensors blocks = compute(Problem::Kind::Qr, {in_blocks(a, length)}, width);
  // Of a streamed matrix, only these are kept in memory.
  const Tensors kept = {copy_of(blocks[0]), copy_of(part(a, from(count * length), slice()))};
  hold("qr", kept);
  Tensors factors = compute(Problem::Kind::Qr, {stacked(kept[0], kept[1])}, width);
  if (wants_q)
    factors[1] = stacked(matmul(blocks[1], in_blocks(factors[1], n)), part(factors[1], from(count * n), slice()));
  return factors;
}

Tensors svd_by_qr(const Tensor& a, std::int64_t width) {
  const std::int64_t n = columns_of(a);
  const Tensors factors = compute(Problem::Kind::Qr, {a}, width);
  Tensors results = compute(Problem::Kind::Svd, {factors[0]}, width == 0 ? 0 : n);
  if (width != 0)
    results[1] = concat({matmul(part(factors[1], slice(0, n)), results[1]), part(factors[1], from(n))}, {.axis = -1});
  return results;
}

std::optional<Tensors> by_blocks_of_rows(const Problem& problem, const Tensor& a) {
  constexpr std::int64_t min_aspect = 8;
  if (problem.rows < min_aspect * problem.columns || problem.width > problem.columns) return std::nullopt;
  if (problem.kind == Problem::Kind::Svd) return svd_by_qr(a, problem.width);
  if (problem.kind != Problem::Kind::Qr) return std::nullopt;
  if (problem.width == 0) return Tensors{streamed_r(a)};
  // Q needs the Rs of all blocks at once. With this length those take about as much memory as one block. Streaming
  // cuts at powers of two.
  const auto length = std::bit_ceil(static_cast<std::uint64_t>(std::sqrt(static_cast<double>(a.size()))));
  return qr_of_blocks(a, static_cast<std::int64_t>(length), true);
}

}  // namespace tenure::linalg
