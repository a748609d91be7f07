#pragma once

#include "compiler/schedules/point.hpp"

// Work that each lane of a point does on its own, one element after another.

namespace tenure::schedules {

/// Reduces over `axes`, and defines the results at `point`.
void reduce_serially(Point& point, const ExprList& reductions, const AxisList& axes);

/// All of the region's work for a point that has its outer coordinates, and its chunk if there are chunks.
void run_serially(Point& point);

/// The scan's carry: the combination of all chunks before the point's own. The scan is the region's output.
tracing::Value scan_carry(const Point& point);

}  // namespace tenure::schedules
