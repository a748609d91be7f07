#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>

#include "tenure/device.hpp"

// Streams let a device do several things at once. They never change a result: a tensor can be used on any stream and
// thread, and work waits for what it reads by itself.

namespace tenure::engine {
class HeldStream;
class Scope;
}  // namespace tenure::engine

#pragma GCC visibility push(default)
namespace tenure {

struct EventState;

/// The end of some work that was started. Copies are the same event, and threads may share one.
class Event {
 public:
  /// It gets the work's error, or null.
  using Callback = std::function<void(std::exception_ptr error)>;

  // There is no move, so that an Event always has a value.
  Event(const Event&) = default;
  Event& operator=(const Event&) = default;
  ~Event() = default;

  Device device() const;
  /// Whether the work has ended, well or not. It does not wait.
  bool is_done() const;
  /// Returns when the work has ended, and throws its error.
  void wait() const;
  /// Waits for both events, which `Stream::record` must have given on one device.
  double seconds_since(const Event& earlier) const;
  /// Calls it once the work has ended: at once if it has, else on a thread that all callbacks share. What it throws
  /// there is dropped. The process waits for callbacks before it exits.
  void add_callback(Callback callback) const;

 private:
  friend struct EventState;

  explicit Event(std::shared_ptr<const EventState> state) : state_(std::move(state)) {}

  std::shared_ptr<const EventState> state_;
};

/// A device's queue: its allocations, copies and kernels run in order. Copies are the same stream, and threads may
/// share one. On "cpu", work is done by the time that it is queued.
class Stream {
 public:
  /// Takes one from the device's pool, until the last copy goes. Past 32 at a time, they are shared.
  explicit Stream(const std::optional<Device>& device = std::nullopt);
  /// That of this thread's innermost scope on the device, or else the default stream, which all threads share.
  static Stream current(const std::optional<Device>& device = std::nullopt);

  Stream(const Stream&) = default;
  Stream& operator=(const Stream&) = default;
  ~Stream() = default;

  Device device() const;
  /// Starts the pending results of the stream's scopes, and gives an event for all its work so far.
  Event record() const;
  /// Makes the stream's later work wait for the event. The host does not block, unless the event is from another
  /// device. If the event covers a copy on a background thread, only work that reads the copy's result, and later
  /// events, wait for that copy.
  void wait(const Event& event) const;
  void synchronize() const { record().wait(); }
  /// The vendor's handle, such as a `CUstream`, if there is one.
  std::optional<std::uintptr_t> native_handle() const;

  bool operator==(const Stream& other) const;

 private:
  friend class StreamScope;
  friend struct StreamAccess;

  explicit Stream(std::shared_ptr<engine::HeldStream> held) : held_(std::move(held)) {}

  std::shared_ptr<engine::HeldStream> held_;
};

/// While it is open, the work that this thread starts on the stream's device goes to the stream. Closing it starts the
/// results that were made in it and are still held, except those that only fed others.
///
/// Within another scope of the device it is a child: it starts after the parent's work so far, and the parent goes on
/// after it. Siblings run side by side, and the host waits for none of this.
class StreamScope {
 public:
  explicit StreamScope(const Stream& stream);
  /// On a stream from the pool.
  explicit StreamScope(const std::optional<Device>& device = std::nullopt) : StreamScope(Stream(device)) {}
  StreamScope(const StreamScope&) = delete;
  StreamScope& operator=(const StreamScope&) = delete;
  /// Closes it. A result that cannot be started stays pending, and throws when it is read.
  ~StreamScope();

  const Stream& stream() const { return stream_; }
  /// Closes it now, and throws what starting the results throws.
  void close();
  /// Closes it, and leaves the results pending.
  void abandon();

 private:
  Stream stream_;
  std::shared_ptr<engine::Scope> scope_;
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace tenure
#pragma GCC visibility pop
