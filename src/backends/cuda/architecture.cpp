#include "backends/cuda/architecture.hpp"

#include "base/error.hpp"

namespace tenure::cuda {

void check_architecture(std::string_view gpu_name, int architecture) {
  if (architecture >= oldest_architecture) return;
  fail<DeviceError>("the {} has compute capability {}.{}, and Tenure needs {}.{} or later", gpu_name, architecture / 10,
                    architecture % 10, oldest_architecture / 10, oldest_architecture % 10);
}

std::string_view ptx_header(int architecture) {
  // From 7.0 on, the threads of a warp are scheduled independently. 8.0 has the minimum and maximum that keep a NaN.
  if (architecture >= 80) return ".version 7.0\n.target sm_80\n.address_size 64\n";
  if (architecture >= 70) return ".version 7.0\n.target sm_70\n.address_size 64\n";
  return ".version 7.0\n.target sm_61\n.address_size 64\n";
}

}  // namespace tenure::cuda
