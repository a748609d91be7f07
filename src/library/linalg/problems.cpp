#include "library/linalg/problems.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "library/linalg/large.hpp"
#include "library/linalg/streamed.hpp"
#include "library/linalg/tall.hpp"
#include "library/linalg/vendor.hpp"

namespace tenure::linalg {
namespace {

using Kind = Problem::Kind;

bool has_right_side(Kind kind) { return kind == Kind::Solve || kind == Kind::Substitute; }

Problem problem_of(Kind kind, const Tensors& inputs, std::int64_t width, Triangle triangle) {
  const Tensor& a = inputs[0];
  if (has_right_side(kind) || kind == Kind::Inverse) width = columns_of(inputs.back());
  return {kind, a.dtype(), rows_of(a), columns_of(a), width, triangle};
}

bool fits_on_chip(Problem problem, const ir::Target& target) {
  if (has_right_side(problem.kind)) problem.width = std::min<std::int64_t>(problem.width, target.on_chip_side);
  return problem.fits(target);
}

/// Takes the right-hand sides in sets of as many as the kernel does, as a further axis of the batch.
Tensors in_sets_of_columns(Kind kind, const Tensor& a, const Tensor& b, Triangle triangle) {
  const std::int64_t count = columns_of(b);
  const std::int64_t side = kernel_target(a).on_chip_side;
  const std::int64_t padded = round_up(count, side);
  const Shape batch = joined_axes(batch_of(a), {padded / side});
  Tensor sides = matrix_transpose(b);
  if (padded != count)
    sides = ops::take_unchecked(sides, minimum(ops::count_up(padded, b), count - 1), b.shape().size() - 2);
  const Tensors results = compute_on_chip(
      kind,
      {with_batch(expand_dims(a, -3), batch), matrix_transpose(reshape(sides, joined_axes(batch, {side, rows_of(b)})))},
      0, triangle);
  return {part(matrix_transpose(reshape(matrix_transpose(results[0]), sides.shape())), slice(0, count)),
          results[1].index({ellipsis, 0})};
}

}  // namespace

Tensors run(const std::shared_ptr<const schedules::Composite>& composite, const Tensors& inputs) {
  std::vector<graph::NodePtr> nodes(inputs.size());
  std::ranges::transform(inputs, nodes.begin(), core::node_of);
  nodes = engine::record_results(composite, std::move(nodes), core::context_of(inputs[0]), nullptr, nullptr);
  engine::evaluate_if_small(nodes);
  Tensors results;
  results.reserve(nodes.size());
  for (graph::NodePtr& node : nodes) results.push_back(core::wrap(std::move(node)));
  return results;
}

Tensors run_packed(const std::shared_ptr<const schedules::Composite>& composite, const Tensors& inputs) {
  Tensors packed;
  packed.reserve(inputs.size());
  for (const Tensor& input : inputs) {
    const bool is_written = packed.empty() && composite->results[0].start;
    packed.push_back(is_written ? copy_of(input) : contiguous(input));
  }
  return run(composite, packed);
}

ir::Target kernel_target(const Tensor& x) {
  runtime::Context& context = core::context_of(x);
  return context.properties().runs_kernels ? context.target() : ir::lockstep_target();
}

std::int64_t block_side(const Tensor& x) {
  const ir::Target target = kernel_target(x);
  std::int64_t side = target.on_chip_side;
  while (!fits_on_chip({Kind::Substitute, x.dtype(), side, side, target.on_chip_side}, target)) side /= 2;
  return side;
}

Tensors compute_on_chip(Kind kind, const Tensors& inputs, std::int64_t width, Triangle triangle) {
  const Problem problem = problem_of(kind, inputs, width, triangle);
  if (has_right_side(kind) && problem.width > kernel_target(inputs[0]).on_chip_side)
    return in_sets_of_columns(kind, inputs[0], inputs[1], triangle);
  return run(std::make_shared<const schedules::linalg::OnChip>(problem, batch_of(inputs[0])), inputs);
}

Tensors compute(Kind kind, const Tensors& inputs, std::int64_t width, Triangle triangle) {
  const Tensor& a = inputs[0];
  const Problem problem = problem_of(kind, inputs, width, triangle);
  const Shape batch = batch_of(a);
  const std::string_view name = problem.name();
  if (std::ranges::any_of(inputs, is_streamed)) {
    if (element_count(batch) > 1) {
      return matrix_by_matrix(name, inputs, entry_results(problem),
                              [=](const Tensors& some) { return compute(kind, some, width, triangle); });
    }
    if (std::optional<Tensors> results = by_blocks_of_rows(problem, a)) return *std::move(results);
    hold(name, inputs);
  }
  if (fits_on_chip(problem, kernel_target(a)) && !prefers_routines(problem, a))
    return compute_on_chip(kind, inputs, width, triangle);

  Tensors flat;
  for (const Tensor& input : inputs)
    flat.push_back(reshape(input, {element_count(batch), rows_of(input), columns_of(input)}));
  Tensors results = compute_large(problem, flat);
  const std::vector<schedules::Composite::Result> entries = entry_results(problem);
  for (std::size_t at = 0; at < results.size(); ++at)
    results[at] = reshape(results[at], joined_axes(batch, entries[at].shape));
  return results;
}

}  // namespace tenure::linalg
