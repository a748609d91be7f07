#include "runtime/trace.hpp"

#include <map>
#include <utility>

#include "base/error.hpp"
#include "runtime/context.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::runtime {
namespace {

constexpr std::size_t max_events = 1'000'000;
/// The markers of so many launches are kept before the driver is asked for their times.
constexpr std::size_t max_queued = 4096;

struct QueuedWork {
  Backend* backend;
  std::shared_ptr<const Marker> start;
  std::shared_ptr<const Marker> end;
  TraceEvent event;
};

struct Collector {
  std::mutex mutex;
  double start_seconds = 0;
  TraceLog log;
  std::vector<QueuedWork> queued;

  void add(TraceEvent event) {
    event.start_seconds = std::max(0.0, event.start_seconds - start_seconds);
    if (log.events.size() < max_events) return log.events.push_back(std::move(event));
    ++log.dropped_events;
  }

  /// Logs the queued work that is done. What a lost device did not finish is left out.
  void resolve(bool waits) {
    std::vector<QueuedWork> done;
    for (QueuedWork& work : std::exchange(queued, {})) {
      try {
        if (waits) work.end->wait();
        (work.end->is_done() ? done : queued).push_back(std::move(work));
      } catch (const DeviceError&) {
        ++log.dropped_events;
      }
    }
    std::map<Backend*, DeviceClock> clocks;
    for (QueuedWork& work : done) {
      try {
        const DeviceClock& clock = clocks.try_emplace(work.backend, *work.backend).first->second;
        work.event.start_seconds = clock.seconds_at(*work.start);
        work.event.duration_seconds = work.end->seconds_since(*work.start);
        add(std::move(work.event));
      } catch (const Error&) {
        ++log.dropped_events;
      }
    }
  }
};

/// Never destroyed: threads may trace while the process exits.
Collector& collector() {
  static Collector& instance = *new Collector();
  return instance;
}

/// The fork depth of the process that is tracing, so that its children do not trace; -1 if there is no trace.
std::atomic<int> tracing_depth = -1;

constinit thread_local int open_spans = 0;

std::string name_of_this_thread() {
  static std::atomic<int> threads = 0;
  thread_local const int number = ++threads;
  return formatted("thread {}", number);
}

}  // namespace

bool is_tracing() {
  const int depth = tracing_depth.load(std::memory_order_relaxed);
  return depth >= 0 && depth == fork_depth() && !is_dry_run();
}

void start_trace() {
  check_not_forked_in_use();
  const WaitScope scope;
  Collector& all = collector();
  const std::lock_guard lock(all.mutex);
  if (tracing_depth == fork_depth()) fail<ValueError>("trace: another trace is running; finish it first");
  all.log = {};
  all.queued.clear();
  all.start_seconds = clock_seconds();
  tracing_depth = fork_depth();
}

TraceLog stop_trace() {
  const WaitScope scope;
  may_block();
  Collector& all = collector();
  const std::lock_guard lock(all.mutex);
  tracing_depth = -1;
  all.resolve(true);
  return std::exchange(all.log, {});
}

void trace_queued_work(Stream& stream, std::shared_ptr<const Marker> start, std::string_view category,
                       std::string_view name) noexcept {
  try {
    std::shared_ptr<const Marker> end = stream.queue().mark(Timing::Timed);
    const WaitScope scope;
    if (category == "kernel" && is_profiling()) {
      end->wait();
      add_to_profile({.kernel_seconds = end->seconds_since(*start), .launches = 1});
    }
    if (!is_tracing()) return;
    std::string source = describe_lines(Attribution::current());
    Collector& all = collector();
    const std::lock_guard lock(all.mutex);
    if (!is_tracing()) return;
    all.queued.push_back({&stream.backend(),
                          std::move(start),
                          std::move(end),
                          {stream.name(), category, std::string(name), 0, 0, std::move(source)}});
    if (all.queued.size() % max_queued == 0) all.resolve(false);
  } catch (const Error&) {
    // A lost device reports the error at its next use.
  }
}

void TraceSpan::start(std::string_view category, std::string name) {
  category_ = category;
  name_ = std::move(name);
  start_seconds_ = clock_seconds();
  ++open_spans;
}

TraceSpan::~TraceSpan() {
  if (category_.empty()) return;
  const double seconds = clock_seconds() - start_seconds_;
  // Nested spans, and those of Tenure's own threads, run within the time of another.
  if (--open_spans == 0 && current_source_line() != nullptr)
    add_to_profile(category_ == "compile" ? LineCost{.compile_seconds = seconds}
                                          : LineCost{.transfer_seconds = seconds});
  if (!is_tracing()) return;
  std::string source = describe_lines(Attribution::current());
  const WaitScope scope;
  Collector& all = collector();
  const std::lock_guard lock(all.mutex);
  if (is_tracing() && start_seconds_ >= all.start_seconds)
    all.add({name_of_this_thread(), category_, std::move(name_), start_seconds_, seconds, std::move(source)});
}

}  // namespace tenure::runtime
