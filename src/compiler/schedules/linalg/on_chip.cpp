// Chooses how many items share a small matrix, and spreads a batch over the device.
#include "compiler/schedules/linalg/on_chip.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "compiler/schedules/linalg/small_programs.hpp"

namespace tenure::schedules::linalg {
namespace {

using Kind = Problem::Kind;

std::int64_t longest_side(const Problem& problem) { return std::max({problem.rows, problem.columns, problem.width}); }

double operations_of(const Problem& problem) {
  const std::int64_t sweeps = problem.kind == Kind::Eigh || problem.kind == Kind::Svd ? 40 : 1;
  return static_cast<double>(2 * sweeps * problem.rows * problem.columns * std::max(problem.columns, problem.width) *
                             part_count(problem.dtype) * part_count(problem.dtype));
}

Team::Shape team_for(const Problem& problem, const ir::Target& target) {
  Team::Shape team{.is_unrolled = longest_side(problem) <= max_unrolled_side};
  if (!target.has_groups()) {
    team.lanes = target.vector_bytes / static_cast<int>(itemsize(part_dtype(problem.dtype)));
    return team;
  }
  if (team.is_unrolled) {
    team.count = std::min(128, target.max_group_size);
    return team;
  }
  // An item takes a row or a column; in Jacobi's methods, half of a pair of columns.
  constexpr int min_group_size = 32;
  const auto side = static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(longest_side(problem))));
  const int size = std::min(side, target.on_chip_side);
  const bool has_pairs = problem.kind == Kind::Eigh || problem.kind == Kind::Svd;
  if (has_pairs || problem.kind == Kind::Qr) {
    const std::int64_t lines = has_pairs ? ceil_div(problem.columns, 2) : std::max(problem.columns, problem.width);
    team.width =
        std::clamp(size / static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(lines))), 1, target.subgroup_size);
  }
  team.height = size / team.width;
  team.count = std::max(std::max(min_group_size, target.subgroup_size) / size, 1);
  team.loads_in_flight = target.overlaps_loads ? 4 : 1;
  return team;
}

/// On the CPU, a task takes so many vectors of matrices that calling it costs little.
std::int64_t turns_in_task(const Problem& problem, const ir::Target& target) {
  return target.has_groups()
             ? 1
             : std::clamp<std::int64_t>(static_cast<std::int64_t>(16384 / operations_of(problem)), 1, 64);
}

}  // namespace

bool Problem::fits(const ir::Target& target) const {
  const std::int64_t side = target.on_chip_side;
  // For the exchanges between subgroups.
  constexpr std::int64_t spare_bytes = 1024;
  return std::min(rows, columns) <= side && rows * std::max(columns, width) <= side * side &&
         on_chip_bytes(*this, team_for(*this, target)) + spare_bytes <=
             std::max(target.shared_bytes, target.extended_shared_bytes);
}

OnChip::OnChip(const Problem& problem, const Shape& batch) : problem_(problem) {
  batch_rank = batch.size();
  for (const Result& result : entry_results(problem)) {
    Shape shape = batch;
    for (const std::int64_t extent : result.shape) shape.push_back(extent);
    results.push_back({result.dtype, shape});
  }
}

std::string_view Problem::name() const {
  constexpr std::array names = {"cholesky",         "lu_factor", "det",  "inv", "solve",
                                "solve_triangular", "qr",        "eigh", "svd"};
  return names.at(static_cast<std::size_t>(kind));
}

void OnChip::add_attributes(KeyBuilder& key) const {
  key.add(problem_.dtype, problem_.rows, problem_.columns, problem_.width, problem_.triangle.is_lower,
          problem_.triangle.is_unit);
}

BatchedComposite::Grid OnChip::grid(const ir::Target& target) const {
  const Team::Shape team = team_for(problem_, target);
  return {team.group_size(), std::int64_t{team.count} * team.lanes * turns_in_task(problem_, target), team.is_unrolled,
          operations_of(problem_)};
}

std::function<void(BatchFrames&)> OnChip::body() const {
  return [problem = problem_](BatchFrames& frames) {
    const ir::Target& target = tracing::current_target();
    const Team team(team_for(problem, target));
    const int lanes = team.shape().lanes;
    const std::int64_t entries = std::int64_t{team.shape().count} * lanes * turns_in_task(problem, target);
    const Value first = tracing::group_id(frames.index()) * entries;
    const auto run = [&](const Value& entry) { trace_small_problem(problem, team, frames.entry(entry, lanes)); };
    if (target.has_groups()) return run(first + convert(team.number(), frames.index()));
    tracing::for_range(frames.index(), first, lesser(first + entries, frames.entry_count()), lanes, run);
  };
}

}  // namespace tenure::schedules::linalg
