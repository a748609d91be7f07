#include "engine/fusion/fusion.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "compiler/schedules/composite.hpp"
#include "compiler/schedules/contraction/product.hpp"
#include "compiler/schedules/contraction/tiling.hpp"
#include "compiler/schedules/launch.hpp"
#include "engine/fusion/traits.hpp"

namespace tenure::engine {
namespace {

using ir::NodeKind;
using schedules::AxisList;
using schedules::AxisRole;

/// What storing an element and reading it back costs, in additions.
double round_trip_cost(const ir::Target& target) { return target.has_groups() ? 48 : 16; }
/// A value this cheap is recomputed at every use, however often it is broadcast.
constexpr std::int64_t trivial_cost = 4;
/// About this many results of a tile share each element of an operand.
constexpr double tile_reuse = 256;
/// A mask or a bias of attention that costs this little is computed for each head again.
constexpr std::int64_t cheap_mask_cost = 32;
/// Inverses in a field may be stored if they are at most so many times as large as what they are made from.
constexpr std::int64_t max_inverse_growth = 8;
/// These bound the size of a kernel.
constexpr std::size_t max_fused_uses = 8;
constexpr double max_repeated_cost = 256;
constexpr std::size_t max_repeated_products = 3;
constexpr std::int64_t max_repeated_epilogue_cost = 64;
constexpr int max_row_passes = 6;
constexpr std::size_t max_kernel_outputs = 16;
constexpr double max_nested_steps = 256;
/// An AxisMask has 64 bits, and the schedules add axes of their own.
constexpr std::size_t max_kernel_axes = 56;

AxisMask axes_with(const FusedKernel& kernel, AxisRole role) {
  AxisMask mask = 0;
  for (std::size_t axis = 0; axis < kernel.axes.size(); ++axis) {
    if (kernel.axes[axis].role == role && kernel.axes[axis].extent > 1) mask |= axis_bit(axis);
  }
  return mask;
}

Shape extents_of(const FusedKernel& kernel, AxisMask axes = ~AxisMask{0}) {
  Shape extents;
  for (std::size_t axis = 0; axis < kernel.axes.size(); ++axis) {
    if (has_axis(axes, axis)) extents.push_back(kernel.axes[axis].extent);
  }
  return extents;
}

double steps_of(const FusedKernel& kernel, AxisMask axes) {
  double steps = 1;
  for (const std::int64_t extent : extents_of(kernel, axes)) steps *= static_cast<double>(extent);
  return steps;
}

/// The loops that enclose a use, after it is hoisted out of those in which it is invariant.
AxisMask loops_around(const FusedKernel& kernel, const Use& use) {
  const AxisMask moving = use.layout.moving_axes();
  AxisMask loops = axes_with(kernel, AxisRole::Outer) | moving;
  for (const std::size_t axis : schedules::axes_in(moving)) loops |= kernel.enclosing_axes[axis];
  const AxisMask row = axes_with(kernel, AxisRole::Row);
  return (loops & row) != 0 ? loops | row : loops;
}

AxisList add_axes(FusedKernel& kernel, const Shape& extents, AxisRole role, AxisMask enclosing) {
  AxisList added;
  for (const std::int64_t extent : extents) {
    added.push_back(kernel.axes.size());
    kernel.axes.push_back({extent, role});
    kernel.enclosing_axes.push_back(enclosing);
  }
  if (role != AxisRole::Nested) return added;
  // A reduction's loops are treated as one nest: a value that varies in any of them is computed inside all of them.
  for (const std::size_t axis : added) {
    for (const std::size_t sibling : added) kernel.enclosing_axes[axis] |= axis_bit(sibling);
  }
  return added;
}

/// Whether a node accesses this input (or the base of this view) with its own indexing, so that it must be
/// materialised.
bool reads_indirectly(const ir::Operation& operation, std::size_t input) {
  const NodeKind kind = operation.kind;
  if (kind == NodeKind::Composite) return !operation.composite->takes_number(input);
  return kind == NodeKind::Result || (input == 0 && (kind == NodeKind::Gather || kind == NodeKind::Update));
}

bool has_tiles(const FusedKernel& kernel) { return kernel.attention || axes_with(kernel, AxisRole::Depth) != 0; }

/// Whether stored nodes of one shape may share a kernel.
enum class Sharing : std::uint8_t { Allowed, Forbidden };

class Fuser {
 public:
  /// If `run` fails, it has added a node to `must_store`, and the caller tries again.
  Fuser(const ir::Graph& graph, const ir::Target& target, Sharing sharing, std::vector<bool>& must_store)
      : graph_(graph),
        target_(target),
        sharing_(sharing),
        must_store_(must_store),
        traits_(find_traits(graph, must_store)) {
    fusion_.uses.resize(graph.size());
    for (const ir::GraphNode& node : graph)
      fusion_.attention_count += node.operation.kind == NodeKind::Attention ? 1 : 0;
  }

  std::optional<Fusion> run() && {
    for (std::size_t node = graph_.size(); node-- > 0;) {
      if (operation(node).kind == NodeKind::Input || (!must_store_[node] && fusion_.uses[node].empty())) continue;
      if (must_store_[node] || !try_fusing(node)) store(node);
      for (Use& use : fusion_.uses[node]) {
        if (use.is_fused && !pass_on(node, use)) {
          ensure(!must_store_[use.reshaped], "storing a node mends its uses");
          must_store_[use.reshaped] = true;
          return std::nullopt;
        }
      }
    }
    return std::move(fusion_);
  }

 private:
  const ir::Operation& operation(std::size_t node) const { return graph_[node].operation; }

  // Fusing a node into its uses.

  bool try_fusing(std::size_t node) {
    std::vector<Use>& uses = fusion_.uses[node];
    const NodeKind kind = operation(node).kind;
    if (uses.size() > 1 && can_repeat(node)) {
      for (Use& use : uses) {
        if (is_reduction(kind)) operation(node).order.is_tiled ? place_tiled(node, use) : place_nested(node, use);
      }
    } else if (is_reduction(kind)) {
      if (uses.size() != 1 || !place_reduction(node, uses[0])) return false;
    } else if ((kind == NodeKind::Elementwise || kind == NodeKind::Gather) && !is_worth_fusing(node)) {
      return false;
    }
    for (Use& use : uses) use.is_fused = true;
    return true;
  }

  /// Whether each use can compute the large product behind the node by itself, as the minima along its two axes can.
  bool can_repeat(std::size_t node) const {
    const std::vector<Use>& uses = fusion_.uses[node];
    const Traits& traits = traits_[node];
    if (!traits.repeatable || uses.size() > max_repeated_products || traits.cost > max_repeated_epilogue_cost)
      return false;
    const std::size_t product = *traits.repeatable;
    return std::ranges::all_of(uses, [&](const Use& use) {
      return std::ranges::count(uses, use.kernel, &Use::kernel) == 1 &&
             evaluations_of(use) <= static_cast<double>(traits.size) &&
             (operation(product).order.is_tiled ? can_tile(product, use) : can_nest(product, use));
    });
  }

  /// On the CPU, the last axis of a gather if it is so short that a thread handles it in one step; otherwise no axis.
  AxisMask picked_line_of(const FusedKernel& kernel) const {
    const bool is_line = !target_.has_groups() && operation(kernel.stored[0]).kind == NodeKind::Gather &&
                         kernel.axes.size() > 1 && kernel.axes.back().extent <= schedules::max_picked_line &&
                         kernel.axes.back().role == AxisRole::Outer;
    return is_line ? axis_bit(kernel.axes.size() - 1) : 0;
  }

  /// How often each step computes its values. On the CPU, a scatter that combines into more than the cache holds
  /// computes them once more, ahead of time, to prefetch their places.
  double passes_of(const FusedKernel& kernel) const {
    const ir::Operation& stored = operation(kernel.stored[0]);
    const bool prefetches = !target_.has_groups() && stored.kind == NodeKind::Update && stored.op != ir::Op::Copy &&
                            std::cmp_greater(byte_size(stored.shape, stored.dtype), target_.l2_cache_bytes);
    return prefetches ? 2 : 1;
  }

  /// How many elements the kernel computes for a use.
  double evaluations_of(const Use& use) const {
    const FusedKernel& kernel = fusion_.kernels[use.kernel];
    const AxisMask moving = use.layout.moving_axes();
    const AxisMask row = axes_with(kernel, AxisRole::Row);
    if ((moving & (axes_with(kernel, AxisRole::Depth) | (kernel.attention ? row : 0))) != 0) {
      const double sharing = steps_of(kernel, (axes_with(kernel, AxisRole::Outer) | row) & ~moving);
      return steps_of(kernel, moving) * std::max(1.0, sharing / tile_reuse);
    }
    return passes_of(kernel) * steps_of(kernel, loops_around(kernel, use) & ~(picked_line_of(kernel) & ~moving));
  }

  /// Whether to store an elementwise function of a tiled node from that node's kernel, where it would otherwise be the
  /// node itself that is stored.
  bool ends_epilogue(std::size_t node, double repeats) const {
    const std::vector<Use>& uses = fusion_.uses[node];
    const std::size_t input = graph_[node].inputs[0];
    const bool is_cast = operation(node).op == ir::Op::Cast;
    if (is_cast && itemsize(operation(node).dtype) > itemsize(operation(input).dtype)) return false;
    if (uses.size() > 1 || repeats > 0) return true;
    if (can_tile(*traits_[node].product, uses[0])) return false;
    return has_tiles(fusion_.kernels[uses[0].kernel]) || (is_cast && traits_[node].product == input);
  }

  bool is_worth_fusing(std::size_t node) {
    const std::vector<Use>& uses = fusion_.uses[node];
    const Traits& traits = traits_[node];
    if (uses.size() > max_fused_uses && traits.cost > 1) return false;
    double evaluations = 0;
    for (const Use& use : uses) evaluations += evaluations_of(use);
    const double repeats = evaluations / static_cast<double>(traits.size) - 1;

    if (traits.follows_product) return !ends_epilogue(node, repeats);
    if (uses.size() == 1 && fusion_.kernels[uses[0].kernel].attention && traits.size > traits.footprint &&
        traits.cost <= cheap_mask_cost)
      return true;
    // Keep a reduction's epilogue with the reduction: either both are fused, or the epilogue's result is materialised.
    if (traits.reduction) return uses.size() == 1 && (repeats <= 0 || claim_row(*traits.reduction, uses[0]));
    const bool is_expansion = traits.size > 2 * traits.footprint;
    // Only a plain map shares the inversions in a field, which gains far more than storing them costs.
    const auto is_in_map = [&](const Use& use) {
      const std::vector<schedules::Axis>& axes = fusion_.kernels[use.kernel].axes;
      return std::ranges::count(axes, AxisRole::Outer, &schedules::Axis::role) == std::ssize(axes);
    };
    if (operation(node).op == ir::Op::FieldInverse && traits.size <= max_inverse_growth * traits.footprint &&
        !std::ranges::all_of(uses, is_in_map))
      return false;
    // A kernel of its own would also read the memory between the elements that it uses.
    const double storing_cost = round_trip_cost(target_) * static_cast<double>(traits.spacing);
    // An expansion, a value much larger than its inputs such as an outer product, may cost more to recompute, because
    // materialising it would take much more memory than anything else in the graph.
    const double allowed_cost = is_expansion ? max_repeated_cost : storing_cost;
    return traits.cost <= trivial_cost || static_cast<double>(traits.cost) * repeats <= allowed_cost;
  }

  /// Whether a use, of a tiled node or of an elementwise function of it, can be the epilogue of that node's tiles.
  bool can_tile(std::size_t tiled, const Use& use) const {
    const FusedKernel& kernel = fusion_.kernels[use.kernel];
    const AxisMask moving = use.layout.moving_axes();
    const AxisMask row = axes_with(kernel, AxisRole::Row);
    const Shape depth = reduced_extents(graph_, tiled);
    if (axes_with(kernel, AxisRole::Depth) != 0 || kernel.axes.size() + depth.size() > max_kernel_axes ||
        (moving & axes_with(kernel, AxisRole::Nested)) != 0 ||
        steps_of(kernel, moving) > static_cast<double>(traits_[tiled].size)) {
      return false;
    }
    const auto factor_dtype = [&](std::size_t node) { return operation(graph_[node].inputs[1]).dtype; };
    if (kernel.attention) {
      return operation(tiled).kind == NodeKind::Contraction && factor_dtype(tiled) == factor_dtype(*kernel.attention) &&
             element_count(depth) <= schedules::max_head_size && is_scores(kernel, use);
    }
    if (kernel.is_exclusive &&
        (operation(kernel.stored[0]).kind != NodeKind::Update || graph_[kernel.stored[0]].inputs.size() > 2))
      return false;
    if (moving != (axes_with(kernel, AxisRole::Outer) | row)) return false;
    // Tiles would add up a row in another order than the schedules of a stored one, and make only one pass over it.
    const bool stores_row = (row & (axis_bit(kernel.shape.size()) - 1)) != 0;
    return row == 0 || (operation(tiled).kind != NodeKind::Attention && !kernel.rounds_along_row && !stores_row &&
                        use.later_passes <= 1);
  }

  /// Whether a use in a kernel of attention moves with the scores.
  bool is_scores(const FusedKernel& kernel, const Use& use) const {
    const std::vector<Use>& scores = fusion_.uses[graph_[kernel.attention.value()].inputs[0]];
    return scores.size() == 1 && scores[0].layout.moving_axes() == use.layout.moving_axes();
  }

  void place_tiled(std::size_t tiled, Use& use) {
    FusedKernel& kernel = fusion_.kernels[use.kernel];
    const bool is_attention = operation(tiled).kind == NodeKind::Attention;
    use.reduced_axes =
        add_axes(kernel, reduced_extents(graph_, tiled), is_attention ? AxisRole::Row : AxisRole::Depth, 0);
    (is_attention ? kernel.order : kernel.depth_order) = operation(tiled).order;
    if (is_attention) kernel.attention = tiled;
  }

  bool can_nest(std::size_t reduction, const Use& use) const {
    const FusedKernel& kernel = fusion_.kernels[use.kernel];
    const Shape extents = reduced_extents(graph_, reduction);
    const AxisMask loops = loops_around(kernel, use);
    const double nested_steps =
        steps_of(kernel, loops & axes_with(kernel, AxisRole::Nested)) * static_cast<double>(element_count(extents));
    return element_count(extents) <= schedules::max_short_row && nested_steps <= max_nested_steps &&
           loops == use.layout.moving_axes() && kernel.axes.size() + extents.size() <= max_kernel_axes;
  }

  void place_nested(std::size_t reduction, Use& use) {
    FusedKernel& kernel = fusion_.kernels[use.kernel];
    use.reduced_axes =
        add_axes(kernel, reduced_extents(graph_, reduction), AxisRole::Nested, loops_around(kernel, use));
  }

  bool place_reduction(std::size_t reduction, Use& use) {
    if (operation(reduction).order.is_tiled) {
      if (!can_tile(reduction, use)) return false;
      place_tiled(reduction, use);
    } else if (claim_row(reduction, use)) {
      use.reduced_axes = schedules::axes_in(axes_with(fusion_.kernels[use.kernel], AxisRole::Row));
    } else {
      if (!can_nest(reduction, use)) return false;
      place_nested(reduction, use);
    }
    return true;
  }

  /// Makes the reduced axes the row of the use's kernel. Fails if the use does not allow that, or if the kernel already
  /// has a different row.
  bool claim_row(std::size_t reduction, const Use& use) {
    FusedKernel& kernel = fusion_.kernels[use.kernel];
    const AxisMask outer = axes_with(kernel, AxisRole::Outer);
    const AxisMask row = axes_with(kernel, AxisRole::Row);
    const AxisMask moving = use.layout.moving_axes();
    if (kernel.is_exclusive || has_tiles(kernel) || (moving & ~outer) != 0) return false;

    const Shape extents = reduced_extents(graph_, reduction);
    const ir::ReductionOrder& order = operation(reduction).order;
    const bool fits = schedules::allows_passes(order, element_count(extents), target_);
    const AxisMask broadcast = outer & ~moving;
    const ir::Reducer reducer = operation(reduction).reducer;
    const bool rounds = order.affects_bits() && reducer != ir::Reducer::Min && reducer != ir::Reducer::Max;
    if (row != 0) {
      const std::optional<ir::ReductionOrder> common = ir::common_order(kernel.order, order);
      const bool shares_row = common && broadcast == 0 && extents == extents_of(kernel, row) &&
                              (fits || use.later_passes == 0) && use.later_passes < max_row_passes;
      if (!shares_row) return false;
      kernel.order = *common;
      kernel.rounds_along_row = kernel.rounds_along_row || rounds;
      return true;
    }
    if (broadcast != 0) {
      // The result is broadcast back along the axes that it was reduced over, as in softmax.
      if (extents != extents_of(kernel, broadcast) || !fits) return false;
      for (const std::size_t axis : schedules::axes_in(broadcast)) kernel.axes[axis].role = AxisRole::Row;
    } else {
      if (kernel.axes.size() + extents.size() > max_kernel_axes) return false;
      add_axes(kernel, extents, AxisRole::Row, 0);
    }
    kernel.order = order;
    kernel.rounds_along_row = rounds;
    return true;
  }

  // Storing a node.

  bool only_feeds_composite(std::size_t node) const {
    const std::vector<Use>& uses = fusion_.uses[node];
    if (graph_[node].is_output || uses.size() != 1) return false;
    const ir::Operation& consumer = operation(fusion_.kernels[uses[0].kernel].stored[0]);
    return consumer.kind == NodeKind::Composite && !consumer.composite->stores_results();
  }

  void store(std::size_t node) {
    const ir::Operation& stored = operation(node);
    const bool is_update = stored.kind == NodeKind::Update;
    const Shape& shape = is_update ? operation(graph_[node].inputs[1]).shape : stored.shape;
    Use own{.layout = is_update ? stored.layout : ir::packed_layout(shape), .reshaped = node};
    if (graph_[node].has_run_time_offset) own.offset_node = node;
    const bool is_exclusive = ir::is_always_stored(stored.kind);
    const bool feeds_composite = !is_exclusive && only_feeds_composite(node);
    if (is_exclusive || feeds_composite || sharing_ == Sharing::Forbidden || !try_joining(node, own)) {
      own.kernel = fusion_.kernels.size();
      FusedKernel& kernel = fusion_.kernels.emplace_back(FusedKernel{shape});
      add_axes(kernel, shape, AxisRole::Outer, 0);
      if (is_reduction(stored.kind)) ensure(place_reduction(node, own), "a reduction fits a kernel of its own");
      if (stored.kind == NodeKind::Scan) {
        kernel.axes[schedules::axes_in(stored.axes)[0]].role = AxisRole::Row;
        kernel.order = stored.order;
      }
      kernel.is_exclusive = is_exclusive;
      kernel.feeds_composite = feeds_composite;
      kernel.product = traits_[node].product;
    }
    fusion_.kernels[own.kernel].stored.push_back(node);
    for (const Use& use : fusion_.uses[node]) {
      if (use.kernel != own.kernel) fusion_.kernels[use.kernel].needs.push_back(own.kernel);
    }
    Use& fused = fusion_.uses[node][add_use(node, own)];
    fused.is_fused = true;
    fused.reshaped = node;
    fused.reduced_axes = own.reduced_axes;
  }

  /// Tries to store the node from an existing kernel of the same shape. That fails if one of the two must be complete
  /// before the other can start.
  bool try_joining(std::size_t node, Use& own) {
    for (own.kernel = 0; own.kernel < fusion_.kernels.size(); ++own.kernel) {
      const FusedKernel& kernel = fusion_.kernels[own.kernel];
      if (kernel.is_exclusive || kernel.feeds_composite || kernel.shape != operation(node).shape ||
          kernel.stored.size() >= max_kernel_outputs)
        continue;
      const auto allows = [&](const Use& use) {
        return use.kernel == own.kernel ? use.layout == own.layout && !use.is_indirect
                                        : !depends_on(fusion_, own.kernel, use.kernel);
      };
      if (!std::ranges::all_of(fusion_.uses[node], allows)) continue;
      const auto used_here = std::ranges::find(fusion_.uses[node], own.kernel, &Use::kernel);
      own.later_passes = used_here != fusion_.uses[node].end() ? used_here->later_passes : 0;

      // A kernel has one product at most, and tiles suit no other work.
      if (used_here == fusion_.uses[node].end() && (kernel.product != traits_[node].product || has_tiles(kernel)))
        continue;
      const std::optional<std::size_t> reduction = traits_[node].reduction;
      if (is_reduction(operation(node).kind)) {
        if (place_reduction(node, own)) return true;
      } else if (reduction ? claim_row(*reduction, own)
                           : used_here != fusion_.uses[node].end() || axes_with(kernel, AxisRole::Row) == 0) {
        return true;
      }
    }
    own.later_passes = 0;
    return false;
  }

  // Passing a use on to the inputs.

  std::size_t add_use(std::size_t node, const Use& use) {
    std::vector<Use>& uses = fusion_.uses[node];
    for (std::size_t position = 0; position < uses.size(); ++position) {
      const Use& known = uses[position];
      if (known.kernel != use.kernel || known.layout != use.layout || known.is_indirect != use.is_indirect ||
          known.offset_node != use.offset_node)
        continue;
      uses[position].later_passes = std::max(uses[position].later_passes, use.later_passes);
      return position;
    }
    uses.push_back({use.kernel, use.layout, use.later_passes, use.reshaped, use.is_indirect, use.offset_node});
    return uses.size() - 1;
  }

  /// Adds to each input of a fused node the use that follows from `use`. Returns false if an input's index cannot be
  /// written as strides.
  bool pass_on(std::size_t node, Use& use) {
    const ir::Operation& consumer = operation(node);
    for (const std::size_t input : graph_[node].inputs) {
      const std::optional<ir::Layout> layout =
          input_layout(graph_, fusion_.kernels[use.kernel], node, use, use.input_uses.size());
      if (!layout) return false;
      const bool reshapes = consumer.kind == NodeKind::View;
      const bool is_pass =
          is_reduction(consumer.kind) && fusion_.kernels[use.kernel].axes[use.reduced_axes[0]].role == AxisRole::Row;
      const bool is_indirect = use.is_indirect || reads_indirectly(consumer, use.input_uses.size());
      Use next{use.kernel, *layout, use.later_passes + (is_pass ? 1 : 0), reshapes ? input : use.reshaped, is_indirect};
      if (reshapes && graph_[node].has_run_time_offset) next.offset_node = node;
      use.input_uses.push_back(add_use(input, next));
    }
    return true;
  }

  const ir::Graph& graph_;
  const ir::Target& target_;
  Sharing sharing_;
  std::vector<bool>& must_store_;
  std::vector<Traits> traits_;
  Fusion fusion_;
};

std::vector<bool> nodes_that_must_be_stored(const ir::Graph& graph) {
  std::vector<bool> must_store(graph.size());
  const auto store_base = [&](std::size_t node) {
    must_store[graph[node].operation.kind == NodeKind::View ? graph[node].inputs[0] : node] = true;
  };
  for (std::size_t node = 0; node < graph.size(); ++node) {
    const NodeKind kind = graph[node].operation.kind;
    must_store[node] = graph[node].is_output || kind == NodeKind::Input || ir::is_always_stored(kind);
    for (std::size_t input = 0; input < graph[node].inputs.size(); ++input) {
      if (reads_indirectly(graph[node].operation, input)) store_base(graph[node].inputs[input]);
    }
  }
  return must_store;
}

/// A product that was fused with a reduction which no tile schedule can do. As a stored node it keeps its own layout,
/// and can run in blocks.
std::optional<std::size_t> product_to_store(const ir::Graph& graph, const Fusion& fusion, const ir::Target& target) {
  std::vector<schedules::Region> regions;
  for (std::size_t node = 0; node < graph.size(); ++node) {
    if (!graph[node].operation.order.is_tiled) continue;
    for (const Use& use : fusion.uses[node]) {
      const FusedKernel& kernel = fusion.kernels[use.kernel];
      if (!use.is_fused || kernel.attention || axes_with(kernel, AxisRole::Row) == 0) continue;
      if (regions.empty()) regions = build_regions(graph, fusion);
      if (!schedules::can_reduce_tiles(schedules::normalize(regions[use.kernel]), target)) return node;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<ir::Layout> input_layout(const ir::Graph& graph, const FusedKernel& kernel, std::size_t node,
                                       const Use& use, std::size_t position) {
  const ir::Operation& consumer = graph[node].operation;
  const Shape& shape = graph[graph[node].inputs[position]].operation.shape;
  const Shape extents = extents_of(kernel);
  // Such a use only records that the kernel needs the input's buffer.
  if (consumer.kind != NodeKind::Gather && reads_indirectly(consumer, position)) return ir::Layout{};
  if (consumer.kind == NodeKind::Update) return ir::broadcast_layout(shape, kernel.shape);
  if (consumer.kind == NodeKind::View) return ir::compose(extents, use.layout, consumer.shape, consumer.layout);
  if (!is_reduction(consumer.kind)) {
    if (shape == consumer.shape) return use.layout;
    return ir::compose(extents, use.layout, consumer.shape, ir::broadcast_layout(shape, consumer.shape));
  }

  const ir::Layout packed = ir::packed_layout(shape);
  const AxisList reduced = schedules::axes_in(consumer.axes);
  Shape kept = shape;
  // Each input of a Contraction is broadcast along the other's own axes.
  const Shape& last = graph[graph[node].inputs.back()].operation.shape;
  const Shape& first = graph[graph[node].inputs[0]].operation.shape;
  for (std::size_t axis = 0; axis < kept.size(); ++axis)
    kept[axis] = has_axis(consumer.axes, axis) ? 1 : std::max(first[axis], last[axis]);
  std::optional<ir::Layout> layout = ir::compose(extents, use.layout, kept, packed);
  for (std::size_t i = 0; layout && i < reduced.size(); ++i)
    layout->set_stride(use.reduced_axes[i], packed.stride(reduced[i]));
  return layout;
}

Shape reduced_extents(const ir::Graph& graph, std::size_t reduction) {
  const Shape& shape = graph[graph[reduction].inputs[0]].operation.shape;
  Shape extents;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (has_axis(graph[reduction].operation.axes, axis)) extents.push_back(shape[axis]);
  }
  return extents;
}

Fusion fuse(const ir::Graph& graph, const ir::Target& target) {
  const auto fuse_with = [&](Sharing sharing) {
    std::vector<bool> must_store = nodes_that_must_be_stored(graph);
    for (;;) {
      std::optional<Fusion> fusion = Fuser(graph, target, sharing, must_store).run();
      if (!fusion) continue;
      const std::optional<std::size_t> product = product_to_store(graph, *fusion, target);
      if (!product || must_store[*product]) return std::move(*fusion);
      must_store[*product] = true;
    }
  };
  // Kernels that many steps of a loop share need the temporaries of all those steps at once.
  constexpr std::size_t modest_bytes = std::size_t{16} << 20;
  Fusion shared = fuse_with(Sharing::Allowed);
  const std::size_t peak_bytes = peak_temporary_bytes(graph, shared);
  if (peak_bytes <= modest_bytes) return shared;
  Fusion separate = fuse_with(Sharing::Forbidden);
  return 2 * peak_temporary_bytes(graph, separate) < peak_bytes ? std::move(separate) : std::move(shared);
}

}  // namespace tenure::engine
