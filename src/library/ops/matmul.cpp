#include "tenure/matmul.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "base/error.hpp"
#include "compiler/schedules/contraction/matmul.hpp"
#include "compiler/schedules/launch.hpp"
#include "engine/graph/matrix.hpp"
#include "library/ops/update.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/field.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/reduction.hpp"

namespace tenure {
namespace {

constexpr std::int64_t max_extent = std::numeric_limits<std::int32_t>::max();

Shape batch_of(const Tensor& matrices) {
  return Shape(std::span(matrices.shape().begin(), matrices.shape().size() - 2));
}

Shape with_matrix(Shape batch, std::int64_t rows, std::int64_t columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

std::int64_t rows_of(const Tensor& matrices) { return matrices.shape()[matrices.shape().size() - 2]; }

bool has_matrix_layout(const Tensor& matrices) {
  return graph::as_matrices(matrices.shape(), graph::layout_of(*core::node_of(matrices))).has_value();
}

/// Copies as little as it can: nothing, else the operand, else the operand for every matrix of the batch.
graph::NodePtr tiled_operand(const Tensor& matrices, const Shape& batch) {
  const Shape shape = with_matrix(batch, rows_of(matrices), matrices.shape().back());
  Tensor operand = broadcast_to(matrices, shape);
  if (!has_matrix_layout(operand)) operand = broadcast_to(contiguous(matrices), shape);
  return core::node_of(has_matrix_layout(operand) ? operand : contiguous(operand));
}

Tensor tiled_product(const Tensor& a, const Tensor& b, const Shape& batch) {
  const Shape shape = with_matrix(batch, rows_of(a), b.shape().back());
  return core::wrap(
      engine::record({ir::NodeKind::Matmul, a.dtype(), shape}, {tiled_operand(a, batch), tiled_operand(b, batch)}));
}

/// On the CPU, a short product is vectorised along its columns. If those are not adjacent in `b`, as in
/// `points @ rotation.T`, they would be gathered again for every row of `a`, which took six times as long. So `b` is
/// stored in row-major order first.
Tensor with_packed_rows(const Tensor& b, const Tensor& a) {
  constexpr std::int64_t min_uses = 1024;
  runtime::Context& context = core::context_of(b);
  const bool is_gathered = b.shape().back() > 1 && graph::layout_of(*core::node_of(b)).stride(b.shape().size() - 1) > 1;
  if (!context.target().has_vector_loops() || !is_gathered || rows_of(b) > schedules::max_short_row ||
      rows_of(a) < min_uses || core::node_of(b)->is_streamed())
    return b;
  return ops::update(ops::uninitialised(b.shape(), b.dtype(), context), ir::packed_layout(b.shape()), b);
}

/// The products fuse into the sum, so they are never stored.
Tensor composed_product(const Tensor& a, const Tensor& b) {
  return sum(expand_dims(a, -1) * expand_dims(with_packed_rows(b, a), -3),
             {.axis = -2, .dtype = result_type(a.dtype(), b.dtype())});
}

bool has_library_for(const Tensor& a) {
  return is_inexact(a.dtype()) && core::context_of(a).backend().has_matmul_library();
}

/// Whether to use a tiled matmul. If an operand or the result is a vector, the product is memory-bound, and fusing
/// saves more than tiling could. Tenure's own tiled kernel also needs more than a few rows and columns.
bool suits_tiles(const Tensor& a, const Tensor& b, const Shape& batch) {
  constexpr std::int64_t min_side = 8;
  const auto [least, most] = std::minmax({rows_of(a), rows_of(b), b.shape().back()});
  if (a.dtype() == bool_ || least <= 1 || most > max_extent || element_count(batch) == 0) return false;
  return has_library_for(a) || std::min(rows_of(a), b.shape().back()) >= min_side;
}

Tensor product(const Tensor& a, const Tensor& b, const Shape& batch);

/// The length of the chunks that a long inner axis is split into (split-K). A small result needs them to keep a device
/// busy, and their partial products take at most a quarter of the operands' memory.
std::int64_t chunk_length(std::int64_t rows, std::int64_t columns) {
  const auto balanced = static_cast<std::uint64_t>(rows * columns / (rows + columns));
  return std::clamp<std::int64_t>(4 * static_cast<std::int64_t>(std::bit_ceil(balanced)), 256,
                                  schedules::max_matmul_depth / 2);
}

/// Makes the chunks of a long inner axis a batch of their own, and sums over that.
Tensor product_in_chunks(const Tensor& a, const Tensor& b, const Shape& batch, std::int64_t chunk) {
  const std::int64_t chunks = rows_of(b) / chunk;
  const Slice whole = slice(0, chunks * chunk);
  const auto chunked = [&](const Tensor& tall) {
    Shape chunks_of_batch = batch_of(tall);
    chunks_of_batch.push_back(chunks);
    return reshape(tall.index({ellipsis, whole, slice()}), with_matrix(chunks_of_batch, chunk, tall.shape().back()));
  };
  Shape longer_batch = batch;
  longer_batch.push_back(chunks);
  const Tensor products = product(matrix_transpose(chunked(matrix_transpose(a))), chunked(b), longer_batch);
  Tensor total = sum(products, {.axis = -3, .dtype = a.dtype()});
  if (chunks * chunk == rows_of(b)) return total;
  const Slice rest = slice(chunks * chunk, rows_of(b));
  const Tensor last = product(a.index({ellipsis, rest}), b.index({ellipsis, rest, slice()}), batch);
  return total + reshape(last, total.shape());
}

/// Computes a product over an extension field as one product of coefficient matrices over its base field.
Tensor extension_product(const Tensor& a, const Tensor& b, const Shape& batch) {
  const std::int64_t rows = rows_of(a);
  const std::int64_t columns = b.shape().back();
  const auto shaped = [](const Tensor& x, const Tensor& like, std::int64_t height, std::int64_t width) {
    return reshape(x, with_matrix(batch_of(like), height, width));
  };
  if (!is_extension(b.dtype())) {
    const Tensor transposed = product(matrix_transpose(b), matrix_transpose(a), batch);
    return matrix_transpose(reshape(transposed, with_matrix(batch, columns, rows)));
  }
  const int degree = part_count(b.dtype());
  if (is_extension(a.dtype())) {
    // Each coefficient of `a` multiplies `b` times the matching power of the extension's generator.
    const Tensor powers =
        from_coefficients(eye(degree, degree, {.dtype = part_dtype(b.dtype()), .device = b.device()}));
    const std::int64_t depth = rows_of(b) * degree;
    return product(shaped(coefficients(a), a, rows, depth),
                   shaped(expand_dims(b, -2) * expand_dims(powers, 1), b, depth, columns), batch);
  }
  Shape shape = with_matrix(batch, rows, columns);
  shape.push_back(degree);
  return from_coefficients(reshape(product(a, shaped(coefficients(b), b, rows_of(b), columns * degree), batch), shape));
}

Tensor product(const Tensor& a, const Tensor& b, const Shape& batch) {
  if (!suits_tiles(a, b, batch)) return composed_product(a, b);
  if (is_extension(a.dtype()) || is_extension(b.dtype())) return extension_product(a, b, batch);
  const std::int64_t chunk = chunk_length(rows_of(a), b.shape().back());
  // A streamed product is not split here: this function is called again for each of its blocks.
  const bool is_streamed = core::node_of(a)->is_streamed() || core::node_of(b)->is_streamed();
  if (!has_library_for(a) && !is_streamed && rows_of(b) > 2 * chunk) return product_in_chunks(a, b, batch, chunk);
  if (is_complex(a.dtype())) {
    const std::array parts = {real(a), imag(a), real(b), imag(b)};
    const auto term = [&](std::size_t left, std::size_t right) {
      return product(parts[left], parts[2 + right], batch);
    };
    return complex_from_parts(term(0, 0) - term(1, 1), term(0, 1) + term(1, 0));
  }
  // Many matrices times one are one tall product.
  const std::int64_t all_rows = a.size() / rows_of(b);
  if (element_count(batch_of(b)) == 1 && all_rows <= max_extent) {
    return tiled_product(reshape(a, {all_rows, rows_of(b)}), reshape(b, {rows_of(b), b.shape().back()}), {});
  }
  return tiled_product(a, b, batch);
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options) {
  core::check_same_device("matmul", a, b);
  const auto refuse = [&](std::string_view rule) {
    fail<ValueError>("matmul: {}: {} and {}", rule, to_string(a.shape()), to_string(b.shape()));
  };
  if (a.ndim() == 0 || b.ndim() == 0) refuse("each operand needs at least one axis");
  const DType dtype = options.dtype.value_or(result_type(a.dtype(), b.dtype()));
  const auto widened = [&](const Tensor& x) {
    const bool is_of_base = is_field(dtype) && x.dtype() == part_dtype(dtype);
    return is_of_base ? x : astype(ops::promoted("matmul", x, dtype), compute_dtype(dtype));
  };
  if (b.ndim() == 1) {
    if (a.shape().back() != b.size()) refuse("inner sizes differ");
    const Tensor products = widened(a) * widened(b);
    return astype(sum(products, {.axis = -1, .dtype = products.dtype()}), dtype);
  }
  const Tensor left = a.ndim() == 1 ? expand_dims(a, 0) : a;
  if (left.shape().back() != rows_of(b)) refuse("inner sizes differ");

  Shape batch;
  try {
    batch = broadcast_shapes("matmul", batch_of(left), batch_of(b));
  } catch (const ValueError&) {
    refuse("batch axes do not broadcast");
  }
  Shape shape = batch;
  if (a.ndim() > 1) shape.push_back(rows_of(left));
  shape.push_back(b.shape().back());
  check_shape("matmul", shape);
  return reshape(astype(product(widened(left), widened(b), batch), dtype), shape);
}

}  // namespace tenure
