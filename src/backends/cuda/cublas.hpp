#pragma once

#include <atomic>
#include <mutex>

#include "backends/cuda/driver.hpp"
#include "runtime/backend.hpp"

// Takes a floating matmul on device memory, and queues it with cuBLAS, if that is installed.

namespace tenure::cuda {

struct CublasApi;

/// Looks for a cuBLAS that suits a driver and a GPU, once, since loading it takes over 100 ms. Thread-safe.
class CublasLoader {
 public:
  CublasLoader(int driver_version, int architecture) : driver_version_(driver_version), architecture_(architecture) {}

  /// Null if none can be loaded.
  const CublasApi* get();

 private:
  int driver_version_;
  int architecture_;
  std::timed_mutex mutex_;
  std::atomic<bool> has_looked_ = false;
  std::shared_ptr<const CublasApi> api_;
};

/// Matrix products on one stream. The stream's context must be current at every call, the destructor's too.
class Cublas {
 public:
  Cublas(const CublasApi& api, Driver::Handle stream);

  void matmul(const runtime::MatmulCall& call) const;

 private:
  const CublasApi& api_;
  std::unique_ptr<void, int (*)(void*)> handle_;
};

}  // namespace tenure::cuda
