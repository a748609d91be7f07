#include "engine/fusion/blocks.hpp"

#include <algorithm>
#include <set>

#include "base/shape.hpp"
#include "compiler/schedules/contraction/tiling.hpp"

namespace tenure::engine {
namespace {

using schedules::Access;
using schedules::AccessKind;
using schedules::AxisRole;
using schedules::Region;

/// Whether an access, at each coordinate of `axis`, touches only the elements of a packed tensor that have the same
/// coordinate along the tensor's axis with this stride.
bool follows_axis(const Region& region, const Access& access, std::size_t axis, std::int64_t stride) {
  const std::int64_t period = stride * region.axes[axis].extent;
  std::int64_t last = access.layout.offset % period;
  for (std::size_t other = 0; other < region.axes.size(); ++other) {
    const std::int64_t step = access.layout.stride(other);
    if (step < 0) return false;
    if (other != axis && step % period != 0) last += step * (region.axes[other].extent - 1);
  }
  return access.layout.stride(axis) == stride && last < stride && !access.offset_slot;
}

/// The terms behind each result of a product or of a matrix of distances, whether it is tiled or nested.
std::int64_t depth_of(const Region& region) {
  return region.count_of(AxisRole::Depth) * region.count_of(AxisRole::Nested);
}

class Blocker {
 public:
  Blocker(const ir::Graph& graph, const Fusion& fusion, const std::vector<Region>& regions, const ir::Target& target)
      : graph_(graph), fusion_(fusion), regions_(regions), target_(target) {}

  std::vector<KernelRun> run() && {
    for (const std::size_t kernel : launch_order(fusion_)) runs_.push_back({{kernel}});
    for (std::size_t turn = 0; turn < runs_.size(); ++turn) {
      const std::size_t kernel = runs_[turn].kernels[0];
      if (runs_[turn].kernels.size() == 1 && stores_large_product(kernel) && find_members(turn)) cut(turn);
    }
    return std::move(runs_);
  }

 private:
  std::int64_t size_of(std::size_t node) const { return element_count(graph_[node].operation.shape); }
  std::int64_t bytes_of(std::size_t node) const {
    return static_cast<std::int64_t>(byte_size(graph_[node].operation.shape, graph_[node].operation.dtype));
  }

  bool stores_large_product(std::size_t kernel) const {
    const FusedKernel& fused = fusion_.kernels[kernel];
    const std::size_t node = fused.stored[0];
    if (depth_of(regions_[kernel]) == 1 || fused.is_exclusive || graph_[node].is_output ||
        std::cmp_less_equal(bytes_of(node), schedules::max_stored_product_bytes)) {
      return false;
    }
    return std::ranges::none_of(regions_[kernel].accesses, [&](const Access& access) {
      return access.kind == AccessKind::Read && 2 * size_of(access.slot) > size_of(node);
    });
  }

  /// Finds the large temporaries that come from the product at `turn`, and the kernels that write or read them.
  bool find_members(std::size_t turn) {
    const std::int64_t large_size = size_of(fusion_.kernels[runs_[turn].kernels[0]].stored[0]) / 2;
    std::set<std::size_t> wanted = {runs_[turn].kernels[0]};
    // Kernels that need a member's result without being members, and so must wait for the last block.
    std::set<std::size_t> waiting;
    members_.clear();
    temporaries_.clear();
    before_.clear();
    after_.clear();
    for (const KernelRun& run : std::span(runs_).subspan(turn)) {
      const auto needs = [&](const auto& kernels) {
        return std::ranges::any_of(run.kernels, [&](std::size_t kernel) {
          return std::ranges::find_first_of(fusion_.kernels[kernel].needs, kernels) !=
                 fusion_.kernels[kernel].needs.end();
        });
      };
      if (std::ranges::find_first_of(run.kernels, wanted) == run.kernels.end()) {
        const bool waits = members_.size() == wanted.size() || needs(members_) || needs(waiting);
        if (waits) waiting.insert(run.kernels.begin(), run.kernels.end());
        (waits ? after_ : before_).push_back(run);
        continue;
      }
      const FusedKernel& member = fusion_.kernels[run.kernels[0]];
      if (run.kernels.size() > 1 || member.is_exclusive || needs(waiting)) return false;
      members_.push_back(run.kernels[0]);
      for (const std::size_t node : member.stored) {
        if (graph_[node].is_output || size_of(node) < large_size) continue;
        temporaries_.insert(node);
        for (const Use& use : fusion_.uses[node]) wanted.insert(use.kernel);
      }
    }
    return members_.size() > 1;
  }

  /// For each member, the axis that matches `first_axis` of the product. Empty unless each block of every member needs
  /// only the same block of the others.
  schedules::AxisList matching_axes(std::size_t first_axis) const {
    const std::int64_t extent = regions_[members_[0]].axes[first_axis].extent;
    schedules::AxisList axes;
    // Of that axis in each node that a member stores.
    std::map<std::size_t, std::int64_t> strides;
    for (const std::size_t kernel : members_) {
      const Region& region = regions_[kernel];
      const auto matches = [&](std::size_t axis) {
        const auto follows = [&](const Access& access) {
          if (access.kind != AccessKind::Read || !strides.contains(access.slot)) return true;
          const bool is_gathered = std::ranges::any_of(
              fusion_.uses[access.slot], [&](const Use& use) { return use.kernel == kernel && use.is_indirect; });
          return !is_gathered && follows_axis(region, access, axis, strides.at(access.slot));
        };
        return (!axes.empty() || axis == first_axis) && region.axes[axis].extent == extent &&
               std::ranges::all_of(region.accesses, follows);
      };
      const schedules::AxisList outer = region.axes_of(AxisRole::Outer);
      const auto found = std::ranges::find_if(outer, matches);
      if (found == outer.end()) return {};
      axes.push_back(*found);
      for (const schedules::Output& output : region.outputs)
        strides[region.accesses[output.access].slot] = region.accesses[output.access].layout.stride(*found);
    }
    return axes;
  }

  std::int64_t block_extent_along(std::size_t axis) const {
    const Region& product = regions_[members_[0]];
    const std::int64_t extent = product.axes[axis].extent;
    const std::optional<schedules::ExprId> tiled = schedules::find_tiled(product);
    bool is_batch = false;
    if (tiled && product.exprs[*tiled].kind == schedules::ExprKind::Dot) {
      const std::vector<AxisMask> varying = schedules::varying_axes(product);
      const schedules::ExprList& factors = product.exprs[*tiled].operands;
      is_batch = has_axis(varying[factors[0]] & varying[factors[1]], axis);
    }
    return schedules::lines_in_block(extent, bytes_of(fusion_.kernels[members_[0]].stored[0]) / extent,
                                     is_batch ? 0 : depth_of(product), target_);
  }

  /// Cuts along the axis that gives the smallest blocks, or the first of those that give about as small ones.
  void cut(std::size_t turn) {
    KernelRun best{members_, {}, 1, 1};
    for (const std::size_t axis : regions_[members_[0]].axes_of(AxisRole::Outer)) {
      if (regions_[members_[0]].axes[axis].extent == 1) continue;
      KernelRun run{members_, matching_axes(axis), regions_[members_[0]].axes[axis].extent, block_extent_along(axis)};
      if (!run.axes.empty() && 2 * run.block_extent * best.extent <= best.block_extent * run.extent)
        best = std::move(run);
    }
    if (best.axes.empty()) return;
    for (const std::size_t node : temporaries_)
      best.block_bytes[node] = static_cast<std::size_t>(bytes_of(node) / best.extent * best.block_extent);
    runs_.resize(turn);
    runs_.insert(runs_.end(), before_.begin(), before_.end());
    runs_.push_back(std::move(best));
    runs_.insert(runs_.end(), after_.begin(), after_.end());
  }

  const ir::Graph& graph_;
  const Fusion& fusion_;
  const std::vector<Region>& regions_;
  const ir::Target& target_;
  std::vector<KernelRun> runs_;
  std::vector<std::size_t> members_;
  std::set<std::size_t> temporaries_;
  /// The other runs from the product's turn on: those that go before the blocks, and those that go after them.
  std::vector<KernelRun> before_;
  std::vector<KernelRun> after_;
};

}  // namespace

Region KernelRun::block_of(std::size_t member, Region region, std::int64_t first) const {
  const std::size_t axis = axes[member];
  region.axes[axis].extent = std::min(block_extent, extent - first);
  for (Access& access : region.accesses) {
    ir::Layout& layout = access.layout;
    if (access.kind == AccessKind::Position || !block_bytes.contains(access.slot)) {
      layout.offset += first * layout.stride(axis);
      continue;
    }
    // The temporary is packed for the extent of a block.
    const std::int64_t period = layout.stride(axis) * extent;
    const std::int64_t block_period = layout.stride(axis) * block_extent;
    const auto shrunk = [&](std::int64_t distance) { return distance / period * block_period + distance % period; };
    layout.offset = shrunk(layout.offset);
    for (std::int64_t& stride : layout.strides) stride = shrunk(stride);
  }
  return region;
}

std::vector<KernelRun> runs_in_blocks(const ir::Graph& graph, const Fusion& fusion, const std::vector<Region>& regions,
                                      const ir::Target& target) {
  return Blocker(graph, fusion, regions, target).run();
}

}  // namespace tenure::engine
