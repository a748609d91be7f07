#include "kernels/lower.hpp"

#include "ir/passes.hpp"
#include "kernels/item_loops.hpp"
#include "math/division.hpp"
#include "math/expand.hpp"
#include "math/float_atomics.hpp"
#include "math/represent.hpp"

namespace tenure::kernels {

ir::Kernel lower(ir::Kernel kernel, const ir::Target& target) {
  ir::verify(kernel);
  kernel = math::swap_float_atomics(math::represent(kernel, target), target);
  if (!target.has_groups() && needs_item_loops(kernel))
    kernel = loop_over_items(ir::simplify(ir::scalarize_fully(kernel)), target);
  // Before the expansion, so that each lane takes the slow path of a function on its own.
  if (target.vector_bytes == 0) kernel = ir::scalarize(kernel);
  kernel = ir::simplify(math::expand(ir::simplify(kernel), target));
  if (!target.exact_division) kernel = ir::simplify(math::correct_divisions(kernel, target));
  if (target.has_groups()) kernel = ir::simplify(ir::share_indices(kernel));
  ir::verify(kernel);
  return kernel;
}

}  // namespace tenure::kernels
