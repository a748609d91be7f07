#include "runtime/streams/stream.hpp"

#include <algorithm>
#include <utility>

#include "base/clock.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::runtime {
namespace {

/// Together these bound a stream's queued launches and copies at about a thousand.
constexpr int max_work_in_epoch = 16;
constexpr std::uint64_t max_queued_epochs = 64;

}  // namespace

bool Point::is_done() const { return stream == nullptr || stream->is_done(epoch); }

void Point::wait() const {
  if (stream != nullptr) stream->wait(epoch);
}

void add_point(std::vector<Point>& points, const Point& point) {
  if (point.stream == nullptr) return;
  const auto known = std::ranges::find(points, point.stream, &Point::stream);
  if (known == points.end()) return points.push_back(point);
  known->epoch = std::max(known->epoch, point.epoch);
}

Stream::Stream(Backend& backend, const std::string& device_name, const std::string& role, QueueUse use)
    : backend_(backend),
      name_(device_name + " " + role),
      fork_watch_(device_name, is_immediate_),
      queue_(use == QueueUse::Copies ? backend.make_copy_queue() : backend.make_queue()) {}

Stream::Stream(Backend& backend, const std::string& device_name, std::unique_ptr<Queue> others)
    : backend_(backend),
      name_(device_name + " other libraries"),
      is_of_other_libraries_(true),
      fork_watch_(device_name, is_immediate_),
      queue_(std::move(others)) {}

Queue& Stream::queue() const {
  fork_watch_.check();
  return *queue_;
}

Point Stream::now() {
  if (is_immediate_) return {};
  const std::uint64_t epoch = ended_epoch_ + 1;
  last_used_epoch_.store(epoch, std::memory_order_relaxed);
  return {this, epoch};
}

bool Stream::is_idle() { return !has_joins_ && is_done(last_used_epoch_.load(std::memory_order_relaxed)); }

const Stream::EpochEnd& Stream::end_epoch(Timing timing) {
  // Increment before inserting the marker: a thread that still reads the old epoch has then queued its work before the
  // marker.
  const std::uint64_t epoch = ++ended_epoch_;
  work_in_epoch_.store(0, std::memory_order_relaxed);
  return endings_.emplace_back(EpochEnd{epoch, queue_->mark(timing)});
}

void Stream::retire(std::uint64_t epoch) {
  while (!endings_.empty() && endings_.front().epoch <= epoch) endings_.pop_front();
  if (epoch > done_epoch_) done_epoch_ = epoch;
}

Stream::EpochEnd Stream::ending_of(std::uint64_t epoch) {
  fork_watch_.check();
  const WaitScope scope;
  const std::lock_guard lock(mutex_);
  if (epoch <= done_epoch_) return {epoch, nullptr};
  const auto found = std::ranges::lower_bound(endings_, epoch, {}, &EpochEnd::epoch);
  return found != endings_.end() ? *found : end_epoch(Timing::Untimed);
}

Point Stream::mark() { return is_immediate_ ? Point{} : Point{this, ending_of(Point::open).epoch}; }

std::pair<Point, std::shared_ptr<const Marker>> Stream::mark_timed() {
  if (is_immediate_) return {Point{}, queue().mark(Timing::Timed)};
  fork_watch_.check();
  const WaitScope scope;
  const std::lock_guard lock(mutex_);
  const EpochEnd& ending = end_epoch(Timing::Timed);
  return {Point{this, ending.epoch}, ending.marker};
}

void Stream::seal() {
  if (work_in_epoch_.load(std::memory_order_relaxed) > 0) mark();
}

bool Stream::is_done(std::uint64_t epoch) {
  if (epoch <= done_epoch_) return true;
  const EpochEnd ending = ending_of(epoch);
  if (ending.marker && !ending.marker->is_done()) return false;
  const std::lock_guard lock(mutex_);
  retire(ending.epoch);
  return true;
}

void Stream::wait(std::uint64_t epoch) {
  if (epoch <= done_epoch_) return;
  const WaitScope scope;
  const EpochEnd ending = ending_of(epoch);
  if (ending.marker && !ending.marker->is_done()) {
    may_block();
    if (is_interruptible()) wait_until([&] { return ending.marker->is_done(); });
    ending.marker->wait();
  }
  const std::lock_guard lock(mutex_);
  retire(ending.epoch);
}

void Stream::wait_for(const Point& point) {
  if (point.stream == this || point.is_done()) return;
  const EpochEnd ending = point.stream->ending_of(point.epoch);
  if (ending.marker) queue().wait_for(*ending.marker);
  now();
}

void Stream::join(const Point& point) {
  if (point.stream == nullptr) return;
  const WaitScope scope;
  const std::lock_guard lock(joins_mutex_);
  add_point(joins_, point);
  has_joins_ = true;
}

void Stream::resume() {
  if (!has_joins_) return;
  fork_watch_.check();
  const WaitScope scope;
  const std::lock_guard lock(joins_mutex_);
  for (const Point& point : joins_) wait_for(point);
  joins_.clear();
  has_joins_ = false;
}

void Stream::begin_work() {
  resume();
  if (work_in_epoch_.load(std::memory_order_relaxed) >= max_work_in_epoch) mark();
  work_in_epoch_.fetch_add(1, std::memory_order_relaxed);
}

void Stream::begin_sequence(int count) {
  // What lies between two markers is replayed as one, so they must fall at the same place in each repeat.
  if (work_in_epoch_.load(std::memory_order_relaxed) + count > max_work_in_epoch) seal();
}

void Stream::throttle() {
  const std::uint64_t ended = ended_epoch_;
  // Wait for several epochs at once, so that most calls need not query the driver.
  if (ended > done_epoch_ + max_queued_epochs) wait(ended - max_queued_epochs * 3 / 4);
}

void Stream::add_task(TaskPtr task) {
  fork_watch_.check();
  const WaitScope scope;
  const std::lock_guard lock(mutex_);
  // Drop finished tasks, but keep one failed task for the next event to report.
  bool keeps_failure = false;
  std::erase_if(tasks_, [&](const OwnTask& old) {
    if (!old.task->is_done()) return false;
    return old.is_taken || !old.task->has_failed() || std::exchange(keeps_failure, true);
  });
  if (std::ranges::count(tasks_, task, &OwnTask::task) == 0) tasks_.push_back({std::move(task)});
}

std::vector<TaskPtr> Stream::open_tasks() {
  std::erase_if(tasks_, [](const OwnTask& own) { return own.is_taken && own.task->is_done(); });
  std::vector<TaskPtr> open;
  open.reserve(tasks_.size());
  for (const OwnTask& own : tasks_) open.push_back(own.task);
  return open;
}

std::vector<TaskPtr> Stream::tasks() {
  fork_watch_.check();
  const WaitScope scope;
  const std::lock_guard lock(mutex_);
  return open_tasks();
}

std::vector<TaskPtr> Stream::take_tasks() {
  fork_watch_.check();
  const WaitScope scope;
  const std::lock_guard lock(mutex_);
  std::vector<TaskPtr> taken = open_tasks();
  for (OwnTask& own : tasks_) own.is_taken = true;
  return taken;
}

void Stream::forget_tasks() {
  const std::lock_guard lock(mutex_);
  tasks_.clear();
}

DeviceClock::DeviceClock(Backend& backend) : idle_queue_(backend.make_queue()) {
  // A queue's first marker is slow.
  idle_queue_->finish();
  anchor_ = idle_queue_->mark(Timing::Timed);
  anchor_->wait();
  anchor_seconds_ = clock_seconds();
}

}  // namespace tenure::runtime
