// Records a call of a traced kernel in the graph.
#include "base/error.hpp"
#include "library/core/scalars.hpp"
#include "library/lang/traced.hpp"
#include "library/lang/tuning.hpp"
#include "library/lang/user_call.hpp"
#include "tenure/kernel.hpp"

namespace tenure::lang {
namespace {

using detail::Argument;
using graph::NodePtr;
using Word = UserCall::Word;

/// Whether the node has never been given values. Memory that was lent to another library may have been written.
bool is_uninitialized(const graph::Node& node) {
  return node.operation.kind == ir::NodeKind::Empty && node.past_writers == 0 && !node.is_volatile();
}

class CallBuilder {
 public:
  CallBuilder(const detail::Traced& traced, const Grid& grid, const std::vector<Argument>& arguments)
      : traced_(traced), grid_(grid), arguments_(arguments) {}

  std::vector<NodePtr> record() && {
    call_.kernel = traced_.kernel;
    call_.content = traced_.content;
    call_.group_count = element_count(grid_.groups);
    call_.description =
        formatted("{}: {} groups of {} items", traced_.title, joined(grid_.groups, " x "), joined(grid_.items, " x "));
    for (const Binding& binding : traced_.bindings) call_.words.push_back(word_for(binding));
    return engine::record_results(std::make_shared<const UserCall>(std::move(call_)), std::move(inputs_),
                                  traced_.context, checks_, make_check());
  }

 private:
  std::size_t add_input(NodePtr node) {
    inputs_.push_back(std::move(node));
    return inputs_.size() - 1;
  }

  Word add_result(const NodePtr& start) {
    UserCall::Result result{start->dtype(), start->shape()};
    if (start->size != 0 && !is_uninitialized(*start))
      result.start = add_input(graph::is_whole(*start) ? graph::base_of(start) : engine::record_copy(start));
    call_.results.push_back(std::move(result));
    return {Word::Kind::Result, 0, call_.results.size() - 1};
  }

  Word address_of(const Argument& argument) {
    const NodePtr& node = core::node_of(*argument.value.tensor());
    checks_ = graph::merged(checks_, node->checks);
    if (argument.is_output) return add_result(node);
    const auto offset_bytes = layout_of(argument).offset * static_cast<std::int64_t>(itemsize(node->dtype()));
    return {Word::Kind::Input, offset_bytes, add_input(graph::base_of(node))};
  }

  Word number_of(const Binding& binding) {
    const Scalar& given = *arguments_[binding.argument].value.scalar();
    const bool is_part = binding.index == 1 || is_complex(core::natural_dtype(given));
    const Scalar number =
        !is_part ? given : Scalar(binding.index == 0 ? core::to_double(given) : core::imaginary_part(given));
    return {Word::Kind::Scalar, 0,
            add_input(core::node_of(core::scalar_tensor(traced_.title, number, binding.dtype, traced_.context)))};
  }

  Word word_for(const Binding& binding) {
    const Argument& argument = arguments_[binding.argument];
    switch (binding.kind) {
      case Binding::Kind::Address: return address_of(argument);
      case Binding::Kind::Extent: return {.value = argument.value.tensor()->shape()[binding.index]};
      case Binding::Kind::Stride: return {.value = layout_of(argument).stride(binding.index)};
      case Binding::Kind::Number: return number_of(binding);
      case Binding::Kind::GroupCount: return {.value = grid_.groups[binding.index]};
      case Binding::Kind::FirstFault: return {.value = traced_.first_site};
      case Binding::Kind::FaultAddress: break;
    }
    return add_result(
        core::node_of(core::filled(traced_.title, {}, graph::DeferredCheck::none, int64, traced_.context)));
  }

  engine::MakeCheck make_check() const {
    if (traced_.sites.empty()) return nullptr;
    std::vector<std::int64_t> extents;
    extents.reserve(traced_.sites.size());
    for (const FaultSite& site : traced_.sites)
      extents.push_back(site.argument ? arguments_[*site.argument].value.tensor()->shape()[site.axis] : site.extent);
    return [extents, first_site = traced_.first_site](const NodePtr& report) {
      const auto describe = [extents, first_site](std::int64_t fault) {
        const auto site = static_cast<std::size_t>(std::int64_t{site_of(fault)} - first_site);
        return describe_fault(fault) + (site < extents.size() ? formatted(", whose extent is {}", extents[site]) : "");
      };
      return std::make_shared<const graph::DeferredCheck>(report, describe, describe_fault);
    };
  }

  const detail::Traced& traced_;
  const Grid& grid_;
  const std::vector<Argument>& arguments_;
  UserCall call_;
  std::vector<NodePtr> inputs_;
  graph::Checks checks_;
};

}  // namespace

Tensor uninitialized(const Shape& shape, const CreateOptions& options) {
  check_shape("uninitialized", shape);
  return core::wrap(graph::make_node(core::context_for(options.device),
                                     {ir::NodeKind::Empty, options.dtype.value_or(float64), shape}));
}

std::vector<Tensor> detail::TracedKernel::launch(const Grid& grid, const std::vector<Argument>& arguments) const {
  note_launch(*traced_, grid, arguments);
  std::vector<Tensor> results;
  if (element_count(grid.groups) != 0) {
    for (NodePtr& node : CallBuilder(*traced_, grid, arguments).record())
      results.push_back(core::wrap(std::move(node)));
    return results;
  }
  for (const Argument& argument : arguments) {
    if (argument.is_output) results.push_back(core::snapshot_if_shared(*argument.value.tensor()));
  }
  return results;
}

}  // namespace tenure::lang
