#include "runtime/memory/spiller.hpp"

#include <algorithm>
#include <chrono>
#include <functional>
#include <thread>

#include "base/clock.hpp"
#include "runtime/threads/waiting.hpp"
#include "runtime/transfer/transfer.hpp"

namespace tenure::runtime {
namespace {

/// Takes the evaluation lock unless this thread holds it already, as it does when a running program allocates. A load
/// does not hold it.
class EvaluationLock {
 public:
  explicit EvaluationLock(Context& context) {
    if (!InterruptibleLock::is_held(context.evaluation_mutex())) lock_.emplace(context.evaluation_mutex());
  }

 private:
  std::optional<InterruptibleLock> lock_;
};

bool can_move(const BufferPtr& buffer) {
  if (buffer.use_count() != 1) return false;
  // Reading the count orders nothing, and whoever held the buffer last may have exposed it.
  std::atomic_thread_fence(std::memory_order_acquire);
  return buffer->space() == MemorySpace::Device && !buffer->is_exposed &&
         !(buffer->pending_copy && buffer->pending_copy->has_failed());
}

std::size_t total_bytes(const std::vector<std::shared_ptr<BufferPtr>>& holders) {
  std::size_t sum_bytes = 0;
  for (const auto& holder : holders) sum_bytes += allocated_bytes((*holder)->size_bytes());
  return sum_bytes;
}

}  // namespace

Spiller::Spiller(Context& context)
    : context_(context), is_watching_(!context.properties().is_host && context.properties().holds_values) {}

void Spiller::set_limit(std::optional<std::uint64_t> limit_bytes) {
  if (!context_.properties().holds_values) return;
  context_.pool().set_limit(limit_bytes);
  if (!is_watching_) return;
  limit_bytes_ = limit_bytes.value_or(no_limit);
  if (context_.pool().excess_bytes(0) == 0) return;
  const EvaluationLock lock(context_);
  move_out(movable(), 0);
}

std::optional<std::uint64_t> Spiller::limit_bytes() const {
  const std::uint64_t limit = limit_bytes_.load(std::memory_order_relaxed);
  return limit != no_limit ? std::optional(limit) : std::nullopt;
}

Spiller::Watch Spiller::watch(const Holder& holder) {
  note_use(**holder);
  const WaitScope scope;
  const std::lock_guard lock(mutex_);
  if (holders_.size() == holders_.capacity()) {
    std::erase_if(holders_, std::mem_fn(&std::weak_ptr<BufferPtr>::expired));
    holders_.reserve(2 * holders_.size() + 16);
  }
  holders_.push_back(holder);
  ++watched_count_;
  return Watch(this);
}

/// A tensor that another thread is destroying can no longer be evicted, and its memory is not yet free, so this waits
/// for it. It gives up at last, because a fork or the program's exit may be holding that thread back.
std::vector<Spiller::Holder> Spiller::living() {
  const double deadline_seconds = clock_seconds() + 1;
  for (;;) {
    std::vector<Holder> holders;
    {
      const std::lock_guard lock(mutex_);
      for (const std::weak_ptr<BufferPtr>& entry : holders_) {
        if (Holder holder = entry.lock()) holders.push_back(std::move(holder));
      }
      if (holders.size() >= watched_count_ || clock_seconds() > deadline_seconds) return holders;
    }
    may_block();
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
}

std::vector<Spiller::Holder> Spiller::movable() {
  std::vector<Holder> holders = living();
  std::erase_if(holders, [](const Holder& holder) { return !can_move(*holder); });
  std::ranges::sort(holders, {}, [](const Holder& holder) { return (*holder)->last_use; });
  return holders;
}

void Spiller::move_out(const std::vector<Holder>& holders, std::size_t wanted_bytes) {
  for (const Holder& holder : holders) {
    const std::size_t size_bytes = (*holder)->size_bytes();
    const TensorType bytes{uint8, {static_cast<std::int64_t>(size_bytes)}};
    BufferPtr moved = copy(place_of(context_, *holder), bytes, context_, MemorySpace::Host);
    moved->producer = (*holder)->producer;
    *holder = std::move(moved);
    ++context_.counters().evictions;
    if (context_.pool().excess_bytes(wanted_bytes) == 0) return;
  }
}

std::size_t Spiller::movable_bytes() {
  if (!limit_bytes()) return 0;
  const EvaluationLock lock(context_);
  return total_bytes(movable());
}

bool Spiller::make_room(std::size_t size_bytes, bool was_over_limit) {
  if (!limit_bytes()) return false;
  const EvaluationLock lock(context_);
  const std::vector<Holder> holders = movable();
  const std::size_t excess_bytes = context_.pool().excess_bytes(size_bytes);
  // Another thread has freed enough meanwhile. If the limit was not the cause and there is no excess, the device itself
  // is full.
  if (was_over_limit && excess_bytes == 0) return true;
  if (holders.empty() || total_bytes(holders) < excess_bytes) return false;
  move_out(holders, size_bytes);
  return true;
}

}  // namespace tenure::runtime
