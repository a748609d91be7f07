#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/memory/buffer.hpp"

namespace tenure::runtime {

class Context;

/// Keeps a GPU within its memory limit by evicting the least recently used tensors to host memory. A buffer is not
/// evicted while anything but its tensor holds a pointer to it. Thread-safe; the caller may hold the evaluation lock.
class Spiller {
 public:
  struct Unwatch {
    void operator()(Spiller* spiller) const noexcept { --spiller->watched_count_; }
  };
  /// A tensor keeps this until it has let go of its buffer.
  using Watch = std::unique_ptr<Spiller, Unwatch>;

  explicit Spiller(Context& context);

  /// Sets the pool's limit, and evicts tensors until the pool is within it.
  void set_limit(std::optional<std::uint64_t> limit_bytes);
  /// The limit, if there is one and eviction is possible on this device.
  std::optional<std::uint64_t> limit_bytes() const;

  /// Whether eviction is possible: the device has real memory that is separate from the host's.
  bool is_watching() const { return is_watching_; }
  /// Makes a tensor a candidate for eviction. `holder` is the tensor's own pointer to its buffer, guarded by the
  /// evaluation lock.
  [[nodiscard]] Watch watch(const std::shared_ptr<BufferPtr>& holder);
  void note_use(const Buffer& buffer) { buffer.last_use = ++uses_; }

  /// How many bytes could be evicted now.
  std::size_t movable_bytes();
  /// Call this after an allocation was refused by the limit (`was_over_limit`) or by the device. It evicts enough for
  /// the allocation, or nothing if that is impossible. Returns whether to retry.
  bool make_room(std::size_t size_bytes, bool was_over_limit);

 private:
  using Holder = std::shared_ptr<BufferPtr>;
  static constexpr std::uint64_t no_limit = ~std::uint64_t{0};

  std::vector<Holder> living();
  /// These two need the evaluation lock. The least recently used comes first.
  std::vector<Holder> movable();
  void move_out(const std::vector<Holder>& holders, std::size_t wanted_bytes);

  Context& context_;
  const bool is_watching_;
  std::atomic<std::uint64_t> limit_bytes_ = no_limit;
  std::atomic<std::uint64_t> uses_ = 0;
  std::atomic<std::size_t> watched_count_ = 0;
  std::mutex mutex_;
  std::vector<std::weak_ptr<BufferPtr>> holders_;
};

}  // namespace tenure::runtime
