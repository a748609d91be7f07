#include "engine/evaluation/pending_checks.hpp"

#include "base/error.hpp"
#include "engine/evaluation/evaluate.hpp"

namespace tenure::engine {

PendingChecks::PendingChecks(const graph::Node& node) {
  if (!node.checks || !node.context.properties().holds_values) return;
  for (const auto& check : *node.checks) {
    if (check->has_passed) continue;
    evaluate({&check->worst, 1});
    checks_.push_back({check, runtime::place_of(node.context, buffer_of(check->worst))});
  }
}

void PendingChecks::make() const {
  for (const auto& [check, place] : checks_) {
    if (check->has_passed) continue;
    std::int64_t worst = 0;
    runtime::MemorySink sink(&worst);
    runtime::download(sink, place);
    if (worst != graph::IndexCheck::none) throw IndexError(check->describe(worst));
    check->has_passed = true;
  }
}

}  // namespace tenure::engine
