#include "library/linalg/vendor.hpp"

#include <algorithm>

namespace tenure::linalg {

bool suits_routine(std::string_view name, const Tensor& a) {
  // The libraries count their workspaces in 32 bits. One holds up to four matrices, or up to 64 rows or columns.
  constexpr std::int64_t max_elements = std::int64_t{1} << 29;
  constexpr std::int64_t max_side = std::int64_t{1} << 25;
  if (rows_of(a) * columns_of(a) >= max_elements || std::max(rows_of(a), columns_of(a)) >= max_side) return false;
  // A GPU runs a blocked algorithm for all matrices at once, which a routine takes about this many columns to make up
  // for.
  constexpr std::int64_t columns_per_matrix = 128;
  runtime::Context& context = core::context_of(a);
  const std::int64_t side = std::min(rows_of(a), columns_of(a));
  const bool is_faster = context.properties().is_host ||
                         (side > block_side(a) && element_count(batch_of(a)) <= ceil_div(side, columns_per_matrix));
  return is_faster && context.backend().has_routine(name, a.dtype());
}

bool prefers_routines(const Problem& problem, const Tensor& a) {
  // The CPU's kernel has a matrix in each lane, so it gains nothing on one or two, and has to be compiled.
  const bool is_iterative = problem.kind == Problem::Kind::Eigh || problem.kind == Problem::Kind::Svd;
  return core::context_of(a).properties().is_host && element_count(batch_of(a)) <= 2 &&
         (is_iterative || std::max(problem.rows, problem.columns) > schedules::linalg::max_unrolled_side) &&
         suits_routine(routine::getrf, a);
}

Tensors run_routine(std::string_view name, std::uint32_t flags, const Tensor& a, const Tensors& others,
                    const std::vector<schedules::Composite::Result>& entries) {
  const std::int64_t count = a.shape()[0];
  Tensors inputs = {copy_of(matrix_transpose(a))};
  inputs.insert(inputs.end(), others.begin(), others.end());
  std::vector<schedules::Composite::Result> wanted = {{a.dtype(), inputs[0].shape(), 0}};
  for (const auto& [dtype, shape, start] : entries)
    wanted.push_back({dtype, shape.size() == 2 ? Shape{count, shape[1], shape[0]} : joined_axes({count}, shape)});
  Tensors results = run(std::make_shared<const schedules::linalg::Routine>(name, flags, std::move(wanted)), inputs);
  for (Tensor& result : results) result = result.ndim() == 3 ? matrix_transpose(result) : result;
  return results;
}

}  // namespace tenure::linalg
