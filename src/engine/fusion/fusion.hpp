#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/graph.hpp"
#include "compiler/ir/target.hpp"
#include "compiler/schedules/region.hpp"

namespace tenure::engine {

/// One place where a kernel needs a node's value.
struct Use {
  std::size_t kernel = 0;
  /// From the kernel's axes to the node's row-major positions.
  ir::Layout layout = {};
  /// How many reductions of the row, one after another, wait for the value.
  int later_passes = 0;
  /// The nearest node above this use whose shape the kernel's axes do not follow. Storing it mends a use that no
  /// strides can describe.
  std::size_t reshaped = 0;
  /// Whether the kernel reads other places than `layout` gives, so that the node must be whole before it starts.
  bool is_indirect = false;
  /// Whether the kernel computes the value. If not, it reads the node's buffer.
  bool is_fused = false;
  /// For each input of the node, the position of the use that this one makes of it.
  std::vector<std::size_t> input_uses = {};
  /// For a reduction: the axes that it runs along, outermost first.
  schedules::AxisList reduced_axes = {};
};

/// The nodes that one region computes and stores, or one node that has kernels of its own.
struct FusedKernel {
  /// Of the stored nodes, or of what an Update writes. The first axes of the kernel are these.
  Shape shape;
  std::vector<schedules::Axis> axes = {};
  /// For each nested axis, the axes of the loops around it.
  std::vector<AxisMask> enclosing_axes = {};
  std::vector<std::size_t> stored = {};
  /// The kernels whose results this one reads.
  std::vector<std::size_t> needs = {};
  /// Whether the row's elements are neighbours in memory.
  bool row_is_contiguous = false;
  /// See `ir::is_always_stored`.
  bool is_exclusive = false;
};

struct Fusion {
  std::vector<FusedKernel> kernels;
  /// For each node.
  std::vector<std::vector<Use>> uses;
};

/// Decides which nodes are stored and which kernel computes what.
///
/// It visits each node after all its consumers, so it knows every use of the node, as strides over the loops of some
/// kernel. It then either passes those uses on to the node's inputs, which fuses the node, or has them read a buffer.
Fusion fuse(const ir::Graph& graph, const ir::Target& target);

/// The kernels' positions, each after those that it needs.
std::vector<std::size_t> launch_order(const Fusion& fusion);

/// The region of each kernel; that of a Matmul, an Empty, a Sort, a Call or a Result means nothing. Slots are the
/// positions of nodes.
std::vector<schedules::Region> build_regions(const ir::Graph& graph, const Fusion& fusion);

}  // namespace tenure::engine
