#pragma once

#include <functional>

#include "kernels/point.hpp"

// What the loop schedules share.

namespace tenure::kernels {

/// About this many elements make a task: enough to hide the cost of starting it.
inline constexpr std::int64_t task_elements = 1 << 14;

/// Sets `lanes` and `peels_tail`, for vectors that lie along `axis`.
void tune_vectors(Launch& launch, const ir::Target& target, std::size_t axis);

using VectorBody = std::function<void(Point& point, const dsl::Value& position)>;

/// Visits a range of row-major positions within `axes`, in vectors along the last of them. The body is also given the
/// position of lane 0.
void for_each_vector(const Point& start, const AxisList& axes, const Range& range, const Tuning& tuning,
                     const VectorBody& body);

/// For the schedules with lanes along the row: a task takes the same chunk of several rows.
void configure_row_tasks(Launch& launch);
void for_each_row_of_task(const Frame& frame, const std::function<void(Point& row, const Range& range)>& body);

}  // namespace tenure::kernels
