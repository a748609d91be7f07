#pragma once

#include "backends/cuda/driver.hpp"
#include "runtime/backend.hpp"

namespace tenure::cuda {

/// Matrix products on one stream. The stream's context must be current at every call, the destructor's too.
class Cublas {
 public:
  /// Loads cuBLAS, which takes a while.
  explicit Cublas(Driver::Handle stream);

  void matmul(const runtime::MatmulCall& call) const;

 private:
  std::unique_ptr<void, int (*)(void*)> handle_;
};

}  // namespace tenure::cuda
