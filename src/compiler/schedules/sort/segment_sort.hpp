#pragma once

#include <optional>

#include "compiler/trace/trace.hpp"

// Traces the code with which one CPU task sorts a *segment*, some neighbouring keys, stably and in place. It is a radix
// sort from the highest digit down, whose digits follow from the data: the span from a segment's least key to its
// greatest is cut into equal *cells*, and the keys are moved to their cells. A cell with many keys is a new segment. In
// the others, each key finds its place by comparing itself with its neighbours.

namespace tenure::schedules {

/// A segment of up to this many keys is moved through scratch memory, which stays in the second-level cache.
inline constexpr std::int64_t max_cached_segment = 1 << 14;

/// Keys, and perhaps the positions that move with them.
struct SortColumns {
  trace::Array keys;
  std::optional<trace::Array> positions;
};

/// The places of one row that must get the keys that a full sort gives them.
struct WantedPlaces {
  /// Whether one of them lies from `begin` to before `end`, which count from the start of all rows.
  trace::Value are_within(const trace::Value& begin, const trace::Value& end) const;

  trace::Array ranks;
  /// Which of `ranks` are this row's.
  trace::Value first;
  trace::Value count;
  trace::Value row_start;
};

struct SegmentSort {
  DType key;
  /// The dtype of positions and of counts.
  DType position;
  SortColumns data;
  /// As large as `data`. Only segments longer than `max_cached_segment` touch it.
  SortColumns spare;
  /// With these, a segment that holds none of them is left as it is.
  std::optional<WantedPlaces> wanted;
};

void sort_segment(const SegmentSort& sort, const trace::Value& begin, const trace::Value& end);

// What the kernels around it need too. Indices are `int64`.

/// The lanes in a vector of this dtype.
int sort_lanes_for(DType dtype, const ir::Target& target = trace::current_target());
/// Calls the body with the index and the mask of each vector. The mask is the literal `true` for the whole vectors.
void for_each_sort_vector(const trace::Value& begin, const trace::Value& end, int lanes,
                          const std::function<void(const trace::Value&, const trace::Value&)>& body);
/// `key - low` for a key that is not less, as an unsigned integer.
trace::Value key_distance(const trace::Value& key, const trace::Value& low);
/// As `std::bit_width`, for a scalar that is not negative. The result is `int64`.
trace::Value traced_bit_width(const trace::Value& x);

}  // namespace tenure::schedules
