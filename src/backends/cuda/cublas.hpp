#pragma once

#include "backends/cuda/driver.hpp"
#include "runtime/backend.hpp"

// Takes a floating matmul on device memory, and queues it with cuBLAS, which is loaded at run time.

namespace tenure::cuda {

/// Matrix products on one stream. The stream's context must be current at every call, the destructor's too.
class Cublas {
 public:
  /// Loads the library, which is slow. The constructor also does so if needed.
  static void load();

  explicit Cublas(Driver::Handle stream);

  void matmul(const runtime::MatmulCall& call) const;

 private:
  std::unique_ptr<void, int (*)(void*)> handle_;
};

}  // namespace tenure::cuda
