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

namespace tenure::runtime {

class Stream;

/// The work of a stream up to the end of an epoch. With no stream it stands for no work.
struct Point {
  /// The epoch of all work up to the moment at which the point is asked about.
  static constexpr std::uint64_t open = std::numeric_limits<std::uint64_t>::max();

  /// Both throw DeviceError if the work failed.
  bool is_done() const;
  void wait() const;

  Stream* stream = nullptr;
  std::uint64_t epoch = 0;
};

/// A queue whose work is counted in epochs. A marker ends each epoch, and is only placed when someone needs it, so
/// that noting where a buffer was used costs no call to the driver. Thread-safe.
class Stream {
 public:
  Stream(Backend& backend, const std::string& device_name, const std::string& role, QueueUse use = QueueUse::Anything);
  /// One that stands for the work of other libraries; see `Backend::make_other_libraries_queue`.
  Stream(Backend& backend, const std::string& device_name, std::unique_ptr<Queue> others);

  const std::string& name() const { return name_; }
  Backend& backend() const { return backend_; }
  /// Whether work is done by the time that it is queued.
  bool is_immediate() const { return is_immediate_; }
  bool is_of_others() const { return is_of_others_; }
  /// Throws DeviceError in a forked child that cannot use the device.
  Queue& queue() const;

  /// Covers all that is queued. Call it after queueing.
  Point now();
  /// Whether all that `now` has been called for is done.
  bool is_idle();
  /// Ends the epoch.
  Point mark();
  /// The same, with a marker that knows its time.
  std::pair<Point, std::shared_ptr<const Marker>> mark_timed();
  /// Ends the epoch if it has work, so that nobody who waits for that has to wait for what follows too.
  void seal();

  /// Work queued from now on waits, on the device, for a point of the same device.
  void wait_for(const Point& point);
  /// The same, but only from `resume` on, so that one child's join does not hold up the next child's fork.
  void join(const Point& point);
  void resume();
  /// Throws DeviceError in a forked child that has lost the device.
  void check_not_lost() const { fork_watch_.check(); }
  /// Call it before queueing work.
  void begin_work();
  /// Back-pressure: waits while too much work is queued.
  void throttle();

  /// Makes a copy that the host carries out part of this stream's work.
  void add_task(TaskPtr task);
  /// Those that are still running, or that no event has covered yet.
  std::vector<TaskPtr> tasks();
  /// The same, for an event, which from now on answers for their errors.
  std::vector<TaskPtr> take_tasks();
  void forget_tasks();

 private:
  friend struct Point;

  struct Ending {
    std::uint64_t epoch;
    std::shared_ptr<const Marker> marker;
  };

  struct OwnTask {
    TaskPtr task;
    bool is_taken = false;
  };

  /// These three need the mutex.
  std::vector<TaskPtr> open_tasks();
  const Ending& end_epoch(Timing timing);
  void retire(std::uint64_t epoch);
  /// The first ending that covers the epoch. Its marker is null if that is known to be done.
  Ending ending_of(std::uint64_t epoch);
  bool is_done(std::uint64_t epoch);
  void wait(std::uint64_t epoch);

  Backend& backend_;
  const std::string name_;
  const bool is_immediate_ = backend_.properties().is_host;
  const bool is_of_others_ = false;
  const ForkWatch fork_watch_;
  const std::unique_ptr<Queue> queue_;
  std::atomic<std::uint64_t> ended_epoch_ = 0;
  std::atomic<std::uint64_t> done_epoch_ = 0;
  std::atomic<std::uint64_t> last_used_epoch_ = 0;
  std::atomic<int> work_in_epoch_ = 0;
  std::atomic<bool> has_joins_ = false;
  std::mutex mutex_;
  /// Those that are not known to be done.
  std::deque<Ending> endings_;
  std::vector<OwnTask> tasks_;
  /// It may be held while a stream's other mutex is taken.
  std::mutex joins_mutex_;
  std::vector<Point> joins_;
};

/// Keeps the latest point of each stream.
void add_point(std::vector<Point>& points, const Point& point);

/// Turns a device's timed markers into times of the host's clock. Make it after they are done.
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
