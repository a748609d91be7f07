#include "engine/fusion/index_checks.hpp"

#include <algorithm>
#include <span>

#include "engine/graph/deferred_check.hpp"

namespace tenure::engine {
namespace {

using schedules::Access;
using schedules::AccessKind;
using schedules::AxisRole;
using schedules::Expr;
using schedules::ExprId;
using schedules::ExprKind;
using schedules::Region;

static_assert(graph::DeferredCheck::none == ir::skipped_offset);

bool has_expr(const Region& region, const auto& is_wanted) { return std::ranges::any_of(region.exprs, is_wanted); }

/// The normalised region, if it is the check of one run of indices.
std::optional<Region> as_check(const Region& given) {
  if (given.outputs.size() != 1) return std::nullopt;
  const Expr& largest = given.exprs[given.outputs[0].expr];
  if (!largest.reduces_row() || given.exprs[largest.operands[0]].op != ir::Op::BadIndex) return std::nullopt;
  Region region = schedules::normalize(given);
  const auto is_loop_or_gather = [&](const Expr& expr) {
    return expr.kind == ExprKind::Gather || (expr.kind > ExprKind::Apply && &expr != &region.exprs.back());
  };
  const Expr& limit = region.exprs[region.exprs[region.exprs.back().operands[0]].operands[1]];
  if (region.axes.size() != 2 || region.axes[0].extent != 1 || has_expr(region, is_loop_or_gather) ||
      limit.kind != ExprKind::Scalar)
    return std::nullopt;
  return region;
}

/// What a check gives for a valid index. `limit` is the extent that the indices are checked against.
ExprId add_passed(Region& region, ExprId zero, ExprId limit) {
  return region.add({.kind = ExprKind::Apply, .dtype = int64, .operands = {zero, limit}, .op = ir::Op::BadIndex});
}

/// A position that does not move.
ExprId add_zero(Region& region) { return region.add_value_of({AccessKind::Position, int64}); }

/// The map with the check as a further output. Nothing unless it makes all the reads that the check makes.
std::optional<Region> with_check(Region map, const Region& check) {
  if (map.axes.size() != 1 || map.axes[0].extent != check.axes[1].extent) return std::nullopt;
  std::vector<ExprId> renamed;
  for (Expr expr : std::span(check.exprs).first(check.exprs.size() - 1)) {
    if (expr.kind != ExprKind::Access) {
      for (ExprId& operand : expr.operands) operand = renamed[operand];
      renamed.push_back(map.add(std::move(expr)));
      continue;
    }
    const Access& wanted = check.accesses[expr.source];
    const auto same = std::ranges::find_if(map.exprs, [&](const Expr& own) {
      if (own.kind != ExprKind::Access) return false;
      const Access& access = map.accesses[own.source];
      return access.kind == wanted.kind && access.slot == wanted.slot && access.offset_slot == wanted.offset_slot &&
             access.layout.offset == wanted.layout.offset && access.layout.stride(0) == wanted.layout.stride(1);
    });
    if (same == map.exprs.end()) return std::nullopt;
    renamed.push_back(static_cast<ExprId>(same - map.exprs.begin()));
  }
  const ExprId bad = renamed[check.exprs.back().operands[0]];
  const ExprId zero = add_zero(map);
  const ExprId passed = add_passed(map, zero, map.exprs[bad].operands[1]);
  const ExprId is_valid = map.add({.dtype = bool_, .operands = {bad, passed}, .op = ir::Op::Equal});
  const ExprId offset = map.add({.dtype = int64, .operands = {is_valid, passed, zero}, .op = ir::Op::Select});
  map.add_output(map.add({.kind = ExprKind::Scatter, .dtype = int64, .operands = {bad, offset}, .op = ir::Op::Maximum}),
                 {}, check.accesses[check.outputs[0].access].slot);
  return map;
}

Region reset_of(const Region& check) {
  Region region;
  region.axes.emplace_back();
  const ExprId limit = region.add(check.exprs[check.exprs[check.exprs.back().operands[0]].operands[1]]);
  region.add_output(add_passed(region, add_zero(region), limit), {}, check.accesses[check.outputs[0].access].slot);
  return region;
}

}  // namespace

FoldedChecks fold_index_checks(const Fusion& fusion, std::vector<Region>& regions, const std::vector<bool>& is_plain,
                               const ir::Target& target) {
  FoldedChecks folded{.resets = {}, .is_folded = std::vector<bool>(regions.size())};
  if (!target.has_groups() || !target.int64_atomics) return folded;
  const auto picks = [](const Expr& expr) { return expr.kind == ExprKind::Gather || expr.kind == ExprKind::Scatter; };
  for (std::size_t kernel = 0; kernel < regions.size(); ++kernel) {
    const auto needs_it = [&](const FusedKernel& other) { return std::ranges::count(other.needs, kernel) > 0; };
    const std::optional<Region> check = is_plain[kernel] ? as_check(regions[kernel]) : std::nullopt;
    if (!check || std::ranges::any_of(fusion.kernels, needs_it)) continue;
    for (std::size_t user = 0; user < regions.size() && !folded.is_folded[kernel]; ++user) {
      const Region& region = regions[user];
      if (!is_plain[user] || !has_expr(region, picks) ||
          std::ranges::count(region.axes, AxisRole::Outer, &schedules::Axis::role) != std::ssize(region.axes))
        continue;
      std::optional<Region> both = with_check(schedules::normalize(region), *check);
      if (!both) continue;
      regions[user] = std::move(*both);
      folded.resets.emplace(user, reset_of(*check));
      folded.is_folded[kernel] = true;
    }
  }
  return folded;
}

}  // namespace tenure::engine
