#include "engine/evaluation/pending_checks.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "engine/evaluation/evaluate.hpp"
#include "engine/evaluation/pending_work.hpp"
#include "engine/evaluation/record.hpp"

namespace tenure::engine {

PendingChecks::PendingChecks(const graph::Checks& checks) {
  if (!checks) return;
  for (const auto& check : *checks) {
    runtime::Context& context = check->worst->context;
    if (check->has_passed || !context.properties().holds_values) continue;
    evaluate({&check->worst, 1});
    checks_.push_back({check, runtime::place_of(context, buffer_of(check->worst))});
  }
}

void PendingChecks::make() const {
  for (const auto& [check, place] : checks_) {
    if (check->has_passed) continue;
    std::int64_t worst = 0;
    runtime::MemorySink sink(&worst);
    runtime::download(sink, place);
    const auto& has_raised = check->has_guard_raised;
    check->has_passed = worst == graph::DeferredCheck::none || has_raised;
    if (worst == graph::DeferredCheck::none || (has_raised && has_raised->exchange(true))) continue;
    check->was_reported = true;
    const bool is_of_matrices = check->describe_any == graph::DeferredCheck::describe_any_matrix;
    std::string message = check->describe(worst);
    if (check->line != nullptr)
      message +=
          formatted("\n  {} at {}:{}", is_of_matrices ? "called" : "indexed", check->line->file, check->line->number);
    if (is_of_matrices) throw LinAlgError(message);
    throw IndexError(message);
  }
}

void check_indices(const graph::Node& node) {
  PendingChecks(node).make();
  check_assignments(node.context);
}

void report_at_next_read(const graph::Node& assigned) {
  // Checking the indices of a streamed tensor takes a pass over its file, which only a read of the tensor should cost.
  if (!assigned.checks || assigned.is_streamed() || !assigned.context.properties().holds_values) return;
  graph::Checks& unreported = PendingWork::of_this_thread(assigned.context).unreported_checks;
  unreported = bounded(graph::merged(unreported, assigned.checks));
}

std::shared_ptr<const graph::DeferredCheck> guard_from(const graph::DeferredCheck& check, const graph::Node& target) {
  auto guard = std::make_shared<graph::DeferredCheck>(check.worst, check.describe, check.describe_any, check.line);
  graph::Checks& unreported = PendingWork::of_this_thread(target.context).unreported_checks;
  // The guards of one line share a flag, so that those of a loop can become one.
  for (const graph::Checks& earlier : {unreported, target.checks}) {
    if (!earlier) continue;
    for (const auto& other : *earlier) {
      if (other->line == check.line && other->has_guard_raised && !*other->has_guard_raised)
        guard->has_guard_raised = other->has_guard_raised;
    }
  }
  if (!guard->has_guard_raised) guard->has_guard_raised = std::make_shared<std::atomic<bool>>(false);
  if (target.context.properties().holds_values)
    unreported = bounded(graph::merged(unreported, std::make_shared<const graph::CheckList>(1, guard)));
  return guard;
}

void check_assignments(runtime::Context& context) {
  graph::Checks& unreported = PendingWork::of_this_thread(context).unreported_checks;
  if (!unreported) return;
  graph::CheckList open;
  for (const auto& check : *unreported) {
    if (!check->was_reported && !check->has_passed) open.push_back(check);
  }
  const graph::Checks checks = open.empty() ? nullptr : std::make_shared<const graph::CheckList>(std::move(open));
  // If one fails, the next read goes on with the others. If they cannot be evaluated, only their tensors keep them.
  unreported = nullptr;
  const PendingChecks pending(checks);
  unreported = checks;
  pending.make();
  unreported = nullptr;
}

graph::Checks bounded(const graph::Checks& checks) {
  constexpr std::size_t max_detailed_checks = 8;
  if (!checks || checks->size() <= max_detailed_checks) return checks;
  graph::CheckList few;
  for (const auto& check : *checks) {
    const auto alike = std::ranges::find_if(few, [&](const auto& known) {
      return known->describe_any == check->describe_any && known->line == check->line &&
             known->was_reported == check->was_reported && known->has_guard_raised == check->has_guard_raised;
    });
    if (alike == few.end()) {
      few.push_back(check);
      continue;
    }
    const graph::NodePtr worst =
        record({ir::NodeKind::Elementwise, int64, {}, ir::Op::Maximum}, {(*alike)->worst, check->worst});
    auto both = std::make_shared<graph::DeferredCheck>(worst, check->describe_any, check->describe_any, check->line);
    both->has_guard_raised = check->has_guard_raised;
    both->was_reported = check->was_reported.load();
    *alike = std::move(both);
  }
  return few.size() == checks->size() ? checks : std::make_shared<const graph::CheckList>(std::move(few));
}

}  // namespace tenure::engine
