#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "compiler/schedules/frame.hpp"

// Takes a region's expressions and a position in its loops, and traces the loads, arithmetic and stores there.

namespace tenure::schedules {

/// Turns a region's expressions into kernel IR. A Point is a position in the region's loops during tracing: the
/// coordinates of some axes, and the values already computed there. Schedules only choose which points to visit; this
/// is the one place that emits code for expressions.
///
/// A point derived from another inherits its values, so what was evaluated outside a loop stays hoisted out of it.
class Point {
 public:
  explicit Point(const Frame& frame);

  const Frame& frame() const { return *frame_; }
  const tracing::Value& coordinate(std::size_t axis) const { return coordinates_[axis]; }
  int lanes() const { return lanes_; }
  /// Which lanes are within range.
  const tracing::Value& mask() const { return mask_; }
  /// Which lanes count for a reduction. A lane with a result of its own may take in anything if it is out of range,
  /// since that result is never stored, and one test for all lanes is cheaper.
  const tracing::Value& reduced_mask() const { return has_result_per_lane_ ? valid_ : mask_; }
  /// Promises that reductions never combine the lanes.
  void keep_lanes_apart() { has_result_per_lane_ = true; }

  Point at(std::size_t axis, const tracing::Value& coordinate) const;
  /// At a row-major position within these axes.
  Point at(const AxisList& axes, const tracing::Value& position) const;
  /// A vector point, which covers `lanes` consecutive coordinates of an axis that already has a coordinate.
  Point across(std::size_t axis, int lanes) const;
  /// A vector point at `lanes` consecutive row-major positions within these axes. Each lane has coordinates of its own,
  /// so the positions need be neither aligned nor on one line.
  Point at_each(const AxisList& axes, const tracing::Value& position, int lanes) const;
  /// The same at any positions, one in each lane.
  Point at_lanes(const AxisList& axes, const tracing::Value& positions) const;
  /// This point, with the vector axis, its coordinate, the lanes and the mask taken from `other`, a point on another
  /// line.
  Point beside(const Point& other) const;
  /// Only the first `count` lanes are within range; at least one is, unless `only_if` says otherwise.
  Point only_first(const tracing::Value& count) const;
  /// The first `count` lanes are out of range.
  Point without_first(const tracing::Value& count) const;
  /// Out of range unless the scalar `condition` holds. Such a point touches no memory, and its values are arbitrary.
  Point only_if(const tracing::Value& condition) const;

  /// Evaluates every expression that `roots` depend on and that varies only along axes for which this point has
  /// coordinates.
  void prepare(const ExprList& roots);
  /// Like `prepare`, but only for the loads. An item that issues all its loads first waits for memory only once.
  void start_reads(const ExprList& roots);
  /// A scalar if the value is the same in every lane.
  tracing::Value value(ExprId expr);
  /// Supplies a value that the schedule has computed itself.
  void define(ExprId expr, const tracing::Value& value) { values_[expr] = value; }
  /// Copies the values that `origin` has computed since this point was derived from it.
  void inherit(const Point& origin);
  /// The element index of lane 0 within an access, or with `spread` a vector with that of every lane.
  tracing::Value position_in(std::size_t access, bool spread = false) const;
  /// Prefetches the cache lines that a read will need `steps` further along an axis.
  void prefetch(std::size_t access, std::size_t axis, const tracing::Value& steps) const;
  void store(const Output& output);
  void store(const std::vector<Output>& outputs);

 private:
  void evaluate_needed(const ExprList& roots, bool only_reads);
  tracing::Value evaluate(ExprId id);
  tracing::Value known(ExprId expr) const;
  /// The position of lane 0, or with `spread` that of every lane.
  tracing::Value position(const Frame::BoundAccess& access, DType dtype, bool spread) const;
  tracing::Value lane_stride(const Frame::BoundAccess& access) const;
  tracing::Value read(const Frame::BoundAccess& access) const;
  tracing::Value read_on_chip(std::size_t access, const tracing::Value& offset) const;
  /// Whether the lanes are still one contiguous access after `offset` is added to their positions.
  bool stays_a_run(const Frame::BoundAccess& access, const tracing::Value& offset) const;
  tracing::Value gather(const Frame::BoundAccess& access, const tracing::Value& offset) const;
  void scatter(const Frame::BoundAccess& access, const Expr& expr) const;

  const Frame* frame_;
  std::vector<tracing::Value> coordinates_;
  AxisMask bound_axes_ = 0;
  /// None for a scalar point, and for one whose coordinates are vectors.
  std::optional<std::size_t> lane_axis_;
  int lanes_ = 1;
  bool has_result_per_lane_ = false;
  /// Whether lane 0 is within range.
  tracing::Value valid_ = true;
  tracing::Value mask_ = true;
  std::vector<std::optional<tracing::Value>> values_;
};

/// `a / b`, where neither is negative. A GPU divides unsigned integers in fewer instructions.
tracing::Value divide_sizes(const tracing::Value& a, const tracing::Value& b);

using PointBody = std::function<void(Point&)>;

/// Visits a range of positions within `axes` one after another; unrolled if the range is fixed.
void for_each_position(const Point& start, const AxisList& axes, const Range& range, const PointBody& body);

}  // namespace tenure::schedules
