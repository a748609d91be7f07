#include "library/ops/decoded_rows.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "library/ops/update.hpp"
#include "runtime/threads/waiting.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/manipulation.hpp"

namespace tenure::ops {
namespace {

using graph::NodePtr;

/// The pending nodes that decode weights. The first axis of each is the rows, or has extent 1, and they read only
/// views of one tensor of bytes.
class Decoding {
 public:
  explicit Decoding(const NodePtr& root) {
    const runtime::InterruptibleLock lock(root->context.evaluation_mutex());
    if (!root->buffer && !root->is_claimed) collect(root);
  }

  /// False if some of it has been evaluated.
  bool is_pending() const { return is_whole_ && bytes_; }
  std::int64_t rows() const { return steps_.back().node->shape()[0]; }
  /// As a matrix.
  Tensor bytes() const { return reshape(wrap(bytes_), {rows(), -1}); }

  /// The same decoding of other rows of bytes, which are those from `first_row` on in a packed matrix.
  NodePtr of(const NodePtr& matrix, std::int64_t first_row, std::int64_t count) const {
    std::map<const graph::Node*, NodePtr> made = {{bytes_.get(), matrix}};
    for (const Step& step : steps_) {
      const graph::Node& node = *step.node;
      if (node.shape().empty() || node.shape()[0] != rows()) {
        made[&node] = step.node;
        continue;
      }
      ir::Operation operation = node.operation;
      operation.shape[0] = count;
      if (node.is_view()) operation.layout.offset += first_row * operation.layout.stride(0);
      graph::Inputs inputs = step.inputs;
      for (NodePtr& input : inputs) {
        if (input) input = made.at(input.get());
      }
      const NodePtr again = made[&node] = graph::make_node(node.context, std::move(operation), std::move(inputs));
      again->is_decoding = true;
      again->block_strides = node.block_strides;
    }
    return made.at(steps_.back().node.get());
  }

 private:
  struct Step {
    NodePtr node;
    graph::Inputs inputs;
  };

  /// It recurses only as deep as one type's decoder is.
  void collect(const NodePtr& node) {
    if (!node || std::ranges::find(steps_, node, &Step::node) != steps_.end()) return;
    if (node->buffer) {
      is_whole_ = is_whole_ && (!bytes_ || bytes_ == node) && node->dtype() == uint8 && !node->is_decoding;
      bytes_ = node;
      return;
    }
    for (const NodePtr& input : node->inputs) collect(input);
    steps_.push_back({node, node->inputs});
  }

  std::vector<Step> steps_;
  NodePtr bytes_;
  bool is_whole_ = true;
};

/// The first and the last position.
std::pair<std::int64_t, std::int64_t> reach_of(const Shape& shape, const ir::Layout& layout) {
  std::pair reach(layout.offset, layout.offset);
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    (layout.stride(axis) < 0 ? reach.first : reach.second) += layout.stride(axis) * (shape[axis] - 1);
  return reach;
}

}  // namespace

std::optional<Tensor> view_of_decoded_rows(const NodePtr& base, const Shape& shape, const ir::Layout& layout) {
  if (!base->is_decoding || element_count(shape) == 0) return std::nullopt;
  const std::int64_t row_length = base->size / base->shape()[0];
  const auto [first, last] = reach_of(shape, layout);
  const std::int64_t first_row = first / row_length;
  const std::int64_t count = last / row_length - first_row + 1;
  if (2 * count > base->shape()[0]) return std::nullopt;
  const Decoding decoding(base);
  if (!decoding.is_pending()) return std::nullopt;
  const NodePtr rows = decoding.of(graph::base_of(node_of(decoding.bytes())), first_row, count);
  return wrap(graph::make_view(rows, shape, {layout.strides, layout.offset - first_row * row_length}));
}

std::optional<Tensor> gather_of_decoded_rows(const NodePtr& base, const Shape& shape, const ir::Layout& layout,
                                             const Tensor& offsets, std::int64_t offset_step) {
  if (!base->is_decoding || element_count(shape) == 0 || node_of(offsets)->is_streamed()) return std::nullopt;
  const std::int64_t row_length = base->size / base->shape()[0];
  const auto [first, last] = reach_of(shape, layout);
  if (offset_step % row_length != 0 || first < 0 || last >= row_length || 2 * offsets.size() > base->shape()[0])
    return std::nullopt;
  const Decoding decoding(base);
  if (!decoding.is_pending()) return std::nullopt;
  const Tensor picked = take_unchecked(decoding.bytes(), floor_divide(reshape(offsets, {-1}), row_length), 0);
  ir::Layout within = ir::broadcast_layout(offsets.shape(), shape);
  within.offset = layout.offset;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    within.set_stride(axis, within.stride(axis) * row_length + layout.stride(axis));
  // Unlike weights, the result is an ordinary value, which is kept once it is computed.
  const NodePtr rows = engine::record_copy(decoding.of(node_of(picked), 0, offsets.size()));
  return wrap(graph::make_view(rows, shape, within));
}

}  // namespace tenure::ops
