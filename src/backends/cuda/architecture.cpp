#include "backends/cuda/architecture.hpp"

#include <algorithm>
#include "base/error.hpp"

namespace tenure::cuda {

void check_architecture(std::string_view gpu_name, int architecture) {
  if (architecture >= oldest_architecture) return;
  fail<DeviceError>("the {} has compute capability {}.{}, and Tenure needs {}.{} or later", gpu_name, architecture / 10,
                    architecture % 10, oldest_architecture / 10, oldest_architecture % 10);
}

std::string_view ptx_header(int architecture, const ir::Kernel& kernel) {
  const auto multiplies_doubles = [](const ir::Instruction& each) {
    return each.op == ir::Op::MultiplyFragments && each.type.dtype == float64;
  };
  if (std::ranges::count(kernel.code, ir::Op::StartProduct, &ir::Instruction::op) > 0)
    return ".version 8.0\n.target sm_90a\n.address_size 64\n";
  if (std::ranges::any_of(kernel.code, multiplies_doubles)) return ".version 8.0\n.target sm_90\n.address_size 64\n";
  // From 7.0 on, the threads of a warp are scheduled independently. 8.0 has the minimum and maximum that keep a NaN.
  if (architecture >= 80) return ".version 7.0\n.target sm_80\n.address_size 64\n";
  if (architecture >= 70) return ".version 7.0\n.target sm_70\n.address_size 64\n";
  return ".version 7.0\n.target sm_61\n.address_size 64\n";
}

}  // namespace tenure::cuda
