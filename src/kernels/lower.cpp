#include "kernels/lower.hpp"

#include "ir/passes.hpp"
#include "math/division.hpp"
#include "math/expand.hpp"
#include "math/represent.hpp"

namespace tenure::kernels {

ir::Kernel lower(ir::Kernel kernel, const ir::Target& target) {
  ir::verify(kernel);
  kernel = math::represent(kernel, target);
  // Before the expansion, so that each lane takes the slow path of a function on its own.
  if (target.vector_bytes == 0) kernel = ir::scalarize(kernel);
  kernel = ir::simplify(math::expand(ir::simplify(kernel), target));
  if (!target.exact_division) kernel = ir::simplify(math::correct_divisions(kernel, target));
  ir::verify(kernel);
  return kernel;
}

}  // namespace tenure::kernels
