#include "library/fft/pieces.hpp"

#include "library/fft/methods.hpp"
#include "library/ops/update.hpp"
#include "runtime/threads/waiting.hpp"
#include "tenure/elementwise.hpp"

namespace tenure::fft {
namespace {

/// As many as the padding of a matrix has. Each is read for every element.
constexpr std::size_t max_pieces = 5;

struct Piece {
  Tensor values;
  /// Its first index.
  Shape corner;
  bool is_fill = false;
};

/// Nothing unless the Update writes a box of its base, with the same axes.
std::optional<Shape> corner_of(const graph::Node& update) {
  const Shape& shape = update.shape();
  const Shape& extents = update.inputs[1]->shape();
  if (update.inputs[2] || extents.size() != shape.size()) return std::nullopt;
  const ir::Layout packed = ir::packed_layout(shape);
  Shape corner = shape;
  std::int64_t rest = update.operation.layout.offset;
  for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
    corner[axis] = rest % shape[axis];
    if (corner[axis] + extents[axis] > shape[axis] || (extents[axis] > 1 && update.operation.layout.stride(axis) != packed.stride(axis)))
      return std::nullopt;
  }
  return corner;
}

/// The last one that is written comes first. There are none if the node is anything but a few boxes.
std::vector<Piece> pieces_of(graph::NodePtr node) {
  std::vector<Piece> pieces;
  const runtime::InterruptibleLock lock(node->context.evaluation_mutex());
  for (; !node->buffer && node->kind() == ir::NodeKind::Update && pieces.size() < max_pieces; node = node->inputs[0]) {
    const std::optional<Shape> corner = corner_of(*node);
    if (!corner) return {};
    pieces.push_back({core::wrap(node->inputs[1]), *corner, node->inputs[1]->is_fill()});
  }
  if (node->buffer || node->kind() != ir::NodeKind::Empty) pieces.clear();
  return pieces;
}

}  // namespace

Tensor with_pieces_gathered(const Tensor& x) {
  if (core::node_of(x)->kind() != ir::NodeKind::Update || x.size() <= ir::max_small_elements) return x;
  const std::vector<Piece> pieces = pieces_of(core::node_of(x));
  std::optional<Tensor> result;
  for (std::size_t number = pieces.size(); number-- > 0;) {
    const auto& [values, corner, is_fill] = pieces[number];
    ir::Layout layout = graph::layout_of(*core::node_of(values));
    std::optional<Tensor> offsets;
    std::optional<Tensor> is_inside;
    for (std::size_t axis = 0; axis < corner.size(); ++axis) {
      if (values.shape()[axis] == x.shape()[axis]) continue;
      const Tensor places = aligned_with(ops::count_up(x.shape()[axis], x) - corner[axis], x, axis);
      const Tensor nearest = minimum(maximum(places, 0), values.shape()[axis] - 1);
      offsets = offsets ? *offsets + nearest * layout.stride(axis) : nearest * layout.stride(axis);
      is_inside = is_inside ? *is_inside & (nearest == places) : nearest == places;
      layout.set_stride(axis, 0);
    }
    const Tensor everywhere = is_fill   ? core::view(values, x.shape(), {})
                              : offsets ? ops::gather(values, x.shape(), layout, *offsets)
                                        : values;
    result = result && is_inside ? where(*is_inside, everywhere, *result) : everywhere;
  }
  return result.value_or(x);
}

}  // namespace tenure::fft
