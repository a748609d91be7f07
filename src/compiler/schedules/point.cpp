#include "compiler/schedules/point.hpp"

#include "base/error.hpp"
#include "compiler/schedules/schedules.hpp"
#include "compiler/schedules/serial.hpp"

namespace tenure::schedules {

using tracing::Value;

namespace {

/// Leaves a literal as it is, so that it can still fold.
Value as_index(const Value& size, DType dtype) { return size.is_literal() ? size : convert(size, dtype); }

}  // namespace

Value divide_sizes(const Value& a, const Value& b) {
  if (a.is_literal() || b.is_literal() || !tracing::current_target().has_groups()) return a / b;
  const DType dtype = unsigned_like(a.dtype());
  return bitcast(bitcast(a, dtype) / bitcast(b, dtype), a.dtype());
}

Point::Point(const Frame& frame)
    : frame_(&frame), coordinates_(frame.region().axes.size()), values_(frame.region().exprs.size()) {}

Point Point::at(std::size_t axis, const Value& coordinate) const { return at(AxisList{axis}, coordinate); }

Point Point::at(const AxisList& axes, const Value& position) const {
  Point point = *this;
  Value rest = position;
  for (std::size_t i = axes.size(); i-- > 0;) {
    const Value& extent = frame_->extent(axes[i]);
    const Value outer = i == 0 ? Value(0) : divide_sizes(rest, extent);
    point.coordinates_[axes[i]] = extent.is(1) && i > 0 ? Value(0) : rest - outer * extent;
    point.bound_axes_ |= axis_bit(axes[i]);
    rest = outer;
  }
  return point;
}

Point Point::across(std::size_t axis, int lanes) const {
  Point point = *this;
  point.lane_axis_ = axis;
  point.lanes_ = lanes;
  return point;
}

Point Point::at_each(const AxisList& axes, const Value& position, int lanes) const {
  return at_lanes(axes, convert(position, frame_->index()) + tracing::lane_ids({frame_->index(), lanes}));
}

Point Point::at_lanes(const AxisList& axes, const Value& positions) const {
  Point point = at(axes, positions);
  point.lanes_ = positions.lanes();
  return point;
}

Point Point::beside(const Point& other) const {
  const std::size_t axis = other.lane_axis_.value();
  Point point = at(axis, other.coordinate(axis)).across(axis, other.lanes_);
  point.mask_ = other.mask_;
  return point;
}

Point Point::only_first(const Value& count) const {
  Point point = *this;
  if (lanes_ > 1) point.mask_ = mask_ & (tracing::lane_ids({int32, lanes_}) < convert(lesser(count, lanes_), int32));
  return point;
}

Point Point::without_first(const Value& count) const {
  Point point = *this;
  point.mask_ = mask_ & (tracing::lane_ids({int32, lanes_}) >= convert(greater(count, 0), int32));
  return point;
}

Point Point::only_if(const Value& condition) const {
  Point point = *this;
  point.valid_ = valid_ & condition;
  point.mask_ = mask_ & condition;
  return point;
}

void Point::prepare(const ExprList& roots) { evaluate_needed(roots, false); }
void Point::start_reads(const ExprList& roots) { evaluate_needed(roots, true); }

void Point::evaluate_needed(const ExprList& roots, bool only_reads) {
  const Region& region = frame_->region();
  const std::vector<bool> needed = needed_for(region, roots, [&](ExprId id) { return values_[id].has_value(); });
  for (ExprId id = 0; id < needed.size(); ++id) {
    if (!needed[id] || values_[id] || (frame_->varying(id) & ~bound_axes_) != 0) continue;
    if (!only_reads || region.exprs[id].kind == ExprKind::Access) values_[id] = evaluate(id);
  }
}

Value Point::value(ExprId expr) {
  if (!values_[expr]) prepare({expr});
  return known(expr);
}

void Point::inherit(const Point& origin) {
  for (ExprId id = 0; id < values_.size(); ++id) {
    if (!values_[id]) values_[id] = origin.values_[id];
  }
}

Value Point::known(ExprId expr) const {
  const std::optional<Value>& value = values_[expr];
  if (!value) broken("an expression is used outside its loops");
  return *value;
}

Value Point::evaluate(ExprId id) {
  const Expr& expr = frame_->region().exprs[id];
  const auto operand = [&](std::size_t position) { return known(expr.operands[position]); };
  switch (expr.kind) {
    case ExprKind::Scalar: return frame_->scalar(id);
    case ExprKind::Access: {
      const Frame::BoundAccess& access = frame_->access(expr.source);
      if (frame_->region().accesses[expr.source].kind == AccessKind::OnChip) return read_on_chip(expr.source, 0);
      return access.array ? read(access) : position(access, expr.dtype, true);
    }
    case ExprKind::Gather:
      if (!frame_->access(expr.source).array) return read_on_chip(expr.source, convert(operand(0), int32));
      return gather(frame_->access(expr.source), operand(0));
    case ExprKind::Scatter: return operand(0);
    case ExprKind::Apply:
      if (ir::is_conversion(expr.op) && expr.operands.size() == 2) {
        const ir::Type part{operand(0).dtype(), std::max(operand(0).lanes(), operand(1).lanes())};
        return tracing::emit(expr.op, {expr.dtype, part.lanes}, {operand(0).as(part), operand(1).as(part)});
      }
      if (ir::is_conversion(expr.op)) return tracing::emit(expr.op, {expr.dtype, operand(0).lanes()}, {operand(0)});
      if (expr.operands.size() == 1) return tracing::apply(expr.op, {operand(0)});
      if (expr.operands.size() == 2) return tracing::apply(expr.op, {operand(0), operand(1)});
      return tracing::apply(expr.op, {operand(0), operand(1), operand(2)});
    default:
      ensure(expr.nested_axes != 0, "a result of the row is used before its pass");
      reduce_serially(*this, {id}, axes_in(expr.nested_axes));
      return known(id);
  }
}

Value Point::lane_stride(const Frame::BoundAccess& access) const {
  return lanes_ > 1 && lane_axis_ ? access.strides[*lane_axis_] : 0;
}

Value Point::position(const Frame::BoundAccess& access, DType dtype, bool spread) const {
  Value position = as_index(access.offset, dtype);
  for (const std::size_t axis : axes_in(bound_axes_)) {
    position = position + as_index(coordinates_[axis], dtype) * as_index(access.strides[axis], dtype);
  }
  position = convert(position, dtype);
  if (!spread || lane_stride(access).is(0)) return position;
  return position + tracing::lane_ids({dtype, lanes_}) * as_index(lane_stride(access), dtype);
}

Value Point::position_in(std::size_t access, bool spread) const {
  return position(frame_->access(access), frame_->index(), spread);
}

void Point::prefetch(std::size_t access, std::size_t axis, const Value& steps) const {
  const Frame::BoundAccess& bound = frame_->access(access);
  if (!lane_stride(bound).is(1)) return;
  const int line_elements = tracing::current_target().cache_line_elements(frame_->region().accesses[access].dtype);
  const Value first = position_in(access) + steps * bound.strides[axis];
  for (int lane = 0; lane < lanes_; lane += line_elements) bound.array.value().prefetch(first + lane);
}

Value Point::read_on_chip(std::size_t access, const Value& offset) const {
  const Frame::BoundAccess& bound = frame_->access(access);
  Value position = bound.offset + offset;
  if (!lane_stride(bound).is(0)) position = position + tracing::lane_ids({int32, lanes_}) * lane_stride(bound);
  for (const std::size_t axis : axes_in(bound_axes_)) {
    if (!bound.strides[axis].is(0)) position = position + as_index(coordinates_[axis], int32) * bound.strides[axis];
  }
  return frame_->read_on_chip(frame_->region().accesses[access].slot, position);
}

Value Point::read(const Frame::BoundAccess& access) const {
  const tracing::Array& array = access.array.value();
  const DType index = frame_->index();
  if (lane_stride(access).is(1)) return array.load_run(position(access, index, false), lanes_, mask_);
  if (!lane_stride(access).is(0)) return array.load(position(access, index, true), mask_);
  if (!access.has_vector_rows) {
    const Value place = position(access, index, false);
    return array.load(place, place.lanes() > 1 ? mask_ : valid_);
  }

  // The loop along the row is unrolled, so neighbouring steps emit the same vector load, and `simplify` merges them.
  std::size_t axis = 0;
  while (!access.strides[axis].is(1)) ++axis;
  const std::int64_t lane = *coordinates_[axis].integer() % group_vector_lanes;
  const Value first = at(axis, coordinates_[axis] - lane).position(access, index, false);
  return extract(array.load_run(first, group_vector_lanes, valid_), static_cast<int>(lane));
}

bool Point::stays_a_run(const Frame::BoundAccess& access, const Value& offset) const {
  // Without vector arithmetic a vector access must be aligned, and the offset's alignment is unknown.
  return offset.lanes() == 1 && lane_stride(access).is(1) && tracing::current_target().vector_bytes > 0;
}

Value Point::gather(const Frame::BoundAccess& access, const Value& offset) const {
  const bool is_run = stays_a_run(access, offset);
  const Value index = convert(position(access, frame_->index(), !is_run), int64) + offset;
  if (is_run) return access.array.value().load_run(index, lanes_, mask_);
  return access.array.value().load(index, index.lanes() > 1 ? mask_ : valid_);
}

void Point::scatter(const Frame::BoundAccess& access, const Expr& expr) const {
  const tracing::Array& array = access.array.value();
  const Value result = known(expr.operands[0]).as({expr.dtype, lanes_});
  const Value offset = known(expr.operands[1]);
  const Value is_written = offset != ir::skipped_offset;
  const bool is_run = expr.op == ir::Op::Copy && stays_a_run(access, offset);
  const Value index = convert(position(access, frame_->index(), !is_run), int64) + offset;
  if (is_run) return tracing::if_then(is_written, [&] { array.store(index, result, mask_); });
  if (expr.op == ir::Op::Copy) return array.store(index.as({int64, lanes_}), result, mask_ & is_written);
  array.combine(expr.op == ir::Op::Add ? ir::Op::AtomicAdd : ir::Op::AtomicMax, index.as({int64, lanes_}), result,
                mask_ & is_written);
}

void Point::store(const Output& output) {
  const Frame::BoundAccess& access = frame_->access(output.access);
  const Value result = value(output.expr);
  if (const Expr& expr = frame_->region().exprs[output.expr]; expr.kind == ExprKind::Scatter)
    return scatter(access, expr);
  const Value stride = lane_stride(access);
  const Value place = position(access, frame_->index(), !stride.is(1));
  if (stride.is(0) && place.lanes() == 1) return access.array.value().store(place, extract(result, 0), valid_);
  access.array.value().store(place, result.as({result.dtype(), lanes_}), mask_);
}

void Point::store(const std::vector<Output>& outputs) {
  for (const Output& output : outputs) store(output);
}

void for_each_position(const Point& start, const AxisList& axes, const Range& range, const PointBody& body) {
  const auto visit = [&](const Value& position) {
    Point point = start.at(axes, position);
    body(point);
  };
  if (!range.begin.is_literal() || !range.end.is_literal()) {
    return tracing::for_range(start.frame().index(), range.begin, range.end, 1, visit);
  }
  for (std::int64_t position = *range.begin.integer(); position < *range.end.integer(); ++position) visit(position);
}

}  // namespace tenure::schedules
