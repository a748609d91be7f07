#include "library/streaming/merging.hpp"

#include "library/ops/contract.hpp"
#include "library/ops/nonzero.hpp"
#include "library/ops/support.hpp"
#include "library/streaming/rules.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/matmul.hpp"

namespace tenure::streaming {
namespace {

using ir::NodeKind;
using ir::Reducer;

bool finds_position(const Vertex& vertex) {
  return vertex.kind() == NodeKind::Reduce && ir::finds_position(vertex.operation.reducer);
}

/// Converts a row-major position among the reduced elements of a box into the position among those of the whole tensor.
Tensor position_in_whole(const Tensor& position, const Shape& whole, const Box& box, AxisMask axes) {
  Shape extents;
  Shape strides;
  std::int64_t offset = 0;
  std::int64_t stride = element_count(whole, axes);
  for (std::size_t axis = 0; axis < whole.size(); ++axis) {
    if (!has_axis(axes, axis)) continue;
    stride /= whole[axis];
    extents.push_back(box[axis].extent);
    strides.push_back(stride);
    offset += box[axis].start * stride;
  }
  const std::vector<Tensor> coordinates = ops::unravel(position, extents);
  Tensor total = coordinates.back() + offset;
  for (std::size_t axis = 0; axis + 1 < extents.size(); ++axis) total = total + coordinates[axis] * strides[axis];
  return total;
}

/// Merges two `argmin` or `argmax` results. A NaN wins, and ties go to the lower position. Positions are compared
/// because blocks come in the file's order, which need not be that of the positions.
Partial better_of(Reducer reducer, const Partial& a, const Partial& b) {
  const Tensor is_nan = isnan(b[0]);
  const Tensor was_nan = isnan(a[0]);
  const Tensor is_better = (reducer == Reducer::ArgMax ? b[0] > a[0] : b[0] < a[0]) | (is_nan & ~was_nan);
  const Tensor is_tie = (b[0] == a[0]) | (is_nan & was_nan);
  const Tensor wins = is_better | (is_tie & (b[1] < a[1]));
  return {where(wins, b[0], a[0]), where(wins, b[1], a[1])};
}

}  // namespace

Partial partial_result(const JobGraph& graph, const Vertex& vertex, const Box& loops, std::span<const Tensor> inputs) {
  if (vertex.kind() == NodeKind::Contraction)
    return {ops::contract(inputs[0], inputs[1], vertex.operation.axes, vertex.dtype())};
  if (vertex.kind() == NodeKind::Rows)
    return {core::wrap(vertex.rows->apply(core::node_of(inputs[0]), loops[1].start))};
  const Reducer reducer = vertex.operation.reducer;
  const AxisMask axes = vertex.operation.axes;
  const Tensor result = reduced(inputs[0], reducer, axes);
  if (!finds_position(vertex)) return {result};
  return {reduced(inputs[0], reducer == Reducer::ArgMax ? Reducer::Max : Reducer::Min, axes),
          position_in_whole(result, graph[vertex.inputs[0]].shape(), loops, axes)};
}

Partial merged(const Vertex& vertex, const Partial& earlier, const Partial& later) {
  if (vertex.kind() == NodeKind::Contraction) return {earlier[0] + later[0]};
  if (vertex.kind() == NodeKind::Rows)
    return {core::wrap(vertex.rows->merge(core::node_of(earlier[0]), core::node_of(later[0])))};
  if (finds_position(vertex)) return better_of(vertex.operation.reducer, earlier, later);
  return {combined(vertex.operation.reducer, earlier[0], later[0])};
}

Box result_box(const JobGraph& graph, const Vertex& vertex, const Box& loops) {
  if (vertex.kind() == NodeKind::Rows) return {loops[0], {0, vertex.shape()[1]}};
  const Loops all = loops_of(graph, vertex);
  Shape kept = all.extents;
  for (std::size_t axis = 0; axis < kept.size(); ++axis) kept[axis] = has_axis(all.reduced, axis) ? 1 : kept[axis];
  return realigned(loops, kept, vertex.shape());
}

std::size_t MergeTree::depth_for(std::int64_t count) {
  std::size_t depth = 1;
  for (; count >= chain_length; count /= chain_length) ++depth;
  return depth;
}

void MergeTree::add(Partial partial, const Merge& merge) {
  for (std::size_t height = 0;; ++height) {
    if (height == levels_.size()) levels_.emplace_back();
    Level& level = levels_[height];
    level.total = level.count == 0 ? std::move(partial) : merge(level.total, partial);
    if (++level.count < chain_length) return;
    partial = std::exchange(level, {}).total;
  }
}

Partial MergeTree::finish(const Merge& merge) && {
  Partial total;
  for (Level& level : levels_) {
    if (level.count > 0) total = total.empty() ? std::move(level.total) : merge(std::exchange(level, {}).total, total);
  }
  return total;
}

}  // namespace tenure::streaming
