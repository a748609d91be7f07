#include "library/ops/update.hpp"

#include <algorithm>

#include "engine/evaluation/pending_checks.hpp"
#include "library/ops/decoded_rows.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/manipulation.hpp"

namespace tenure::ops {

using ir::NodeKind;

Tensor uninitialised(const Shape& shape, DType dtype, runtime::Context& context) {
  return wrap(graph::make_node(context, {NodeKind::Empty, dtype, shape}));
}

Tensor update(const Tensor& base, const ir::Layout& layout, const Tensor& values, const std::optional<Tensor>& offsets,
              ir::Op combine) {
  if (values.size() == 0) return base;
  const Tensor packed = snapshot_if_shared(contiguous(base));
  const graph::NodePtr& target = graph::base_of(node_of(packed));
  ir::Operation operation{
      .kind = NodeKind::Update, .dtype = base.dtype(), .shape = target->shape(), .op = combine, .layout = layout};
  graph::NodePtr moves = offsets ? node_of(snapshot_if_shared(*offsets)) : nullptr;
  // Where each offset is compiled in, pass that of a small part as a number: compiling takes far longer than writing.
  const bool avoids_compiling =
      target->context.properties().compiles_each_offset && values.size() <= ir::max_small_elements;
  if (!moves && (avoids_compiling || combine != ir::Op::Copy)) {
    moves = graph::make_scalar(target->context, int64, integer_bits(int64, std::exchange(operation.layout.offset, 0)));
  }
  return reshape(wrap(engine::record(std::move(operation), {target, node_of(snapshot_if_shared(values)), moves})),
                 base.shape());
}

Tensor update_if_valid(const Tensor& base, const ir::Layout& layout, const Tensor& values, const Tensor& offsets) {
  const Tensor packed = snapshot_if_shared(contiguous(base));
  const graph::NodePtr& target = graph::base_of(node_of(packed));
  graph::CheckList kept = target->checks ? *target->checks : graph::CheckList();
  Tensor guarded = offsets;
  const graph::Checks given = graph::merged(node_of(offsets)->checks, node_of(values)->checks);
  for (const auto& check : given ? *given : graph::CheckList()) {
    if (check->has_passed || std::ranges::count(kept, check) > 0) continue;
    if (!check->has_guard_raised) guarded = where(wrap(check->worst) == graph::DeferredCheck::none, guarded, skipped);
    kept.push_back(check->has_guard_raised ? check : engine::guard_from(*check, *target));
  }
  const graph::NodePtr result = engine::record_with_checks(
      {.kind = NodeKind::Update, .dtype = base.dtype(), .shape = target->shape(), .op = ir::Op::Copy, .layout = layout},
      {target, node_of(snapshot_if_shared(values)), node_of(snapshot_if_shared(guarded))},
      std::make_shared<const graph::CheckList>(std::move(kept)));
  return reshape(wrap(result), base.shape());
}

Tensor gather(const Tensor& x, const Shape& shape, const ir::Layout& layout, const Tensor& offsets,
              std::int64_t offset_step) {
  if (const auto rows = gather_of_decoded_rows(graph::base_of(node_of(x)), shape, layout, offsets, offset_step))
    return *rows;
  ir::Operation view{.kind = NodeKind::View, .dtype = x.dtype(), .shape = shape, .layout = layout};
  return wrap(engine::record(
      {NodeKind::Gather, x.dtype(), shape},
      {graph::make_node(context_of(x), std::move(view), {graph::base_of(node_of(x))}), node_of(offsets)}));
}

Tensor take_unchecked(const Tensor& x, const Tensor& indices, std::size_t axis) {
  const ir::Layout source = graph::layout_of(*node_of(x));
  Shape shape;
  ir::Layout layout{{}, source.offset};
  Shape aligned = indices.shape();
  for (std::size_t other = 0; other < x.shape().size(); ++other) {
    if (other > axis) aligned.push_back(1);
    for (const std::int64_t extent : other == axis ? indices.shape() : Shape{x.shape()[other]}) {
      shape.push_back(extent);
      layout.strides.push_back(other == axis ? 0 : source.stride(other));
    }
  }
  check_shape("take", shape);
  return gather(x, shape, layout, reshape(indices, aligned) * source.stride(axis));
}

Tensor take_along_unchecked(const Tensor& x, const Tensor& indices, std::size_t axis) {
  ir::Layout layout = graph::layout_of(*node_of(x));
  const std::int64_t stride = layout.stride(axis);
  layout.set_stride(axis, 0);
  Shape others = x.shape();
  others[axis] = 1;
  return gather(x, broadcast_shapes("take_along_axis", others, indices.shape()), layout, indices * stride);
}

}  // namespace tenure::ops
