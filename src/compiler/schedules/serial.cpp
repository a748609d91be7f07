#include "compiler/schedules/serial.hpp"

#include "compiler/schedules/reduce/teams.hpp"

namespace tenure::schedules {

using tracing::Value;

namespace {

Value chunk_of(const Point& point) {
  const AxisList chunk = point.frame().region().axes_of(AxisRole::Chunk);
  return chunk.empty() ? Value(0) : point.coordinate(chunk[0]);
}

/// Visits the positions in order. On a GPU they come in batches whose loads are all issued first, so the last points
/// may be out of range.
void for_each_batch(const Point& start, const AxisList& axes, const Range& range, const ExprList& roots,
                    const std::function<void(std::span<Point>)>& body) {
  constexpr int batch = 4;
  const Frame& frame = start.frame();
  if (!tracing::current_target().has_groups() || range.end.is_literal() || !is_light(frame.region()))
    return for_each_position(start, axes, range, [&](Point& point) { body({&point, 1}); });
  allow_many_registers();
  tracing::for_range(frame.index(), range.begin, range.end, batch, [&](const Value& first) {
    std::vector<Point> points;
    for (int turn = 0; turn < batch; ++turn)
      points.emplace_back(start.at(axes, first + turn).only_if(first + turn < range.end)).start_reads(roots);
    body(points);
  });
}

void scan_serially(Point& point) {
  const Frame& frame = point.frame();
  const Output output = frame.region().outputs[0];
  const Reducer reducer(frame.region(), output.expr);
  const ExprList elements = {frame.region().exprs[output.expr].operands[0]};
  point.prepare(elements);
  const Partial carry{scan_carry(point)};
  const Accumulator running(reducer, point.lanes());
  for_each_batch(point, frame.region().axes_of(AxisRole::Row), frame.row_range(chunk_of(point)), elements,
                 [&](std::span<Point> batch) {
                   // Out-of-range points come last, so they affect only results that are never used.
                   for (Point& element : batch) {
                     running.add(reducer.element(element));
                     element.define(output.expr, reducer.combine(carry, running.get()).value);
                     element.store(output);
                   }
                 });
}

void reduce_range(Point& point, const ExprList& reductions, const AxisList& axes, const Range& range) {
  const Region& region = point.frame().region();
  const std::vector<Accumulator> accumulators = accumulators_of(region, reductions, point.lanes());
  ExprList elements;
  for (const ExprId id : reductions) elements.push_back(region.exprs[id].operands[0]);
  for_each_batch(point, axes, range, elements, [&](std::span<Point> batch) {
    for (const Accumulator& accumulator : accumulators) {
      batch.size() == 1 ? accumulator.add_element(batch[0]) : accumulator.add_masked_elements(batch);
    }
  });
  for (const Accumulator& accumulator : accumulators) {
    point.define(accumulator.reducer().id(), accumulator.reducer().result(accumulator.get()));
  }
}

}  // namespace

Value scan_carry(const Point& point) {
  const Region& region = point.frame().region();
  const ExprId scan = region.outputs[0].expr;
  const Value nothing = Reducer(region, scan).identity(1).value;
  if (!region.is_chunked()) return nothing;
  const Value is_later = chunk_of(point) > 0;
  return select(is_later, point.only_if(is_later).value(region.exprs[scan].operands[1]), nothing);
}

void reduce_serially(Point& point, const ExprList& reductions, const AxisList& axes) {
  reduce_range(point, reductions, axes, {0, point.frame().count(axes)});
}

void run_serially(Point& point) {
  const Region& region = point.frame().region();
  if (find_scan(region) != nullptr) return scan_serially(point);
  const AxisList row = region.axes_of(AxisRole::Row);
  for (const RowPass& pass : row_passes(region)) {
    point.prepare(pass.values);
    if (pass.outputs.empty()) {
      reduce_range(point, pass.reductions, row, point.frame().row_range(chunk_of(point)));
    } else {
      for_each_position(point, row, {0, point.frame().count(row)},
                        [&](Point& element) { element.store(pass.outputs); });
    }
  }
  point.store(outer_outputs(region));
}

}  // namespace tenure::schedules
