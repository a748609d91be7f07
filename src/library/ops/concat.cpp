#include <limits>

#include "base/error.hpp"
#include "library/ops/update.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/joining.hpp"
#include "tenure/manipulation.hpp"

namespace tenure {
namespace {

Shape joined_shape(const std::vector<Tensor>& pieces, std::size_t axis) {
  Shape shape = pieces[0].shape();
  shape[axis] = 0;
  for (const Tensor& piece : pieces) {
    Shape others = piece.shape();
    if (others.size() == shape.size()) others[axis] = shape[axis];
    if (others != shape) {
      fail<ValueError>("concat: shapes {} and {} may differ only in the extent of axis {}",
                       to_string(pieces[0].shape()), to_string(piece.shape()), axis);
    }
    shape[axis] += piece.shape()[axis];
    check_shape("concat", shape);
  }
  return shape;
}

}  // namespace

Tensor concat(const std::vector<Tensor>& arrays, const ConcatOptions& options) {
  if (arrays.empty()) fail<ValueError>("concat: needs at least one tensor");
  DType dtype = arrays[0].dtype();
  std::vector<Tensor> pieces;
  for (const Tensor& array : arrays) {
    core::check_same_device("concat", arrays[0], array);
    dtype = result_type(dtype, array.dtype());
    pieces.push_back(options.axis ? array : reshape(array, {array.size()}));
  }
  const std::size_t axis = resolve_axis("concat", options.axis.value_or(0), pieces[0].shape().size());
  const Shape shape = joined_shape(pieces, axis);

  Tensor result = ops::uninitialised(shape, dtype, core::context_of(pieces[0]));
  ir::Layout layout = ir::packed_layout(shape);
  for (const Tensor& piece : pieces) {
    if (piece.shape() == shape) return ops::promoted("concat", piece, dtype);
    result = ops::update(result, layout, ops::promoted("concat", piece, dtype));
    layout.offset += piece.shape()[axis] * layout.stride(axis);
  }
  return result;
}

}  // namespace tenure
