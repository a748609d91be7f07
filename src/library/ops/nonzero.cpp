#include "library/ops/nonzero.hpp"

#include "base/error.hpp"
#include "library/ops/update.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/indexing.hpp"
#include "tenure/joining.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/reduction.hpp"

namespace tenure {
namespace ops {
namespace {

/// A mask is first looked at in blocks of this many elements. If 2% of 10^7 are set, in runs, an assignment through it
/// then takes a fifth of the time. Below `min_blocked_mask` elements, the further launches cost more than they save.
constexpr std::int64_t mask_block = 128;
constexpr std::int64_t min_blocked_mask = 1 << 17;

/// The `positions` at which the mask is true. Both have one axis.
Tensor compacted_positions(const Tensor& mask, const Tensor& positions) {
  runtime::Context& context = context_of(mask);
  const Tensor running = astype(cumulative_sum(mask, {.dtype = position_dtype(mask.size())}), int64);
  const auto count = running[-1].item<std::int64_t>();
  if (count == 0) return iota({0}, context);
  if (count == mask.size()) return positions;
  return update(uninitialised({count}, int64, context), {}, positions, where(mask, running - 1, skipped));
}

/// Leaves out the blocks that are all false. None if those are less than half.
std::optional<Tensor> nonzero_by_blocks(const Tensor& mask) {
  runtime::Context& context = context_of(mask);
  const std::int64_t blocks = mask.size() / mask_block;
  const Tensor used =
      flat_nonzero(any(reshape(mask[slice(0, blocks * mask_block)], {blocks, mask_block}), {.axis = 1}));
  if (2 * used.size() > blocks) return std::nullopt;
  // The remainder is always taken, as the end of a block that overlaps the one before it.
  const Tensor firsts = expand_dims(concat({used, filled("nonzero", {1}, blocks, int64, context)}), 1) * mask_block;
  const Tensor starts = minimum(firsts, mask.size() - mask_block);
  const Tensor positions = starts + iota({mask_block}, context);
  const Tensor kept = gather(mask, positions.shape(), {{0, 1}}, starts) & (positions >= firsts);
  return compacted_positions(materialized("nonzero", reshape(kept, {-1})), reshape(positions, {-1}));
}

}  // namespace

Tensor flat_nonzero(const Tensor& x) {
  runtime::Context& context = context_of(x);
  if (x.size() == 0) return iota({0}, context);
  const Tensor mask = reshape(materialized("finding the nonzero elements of a mask", astype(x, bool_)), {-1});
  // On other devices, the second wait for a count would cost more than it saves.
  if (context.properties().is_host && mask.size() >= min_blocked_mask) {
    if (const std::optional<Tensor> positions = nonzero_by_blocks(mask)) return *positions;
  }
  return compacted_positions(mask, iota(mask.shape(), context));
}

Tensor shared_flat_nonzero(const Tensor& mask) {
  thread_local struct {
    std::weak_ptr<graph::Node> mask;
    graph::ValueId value = 0;
    std::weak_ptr<graph::Node> positions;
  } latest;
  const graph::NodePtr& node = node_of(mask);
  // Small work costs less to do again than to keep apart from assignments in place.
  if (node->size <= ir::max_small_elements || !graph::is_whole(*node) || node->is_volatile()) return flat_nonzero(mask);
  const graph::NodePtr& base = graph::base_of(node);
  const graph::ValueId value = base->value_id;
  if (latest.value == value && latest.mask.lock() == base) {
    if (graph::NodePtr positions = latest.positions.lock()) return wrap(std::move(positions));
  }
  Tensor positions = flat_nonzero(mask);
  latest = {base, value, node_of(positions)};
  return positions;
}

std::vector<Tensor> unravel(const Tensor& positions, const Shape& shape) {
  std::vector<Tensor> coordinates(shape.size(), positions);
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    // The positions are not negative, so the plain division will do.
    const Tensor extent = scalar_tensor("nonzero", shape[axis], int64, context_of(positions));
    coordinates[axis - 1] =
        elementwise(ir::Op::Div, int64, positions.shape(), {node_of(coordinates[axis]), node_of(extent)});
    coordinates[axis] = coordinates[axis] - coordinates[axis - 1] * extent;
  }
  return coordinates;
}

}  // namespace ops

std::vector<Tensor> nonzero(const Tensor& x) {
  if (x.ndim() == 0) fail<ValueError>("nonzero: the tensor needs at least one axis");
  return ops::unravel(ops::flat_nonzero(x), x.shape());
}

}  // namespace tenure
