#pragma once

#include <memory>

#include "backends/cuda/driver.hpp"
#include "runtime/backend.hpp"

// Takes a floating matmul or a triangular solve on device memory, and queues it with cuBLAS, if that is installed.

namespace tenure::cuda {

struct CublasApi;

/// Null if that version does not know the GPU. Throws DeviceError if it cannot be loaded.
std::shared_ptr<const CublasApi> load_cublas(const std::string& path, int architecture);

/// cuBLAS on one stream. The stream's context must be current at every call, the destructor's too.
class Cublas {
 public:
  Cublas(const CublasApi& api, Driver::Handle stream);

  void matmul(const runtime::MatmulCall& call) const;
  void trsm(const runtime::RoutineCall& routine) const;

 private:
  const CublasApi& api_;
  std::unique_ptr<void, int (*)(void*)> handle_;
};

}  // namespace tenure::cuda
