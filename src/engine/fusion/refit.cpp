// Carries fusion's decisions over to a graph with other sizes. It finds the layout of every use again, in fusion's
// order, and checks each fact that a decision relied on.
#include <algorithm>
#include <utility>

#include "compiler/schedules/contraction/tiling.hpp"
#include "compiler/schedules/launch.hpp"
#include "engine/fusion/fusion.hpp"

namespace tenure::engine {
namespace {

class Refitter {
 public:
  Refitter(Fusion& fusion, const ir::Graph& graph, const ir::Target& target)
      : fusion_(fusion), graph_(graph), target_(target), kernels_(fusion.kernels.size()), has_layout_(graph.size()) {}

  bool run() {
    const auto is_attention = [](const ir::GraphNode& node) { return node.operation.kind == ir::NodeKind::Attention; };
    if (std::cmp_not_equal(std::ranges::count_if(graph_, is_attention), fusion_.attention_count)) return false;
    for (std::size_t kernel = 0; kernel < kernels_.size(); ++kernel) {
      if (!resize_kernel(kernel)) return false;
    }
    for (std::size_t node = graph_.size(); node-- > 0;) {
      for (std::size_t use = 0; use < fusion_.uses[node].size(); ++use) {
        if (fusion_.uses[node][use].is_fused && !pass_on(node, use)) return false;
      }
    }
    return true;
  }

 private:
  struct Progress {
    /// The axes that have their new extents.
    AxisMask resized_axes = 0;
    bool has_order = false;
    /// Whether the row that was fused allowed several passes.
    bool allowed_passes = false;
  };

  const Shape& written_shape(std::size_t node) const {
    const bool is_update = graph_[node].operation.kind == ir::NodeKind::Update;
    return graph_[is_update ? graph_[node].inputs[1] : node].operation.shape;
  }

  bool resize_kernel(std::size_t index) {
    FusedKernel& kernel = fusion_.kernels[index];
    std::int64_t row_length = 1;
    for (const schedules::Axis& axis : kernel.axes)
      row_length *= axis.role == schedules::AxisRole::Row ? axis.extent : 1;
    kernels_[index].allowed_passes = schedules::allows_passes(kernel.order, row_length, target_);

    kernel.shape = written_shape(kernel.stored[0]);
    for (std::size_t axis = 0; axis < kernel.shape.size(); ++axis) kernel.axes[axis].extent = kernel.shape[axis];
    kernels_[index].resized_axes = axis_bit(kernel.shape.size()) - 1;
    return std::ranges::all_of(kernel.stored, [&](std::size_t node) { return written_shape(node) == kernel.shape; });
  }

  /// A use that several consumers share must get the same layout from all of them.
  bool set_layout(std::size_t node, std::size_t position, const ir::Layout& layout) {
    Use& use = fusion_.uses[node][position];
    std::vector<bool>& has_layout = has_layout_[node];
    has_layout.resize(fusion_.uses[node].size());
    if (has_layout[position]) return use.layout == layout;
    has_layout[position] = true;
    const bool moves_alike = use.layout.moving_axes() == layout.moving_axes();
    use.layout = layout;
    return moves_alike;
  }

  bool resize_reduction(std::size_t node, const Use& use) {
    FusedKernel& kernel = fusion_.kernels[use.kernel];
    Progress& progress = kernels_[use.kernel];
    const Shape extents = reduced_extents(graph_, node);
    for (std::size_t i = 0; i < extents.size(); ++i) {
      const std::size_t axis = use.reduced_axes[i];
      if (has_axis(progress.resized_axes, axis) && kernel.axes[axis].extent != extents[i]) return false;
      kernel.axes[axis].extent = extents[i];
      progress.resized_axes |= axis_bit(axis);
    }
    const std::int64_t length = element_count(extents);
    if (kernel.axes[use.reduced_axes[0]].role == schedules::AxisRole::Nested) return length <= schedules::max_short_row;

    const ir::ReductionOrder& own = graph_[node].operation.order;
    if (own.is_tiled) {
      const bool is_attention = graph_[node].operation.kind == ir::NodeKind::Attention;
      (is_attention ? kernel.order : kernel.depth_order) = own;
      if (is_attention != (kernel.attention == node)) return false;
      return is_attention || !kernel.attention || length <= schedules::max_head_size;
    }
    const std::optional<ir::ReductionOrder> order = ir::common_order(progress.has_order ? kernel.order : own, own);
    if (!order) return false;
    kernel.order = *order;
    progress.has_order = true;
    return schedules::allows_passes(own, length, target_) == progress.allowed_passes;
  }

  bool pass_on(std::size_t node, std::size_t position) {
    const ir::Operation& operation = graph_[node].operation;
    const Use& use = fusion_.uses[node][position];
    FusedKernel& kernel = fusion_.kernels[use.kernel];
    if (std::ranges::count(kernel.stored, node) > 0) {
      const bool is_update = operation.kind == ir::NodeKind::Update;
      if (!set_layout(node, position, is_update ? operation.layout : ir::packed_layout(operation.shape))) return false;
    }
    if (operation.kind == ir::NodeKind::Scan) kernel.order = operation.order;
    if (is_reduction(operation.kind) && !resize_reduction(node, use)) return false;
    for (std::size_t input = 0; input < use.input_uses.size(); ++input) {
      const std::optional<ir::Layout> layout = input_layout(graph_, kernel, node, use, input);
      if (!layout || !set_layout(graph_[node].inputs[input], use.input_uses[input], *layout)) return false;
    }
    return true;
  }

  Fusion& fusion_;
  const ir::Graph& graph_;
  const ir::Target& target_;
  std::vector<Progress> kernels_;
  /// For each use of each node.
  std::vector<std::vector<bool>> has_layout_;
};

}  // namespace

std::optional<Fusion> refit(Fusion fusion, const ir::Graph& graph, const ir::Target& target) {
  if (!Refitter(fusion, graph, target).run()) return std::nullopt;
  return fusion;
}

}  // namespace tenure::engine
