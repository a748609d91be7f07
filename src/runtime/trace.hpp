#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "runtime/line_profile.hpp"
#include "runtime/streams/stream.hpp"

// Collects what the host's threads and the devices' streams do. There is one trace at a time, for the whole process.

namespace tenure::runtime {

struct TraceEvent {
  /// A thread's or a stream's name.
  std::string track;
  std::string_view category;
  std::string name;
  /// From the start of the trace.
  double start_seconds = 0;
  double duration_seconds = 0;
  /// The user's lines that the work belongs to, if they are known.
  std::string source = {};
};

struct TraceLog {
  std::vector<TraceEvent> events;
  /// Those that came after the log was full, or that a lost device did not finish.
  std::size_t dropped_events = 0;
};

/// Throws ValueError if a trace is running.
void start_trace();
/// Waits for the traced work that is still queued.
TraceLog stop_trace();
bool is_tracing();
/// Whether a trace or a profile wants to know about each piece of work.
inline bool is_observed() { return is_tracing() || is_profiling(); }

/// Adds an event for the work queued on the stream since the timed marker `start`. `category` must be a string literal.
/// A profile gets the time of a kernel, which is then waited for.
void trace_queued_work(Stream& stream, std::shared_ptr<const Marker> start, std::string_view category,
                       std::string_view name) noexcept;

/// Adds an event on this thread's track that lasts from construction to destruction. A profile gets its time too.
class TraceSpan {
 public:
  /// `name` is called only while tracing.
  template <class Name>
  TraceSpan(std::string_view category, const Name& name) {
    if (is_observed()) start(category, is_tracing() ? name() : std::string());
  }

  TraceSpan(const TraceSpan&) = delete;
  TraceSpan& operator=(const TraceSpan&) = delete;
  ~TraceSpan();

 private:
  void start(std::string_view category, std::string name);

  std::string_view category_;
  std::string name_;
  double start_seconds_ = 0;
};

}  // namespace tenure::runtime
