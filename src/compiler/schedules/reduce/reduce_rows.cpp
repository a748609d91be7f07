#include <algorithm>
#include <map>

#include "compiler/schedules/reduce/teams.hpp"
#include "compiler/schedules/schedules.hpp"
#include "compiler/schedules/vector_loops.hpp"

namespace tenure::schedules {
namespace {

using tracing::Value;

/// The longest row that stays in the second-level cache between passes, with room for four 8-byte values an element.
std::int64_t max_cached_row(const ir::Target& target) { return target.l2_cache_bytes / 32; }

/// The most elements of a row that an item keeps in its registers.
constexpr int max_item_elements = 16;

/// Expensive values along the row that one pass computes and a later pass needs again. They are cached in scratch
/// memory.
class KeptValues {
 public:
  KeptValues(const Frame& frame, const std::vector<RowPass>& passes, int lanes) {
    const Region& region = frame.region();
    std::int64_t free_bytes = tracing::current_target().shared_bytes;
    std::map<ExprId, std::size_t> first_pass;
    for (std::size_t pass = 0; pass < passes.size(); ++pass) {
      const auto find_needed = [&] {
        return needed_for(region, passes[pass].values,
                          [&](ExprId id) { return region.exprs[id].reduces_row() || kept_.contains(id); });
      };
      std::vector<bool> needed = find_needed();
      // Backwards, so that a value is kept in preference to those that it is made from.
      for (ExprId id = needed.size(); id-- > 0;) {
        if (!needed[id] || !is_costly_row_value(frame, id) || kept_.contains(id)) continue;
        const std::size_t first = first_pass.try_emplace(id, pass).first->second;
        const std::int64_t size_bytes =
            max_cached_row(tracing::current_target()) * static_cast<std::int64_t>(itemsize(region.exprs[id].dtype));
        if (first == pass || size_bytes > free_bytes) continue;
        free_bytes -= size_bytes;
        kept_.emplace(id, Kept{first, tracing::Array::shared(region.exprs[id].dtype,
                                                             max_cached_row(tracing::current_target()) + lanes)});
        needed = find_needed();
      }
    }
  }

  /// Supplies the values that earlier passes have kept, and keeps those of this pass in the lanes of `mask`.
  void exchange(std::size_t pass, Point& point, const Value& position, const Value& mask) const {
    for (const auto& [id, kept] : kept_) {
      if (kept.pass < pass) point.define(id, kept.array.load_run(position, point.lanes()));
    }
    for (const auto& [id, kept] : kept_) {
      if (kept.pass != pass) continue;
      const Value value = point.value(id);
      kept.array.store(position, value.as({value.dtype(), point.lanes()}), mask);
    }
  }

 private:
  struct Kept {
    std::size_t pass;
    tracing::Array array;
  };

  static bool is_costly_row_value(const Frame& frame, ExprId id) {
    const Region& region = frame.region();
    const Expr& expr = region.exprs[id];
    return expr.kind == ExprKind::Apply && op_cost(expr.op, expr.dtype) >= op_cost(ir::Op::Exp, float32) &&
           (frame.varying(id) & region.mask_of(AxisRole::Row)) != 0 &&
           (frame.varying(id) & region.mask_of(AxisRole::Nested)) == 0;
  }

  std::map<ExprId, Kept> kept_;
};

void configure_row_loops(Launch& launch, const ir::Target& target) {
  tune_vectors(launch, target, launch.region.axes_of(AxisRole::Row).back());
  Tuning& tuning = launch.tuning;
  if (const ir::ReductionOrder& order = launch.region.order; order.affects_bits()) {
    tuning.lanes = row_accumulators(order, target);
    tuning.follows_positions = !order.by_lines && launch.region.axes_of(AxisRole::Row).size() > 1;
  } else if (tuning.lanes <= 16 && body_cost(launch.region) <= 32) {
    // Without mask registers, LLVM packs a mask of two vectors into one, and unpacks it for each use.
    const auto has_masks = [](const Expr& expr) { return expr.reduces_row() && ir::finds_position(expr.reducer); };
    if (target.mask_registers || std::ranges::none_of(launch.region.exprs, has_masks)) tuning.lanes *= 2;
  }
  find_uncached(launch, target, launch.region.axes_of(AxisRole::Row).back());
  // A read is prefetched only if it is in `uncached`.
  if (row_passes(launch.region).size() == 1 && launch.region.count_of(AxisRole::Row) > target.max_prefetched_row)
    std::erase_if(tuning.uncached, [&](std::size_t id) { return launch.region.accesses[id].kind == AccessKind::Read; });
  configure_row_tasks(launch);
}

void trace_row_loops(const Frame& frame, const Tuning& tuning) {
  const Region& region = frame.region();
  const std::vector<RowPass> passes = row_passes(region);
  const KeptValues kept(frame, passes, tuning.lanes);
  const AxisList axes = region.axes_of(AxisRole::Row);
  const Value block_length = tuning.lanes * block_steps;
  for_each_row_of_task(frame, [&](Point& row, const Range& range) {
    for (std::size_t pass = 0; pass < passes.size(); ++pass) {
      row.prepare(passes[pass].values);
      const auto add_range = [&](const Range& part, const std::vector<Accumulator>& sums) {
        const auto walk = sums.empty() ? for_each_stored_vector : for_each_vector;
        walk(row, axes, part, tuning, [&](Point& point, const Value& position) {
          if (passes.size() == 1) prefetch_streams(point, tuning);
          // The second pass reads its row from the cache, so the idle memory bandwidth is used to prefetch the next
          // row.
          if (pass == 1) prefetch_reads(point, tuning, region.axes_of(AxisRole::Outer).back(), 1);
          kept.exchange(pass, point, position, tuning.follows_positions ? point.mask() : Value(true));
          for (const Accumulator& sum : sums) sum.add_masked_elements({&point, 1});
          point.store(passes[pass].outputs);
        });
      };
      for (const Accumulator& accumulator :
           accumulate(frame, passes[pass].reductions, tuning.lanes, range, block_length, add_range)) {
        const Reducer& reducer = accumulator.reducer();
        row.define(reducer.id(), reducer.result(reducer.fold_lanes(accumulator.get())));
      }
    }
    row.store(outer_outputs(region));
  });
}

/// If an operand shared by all rows dominates the reads, each team reduces four rows to reuse it.
int rows_of_team(const Region& region) {
  constexpr int rows = 4;
  std::size_t shared_bytes = 0;
  std::size_t own_bytes = 0;
  for (const Access& access : region.accesses) {
    const AxisMask moving = access.layout.moving_axes();
    if (access.kind != AccessKind::Read || (moving & region.mask_of(AxisRole::Row)) == 0) continue;
    ((moving & region.mask_of(AxisRole::Outer)) == 0 ? shared_bytes : own_bytes) += itemsize(access.dtype);
  }
  const bool fills_group = region.count_of(AxisRole::Outer) >= std::int64_t{8} * rows;
  return own_bytes > 0 && shared_bytes > 2 * own_bytes && is_light(region) && fills_group ? rows : 1;
}

/// For a row that could be held in registers. Without vector loads, an item of a long row in single precision still
/// takes 16 elements: with 8, a sum of `float16` rows takes 15% longer on an H200. Short rows and `float64` lose by it.
int vectors_per_item(const ir::ReductionOrder& order, std::int64_t length, int lanes) {
  constexpr std::int64_t max_short_length = 512;
  if (lanes > 1) return 4;
  return order.float_bytes == 4 && length > max_short_length ? 16 : 8;
}

void configure_row_groups(Launch& launch, const ir::Target& target) {
  const Region& region = launch.region;
  Tuning& tuning = launch.tuning;
  tune_row_vectors(launch, target);
  const std::int64_t length = region.is_chunked() ? region.chunk_length : region.count_of(AxisRole::Row);
  const bool holds_row = row_passes(region).size() > 1;
  // A row that is held in registers has no per-lane masks, so its length must be a multiple of the vector width.
  if (holds_row && length % tuning.lanes != 0) tuning.lanes = 1;
  const std::int64_t vectors = ceil_div(length, tuning.lanes);
  const ir::Target::TeamSizes& sizes = target.team_sizes;
  if (!holds_row) {
    tuning.rows = rows_of_team(region);
    tuning.unroll = is_light(region) && tuning.rows == 1 ? 4 : 1;
  }
  // The team decides the order of a floating sum, so a row that could be held gets the same team whether it is or not.
  const bool could_be_held = region.order.along_row && region.count_of(AxisRole::Row) <= max_resident_row(target);
  if (holds_row || (region.order.affects_bits() && could_be_held)) {
    const int per_item = vectors_per_item(region.order, length, tuning.lanes);
    configure_teams(launch, target, power_of_two_for(ceil_div(vectors, per_item), sizes.least, target.max_group_size));
    if (per_item > 8 && tuning.unroll > 1) tuning.unroll = 8;
  } else {
    const bool shares_reads = tuning.rows > 1 && !region.order.affects_bits();
    configure_teams(launch, target,
                    vectors <= 128                    ? sizes.small
                    : vectors <= 1024 || shares_reads ? sizes.medium
                                                      : sizes.large);
  }
  if (holds_row) tuning.unroll = power_of_two_for(ceil_div(vectors, tuning.team), 1, max_item_elements);
}

/// The shared memory through which a team's subgroups pass their partial results. The first few reductions get an array
/// each, which saves a barrier. The rest reuse arrays, so that shared memory cannot run out however many there are.
class TeamArrays {
 public:
  PartialArray take(const Partial& like, int count) {
    constexpr int max_unshared = 4;
    const std::pair key(like.value.dtype(), like.position.is_literal() ? bool_ : like.position.dtype());
    const auto last = last_.find(key);
    if (++uses_ <= max_unshared || last == last_.end())
      return last_.insert_or_assign(key, PartialArray(like, count)).first->second;
    tracing::barrier();  // Other items may still be reading it.
    return last->second;
  }

 private:
  int uses_ = 0;
  std::map<std::pair<DType, DType>, PartialArray> last_;
};

/// Gives every member of a team the combination of all their partials.
Partial reduce_team(const Reducer& reducer, Partial partial, const TeamMember& member, const Tuning& tuning,
                    TeamArrays& arrays) {
  const auto combine_among = [&](int items) {
    for (int distance = items / 2; distance > 0; distance /= 2)
      partial = reducer.combine(partial, partial.map([&](const Value& part) { return items_xor(part, distance); }));
  };
  const int span = subgroup_span(tuning);
  combine_among(span);
  if (span == tuning.team) return partial;

  const PartialArray subgroups = arrays.take(partial, tuning.group_size / span);
  subgroups.store(member.item / span, partial, (member.item & (span - 1)) == 0);
  tracing::barrier();
  // Every subgroup redundantly combines the results of all subgroups. If there are many, its items split that work.
  const int count = tuning.team / span;
  const int sharers = count > 4 ? std::min(count, span) : 1;
  const Value first = (member.item - member.rank) / span + (member.item & (sharers - 1));
  partial = subgroups.load(first);
  for (int next = sharers; next < count; next += sharers)
    partial = reducer.combine(partial, subgroups.load(first + next));
  combine_among(sharers);
  return partial;
}

/// One of the rows that a team reduces side by side.
struct TeamRow {
  void take_vectors(const Value& position, const Tuning& tuning) {
    points.clear();
    for (int turn = 0; turn < tuning.unroll; ++turn) points.push_back(member.vector(position, turn));
  }

  /// Covers the whole row with points that stay in registers, using as few masks as its size class allows. A GPU has
  /// few predicate registers, and when they run out its compiler waits for the first loads before it issues the last.
  void hold_vectors(const Tuning& tuning) {
    const AxisList axes = member.row.frame().region().axes_of(AxisRole::Row);
    for (int turn = 0; turn < tuning.unroll; ++turn) {
      const Value position = member.rank * member.lanes + turn * member.stride;
      const Point point = tuning.follows_positions ? member.row.at_each(axes, position, member.lanes)
                                                   : member.row.at(axes, position).across(axes.back(), member.lanes);
      // The first half needs no mask: a row that ended within it would be in a smaller size class.
      points.push_back(turn < tuning.unroll / 2 ? point : point.only_if(position < member.range.end));
    }
  }

  void start_pass(const RowPass& pass, const Tuning& tuning) {
    accumulators.clear();
    for (const Reducer& reducer : reducers_of(member.row.frame().region(), pass.reductions))
      accumulators.emplace_back(reducer, reducer.factors() ? 1 : tuning.lanes);
    member.row.prepare(pass.values);
    for (Point& point : points) point.inherit(member.row);
  }

  void end_pass(const Tuning& tuning, TeamArrays& arrays) {
    for (const Accumulator& accumulator : accumulators) {
      const Reducer& reducer = accumulator.reducer();
      member.row.define(reducer.id(), reducer.result(reduce_team(reducer, reducer.fold_lanes(accumulator.get()), member,
                                                                 tuning, arrays)));
    }
  }

  TeamMember member;
  std::vector<Point> points = {};
  std::vector<Accumulator> accumulators = {};
};

void visit_points(std::vector<TeamRow>& rows, const RowPass& pass) {
  for (TeamRow& row : rows) {
    for (Point& point : row.points) point.start_reads(pass.values);
  }
  for (TeamRow& row : rows) {
    for (Point& point : row.points) {
      for (const Accumulator& accumulator : row.accumulators) accumulator.add_masked_elements({&point, 1});
      point.only_if(row.member.has_own_row).store(pass.outputs);
    }
  }
}

void trace_row_groups(const Frame& frame, const Tuning& tuning) {
  const std::vector<RowPass> passes = row_passes(frame.region());
  const TeamMember first(frame, tuning);
  // With several passes the points are kept from one pass to the next, so every value that was loaded or computed stays
  // in registers.
  const bool holds_row = passes.size() > 1;
  const bool avoids_row_masks = tuning.rows > 1 || (holds_row && tuning.team < tuning.group_size);
  std::vector<TeamRow> rows;
  while (std::ssize(rows) < tuning.rows)
    rows.push_back({avoids_row_masks ? first.in_row(static_cast<int>(rows.size())) : first});
  for (TeamRow& row : rows) row.member.row.prepare(passes[0].values);
  if (holds_row) rows[0].hold_vectors(tuning);
  TeamArrays arrays;
  for (const RowPass& pass : passes) {
    for (TeamRow& row : rows) row.start_pass(pass, tuning);
    if (holds_row) {
      visit_points(rows, pass);
    } else {
      tracing::for_range(frame.index(), first.range.begin, first.range.end, first.stride * tuning.unroll,
                         [&](const Value& position) {
                           for (TeamRow& row : rows) row.take_vectors(position, tuning);
                           visit_points(rows, pass);
                         });
    }
    for (TeamRow& row : rows) row.end_pass(tuning, arrays);
  }
  for (const TeamRow& row : rows)
    row.member.row.only_if(row.member.has_own_row & (first.rank == 0)).store(outer_outputs(frame.region()));
}

}  // namespace

std::int64_t max_resident_row(const ir::Target& target) {
  return target.has_groups() ? std::int64_t{target.max_group_size} * max_item_elements : max_cached_row(target);
}

std::int64_t row_chunk_length(const Region& region, const ir::Target& target) {
  const std::int64_t length = region.count_of(AxisRole::Row);
  const bool affects_bits = region.order.affects_bits();
  const bool has_passes = row_passes(region).size() > 1;
  if (has_passes || (affects_bits && length <= max_resident_row(target))) return length;
  // Many groups, so that the last wave of them is a small part of the time.
  const std::int64_t enough_groups = target.has_groups() ? 8192 : 1024;
  const std::int64_t share = region.order.rows * length / enough_groups;
  std::int64_t chunk = round_up(std::clamp<std::int64_t>(share, 8192, target.has_groups() ? 1 << 16 : 1 << 19), 4096);
  // A group then covers 32 rows, so its chunks are shorter.
  if (target.has_groups() && !affects_bits && rows_of_team(region) > 1)
    chunk = round_up(std::clamp<std::int64_t>(share / 16, 2048, 1 << 16), 1024);
  return length <= 2 * chunk ? length : chunk;
}

const SchedulePair row_schedule = {{"reduce rows", configure_row_loops, trace_row_loops},
                                   {"reduce rows", configure_row_groups, trace_row_groups}};

}  // namespace tenure::schedules
