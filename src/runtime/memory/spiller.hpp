#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/memory/buffer.hpp"

namespace tenure::runtime {

class Context;

/// Keeps a GPU within its memory limit by moving the least recently used tensors to host memory. Whoever holds a
/// pointer to a buffer of its own keeps that on the device. Thread-safe; the caller may hold the evaluation lock.
class Spiller {
 public:
  explicit Spiller(Context& context);

  /// Sets the pool's limit, and moves out as much as is over it.
  void set_limit(std::optional<std::uint64_t> limit_bytes);
  /// None unless tensors can be moved out now.
  std::optional<std::uint64_t> limit_bytes() const;

  /// Whether the device's memory is any other than the host's.
  bool is_watching() const { return is_watching_; }
  /// `holder` is a tensor's own pointer to its buffer, which the evaluation lock guards.
  void watch(const std::shared_ptr<BufferPtr>& holder);
  void note_use(const Buffer& buffer) { buffer.last_use = ++uses_; }

  /// How much could be moved out now.
  std::size_t movable_bytes();
  /// Whether to try again an allocation that the limit, or else the device, has refused. It moves out as much as that
  /// needs, or nothing if there is not enough.
  bool make_room(std::size_t size_bytes, bool was_over_limit);

 private:
  using Holder = std::shared_ptr<BufferPtr>;
  static constexpr std::uint64_t no_limit = ~std::uint64_t{0};

  /// These two need the evaluation lock. The least recently used comes first.
  std::vector<Holder> movable();
  void move_out(const std::vector<Holder>& holders, std::size_t wanted_bytes);

  Context& context_;
  const bool is_watching_;
  std::atomic<std::uint64_t> limit_bytes_ = no_limit;
  std::atomic<std::uint64_t> uses_ = 0;
  std::mutex mutex_;
  std::vector<std::weak_ptr<BufferPtr>> holders_;
};

}  // namespace tenure::runtime
