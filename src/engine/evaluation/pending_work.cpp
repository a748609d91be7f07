#include "engine/evaluation/pending_work.hpp"

#include <algorithm>
#include <list>
#include <map>
#include <mutex>

#include "base/constants.hpp"
#include "engine/evaluation/batches.hpp"
#include "engine/evaluation/evaluate.hpp"
#include "engine/evaluation/pending_graph.hpp"

namespace tenure::engine {
namespace {

using graph::Node;
using graph::NodePtr;

/// Looking at a pending result takes about as long as a GPU takes to write this much.
constexpr std::size_t bytes_per_look = mebibyte / 4;

constinit thread_local bool is_reclaiming = false;

/// The threads that have recorded work and have not ended.
std::atomic<int> recording_threads = 0;

/// How much memory one thread's pending work may keep alive that users have let go of: at least 16 MiB, and for all
/// threads together half as much as is otherwise in use, which lets a sum of a few temporaries fuse. But never over
/// half of what is left.
std::size_t allowance_bytes(runtime::Context& context, std::size_t other_bytes) {
  const auto threads = static_cast<std::size_t>(std::max(recording_threads.load(std::memory_order_relaxed), 1));
  return std::min<std::uint64_t>(std::max(other_bytes / (2 * threads), 16 * mebibyte),
                                 context.pool().unused_bytes() / 2);
}

bool reads_directly(const Node& node, const NodePtr& base) {
  return std::ranges::any_of(node.inputs, [&](const NodePtr& input) { return input && graph::base_of(input) == base; });
}

}  // namespace

/// The results of a thread that has ended. Each device has a stack of them, with no lock, so that a fork at any moment
/// leaves it usable.
struct PendingWork::Orphans {
  std::vector<Result> results;
  Orphans* next = nullptr;
};

PendingWork& PendingWork::of_this_thread(runtime::Context& context) {
  // Null again while the thread ends, when tensors may still be used.
  static constinit thread_local PendingWork* latest = nullptr;
  if (latest != nullptr && &latest->context_ == &context) return *latest;

  static constinit thread_local std::list<PendingWork>* all = nullptr;
  struct Owner {
    Owner() { ++recording_threads; }
    ~Owner() {
      --recording_threads;
      latest = nullptr;
      delete std::exchange(all, nullptr);
    }
  };
  thread_local const Owner owner;
  if (all == nullptr) all = new std::list<PendingWork>();
  const auto known = std::ranges::find_if(*all, [&](const PendingWork& work) { return &work.context_ == &context; });
  latest = known != all->end() ? &*known : &all->emplace_back(context);
  return *latest;
}

PendingWork::PendingWork(runtime::Context& context) : context_(context) {
  {
    static auto& mutex = *new std::mutex();
    static auto& stacks = *new std::map<const runtime::Context*, std::atomic<Orphans*>>();
    const runtime::WaitScope scope;
    const std::lock_guard lock(mutex);
    orphans_ = &stacks[&context];
  }
  runtime::set_reclaimer(reclaim_memory);
  start_period();
}

PendingWork::~PendingWork() {
  std::erase_if(results_, [](const Result& result) { return result.node.expired(); });
  if (results_.empty()) return;
  auto* orphans = new (std::nothrow) Orphans{std::move(results_), orphans_->load()};
  while (orphans != nullptr && !orphans_->compare_exchange_weak(orphans->next, orphans)) {
  }
}

void PendingWork::adopt_orphans() {
  if (orphans_->load(std::memory_order_relaxed) == nullptr ||
      runtime::InterruptibleLock::is_held(context_.evaluation_mutex()))
    return;
  const runtime::InterruptibleLock lock(context_.evaluation_mutex());
  for (Orphans* next = orphans_->exchange(nullptr); next != nullptr;) {
    const std::unique_ptr<Orphans> orphans(std::exchange(next, next->next));
    for (const Result& result : orphans->results) {
      if (const NodePtr node = result.node.lock(); node && !node->buffer) append(node);
    }
  }
}

void PendingWork::start_period() {
  period_ = graph::new_value_id();
  work_ = 0;
  recorded_bytes_ = 0;
}

NodePtr PendingWork::find_equal(graph::ValueId value) const {
  const std::size_t position = positions_.find(value);
  if (position >= results_.size() || results_[position].value != value || results_[position].node.expired())
    return nullptr;
  // Under the lock, since an evaluation must not find a node unheld that is about to be held again.
  const runtime::InterruptibleLock lock(context_.evaluation_mutex());
  NodePtr node = results_[position].node.lock();
  return node && !node->buffer && !node->is_claimed ? node : nullptr;
}

void PendingWork::count_input(Node& input) {
  if (input.is_view()) work_ += input.operation_work;
  Node& base = input.is_view() ? *input.inputs[0] : input;
  if (base.counted_in.load(std::memory_order_relaxed) == period_) return;
  base.counted_in.store(period_, std::memory_order_relaxed);
  const int work = base.work.load(std::memory_order_relaxed);
  work_ += work;
  has_long_chain_ = has_long_chain_ || work > max_kernel_work;
  if (base.is_evaluated.load(std::memory_order_relaxed)) read_bytes_ += base.size_bytes();
}

void PendingWork::append(const NodePtr& result) {
  Node& node = *result;
  const graph::ValueId value = node.is_small ? 0 : node.value_id.load(std::memory_order_relaxed);
  if (value != 0) positions_.set(value, results_.size());
  results_.push_back({result, value});
  node.counted_in.store(period_, std::memory_order_relaxed);
  work_ += node.operation_work;
  is_all_small_ = is_all_small_ && node.is_small;
  // A Result reads what its Call does.
  for (const NodePtr& input : node.kind() == ir::NodeKind::Result ? node.inputs[0]->inputs : node.inputs) {
    if (input) count_input(*input);
  }
}

void PendingWork::add(const NodePtr& result) {
  adopt_orphans();
  // Once all earlier work has run, it must not decide where the next is cut. Small work has no plans to repeat.
  if (!is_all_small_) {
    drop_finished_from_end();
    if (results_.empty()) start_period();
  }
  append(result);
  const Node& node = *result;

  // Memory is looked at when much more is read, and otherwise only as often as that is cheap beside the work itself.
  if (const std::size_t least_bytes = allowance_bytes(context_, 0); read_bytes_ > least_bytes) {
    recorded_bytes_ += node.size_bytes();
    const bool has_grown = read_bytes_ > checked_read_bytes_ + least_bytes / 4;
    if (has_grown || recorded_bytes_ >= results_.size() * bytes_per_look) bound_memory(node);
  }
  if (work_ <= max_kernel_work) return;
  is_all_small_ ? bound_small_work() : bound_work(node);
}

void PendingWork::collect(PendingGraph& graph, const Node* newest) {
  is_all_small_ = true;
  std::vector<const Result*> older;
  std::erase_if(results_, [](const Result& result) {
    const NodePtr node = result.node.lock();
    return !node || node->buffer;
  });
  for (const Result& result : results_) {
    const NodePtr node = result.node.lock();
    if (!node) continue;
    is_all_small_ = is_all_small_ && node->is_small;
    if (node->is_claimed) continue;
    node->counted_in.load(std::memory_order_relaxed) == period_ ? graph.add_recent(node) : older.push_back(&result);
  }
  for (const Result* result : older) {
    if (const NodePtr node = result->node.lock()) graph.add_older(node);
  }
  positions_.clear();
  for (std::size_t position = 0; position < results_.size(); ++position) {
    if (results_[position].value != 0) positions_.set(results_[position].value, position);
  }
  graph.finish(newest != nullptr && !newest->buffer ? newest : nullptr);
}

void PendingWork::bound_work(const Node& newest) {
  std::vector<NodePtr> roots;
  {
    const runtime::InterruptibleLock lock(context_.evaluation_mutex());
    PendingGraph graph;
    collect(graph, &newest);
    read_bytes_ = checked_read_bytes_ = graph.read_bytes();
    work_ = graph.recent_work();
    // Reads have evaluated some of the work, or users have dropped it.
    if (work_ <= max_kernel_work * 3 / 4) return;
    start_period();
    PendingGraph::Cut cut = graph.cut(period_);
    work_ = cut.remaining_work;
    roots = std::move(cut.roots);
  }
  evaluate_unasked(roots);
}

// The same rule with no graph, since the interpreter materialises every node anyway.
void PendingWork::bound_small_work() {
  small::Interpreter interpreter(context_);
  std::erase_if(results_, [](const Result& result) { return result.node.expired(); });
  const std::size_t newest_count = std::exchange(has_long_chain_, false) ? 1 : max_kernel_work / 8;
  const auto older =
      results_.begin() + static_cast<std::ptrdiff_t>(results_.size() - std::min(results_.size(), newest_count));
  start_period();
  read_bytes_ = checked_read_bytes_ = 0;
  std::vector<Result> left(older, results_.end());
  results_.swap(left);
  for (std::size_t position = 0; position + results_.size() < left.size(); ++position) {
    const NodePtr node = left[position].node.lock();
    if (node && !node->is_generated()) interpreter.evaluate(node);
  }
  for (const Result& result : results_) {
    const NodePtr node = result.node.lock();
    if (!node || node->buffer) continue;
    node->counted_in.store(period_, std::memory_order_relaxed);
    for (const NodePtr& input : node->inputs) {
      if (!input) continue;
      const NodePtr& base = graph::base_of(input);
      if (base->buffer) read_bytes_ += base->size_bytes();
      if (newest_count == 1 && !base->is_generated()) interpreter.evaluate(base);
    }
  }
}

void PendingWork::bound_memory(const Node& newest) {
  PendingGraph::Release release;
  {
    const runtime::InterruptibleLock lock(context_.evaluation_mutex());
    PendingGraph graph;
    collect(graph, &newest);
    read_bytes_ = checked_read_bytes_ = graph.read_bytes();
    recorded_bytes_ = 0;
    release = graph.release();
  }
  if (release.roots.empty()) return;
  const std::size_t live_bytes = context_.pool().use().live_bytes;
  if (release.freed_bytes <= allowance_bytes(context_, live_bytes - std::min(live_bytes, release.freed_bytes))) return;
  try {
    evaluate(release.roots);
  } catch (const MemoryError&) {
    // They stay pending, and whoever needs one gets the error.
  }
  // What is left may be let go of at any time, so look again as soon as anything new is read.
  checked_read_bytes_ = 0;
}

bool PendingWork::reclaim() {
  adopt_orphans();
  std::vector<NodePtr> roots;
  {
    const runtime::InterruptibleLock lock(context_.evaluation_mutex());
    PendingGraph graph;
    collect(graph, nullptr);
    roots = graph.release().roots;
  }
  // One at a time, so that each has the memory that the others have freed.
  bool has_evaluated = false;
  for (const NodePtr& root : roots) {
    try {
      evaluate({&root, 1});
      has_evaluated = true;
    } catch (const MemoryError&) {
      continue;
    }
  }
  return has_evaluated;
}

void PendingWork::drop_finished_from_end() {
  while (!results_.empty()) {
    const NodePtr node = results_.back().node.lock();
    if (node && !node->is_evaluated.load(std::memory_order_relaxed)) return;
    results_.pop_back();
  }
  work_ = 0;
  is_all_small_ = true;
  positions_.clear();
}

void PendingWork::interpret_readers_of(const NodePtr& base, small::Interpreter& interpreter) {
  for (std::size_t position = results_.size(); position-- > 0 && base.use_count() > 1;) {
    const NodePtr node = results_[position].node.lock();
    if (node && node->is_small && reads_directly(*node, base)) interpreter.evaluate(node);
  }
  drop_finished_from_end();
}

void PendingWork::evaluate_readers_of(const NodePtr& base) {
  std::vector<NodePtr> readers;
  {
    small::Interpreter interpreter(context_);
    interpret_readers_of(base, interpreter);
    // Copying a small tensor takes less time than finding and launching its readers.
    if (base.use_count() == 1 || is_all_small_ || base->size <= ir::max_small_elements) return;
    PendingGraph graph;
    collect(graph, nullptr);
    readers = graph.held_readers(*base);
  }
  std::erase_if(readers, [&](const NodePtr& reader) { return 2 * reader->size_bytes() > base->size_bytes(); });
  evaluate_unasked(readers);
}

bool reclaim_memory(runtime::Context& context) {
  if (is_reclaiming || is_evaluating() || runtime::InterruptibleLock::is_held(context.evaluation_mutex())) return false;
  is_reclaiming = true;
  try {
    const bool has_evaluated = PendingWork::of_this_thread(context).reclaim();
    is_reclaiming = false;
    return has_evaluated;
  } catch (...) {
    is_reclaiming = false;
    throw;
  }
}

}  // namespace tenure::engine
