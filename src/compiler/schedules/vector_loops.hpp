#pragma once

#include <functional>

#include "compiler/schedules/point.hpp"

// Helpers for the loop (CPU) schedules: they choose vector widths and prefetching, and trace loops over vectors.

namespace tenure::schedules {

/// About this many elements make a task: enough to hide the cost of starting it.
inline constexpr std::int64_t task_elements = 1 << 14;

/// Sets `lanes` and `peels_tail`, for vectors that lie along `axis`.
void tune_vectors(Launch& launch, const ir::Target& target, std::size_t axis);

/// Uses short vectors when a gather or scatter moves lines of only a few elements, since those seldom cross into a
/// second cache line.
void narrow_for_picked_lines(Launch& launch);

/// Sets `uncached`, with the writes first.
void find_uncached(Launch& launch, const ir::Target& target, std::size_t axis);
/// Prefetch for the uncached reads: some pages further in memory, or `steps` further along an axis.
void prefetch_streams(const Point& point, const Tuning& tuning);
void prefetch_reads(const Point& point, const Tuning& tuning, std::size_t axis, const tracing::Value& steps);

using VectorBody = std::function<void(Point& point, const tracing::Value& position)>;

/// Visits a range of row-major positions within `axes`, in vectors along the last of them. The body is also given the
/// position of lane 0.
void for_each_vector(const Point& start, const AxisList& axes, const Range& range, const Tuning& tuning,
                     const VectorBody& body);

/// The same, for a body that does not reduce across lanes. The vectors are aligned to the cache lines of an uncached
/// write.
void for_each_stored_vector(const Point& start, const AxisList& axes, const Range& range, const Tuning& tuning,
                            const VectorBody& body);

/// A loop over `int64` indices that gives the body several at a time, and the last few singly. A load may have to wait
/// until the addresses of all earlier stores are known, so a body with computed addresses takes each of its steps for
/// the whole batch before the next step.
void for_each_batch(const tracing::Value& begin, const tracing::Value& end,
                    const std::function<void(const std::vector<tracing::Value>& indices)>& body);

/// One step for each value of a batch.
std::vector<tracing::Value> map_batch(const std::vector<tracing::Value>& batch,
                                      const std::function<tracing::Value(const tracing::Value&)>& step);

/// The largest square that is worth transposing in registers.
inline constexpr int max_block_side = 8;
/// Transposes a square block in registers: vector `i` gets lane `i` of every input vector.
void transpose_block(std::vector<tracing::Value>& vectors);

/// For the schedules with lanes along the row: a task takes the same chunk of several rows.
void configure_row_tasks(Launch& launch);
void for_each_row_of_task(const Frame& frame, const std::function<void(Point& row, const Range& range)>& body);

}  // namespace tenure::schedules
