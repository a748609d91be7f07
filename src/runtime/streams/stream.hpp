#pragma once

#include <atomic>
#include <deque>
#include <limits>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/streams/worker.hpp"
#include "runtime/threads/fork.hpp"

// Streams, which add cheap progress tracking and back-pressure to a back end's queue.

namespace tenure::runtime {

class Stream;

/// A position in a stream: all its work up to the end of an epoch (see Stream). With a null stream it is always done.
struct Point {
  /// An epoch that is resolved late: it covers all work queued up to the moment when the point is queried or waited
  /// for.
  static constexpr std::uint64_t open = std::numeric_limits<std::uint64_t>::max();

  /// Both throw DeviceError if the work failed.
  bool is_done() const;
  void wait() const;

  Stream* stream = nullptr;
  std::uint64_t epoch = 0;
};

/// A queue whose work is divided into numbered epochs. Each epoch ends with a marker (a fence), which is inserted
/// lazily. So recording where a buffer was used is just storing a number, with no call to the driver. Thread-safe.
class Stream {
 public:
  Stream(Backend& backend, const std::string& device_name, const std::string& role, QueueUse use = QueueUse::Anything);
  /// A stream that represents the work of other libraries; see `Backend::make_other_libraries_queue`.
  Stream(Backend& backend, const std::string& device_name, std::unique_ptr<Queue> others);

  const std::string& name() const { return name_; }
  Backend& backend() const { return backend_; }
  /// Whether it is synchronous: work is done when the call that queues it returns.
  bool is_immediate() const { return is_immediate_; }
  bool is_of_other_libraries() const { return is_of_other_libraries_; }
  /// Throws DeviceError in a forked child that cannot use the device.
  Queue& queue() const;

  /// A point that covers all work queued so far, without inserting a marker. Call it after queueing.
  Point now();
  /// Whether all work covered by a call of `now` is done.
  bool is_idle();
  /// Ends the current epoch by inserting a marker.
  Point mark();
  /// Like `mark`, with a marker that records a timestamp.
  std::pair<Point, std::shared_ptr<const Marker>> mark_timed();
  /// Ends the epoch if it has any work, so that waiting for that work does not also wait for work queued later.
  void seal();

  /// Work queued from now on waits, on the device, for a point of the same device.
  void wait_for(const Point& point);
  /// Like `wait_for`, but the wait is only queued by `resume`. So joining one child scope does not delay a sibling
  /// scope that forks from this stream next.
  void join(const Point& point);
  void resume();
  /// Throws DeviceError in a forked child that has lost the device.
  void check_not_lost() const { fork_watch_.check(); }
  /// Call it before queueing work.
  void begin_work();
  /// Call it before queueing this many launches that may repeat, as a program's do.
  void begin_sequence(int count);
  /// Back-pressure: waits while too much work is queued.
  void throttle();

  /// Attaches a copy that a host thread performs to this stream, so that the stream's later events cover it.
  void add_task(TaskPtr task);
  /// The attached tasks that are still running, or that no event has covered yet.
  std::vector<TaskPtr> tasks();
  /// Like `tasks`, for a new event, which becomes responsible for reporting their errors.
  std::vector<TaskPtr> take_tasks();
  void forget_tasks();

 private:
  friend struct Point;

  struct EpochEnd {
    std::uint64_t epoch;
    std::shared_ptr<const Marker> marker;
  };

  struct OwnTask {
    TaskPtr task;
    bool is_taken = false;
  };

  /// These three need the mutex.
  std::vector<TaskPtr> open_tasks();
  const EpochEnd& end_epoch(Timing timing);
  void retire(std::uint64_t epoch);
  /// The first marker that covers the epoch, inserting one if necessary. It is null if the epoch is known to be done.
  EpochEnd ending_of(std::uint64_t epoch);
  bool is_done(std::uint64_t epoch);
  void wait(std::uint64_t epoch);

  Backend& backend_;
  const std::string name_;
  const bool is_immediate_ = backend_.properties().is_host;
  const bool is_of_other_libraries_ = false;
  const ForkWatch fork_watch_;
  const std::unique_ptr<Queue> queue_;
  std::atomic<std::uint64_t> ended_epoch_ = 0;
  std::atomic<std::uint64_t> done_epoch_ = 0;
  std::atomic<std::uint64_t> last_used_epoch_ = 0;
  std::atomic<int> work_in_epoch_ = 0;
  std::atomic<bool> has_joins_ = false;
  std::mutex mutex_;
  /// The markers that are not yet known to be done.
  std::deque<EpochEnd> endings_;
  std::vector<OwnTask> tasks_;
  /// Lock order: this may be held while any stream's `mutex_` is taken.
  std::mutex joins_mutex_;
  std::vector<Point> joins_;
};

/// Adds a point to a list that keeps only the latest point of each stream.
void add_point(std::vector<Point>& points, const Point& point);

/// Converts a device's timed markers into times on the host's clock. Construct it after the markers are done.
class DeviceClock {
 public:
  explicit DeviceClock(Backend& backend);
  double seconds_at(const Marker& marker) const { return anchor_seconds_ - anchor_->seconds_since(marker); }

 private:
  std::unique_ptr<Queue> idle_queue_;
  std::shared_ptr<const Marker> anchor_;
  double anchor_seconds_ = 0;
};

}  // namespace tenure::runtime
