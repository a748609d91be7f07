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
  kernel = math::swap_float_atomics(math::represent(kernel, target), target);
  if (!target.has_groups() && needs_item_loops(kernel))
    kernel = loop_over_items(ir::simplify(ir::scalarize_fully(kernel)), target);
  // Scalarise before expanding the functions, so that each lane branches to a function's slow path on its own.
  if (target.vector_bytes == 0) kernel = ir::scalarize(kernel);
  kernel = ir::simplify(math::expand(ir::simplify(kernel), target));
  if (!target.exact_division) kernel = ir::simplify(math::correct_divisions(kernel, target));
  if (target.has_groups()) kernel = ir::simplify(ir::share_indices(kernel));
  ir::verify(kernel);
  return kernel;
}

}  // namespace tenure::lowering
