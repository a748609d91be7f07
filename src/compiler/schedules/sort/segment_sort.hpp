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
  tracing::Array keys;
  std::optional<tracing::Array> positions;
};

/// The places of one row that must get the keys that a full sort gives them.
struct WantedPlaces {
  /// Whether one of them lies from `begin` to before `end`, which count from the start of all rows.
  tracing::Value are_within(const tracing::Value& begin, const tracing::Value& end) const;

  tracing::Array ranks;
  /// Which of `ranks` are this row's.
  tracing::Value first;
  tracing::Value count;
  tracing::Value row_start;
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

void sort_segment(const SegmentSort& sort, const tracing::Value& begin, const tracing::Value& end);

// What the kernels around it need too. Indices are `int64`.

/// The lanes in a vector of this dtype.
int sort_lanes_for(DType dtype, const ir::Target& target = tracing::current_target());
/// Calls the body with the index and the mask of each vector. The mask is the literal `true` for the whole vectors.
void for_each_sort_vector(const tracing::Value& begin, const tracing::Value& end, int lanes,
                          const std::function<void(const tracing::Value&, const tracing::Value&)>& body);
/// `key - low` for a key that is not less, as an unsigned integer.
tracing::Value key_distance(const tracing::Value& key, const tracing::Value& low);
/// As `std::bit_width`, for a scalar that is not negative. The result is `int64`.
tracing::Value traced_bit_width(const tracing::Value& x);

}  // namespace tenure::schedules
