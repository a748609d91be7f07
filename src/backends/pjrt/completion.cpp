#include "backends/pjrt/completion.hpp"

#include "base/clock.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::pjrt {

CompletionPtr Completion::of(const Plugin& plugin, abi::Event* event) {
  using Owner = std::shared_ptr<Completion>;
  const auto end = [](abi::Error* error, void* context) {
    const std::unique_ptr<Owner> owner(static_cast<Owner*>(context));
    Completion& self = **owner;
    self.failure_ = self.plugin_->take(error);
    self.end_seconds_ = clock_seconds();
    const std::lock_guard lock(self.mutex_);
    self.is_done_ = true;
    self.ended_.notify_all();
  };
  Owner completion = std::make_shared<Completion>();
  completion->plugin_ = &plugin;
  auto owner = std::make_unique<Owner>(completion);
  plugin.call(abi::Event_OnReady{event, end, owner.get()});
  static_cast<void>(owner.release());  // NOLINT(bugprone-unused-return-value): the callback owns it now.
  // The callback still fires after the event is destroyed.
  plugin.ask(abi::Event_Destroy{event});
  return completion;
}

void Completion::wait() const {
  if (is_done_) return;
  const runtime::WaitScope scope;
  runtime::may_block();
  for (;; runtime::poll()) {
    std::unique_lock lock(mutex_);
    if (ended_.wait_for(lock, std::chrono::milliseconds(20), [&] { return is_done(); })) return;
  }
}

void Completion::raise_failure() const {
  if (!failure_) return;
  was_raised_ = true;
  failure_->raise("the device's work");
}

std::optional<Failure> finish(const Plugin& plugin, abi::Event* event) {
  abi::Event_Await await{event};
  std::optional<Failure> failure = plugin.attempt(await);
  plugin.ask(abi::Event_Destroy{event});
  return failure;
}

}  // namespace tenure::pjrt
