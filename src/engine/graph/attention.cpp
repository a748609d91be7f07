#include "engine/graph/attention.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include "base/dtype.hpp"
#include "compiler/schedules/contraction/tiling.hpp"

namespace tenure::graph {
namespace {

using ir::NodeKind;
using ir::Op;

class Matcher {
 public:
  explicit Matcher(ir::Graph& graph) : graph_(graph), consumers_(graph.size()), has_product_(graph.size()) {
    for (std::size_t node = 0; node < graph.size(); ++node) {
      const NodeKind kind = operation(node).kind;
      has_product_[node] = kind == NodeKind::Contraction;
      for (const std::size_t input : graph[node].inputs) {
        consumers_[input].push_back(node);
        if (kind == NodeKind::View || kind == NodeKind::Elementwise)
          has_product_[node] = has_product_[node] || has_product_[input];
      }
    }
  }

  void rewrite(std::size_t product) {
    const std::size_t operand = input(product, 0);
    const ir::Operation& contraction = operation(product);
    const auto sizes =
        ir::ProductShape::of(operation(operand).shape, operation(input(product, 1)).shape, contraction.axes);
    if (!is_float(contraction.dtype) || !std::has_single_bit(contraction.axes) || !schedules::suits_attention(sizes) ||
        !is_reshape(operand) || !is_private(operand)) {
      return;
    }
    length_ = sizes.depth;
    // The weights are divided by their sum either before the product or after it.
    const std::size_t weights = value_of(operand);
    const bool divides_first = is_op(weights, Op::Div);
    const std::optional<std::size_t> division = divides_first ? weights : division_after(product);
    if (!division || (divides_first && !is_private(weights))) return;
    const std::size_t exponential = divides_first ? value_of(input(weights, 0)) : weights;
    const std::optional<std::size_t> summed =
        row_reduced_by(ir::Reducer::Sum, *division, divides_first ? length_ : sizes.columns);
    if (!summed || value_of(*summed) != exponential) return;
    const std::optional<std::size_t> scores = scores_of(exponential);
    if (!scores || !has_product_[*scores] || itemsize(operation(*scores).dtype) > itemsize(contraction.dtype)) return;

    graph_[operand].inputs[0] = *scores;
    graph_[operand].operation.dtype = operation(*scores).dtype;
    graph_[product].operation.kind = NodeKind::Attention;
    if (divides_first) return;
    graph_[*division].operation.op = Op::Copy;
    graph_[*division].inputs.pop_back();
  }

 private:
  const ir::Operation& operation(std::size_t node) const { return graph_[node].operation; }
  std::size_t input(std::size_t node, std::size_t position) const { return graph_[node].inputs[position]; }
  std::int64_t size(std::size_t node) const { return element_count(operation(node).shape); }
  bool is_private(std::size_t node) const { return consumers_[node].size() == 1 && !graph_[node].is_output; }
  bool is_op(std::size_t node, Op op) const {
    return operation(node).kind == NodeKind::Elementwise && operation(node).op == op;
  }

  bool is_reshape(std::size_t node) const {
    const ir::Operation& view = operation(node);
    return view.kind == NodeKind::View && size(node) == size(input(node, 0)) && ir::is_packed(view.shape, view.layout);
  }

  /// Whether the node has its input's elements in the same order, but for rounding.
  bool passes_on(std::size_t node) const {
    const bool converts = is_op(node, Op::Cast) || is_op(node, Op::Copy);
    return is_reshape(node) || (converts && is_float(operation(node).dtype) &&
                                is_float(operation(input(node, 0)).dtype) && size(node) == size(input(node, 0)));
  }

  std::size_t value_of(std::size_t node) const {
    while (passes_on(node)) node = input(node, 0);
    return node;
  }

  /// The same, up to a rounding, since that may overflow.
  std::size_t exact_value_of(std::size_t node) const {
    const auto rounds = [&] {
      const DType from = operation(input(node, 0)).dtype;
      return from != operation(node).dtype && itemsize(operation(node).dtype) <= itemsize(from);
    };
    while (passes_on(node) && !rounds()) node = input(node, 0);
    return node;
  }

  std::optional<std::size_t> division_after(std::size_t node) const {
    while (is_private(node)) {
      const std::size_t consumer = consumers_[node][0];
      if (is_op(consumer, Op::Div) && input(consumer, 0) == node) return consumer;
      if (!passes_on(consumer)) break;
      node = consumer;
    }
    return std::nullopt;
  }

  /// For a binary op on rows of `width` elements, whose second operand has for each row the reduction of a row of keys:
  /// the input of that reduction.
  std::optional<std::size_t> row_reduced_by(ir::Reducer reducer, std::size_t binary, std::int64_t width) const {
    const Shape& shape = operation(binary).shape;
    const Shape& each = operation(input(binary, 1)).shape;
    const std::size_t reduction = value_of(input(binary, 1));
    const ir::Operation& reduce = operation(reduction);
    if (reduce.kind != NodeKind::Reduce || reduce.reducer != reducer || shape.empty() || each.empty())
      return std::nullopt;
    const Shape& reduced = operation(input(reduction, 0)).shape;
    const bool has_rows = shape.back() == width && each.back() == 1 && size(reduction) * width == size(binary) &&
                          size(input(binary, 0)) == size(binary);
    if (!has_rows || reduce.axes != axis_bit(reduced.size() - 1) || reduced.back() != length_) return std::nullopt;
    return input(reduction, 0);
  }

  /// The `x` of `exp(x - max(x))`.
  std::optional<std::size_t> scores_of(std::size_t exponential) const {
    if (!is_op(exponential, Op::Exp)) return std::nullopt;
    const std::size_t difference = value_of(input(exponential, 0));
    if (!is_op(difference, Op::Sub)) return std::nullopt;
    const std::size_t scores = exact_value_of(input(difference, 0));
    const std::optional<std::size_t> compared = row_reduced_by(ir::Reducer::Max, difference, length_);
    return compared && exact_value_of(*compared) == scores ? std::optional(scores) : std::nullopt;
  }

  ir::Graph& graph_;
  std::vector<std::vector<std::size_t>> consumers_;
  /// Whether the node is a Contraction, or an elementwise function of one.
  std::vector<bool> has_product_;
  /// The number of keys of the product at hand.
  std::int64_t length_ = 0;
};

}  // namespace

void find_attention(ir::Graph& graph) {
  const auto is_product = [](const ir::GraphNode& node) { return node.operation.kind == NodeKind::Contraction; };
  if (std::ranges::count_if(graph, is_product) < 2) return;
  Matcher matcher(graph);
  for (std::size_t node = 0; node < graph.size(); ++node) {
    if (is_product(graph[node])) matcher.rewrite(node);
  }
}

}  // namespace tenure::graph
