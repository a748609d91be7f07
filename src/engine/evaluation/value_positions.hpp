#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <utility>
#include <vector>

#include "engine/graph/value_id.hpp"

namespace tenure::engine {

/// A position for each of some values. Unlike the standard's maps it allocates nothing for an entry, and it is filled
/// anew at every cut.
class ValuePositions {
 public:
  static constexpr std::size_t none = std::numeric_limits<std::size_t>::max();

  std::size_t find(graph::ValueId value) const { return count_ == 0 ? none : entries_[place_of(value)].position; }

  void set(graph::ValueId value, std::size_t position) {
    if (2 * count_ >= entries_.size()) grow();
    Entry& entry = entries_[place_of(value)];
    if (entry.position == none) ++count_;
    entry = {value, position};
  }

  void clear() {
    if (count_ == 0) return;
    // Clearing must not take much longer than filling did.
    entries_.assign(entries_.size() > std::max(16 * count_, least_size) ? entries_.size() / 2 : entries_.size(), {});
    count_ = 0;
  }

 private:
  static constexpr std::size_t least_size = 16;

  struct Entry {
    graph::ValueId value = 0;
    std::size_t position = none;
  };

  /// That of the value, or else a free one. Ids are hashes, and the size is a power of two.
  std::size_t place_of(graph::ValueId value) const {
    std::size_t place = value & (entries_.size() - 1);
    while (entries_[place].position != none && entries_[place].value != value)
      place = (place + 1) & (entries_.size() - 1);
    return place;
  }

  void grow() {
    const std::vector<Entry> old =
        std::exchange(entries_, std::vector<Entry>(std::max(2 * entries_.size(), least_size)));
    for (const Entry& entry : old) {
      if (entry.position != none) entries_[place_of(entry.value)] = entry;
    }
  }

  std::vector<Entry> entries_;
  std::size_t count_ = 0;
};

}  // namespace tenure::engine
