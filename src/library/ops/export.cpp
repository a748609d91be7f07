// Pending work as StableHLO text.

#include <algorithm>
#include <deque>
#include <map>

#include "base/error.hpp"
#include "compiler/stablehlo/module.hpp"
#include "library/ops/host_scalar.hpp"
#include "library/ops/support.hpp"
#include "runtime/threads/waiting.hpp"
#include "tenure/field.hpp"
#include "tenure/pjrt.hpp"

namespace tenure::pjrt {
namespace {

using graph::Node;
using graph::NodePtr;
using ir::NodeKind;

void refuse_field(const Node& node) {
  if (!is_field(node.dtype())) return;
  fail<TypeError>("to_stablehlo: a module can compute in {}, but takes and gives integers; convert with astype",
                  dtype_name(node.dtype()));
}

/// Copies the pending graph behind some results, as far as the arguments.
class Exporter {
 public:
  explicit Exporter(const std::vector<Tensor>& arguments) : arguments_(arguments) {
    for (const Tensor& argument : arguments) add_parameter(core::node_of(argument));
  }

  /// It needs the evaluation lock.
  void add_result(const NodePtr& root) {
    refuse_field(*root);
    signature_.results.push_back(add_graph(root));
  }

  /// It must not have that lock.
  std::string finish() && {
    for (const auto& [position, tensor] : embedded_) {
      std::string& bytes = constants_[position] = std::string(byte_size(tensor.shape(), tensor.dtype()), '\0');
      // A field's words are embedded as they are stored.
      const Tensor words =
          is_field(tensor.dtype()) ? ops::reinterpreted(coefficients(tensor), storage_dtype(tensor.dtype())) : tensor;
      words.to_bytes(std::as_writable_bytes(std::span(bytes)));
    }
    return stablehlo::emit_closed_module(graph_, signature_, constants_);
  }

 private:
  std::size_t append(const Node& node, ir::GraphNode copy) {
    graph_.push_back(std::move(copy));
    if (!positions_.emplace(&node, graph_.size() - 1).second)
      fail<ValueError>("to_stablehlo: two of the arguments are the same tensor");
    return graph_.size() - 1;
  }

  /// Operations on a view refer to the view's base, so the base is defined in terms of the parameter too.
  void add_parameter(const NodePtr& node) {
    refuse_field(*node);
    const std::size_t position = append(*node, {{NodeKind::Input, node->dtype(), node->shape()}, {}});
    signature_.parameters.push_back(position);
    if (!node->is_view()) return;
    if (!graph::is_whole(*node)) {
      fail<ValueError>(
          "to_stablehlo: argument {} is a part or a transpose of another tensor; pass that one, or build the "
          "results on contiguous(argument)",
          signature_.parameters.size());
    }
    const Node& base = *graph::base_of(node);
    append(base, {{.kind = NodeKind::View,
                   .dtype = base.dtype(),
                   .shape = base.shape(),
                   .layout = ir::packed_layout(base.shape())},
                  {position}});
  }

  /// Returns the root's position. It recurses only for a host scalar, whose graph has none.
  std::size_t add_graph(const NodePtr& root) {
    for (std::vector<const NodePtr*> path = {&root}; !path.empty();) {
      const NodePtr& node = *path.back();
      const auto is_missing = [&](const NodePtr& input) { return input && !positions_.contains(input.get()); };
      const auto* missing = std::ranges::find_if(node->inputs, is_missing);
      if (is_missing(node) && missing != node->inputs.end()) {
        path.push_back(missing);
        continue;
      }
      if (is_missing(node) && !add_host_scalar(*node)) add(node);
      path.pop_back();
    }
    return positions_.at(root.get());
  }

  bool add_host_scalar(const Node& node) {
    if (node.kind() != NodeKind::Scalar || !node.is_from_host) return false;
    const std::optional<Tensor> again = ops::recorded_again({node.scalar, node.value_id, node.dtype()}, arguments_);
    if (!again) return false;
    const std::size_t position = add_graph(core::node_of(recorded_.emplace_back(*again)));
    positions_.emplace(&node, position);
    return true;
  }

  void add(const NodePtr& node) {
    const NodeKind kind = node->operation.kind;
    if (node->is_from_host || (node->buffer && kind != NodeKind::Input)) {
      fail<ValueError>(
          "to_stablehlo: the results need a tensor ({} of shape {}) that was computed already, by a read, an "
          "eval, an assignment or a very long expression; make it an argument",
          dtype_name(node->dtype()), to_string(node->shape()));
    }
    if (node->file || node->rows)
      fail<ValueError>("to_stablehlo: the results depend on a streamed tensor; load it with the mode \"copy\"");
    ir::GraphNode copy{node->operation, {}};
    for (const NodePtr& input : node->inputs) {
      if (input) copy.inputs.push_back(positions_.at(input.get()));
    }
    const std::size_t position = append(*node, std::move(copy));
    if (kind == NodeKind::Scalar) constants_[position] = stablehlo::bytes_of(node->scalar);
    if (kind == NodeKind::Input) embedded_.emplace(position, core::wrap(node));
  }

  const std::vector<Tensor>& arguments_;
  /// The graphs of host scalars, kept alive so that no other node gets their addresses.
  std::deque<Tensor> recorded_;
  ir::Graph graph_;
  stablehlo::Signature signature_;
  std::map<const Node*, std::size_t> positions_;
  std::map<std::size_t, std::string> constants_;
  std::map<std::size_t, Tensor> embedded_;
};

}  // namespace

std::string to_stablehlo(const std::vector<Tensor>& results, const std::vector<Tensor>& arguments) {
  if (results.empty()) fail<ValueError>("to_stablehlo: there are no results");
  for (const auto* tensors : {&results, &arguments}) {
    for (const Tensor& tensor : *tensors) core::check_same_device("to_stablehlo", results[0], tensor);
  }
  Exporter exporter(arguments);
  {
    const runtime::InterruptibleLock lock(core::context_of(results[0]).evaluation_mutex());
    for (const Tensor& result : results) exporter.add_result(core::node_of(result));
  }
  return std::move(exporter).finish();
}

}  // namespace tenure::pjrt
