#include "engine/evaluation/scope.hpp"

#include <functional>
#include <unordered_set>
#include <utility>

#include "engine/evaluation/evaluate.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::engine {
namespace {

using graph::NodePtr;
using Scopes = std::vector<std::shared_ptr<Scope>>;

/// Null until the thread opens a scope, and again while it ends, when tensors may still be freed.
constinit thread_local Scopes* scopes_of_this_thread = nullptr;

struct OwnedScopes {
  OwnedScopes() { scopes_of_this_thread = &scopes; }
  ~OwnedScopes() { scopes_of_this_thread = nullptr; }

  Scopes scopes;
};

void drop_closed_scopes() {
  if (scopes_of_this_thread != nullptr) std::erase_if(*scopes_of_this_thread, std::not_fn(&Scope::is_open));
}

const Scope* innermost_scope(const runtime::Context& context) {
  if (scopes_of_this_thread == nullptr) return nullptr;
  for (auto scope = scopes_of_this_thread->rbegin(); scope != scopes_of_this_thread->rend(); ++scope) {
    if ((*scope)->is_open() && &(*scope)->held()->context() == &context) return scope->get();
  }
  return nullptr;
}

}  // namespace

void HeldStream::add_result(const NodePtr& node) {
  runtime::check_not_forked_in_use();
  const runtime::WaitScope scope;
  const std::lock_guard lock(mutex_);
  if (results_.size() == results_.capacity()) {
    std::erase_if(results_, std::mem_fn(&std::weak_ptr<graph::Node>::expired));
    results_.reserve(2 * results_.size() + 16);
  }
  results_.push_back(node);
}

std::vector<NodePtr> HeldStream::take_final_results() {
  const runtime::InterruptibleLock evaluation_lock(context_.evaluation_mutex());
  std::vector<NodePtr> held;
  {
    const std::lock_guard lock(mutex_);
    for (const std::weak_ptr<graph::Node>& result : results_) {
      if (NodePtr node = result.lock()) held.push_back(std::move(node));
    }
    results_.clear();
  }
  std::unordered_set<const graph::Node*> consumed;
  for (const NodePtr& node : held) {
    const NodePtr& first = node->inputs[0];
    const bool is_result = first && node->operation.kind == ir::NodeKind::Result;
    for (const NodePtr& input : is_result ? first->inputs : node->inputs) {
      if (input) consumed.insert(graph::base_of(input).get());
    }
  }
  std::erase_if(held, [&](const NodePtr& node) {
    return node->buffer || node->is_fill() || node->is_expansion() || consumed.contains(node.get());
  });
  return held;
}

void HeldStream::start_results() {
  const runtime::WaitScope scope;
  evaluate(take_final_results(), stream_.get());
}

std::shared_ptr<Scope> Scope::open(std::shared_ptr<HeldStream> held) {
  thread_local OwnedScopes owned;
  drop_closed_scopes();
  std::shared_ptr<HeldStream> parent = scope_stream(held->context());
  if (parent && &parent->stream() == &held->stream()) parent = nullptr;
  if (parent) {
    parent->start_results();
    held->stream().wait_for(parent->stream().mark());
  }
  return owned.scopes.emplace_back(std::make_shared<Scope>(std::move(held), std::move(parent)));
}

void Scope::close(bool starts_results) {
  if (!is_open_.exchange(false)) return;
  drop_closed_scopes();
  try {
    if (starts_results) held_->start_results();
  } catch (...) {
    join();
    throw;
  }
  join();
}

void Scope::join() {
  if (!parent_) return;
  runtime::Stream& child = held_->stream();
  child.resume();
  parent_->stream().join(child.mark());
  for (runtime::TaskPtr& task : child.tasks()) parent_->stream().add_task(std::move(task));
}

std::shared_ptr<HeldStream> scope_stream(const runtime::Context& context) {
  const Scope* scope = innermost_scope(context);
  return scope != nullptr ? scope->held() : nullptr;
}

runtime::Stream& current_stream(runtime::Context& context) {
  const Scope* scope = innermost_scope(context);
  return scope != nullptr ? scope->held()->stream() : context.streams().main();
}

void note_result(const NodePtr& node) {
  if (const Scope* scope = innermost_scope(node->context)) scope->held()->add_result(node);
}

}  // namespace tenure::engine
