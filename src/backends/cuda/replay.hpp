#pragma once

#include <memory>
#include <span>
#include <vector>

#include "backends/cuda/kernel.hpp"
#include "base/lru_cache.hpp"

// Takes a sequence of launches, and queues it: as one CUDA graph if the same kernels have often come in that order.

namespace tenure::cuda {

/// Collects launches for one stream. Not thread-safe. The context must be current for `flush` and for destruction.
class Replayer {
 public:
  void add(std::shared_ptr<const Code> code, unsigned group_count, std::span<const std::uint64_t> arguments);
  bool is_empty() const { return sequence_.launches.empty(); }
  /// Queues what has been added.
  void flush(Driver::Handle stream);

 private:
  struct Sequence {
    struct Launch {
      std::shared_ptr<const Code> code;
      unsigned group_count = 0;
      /// Its arguments, within `words`.
      std::size_t first_word = 0;
      std::size_t word_count = 0;
    };

    std::vector<Launch> launches;
    std::vector<std::uint64_t> words;
  };

  class Graph;

  bool replay(Driver::Handle stream);

  /// A loop has a few different sequences for each of its plans.
  static constexpr std::size_t max_graphs = 128;

  Sequence sequence_;
  /// Keyed on the kernels alone, so that addresses, offsets and lengths may change from one replay to the next.
  LruCache<Graph> graphs_{max_graphs};
};

}  // namespace tenure::cuda
