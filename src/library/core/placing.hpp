#pragma once

#include <atomic>

#include "engine/graph/node.hpp"

// What the library sees of a call on automatic arrays. frontend/placement/automatic.cpp makes the decisions.

namespace tenure::core {

/// What is remembered of an automatic array from one call to the next.
struct Residence {
  /// The share of the cost of moving the array that staying has cost so far. It is below zero if staying has paid.
  std::atomic<float> regret = 0;
  /// Small calls on the host that `regret` does not count yet.
  std::atomic<std::uint32_t> small_uses = 0;

  /// Threads may lose each other's counts, which is cheaper than an atomic addition.
  void note_small_use() { small_uses.store(small_uses.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed); }
};

/// The bytes of automatic arrays that are on a GPU, or will be once they are evaluated.
inline std::atomic<std::int64_t> automatic_gpu_bytes = 0;

class Placing {
 public:
  /// The call that this thread is in, or null.
  static inline constinit thread_local Placing* current = nullptr;

  /// Where the call runs. That is decided when it is first asked for, so a call that makes a view decides nothing.
  virtual runtime::Context& context() = 0;
  /// Whether all of an array that is elsewhere should move, as opposed to a copy of the part that the call reads.
  virtual bool moves_whole(const Residence& array) = 0;
  /// Takes the state and the value of a new array, and returns whether that is automatic.
  virtual bool adopts(Residence& array, const graph::Node& value) = 0;

 protected:
  ~Placing() = default;
};

}  // namespace tenure::core
