#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "tenure/device.hpp"
#include "tenure/stream.hpp"

namespace tenure::test {

/// A wrapper around the CPU back end that behaves as a GPU does: the host does not touch its memory, and each queue
/// runs on a thread of its own, with uneven delays. It can be made to fail. The device lives as long as the process.
class SimulatedDevice {
 public:
  enum class Call : std::uint8_t { Allocate, Compile, Load, Launch, Copy };

  enum class Failure : std::uint8_t {
    /// That one call fails.
    Refusal,
    /// So do all later calls of its kind.
    LastingRefusal,
    /// The call succeeds. Then its work, if it queues any, is lost together with the device.
    Loss,
  };

  /// By default under a name that no machine has.
  explicit SimulatedDevice(const std::optional<Device>& name = std::nullopt);

  const Device& device() const { return device_; }
  /// Counted from now, and from 0.
  void fail_at(Call call, int index, Failure failure);
  bool has_failed() const;
  /// Ends refusals. A device that was lost stays so.
  void stop_failing();
  /// Of its own memory, pooled blocks included.
  std::size_t allocated_bytes() const;
  /// As if other processes held the rest. Allocations are not affected.
  void report_free_bytes(std::uint64_t free_bytes);
  /// The most pieces of work that one queue has had waiting.
  std::size_t longest_queue() const;

  /// Queues a user's own work.
  static void enqueue(const Stream& stream, std::function<void()> work);

  struct State;

 private:
  Device device_;
  std::shared_ptr<State> state_;
};

/// Holds up a simulated stream until it is opened. If that takes very long, the host must be waiting for the stream,
/// and the test fails.
class Gate {
 public:
  explicit Gate(const Stream& stream);
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate();

  void open();

 private:
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace tenure::test
