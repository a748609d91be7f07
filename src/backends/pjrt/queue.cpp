#include "backends/pjrt/queue.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "base/error.hpp"

namespace tenure::pjrt {
namespace {

class Marker final : public runtime::Marker {
 public:
  explicit Marker(std::vector<CompletionPtr> work) : work(std::move(work)) {}

  bool is_done() const override {
    if (!std::ranges::all_of(work, &Completion::is_done)) return false;
    const auto failed = std::ranges::find_if(work, &Completion::has_unreported_failure);
    if (failed != work.end()) (*failed)->raise_failure();
    return true;
  }

  void wait() const override {
    std::ranges::for_each(work, &Completion::wait);
    is_done();
  }

  double seconds_since(const runtime::Marker& earlier) const override {
    return end_seconds() - static_cast<const Marker&>(earlier).end_seconds();
  }

  const std::vector<CompletionPtr> work;

 private:
  double end_seconds() const {
    double latest = placed_seconds_;
    for (const CompletionPtr& each : work) latest = std::max(latest, each->end_seconds());
    return latest;
  }

  const double placed_seconds_ = clock_seconds();
};

[[noreturn]] void refuse() { broken("a PJRT device was given work by address"); }

}  // namespace

void Queue::note(CompletionPtr work) {
  const std::lock_guard lock(mutex_);
  forget_ended();
  if (std::ranges::count(work_, work) == 0) work_.push_back(std::move(work));
}

void Queue::forget_ended() {
  std::erase_if(work_, [](const CompletionPtr& each) { return each->is_done() && !each->has_unreported_failure(); });
}

std::vector<CompletionPtr> Queue::open_work() {
  const std::lock_guard lock(mutex_);
  forget_ended();
  return work_;
}

void Queue::drain() { std::ranges::for_each(open_work(), &Completion::wait); }

std::shared_ptr<const runtime::Marker> Queue::mark(runtime::Timing /*timing*/) {
  return std::make_shared<Marker>(open_work());
}

void Queue::wait_for(const runtime::Marker& marker) {
  for (const CompletionPtr& each : static_cast<const Marker&>(marker).work) note(each);
}

void Queue::launch(const runtime::LoadedKernel& /*kernel*/, std::int64_t /*group_count*/,
                   std::span<const std::uint64_t> /*arguments*/) {
  refuse();
}

void Queue::upload(runtime::Address /*destination*/, std::span<const std::byte> /*source*/) { refuse(); }
void Queue::download(std::span<std::byte> /*destination*/, runtime::Address /*source*/) { refuse(); }

}  // namespace tenure::pjrt
