#include "engine/evaluation/explain.hpp"

#include <algorithm>
#include <functional>

#include "engine/evaluation/batches.hpp"
#include "engine/evaluation/program.hpp"
#include "engine/evaluation/streamer.hpp"
#include "engine/small/interpret.hpp"

namespace tenure::engine {
namespace {

struct Description {
  std::string uploads;
  std::string launches;
};

/// One for each batch.
std::vector<Description> describe_batches(std::span<const graph::NodePtr> roots) {
  runtime::may_block();
  runtime::Context& context = roots[0]->context;
  std::vector<Description> descriptions;
  std::vector<graph::NodePtr> small_nodes;
  for (const graph::NodePtr& root : roots) {
    if (graph::base_of(root)->is_small) small_nodes.push_back(graph::base_of(root));
  }
  std::vector<graph::NodePtr> large_roots(roots.begin(), roots.end());
  std::erase_if(large_roots, [](const graph::NodePtr& root) { return graph::base_of(root)->is_small.load(); });

  const auto describe = [&](const graph::Subgraph& subgraph) {
    Description& description = descriptions.emplace_back();
    for (const graph::Subgraph::Entry& entry : subgraph.entries()) {
      const runtime::Buffer* buffer = entry.node->buffer.get();
      if (entry.is_input && buffer == nullptr) small_nodes.push_back(entry.node);
      if (buffer == nullptr || buffer->is_on_device()) continue;
      description.uploads +=
          formatted("upload {} from {} memory\n", format_bytes(static_cast<double>(buffer->size_bytes())),
                    memory_space_name(buffer->space()));
    }
    const ir::Graph graph = subgraph.graph();
    std::unique_ptr<runtime::GraphProgram> program = context.backend().compile_graph(graph);
    if (!program) {
      const auto fusion = std::make_shared<const Fusion>(fuse(graph, context.target()));
      program = make_program(steps_for(graph, *fusion, context.backend()), fusion);
    }
    description.launches = program->describe(subgraph.slots());
  };
  if (!large_roots.empty()) for_each_batch(large_roots, describe);

  const runtime::InterruptibleLock lock(context.evaluation_mutex());
  std::erase_if(small_nodes, [](const graph::NodePtr& node) { return node->buffer != nullptr; });
  if (small_nodes.empty()) return descriptions;
  // Small work runs before the kernels that read it.
  const char* number = descriptions.empty() ? "1. " : "first, ";
  if (descriptions.empty()) descriptions.emplace_back();
  descriptions[0].launches.insert(0, number + small::describe(small_nodes));
  return descriptions;
}

}  // namespace

std::string explain_kernels(std::span<const graph::NodePtr> roots) {
  const runtime::WaitScope scope;
  std::string text;
  for (const Description& description : describe_batches(roots)) text += description.launches;
  return text;
}

std::string explain(std::span<const graph::NodePtr> roots) {
  const runtime::WaitScope scope;
  std::string text;
  if (roots.empty()) return text;
  std::vector<graph::NodePtr> streamed;
  std::ranges::copy_if(roots, std::back_inserter(streamed), std::mem_fn(&graph::Node::is_streamed));
  if (!streamed.empty()) text = streamer().explain(streamed);
  for (const Description& description : describe_batches(roots))
    text += formatted("on {}:\n{}{}", roots[0]->context.device().name(), description.uploads, description.launches);
  return text;
}

}  // namespace tenure::engine
