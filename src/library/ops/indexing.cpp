// Reading through an index.
#include "tenure/indexing.hpp"

#include "base/error.hpp"
#include "library/ops/decoded_rows.hpp"
#include "library/ops/selection.hpp"
#include "library/ops/update.hpp"
#include "tenure/manipulation.hpp"

namespace tenure {
namespace {

Tensor selected(std::string_view operation, const Tensor& x, const std::vector<Index>& entries) {
  const graph::NodePtr& node = core::node_of(x);
  const ops::Selection part = ops::select(operation, x.shape(), graph::layout_of(*node), entries, node->context);
  if (!part.picks.empty())
    return ops::gather(x, part.shape, part.layout, part.aligned(part.picked_offsets()), part.offset_step());
  if (const auto rows = ops::view_of_decoded_rows(graph::base_of(node), part.shape, part.layout)) return *rows;
  return core::wrap(graph::make_view(graph::base_of(node), part.shape, part.layout));
}

}  // namespace

Tensor Tensor::index(const std::vector<Index>& entries) const { return selected("index", *this, entries); }

Tensor take(const Tensor& x, const Index& indices, const TakeOptions& options) {
  const Tensor source = options.axis ? x : reshape(x, {x.size()});
  const std::vector<Index> entries = ops::index_along("take", indices, options.axis.value_or(0), source.shape().size());
  return core::snapshot_if_shared(selected("take", source, entries));
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, const TakeAlongOptions& options) {
  constexpr std::string_view name = "take_along_axis";
  core::check_same_device(name, x, indices);
  const std::size_t axis = resolve_axis(name, options.axis, x.shape().size());
  if (indices.ndim() != x.ndim()) {
    fail<ValueError>("{}: the tensor and the indices need the same rank, but their shapes are {} and {}", name,
                     to_string(x.shape()), to_string(indices.shape()));
  }
  return ops::take_along_unchecked(x, ops::checked_positions(name, indices, x.shape()[axis], axis), axis);
}

}  // namespace tenure
