#pragma once

#include "backends/cuda/driver.hpp"
#include "runtime/backend.hpp"

namespace tenure::cuda {

/// Matrix products on one stream. The stream's context must be current at every call, the destructor's too.
class Cublas {
 public:
  /// It takes a while. The constructor does it too.
  static void load();

  explicit Cublas(Driver::Handle stream);

  void matmul(const runtime::MatmulCall& call) const;

 private:
  std::unique_ptr<void, int (*)(void*)> handle_;
};

}  // namespace tenure::cuda
