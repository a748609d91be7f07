#include "library/linalg/streamed.hpp"

#include <algorithm>

#include "library/linalg/problems.hpp"
#include "tenure/dtype_info.hpp"

namespace tenure::linalg {
namespace {

using Entries = std::vector<schedules::Composite::Result>;

/// The dtype that holds the elements of all entries. Their integers are small enough for any float.
DType common_dtype(const Entries& entries) {
  DType dtype = float32;
  for (const auto& entry : entries) dtype = is_inexact(entry.dtype) ? result_type(dtype, entry.dtype) : dtype;
  return dtype;
}

/// One row for each entry of the batch, with the tensors' elements side by side.
Tensor packed_in_rows(const Tensors& tensors, std::int64_t count, DType dtype) {
  Tensors pieces;
  for (const Tensor& tensor : tensors) pieces.push_back(astype(reshape(tensor, {count, tensor.size() / count}), dtype));
  return concat(pieces, {.axis = 1});
}

Tensors unpacked(const Tensor& rows, const Shape& batch, const Entries& entries) {
  Tensors tensors;
  std::int64_t first = 0;
  for (const auto& entry : entries) {
    const Tensor piece = part(rows, slice(first, first + element_count(entry.shape)));
    tensors.push_back(
        reshape(astype(is_complex(entry.dtype) ? piece : real(piece), entry.dtype), joined_axes(batch, entry.shape)));
    first += element_count(entry.shape);
  }
  return tensors;
}

/// With zeros below it, if `x` has too few rows for a square.
Tensor square_r(const Tensor& x) {
  const Tensor r = compute(Problem::Kind::Qr, {x})[0];
  return concat({r, zeros({columns_of(x) - rows_of(r), columns_of(x)}, like(x))});
}

}  // namespace

Tensors matrix_by_matrix(std::string_view name, const Tensors& inputs, const Entries& entries,
                         const std::function<Tensors(const Tensors&)>& function) {
  const Shape batch = batch_of(inputs[0]);
  Entries given;
  for (const Tensor& input : inputs) given.push_back({input.dtype(), {rows_of(input), columns_of(input)}});
  const DType dtype = common_dtype(entries);
  const auto apply = [=](const graph::NodePtr& rows, std::int64_t /*first_column*/) {
    const std::int64_t count = rows->shape()[0];
    return core::node_of(packed_in_rows(function(unpacked(core::wrap(rows), {count}, given)), count, dtype));
  };
  std::int64_t length = 0;
  for (const auto& entry : entries) length += element_count(entry.shape);
  const Tensor rows = packed_in_rows(inputs, element_count(batch), inputs[0].dtype());
  return unpacked(core::wrap(engine::record_rows({.name = name, .apply = apply, .has_long_rows = true},
                                                 core::node_of(rows), dtype, length)),
                  batch, entries);
}

Tensor streamed_r(const Tensor& x) {
  const auto apply = [](const graph::NodePtr& columns, std::int64_t /*first_column*/) {
    return core::node_of(square_r(matrix_transpose(core::wrap(columns))));
  };
  const auto merge = [](const graph::NodePtr& earlier, const graph::NodePtr& later) {
    return core::node_of(square_r(concat({core::wrap(earlier), core::wrap(later)})));
  };
  const std::int64_t n = columns_of(x);
  const Tensor columns = matrix_transpose(reshape(x, {rows_of(x), n}));
  const graph::NodePtr r = engine::record_rows({.name = "qr", .apply = apply, .merge = merge, .joins_rows = true},
                                               core::node_of(columns), x.dtype(), n);
  return reshape(core::wrap(r), joined_axes(batch_of(x), {n, n}));
}

void hold(std::string_view name, const Tensors& tensors) {
  std::vector<graph::NodePtr> nodes(tensors.size());
  std::ranges::transform(tensors, nodes.begin(), core::node_of);
  engine::hold_streamed(name, nodes);
}

}  // namespace tenure::linalg
