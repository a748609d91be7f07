// Each chunk is scanned from zero and its carry is added last, so rounding errors do not pile up along the row.
#include "compiler/schedules/reduce/scan.hpp"

#include "compiler/schedules/reduce/teams.hpp"
#include "compiler/schedules/schedules.hpp"
#include "compiler/schedules/serial.hpp"
#include "compiler/schedules/vector_loops.hpp"

namespace tenure::schedules {
namespace {

using tracing::Value;

Value combine(const Reducer& reducer, const Value& a, const Value& b) { return reducer.combine({a}, {b}).value; }

void configure_scan_loops(Launch& launch, const ir::Target& target) {
  tune_vectors(launch, target, launch.region.axes_of(AxisRole::Row).back());
  if (const ir::ReductionOrder& order = launch.region.order; order.affects_bits())
    launch.tuning.lanes = target.vector_bytes / order.float_bytes;
  find_uncached(launch, target, launch.region.axes_of(AxisRole::Row).back());
  configure_row_tasks(launch);
}

void trace_scan_loops(const Frame& frame, const Tuning& tuning) {
  const Region& region = frame.region();
  const Output output = region.outputs[0];
  const Reducer reducer(region, output.expr);
  for_each_row_of_task(frame, [&](Point& row, const Range& range) {
    const Value carry = scan_carry(row);
    const Accumulator before(reducer, 1);
    for_each_vector(row, region.axes_of(AxisRole::Row), range, tuning, [&](Point& point, const Value& /*position*/) {
      prefetch_streams(point, tuning);
      // Out-of-range lanes come last, so they affect only results that are never used.
      const Value running = scan_lanes(reducer, reducer.element(point).value);
      point.define(output.expr, combine(reducer, carry, combine(reducer, before.get().value, running)));
      point.store(output);
      before.add({extract(running, tuning.lanes - 1)});
    });
  });
}

void configure_scan_groups(Launch& launch, const ir::Target& target) {
  tune_row_vectors(launch, target);
  const std::int64_t vectors = ceil_div(launch.region.count_of(AxisRole::Row), launch.tuning.lanes);
  configure_teams(launch, target, vectors <= 256 ? target.team_sizes.medium : target.team_sizes.large);
  if (launch.tuning.lanes == 1 && vectors >= 2048 && is_light(launch.region)) launch.tuning.unroll = 8;
}

struct TeamScan {
  /// The combination of the values of all earlier members of the team.
  Value before;
  Value total;
};

TeamScan scan_team(const Reducer& reducer, Value running, const TeamMember& member, const Tuning& tuning) {
  const int span = subgroup_span(tuning);
  const Value place = member.item & (span - 1);
  const Value nothing = reducer.identity(1).value;
  running = scan_items(reducer, running, place, span);

  TeamScan scan{nothing, nothing};
  if (span == tuning.team && span == tracing::current_target().subgroup_size) {
    scan.total = items_at(running, tracing::constant(int32, span - 1));
  } else {
    const tracing::Array subgroups = tracing::Array::shared(running.dtype(), tuning.group_size / span);
    subgroups.store(member.item / span, running, place == span - 1);
    tracing::barrier();
    const Value first = (member.item - member.rank) / span;
    for (int subgroup = 0; subgroup < tuning.team / span; ++subgroup) {
      scan.before = select(member.rank / span == subgroup, scan.total, scan.before);
      scan.total = combine(reducer, scan.total, subgroups.load(first + subgroup));
    }
    // The team's next step along the row writes the array again.
    tracing::barrier();
  }
  if (span > 1) scan.before = select(place > 0, combine(reducer, scan.before, items_up(running, 1)), scan.before);
  return scan;
}

void trace_scan_groups(const Frame& frame, const Tuning& tuning) {
  const Output output = frame.region().outputs[0];
  const Reducer reducer(frame.region(), output.expr);
  const TeamMember member(frame, tuning);
  const Value carry = scan_carry(member.row);
  const Accumulator earlier(reducer, 1);
  if (tuning.unroll > 1) allow_many_registers();
  const auto scan_steps = [&](const Value& position) {
    std::vector<Point> points;
    for (int turn = 0; turn < tuning.unroll; ++turn)
      points.emplace_back(member.vector(position, turn)).start_reads({frame.region().exprs[output.expr].operands[0]});
    for (Point& point : points) {
      const Value running = scan_lanes(reducer, reducer.element(point).value);
      const TeamScan team = scan_team(reducer, extract(running, tuning.lanes - 1), member, tuning);
      const Value before = combine(reducer, earlier.get().value, team.before);
      point.define(output.expr, combine(reducer, carry, combine(reducer, before, running)));
      point.store(output);
      earlier.add({team.total});
    }
  };
  tracing::for_range(frame.index(), member.range.begin, member.range.end, member.stride * tuning.unroll, scan_steps);
}

}  // namespace

Value scan_lanes(const Reducer& reducer, Value vector) {
  const int lanes = vector.lanes();
  for (int distance = 1; distance < lanes; distance *= 2) {
    const Value has_partner = tracing::lane_ids({int32, lanes}) >= distance;
    vector = select(has_partner, combine(reducer, lanes_up(vector, distance), vector), vector);
  }
  return vector;
}

Value scan_items(const Reducer& reducer, Value own, const Value& place, int span) {
  for (int distance = 1; distance < span; distance *= 2)
    own = select(place >= distance, combine(reducer, items_up(own, distance), own), own);
  return own;
}

std::int64_t scan_chunk_length(const ir::Target& target) { return target.has_groups() ? 8192 : 4096; }

const SchedulePair scan_schedule = {{"scan", configure_scan_loops, trace_scan_loops},
                                    {"scan", configure_scan_groups, trace_scan_groups}};

}  // namespace tenure::schedules
