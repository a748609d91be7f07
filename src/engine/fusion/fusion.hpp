#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/graph.hpp"
#include "compiler/ir/target.hpp"
#include "compiler/schedules/region.hpp"

// Operator fusion. It takes a subgraph, decides which nodes are materialised (stored in a buffer) and which kernel
// computes each node, and returns one region for each kernel.

namespace tenure::engine {

/// One place where a kernel needs a node's value.
struct Use {
  std::size_t kernel = 0;
  /// Maps the kernel's loop indices to the node's row-major positions.
  ir::Layout layout = {};
  /// The length of the longest chain of row reductions that depend on the value, each of which needs a pass over the
  /// row.
  int later_passes = 0;
  /// The nearest node, going from this use towards its consumers, whose shape no longer matches the kernel's axes
  /// because of a view. If the index cannot be written as strides, materialise this node and fuse again.
  std::size_t reshaped = 0;
  /// Whether the kernel reads other positions than `layout` gives, so that the node must be complete before the kernel
  /// starts.
  bool is_indirect = false;
  /// The View or the Update whose run-time offset is part of `layout`, if there is one.
  std::optional<std::size_t> offset_node = std::nullopt;
  /// Whether the kernel computes the value. If not, it reads the node's buffer.
  bool is_fused = false;
  /// For each input of the node, the index of the corresponding use in that input's list of uses.
  std::vector<std::size_t> input_uses = {};
  /// For a reduction: the axes that it runs along, outermost first.
  schedules::AxisList reduced_axes = {};
};

/// The nodes that one region computes and stores, or one node that has kernels of its own.
struct FusedKernel {
  /// The shape of the stored nodes, or of the values that an Update writes. These are the kernel's first axes.
  Shape shape;
  std::vector<schedules::Axis> axes = {};
  /// For each nested axis, the axes of the loops around it.
  std::vector<AxisMask> enclosing_axes = {};
  std::vector<std::size_t> stored = {};
  /// The kernels whose results this one reads.
  std::vector<std::size_t> needs = {};
  /// Of the reductions, or the scan, along the row.
  ir::ReductionOrder order = {};
  /// Whether no other result may share this kernel. See `ir::is_always_stored`.
  bool is_exclusive = false;
  /// Of the tiled node along the depth axes.
  ir::ReductionOrder depth_order = {};
  /// The tiled node that the stored ones come from, whether or not it has been fused yet.
  std::optional<std::size_t> product = std::nullopt;
  /// The Attention along the row.
  std::optional<std::size_t> attention = std::nullopt;
  /// Whether the result of a reduction along the row depends on the order of its elements.
  bool rounds_along_row = false;
  /// Whether it stores only what a fusing composite reads, and so may become a part of that composite's kernel.
  bool feeds_composite = false;
};

struct Fusion {
  std::vector<FusedKernel> kernels;
  /// For each node, its uses.
  std::vector<std::vector<Use>> uses;
  /// The number of nodes that were an Attention, which other sizes may not be.
  std::size_t attention_count = 0;
};

/// Decides which nodes are stored and which kernel computes what.
///
/// It visits each node after all its consumers, so it knows every use of the node, as strides over the loops of some
/// kernel. It then either passes those uses on to the node's inputs, which fuses the node, or has them read a buffer.
Fusion fuse(const ir::Graph& graph, const ir::Target& target);

/// The most memory that the stored nodes which are no outputs take at once.
std::size_t peak_temporary_bytes(const ir::Graph& graph, const Fusion& fusion);

/// The same decisions for a graph that differs from the one that was fused only in its extents, strides and offsets.
/// Nothing if they do not hold for it, as when two results no longer have the same shape.
std::optional<Fusion> refit(Fusion fusion, const ir::Graph& graph, const ir::Target& target);

/// The layout with which a fused node's use reads its input number `position`. Nothing if strides cannot express it.
std::optional<ir::Layout> input_layout(const ir::Graph& graph, const FusedKernel& kernel, std::size_t node,
                                       const Use& use, std::size_t position);
/// Whether the node is a Reduce, a Contraction or an Attention.
constexpr bool is_reduction(ir::NodeKind kind) {
  return kind == ir::NodeKind::Reduce || kind == ir::NodeKind::Contraction || kind == ir::NodeKind::Attention;
}
/// The extents of the axes that a reduction runs along.
Shape reduced_extents(const ir::Graph& graph, std::size_t reduction);

/// Whether `kernel` reads the results of `other`, directly or through further kernels.
bool depends_on(const Fusion& fusion, std::size_t kernel, std::size_t other);
/// The indices of the kernels in topological order: each comes after those whose results it reads.
std::vector<std::size_t> launch_order(const Fusion& fusion);

/// Builds the region of each kernel, whose slots are node indices. The region of an Empty, a Composite or a Result
/// is only a placeholder.
std::vector<schedules::Region> build_regions(const ir::Graph& graph, const Fusion& fusion);

}  // namespace tenure::engine
