#include "compiler/lowering/lower.hpp"

#include "compiler/ir/passes.hpp"
#include "compiler/lowering/item_loops.hpp"
#include "compiler/math/division.hpp"
#include "compiler/math/expand.hpp"
#include "compiler/math/float_atomics.hpp"
#include "compiler/math/represent.hpp"

namespace tenure::lowering {

ir::Kernel lower(ir::Kernel kernel, const ir::Target& target) {
  ir::verify(kernel);
  const bool has_item_loops = !target.has_groups() && needs_item_loops(kernel);
  // The lanes of the CPU's vectors are then the items, and an item's own vectors become scalars.
  ir::Target item_target = target;
  if (has_item_loops) item_target.vector_bytes = 0;
  kernel = math::swap_float_atomics(math::represent(kernel, item_target), target);
  if (has_item_loops) kernel = loop_over_items(ir::simplify(ir::scalarize_fully(kernel)), target);
  // Scalarise before expanding the functions, so that each lane branches to a function's slow path on its own. But the
  // circular functions have so long a slow path that the lanes share one copy of it.
  if (target.vector_bytes == 0) {
    const auto is_not_circular = [](ir::Op op) { return op != ir::Op::Sin && op != ir::Op::Cos && op != ir::Op::Tan; };
    if (!target.limits_loops) kernel = math::expand(kernel, target, is_not_circular);
    kernel = ir::scalarize(kernel);
  }
  kernel = ir::simplify(math::expand(ir::simplify(kernel), target));
  if (!target.exact_division) kernel = ir::simplify(math::correct_divisions(kernel, target));
  if (!target.optimizes_loops) kernel = ir::unroll_loops(kernel);
  if (target.has_groups()) kernel = ir::simplify(ir::share_indices(kernel));
  if (!target.optimizes_loops) kernel = ir::simplify(ir::rotate_loops(kernel));
  ir::verify(kernel);
  return kernel;
}

}  // namespace tenure::lowering
