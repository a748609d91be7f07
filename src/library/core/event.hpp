#pragma once

#include "engine/evaluation/pending_checks.hpp"
#include "engine/evaluation/scope.hpp"
#include "tenure/stream.hpp"

// The internal state behind the public `Event` and `Stream`.

namespace tenure {

/// An event is done when the stream's point and all the tasks are.
struct EventState {
  static Event wrap(EventState state) { return Event(std::make_shared<const EventState>(std::move(state))); }
  static const EventState& of(const Event& event) { return *event.state_; }

  runtime::Context* context = nullptr;
  runtime::Point point = {};
  std::vector<runtime::TaskPtr> tasks = {};
  engine::PendingChecks checks = {};
  /// Null unless a stream recorded it.
  std::shared_ptr<const runtime::Marker> timestamp = nullptr;
};

struct StreamAccess {
  static engine::HeldStream& held(const Stream& stream) { return *stream.held_; }
};

}  // namespace tenure
