#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "compiler/trace/trace.hpp"

// Sorts one tile of keys within a GPU group's shared memory, as a building block of the radix sort.

namespace tenure::schedules {

/// The exclusive prefix sum and the total of one value over a group's items.
struct GroupSum {
  /// All items must take part, and there must be a barrier before the same code runs again.
  GroupSum(const tracing::Value& own, const tracing::Value& item, int group_size);

  /// Over the items before this one.
  tracing::Value before;
  tracing::Value total;
};

/// Keys in a group's shared memory, perhaps each with a tag, which the group sorts by one small digit at a time.
class SharedTile {
 public:
  static constexpr int digit_bits = 4;

  struct Element {
    tracing::Value key;
    /// A literal if the tile has no tags.
    tracing::Value tag = 0;
  };
  /// Gives each of an item's elements an `int32` digit.
  using Digits = std::function<std::vector<tracing::Value>(const std::vector<Element>&)>;

  /// An odd `per_item` avoids bank conflicts.
  SharedTile(DType key, std::optional<DType> tag, int group_size, int per_item);
  static std::int64_t shared_bytes(DType key, std::optional<DType> tag, int group_size, int per_item);

  /// This item's indices in a striped arrangement, where neighbouring items take neighbouring elements, so that
  /// accesses to device memory coalesce.
  std::vector<tracing::Value> interleaved_places() const;
  /// Stores `element_at(place)` at each of the `interleaved_places`.
  void fill(const std::function<Element(const tracing::Value& place)>& element_at) const;
  /// A stable sort by one digit. The whole group must take part.
  void sort_by(const Digits& digits_of) const;
  Element load(const tracing::Value& place) const;

 private:
  void store(const tracing::Value& place, const Element& element) const;
  void scan_counters() const;

  int group_size_;
  int per_item_;
  tracing::Value item_;
  tracing::Array keys_;
  std::optional<tracing::Array> tags_;
  tracing::Array counters_;
};

}  // namespace tenure::schedules
