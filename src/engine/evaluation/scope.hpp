#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "engine/graph/node.hpp"

// Which stream a thread's work goes to.

namespace tenure::engine {

/// A stream in a user's hands, with the results that were recorded in its scopes. Thread-safe.
class HeldStream {
 public:
  HeldStream(runtime::Context& context, std::shared_ptr<runtime::Stream> stream)
      : context_(context), stream_(std::move(stream)) {}

  runtime::Context& context() const { return context_; }
  runtime::Stream& stream() const { return *stream_; }

  void add_result(const graph::NodePtr& node);
  /// Queues those that are still held, and that no other is computed from. A fill or an expansion stays pending.
  void start_results();

 private:
  std::vector<graph::NodePtr> take_final_results();

  runtime::Context& context_;
  std::shared_ptr<runtime::Stream> stream_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<graph::Node>> results_;
};

/// Makes a stream the current one of its device, for the thread that opens it. Any thread may close it, in any order.
class Scope {
 public:
  /// Within another scope of the device, the stream forks from that one's.
  static std::shared_ptr<Scope> open(std::shared_ptr<HeldStream> held);
  /// Joins the parent, even if starting the results throws.
  void close(bool starts_results);

  Scope(std::shared_ptr<HeldStream> held, std::shared_ptr<HeldStream> parent)
      : held_(std::move(held)), parent_(std::move(parent)) {}

  const std::shared_ptr<HeldStream>& held() const { return held_; }
  bool is_open() const { return is_open_; }

 private:
  void join();

  const std::shared_ptr<HeldStream> held_;
  const std::shared_ptr<HeldStream> parent_;
  std::atomic<bool> is_open_ = true;
};

/// That of this thread's innermost scope on the device; null outside any.
std::shared_ptr<HeldStream> scope_stream(const runtime::Context& context);
/// That, or else the device's default stream.
runtime::Stream& current_stream(runtime::Context& context);
/// For each node that is recorded.
void note_result(const graph::NodePtr& node);

}  // namespace tenure::engine
