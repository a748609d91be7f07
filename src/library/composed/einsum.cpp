// `einsum`, as a chain of products of two operands.

#include <algorithm>

#include "library/composed/einsum_plan.hpp"
#include "library/ops/contract.hpp"
#include "library/ops/support.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/matmul.hpp"
#include "tenure/reduction.hpp"

namespace tenure {
namespace {

using ops::Label;
using ops::Labels;
using ops::LabelSet;

/// A tensor whose axes have different labels.
struct Labelled {
  std::int64_t axis_of(Label label) const { return std::ranges::find(labels, label) - labels.begin(); }

  Labels among(const LabelSet& set) const {
    Labels found;
    std::ranges::copy_if(labels, std::back_inserter(found), [&](Label label) { return set[label]; });
    return found;
  }

  /// The tensor with these axes. One that it lacks has extent 1.
  Tensor arranged(const Labels& order) const {
    Shape axes;
    Shape shape;
    for (const Label label : order) {
      const std::int64_t axis = axis_of(label);
      if (axis < tensor.ndim()) axes.push_back(axis);
      shape.push_back(axis < tensor.ndim() ? tensor.shape()[static_cast<std::size_t>(axis)] : 1);
    }
    return reshape(permute_dims(tensor, axes), shape);
  }

  Labelled summed_to(const LabelSet& kept) const {
    std::vector<std::int64_t> axes;
    for (const Label label : among(~kept)) axes.push_back(axis_of(label));
    return {axes.empty() ? tensor : sum(tensor, {.axis = axes, .dtype = compute_dtype(tensor.dtype())}), among(kept)};
  }

  Tensor tensor;
  Labels labels;
};

/// Takes the diagonal of each repeated label, and drops the axes of extent 1.
Labelled without_repeats(const Tensor& x, const Labels& labels) {
  const ir::Layout own = graph::layout_of(*core::node_of(x));
  Labels distinct;
  Shape shape;
  ir::Layout layout{{}, own.offset};
  for (std::size_t axis = 0; axis < labels.size(); ++axis) {
    if (x.shape()[axis] == 1) continue;
    const auto place = static_cast<std::size_t>(std::ranges::find(distinct, labels[axis]) - distinct.begin());
    if (place == distinct.size()) {
      distinct.push_back(labels[axis]);
      shape.push_back(x.shape()[axis]);
    }
    layout.set_stride(place, layout.stride(place) + own.stride(axis));
  }
  return {core::wrap(graph::make_view(graph::base_of(core::node_of(x)), shape, layout)), distinct};
}

Labels chained(Labels first, const Labels& second, const Labels& third = {}) {
  first.insert(first.end(), second.begin(), second.end());
  first.insert(first.end(), third.begin(), third.end());
  return first;
}

/// Multiplies two operands, and sums over the labels that are not `needed` later. A matrix product gives `dtype`.
Labelled contracted(const Labelled& first, const Labelled& second, const LabelSet& needed, DType dtype) {
  const Labelled a = first.summed_to(needed | ops::set_of(second.labels));
  const Labelled b = second.summed_to(needed | ops::set_of(first.labels));
  const LabelSet shared = ops::set_of(a.labels) & ops::set_of(b.labels);
  const Labels rows = a.among(~shared);
  const Labels columns = b.among(~shared);
  const Labels summed = a.among(shared & ~needed);
  if (rows.empty() || columns.empty() || summed.empty()) {
    // It is no product of matrices, so it fuses. The larger operand keeps the order of its axes.
    const Labels order = a.tensor.size() >= b.tensor.size() ? chained(a.labels, columns) : chained(b.labels, rows);
    return Labelled{ops::as_computed(a.arranged(order)) * ops::as_computed(b.arranged(order)), order}.summed_to(needed);
  }
  const Labels batch = a.among(shared & needed);
  return {ops::contract_trailing(a.arranged(chained(batch, rows, summed)), b.arranged(chained(batch, summed, columns)),
                                 static_cast<int>(batch.size()), static_cast<int>(summed.size()), dtype),
          chained(batch, rows, columns)};
}

}  // namespace

std::vector<std::pair<std::int64_t, std::int64_t>> einsum_path(std::string_view subscripts,
                                                               const std::vector<Shape>& shapes) {
  return ops::contraction_order(ops::Subscripts(subscripts, shapes));
}

Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands) {
  std::vector<Shape> shapes;
  DType dtype = bool_;
  for (const Tensor& x : operands) {
    core::check_same_device("einsum", operands[0], x);
    shapes.push_back(x.shape());
    dtype = result_type(dtype, x.dtype());
  }
  const ops::Subscripts parsed(subscripts, shapes);
  std::vector<Labelled> pending;
  pending.reserve(operands.size());
  for (std::size_t at = 0; at < operands.size(); ++at)
    pending.push_back(without_repeats(ops::promoted("einsum", operands[at], dtype), parsed.inputs[at]));

  const LabelSet output = ops::set_of(parsed.output);
  for (const auto& [first, second] : ops::contraction_order(parsed)) {
    const Labelled a = pending[static_cast<std::size_t>(first)];
    const Labelled b = pending[static_cast<std::size_t>(second)];
    pending.erase(pending.begin() + second);
    pending.erase(pending.begin() + first);
    LabelSet needed = output;
    for (const Labelled& other : pending) needed |= ops::set_of(other.labels);
    pending.push_back(contracted(a, b, needed, pending.empty() ? dtype : compute_dtype(dtype)));
  }
  return astype(pending[0].summed_to(output).arranged(parsed.output), dtype);
}

}  // namespace tenure
