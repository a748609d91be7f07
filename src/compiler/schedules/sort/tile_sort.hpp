#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "compiler/trace/trace.hpp"

namespace tenure::schedules {

/// The sums of a number over a group's items.
struct GroupSum {
  /// All items must take part, and there must be a barrier before the same code runs again.
  GroupSum(const trace::Value& own, const trace::Value& item, int group_size);

  /// Over the items before this one.
  trace::Value before;
  trace::Value total;
};

/// Keys in a group's shared memory, perhaps each with a tag, which the group sorts by one small digit at a time.
class SharedTile {
 public:
  static constexpr int digit_bits = 4;

  struct Element {
    trace::Value key;
    /// A literal if there are none.
    trace::Value tag = 0;
  };
  /// Gives each of an item's elements an `int32` digit.
  using Digits = std::function<std::vector<trace::Value>(const std::vector<Element>&)>;

  /// An odd count for each item keeps the items on different banks.
  SharedTile(DType key, std::optional<DType> tag, int group_size, int per_item);
  static std::int64_t shared_bytes(DType key, std::optional<DType> tag, int group_size, int per_item);

  /// This item's places if neighbouring items take neighbouring ones, which suits device memory.
  std::vector<trace::Value> interleaved_places() const;
  /// Gives those places their elements.
  void fill(const std::function<Element(const trace::Value& place)>& element_at) const;
  /// Stably. The whole group must take part.
  void sort_by(const Digits& digits_of) const;
  Element load(const trace::Value& place) const;

 private:
  void store(const trace::Value& place, const Element& element) const;
  void scan_counters() const;

  int group_size_;
  int per_item_;
  trace::Value item_;
  trace::Array keys_;
  std::optional<trace::Array> tags_;
  trace::Array counters_;
};

}  // namespace tenure::schedules
