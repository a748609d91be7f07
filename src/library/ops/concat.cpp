#include <limits>

#include "base/error.hpp"
#include "engine/evaluation/batches.hpp"
#include "engine/evaluation/overwrite.hpp"
#include "library/ops/update.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/joining.hpp"
#include "tenure/manipulation.hpp"

namespace tenure {
namespace {

Shape joined_shape(std::string_view name, const std::vector<Tensor>& pieces, std::size_t axis) {
  Shape shape = pieces[0].shape();
  shape[axis] = 0;
  for (const Tensor& piece : pieces) {
    Shape others = piece.shape();
    if (others.size() != shape.size())
      fail<ValueError>("{}: shapes {} and {} have different ranks", name, to_string(pieces[0].shape()),
                       to_string(others));
    others[axis] = shape[axis];
    if (others != shape) {
      fail<ValueError>("{}: shapes {} and {} may differ only in the extent of axis {}", name,
                       to_string(pieces[0].shape()), to_string(piece.shape()), axis);
    }
    shape[axis] += piece.shape()[axis];
    check_shape(name, shape);
  }
  return shape;
}

Tensor concat_named(std::string_view name, const std::vector<Tensor>& arrays, const ConcatOptions& options) {
  if (arrays.empty()) fail<ValueError>("{}: needs at least one tensor", name);
  DType dtype = arrays[0].dtype();
  std::vector<Tensor> pieces;
  for (const Tensor& array : arrays) {
    core::check_same_device(name, arrays[0], array);
    dtype = result_type(dtype, array.dtype());
    pieces.push_back(options.axis ? array : reshape(array, {array.size()}));
  }
  const std::size_t axis = resolve_axis(name, options.axis.value_or(0), pieces[0].shape().size());
  const Shape shape = joined_shape(name, pieces, axis);

  Tensor result = ops::uninitialised(shape, dtype, core::context_of(pieces[0]));
  ir::Layout layout = ir::packed_layout(shape);
  // So many updates would be evaluated on the way in any case, so small ones need not be recorded.
  const bool is_long = std::ssize(pieces) > engine::max_kernel_work / graph::Node::buffer_work;
  for (const Tensor& piece : pieces) {
    if (piece.shape() == shape) return core::snapshot_if_shared(ops::promoted(name, piece, dtype));
    const Tensor values = ops::promoted(name, piece, dtype);
    const graph::NodePtr none;
    if (!is_long ||
        !engine::try_to_overwrite(core::node_of(result), {piece.shape(), layout, core::node_of(values), none}, nullptr))
      result = ops::update(result, layout, values);
    layout.offset += piece.shape()[axis] * layout.stride(axis);
  }
  engine::finish_if_eager(core::node_of(result));
  return result;
}

/// Each with at least so many axes.
std::vector<Tensor> raised_to_rank(std::vector<Tensor> tensors, int rank) {
  for (Tensor& x : tensors) {
    while (x.ndim() < rank) x = expand_dims(x, 0);
  }
  return tensors;
}

}  // namespace

Tensor concat(const std::vector<Tensor>& arrays, const ConcatOptions& options) {
  return concat_named("concat", arrays, options);
}
Tensor vstack(const std::vector<Tensor>& arrays) { return concat_named("vstack", raised_to_rank(arrays, 2), {}); }

Tensor hstack(const std::vector<Tensor>& arrays) {
  const std::vector<Tensor> pieces = raised_to_rank(arrays, 1);
  return concat_named("hstack", pieces, {.axis = !pieces.empty() && pieces[0].ndim() > 1 ? 1 : 0});
}

}  // namespace tenure
