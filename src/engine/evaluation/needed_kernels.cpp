#include "engine/evaluation/needed_kernels.hpp"

#include "engine/evaluation/batches.hpp"
#include "runtime/context.hpp"
#include "runtime/line_profile.hpp"
#include "runtime/threads/thread_pool.hpp"

namespace tenure::engine {

bool compiles_ahead(runtime::Context& context) {
  // A profile must know which line each compile is for.
  return context.backend().compiles_in_parallel() && runtime::thread_count() > 1 && !runtime::is_profiling();
}

void add_needed_kernel(runtime::Context& context, const Step& step, runtime::KernelCache::Generators& kernels) {
  const auto* call = std::get_if<schedules::Call>(&step.work);
  // A copy of a base is often left out.
  if (call == nullptr || step.role == Step::Role::CopyBase || context.kernels().has(call->key)) return;
  kernels.try_emplace(call->key, [generate = call->generate, &context] { return generate(context.target()); });
}

void add_needed_kernels(std::span<const graph::NodePtr> roots, runtime::KernelCache::Generators& kernels) {
  std::vector<graph::NodePtr> large_roots(roots.begin(), roots.end());
  std::erase_if(large_roots, [](const graph::NodePtr& root) { return graph::base_of(root)->is_small.load(); });
  if (large_roots.empty()) return;
  runtime::Context& context = roots[0]->context;
  for_each_batch(large_roots, [&](const graph::Subgraph& subgraph) {
    const ir::Graph graph = subgraph.graph();
    for (const std::vector<Step>& stage : steps_for(graph, fuse(graph, context.target()), context.backend()).stages) {
      for (const Step& step : stage) add_needed_kernel(context, step, kernels);
    }
  });
}

}  // namespace tenure::engine
