#include "engine/evaluation/overlap.hpp"

#include <algorithm>
#include <unordered_set>
#include <vector>

#include "runtime/threads/waiting.hpp"

namespace tenure::schedule {
namespace {

using Nodes = std::unordered_set<const graph::Node*>;

/// The root, and what it is computed from by way of nodes that `counts` accepts.
template <class Predicate>
Nodes sources_of(const graph::Node& root, const Predicate& counts) {
  Nodes found = {&root};
  std::vector<const graph::Node*> open = {&root};
  while (!open.empty()) {
    const graph::Node* node = open.back();
    open.pop_back();
    for (const graph::NodePtr& input : node->inputs) {
      if (input && counts(*input) && found.insert(input.get()).second) open.push_back(input.get());
    }
  }
  return found;
}

}  // namespace

bool may_overlap(const graph::Node& reader, const graph::Node& base) {
  const runtime::PatientLock lock(base.context.evaluation_mutex());
  const Nodes read = sources_of(reader, [](const graph::Node& /*node*/) { return true; });
  const Nodes aliases = sources_of(base, [&](const graph::Node& node) { return node.size == base.size; });
  return std::ranges::any_of(aliases, [&](const graph::Node* alias) { return read.contains(alias); });
}

}  // namespace tenure::schedule
