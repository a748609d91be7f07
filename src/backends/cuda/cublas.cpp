#include "backends/cuda/cublas.hpp"

#include <algorithm>

#include "backends/cuda/toolkit.hpp"
#include "base/error.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::cuda {

using runtime::Address;

template <class T>
using Gemm = int (*)(void* handle, int transpose_a, int transpose_b, int m, int n, int k, const T* alpha, Address a,
                     int lda, long long stride_a, Address b, int ldb, long long stride_b, const T* beta, Address c,
                     int ldc, long long stride_c, int batch);

/// Each member is the function whose name is `cublas` followed by the member's. They return 0 for success.
struct CublasApi {
  static constexpr int not_initialized = 1;
  static constexpr int allocation_failed = 3;

  void check(int status) const {
    if (status == allocation_failed) fail<MemoryError>("cuda: cuBLAS is out of memory");
    if (status != 0) fail<DeviceError>("cuda: cuBLAS failed: {}", GetStatusString(status));
  }

  /// A release from before the GPU's has no code for it, or only slow code. Blackwell's is 12.8.
  bool knows(int architecture) const {
    int major = 0;
    int minor = 0;
    check(GetProperty(0, &major));
    check(GetProperty(1, &minor));
    return architecture < 100 || major > 12 || minor >= 8;
  }

  VendorLibrary library;

  /// Property 0 is the major version, and 1 the minor.
  int (*GetProperty)(int property, int* value) = library["cublasGetProperty"];
  const char* (*GetStatusString)(int status) = library["cublasGetStatusString"];
  int (*Create)(void** handle) = library["cublasCreate_v2"];
  int (*Destroy)(void* handle) = library["cublasDestroy_v2"];
  int (*SetStream)(void* handle, Driver::Handle stream) = library["cublasSetStream_v2"];
  Gemm<float> SgemmStridedBatched = library["cublasSgemmStridedBatched"];
  Gemm<double> DgemmStridedBatched = library["cublasDgemmStridedBatched"];
};

namespace {

/// cuBLAS is column-major, so it sees the transposes, and `(a @ b).T` is `b.T @ a.T`.
template <class T>
void multiply(const CublasApi& api, Gemm<T> gemm, void* handle, const runtime::MatmulCall& call) {
  constexpr std::int64_t max_batch = 1 << 30;
  const T one = 1;
  const T zero = 0;
  const auto at = [](Address start, std::int64_t elements) {
    return start + static_cast<Address>(elements) * sizeof(T);
  };
  const std::int64_t result_stride = call.m * call.n;
  for (std::int64_t first = 0; first < call.batch; first += max_batch) {
    api.check(gemm(
        handle, call.b.transposed ? 1 : 0, call.a.transposed ? 1 : 0, static_cast<int>(call.n),
        static_cast<int>(call.m), static_cast<int>(call.k), &one, at(call.b.address, first * call.b.batch_stride),
        static_cast<int>(call.b.leading_stride), call.b.batch_stride, at(call.a.address, first * call.a.batch_stride),
        static_cast<int>(call.a.leading_stride), call.a.batch_stride, &zero, at(call.result, first * result_stride),
        static_cast<int>(call.n), result_stride, static_cast<int>(std::min(max_batch, call.batch - first))));
  }
}

}  // namespace

const CublasApi* CublasLoader::get() {
  if (has_looked_.load(std::memory_order_acquire)) return api_.get();
  const runtime::InterruptibleLock lock(mutex_);
  if (has_looked_) return api_.get();
  runtime::may_block();
  const runtime::DriverCall call;
  for (const std::string& candidate : toolkit_candidates("cublas", driver_version_, architecture_)) {
    try {
      CublasApi api{VendorLibrary(candidate)};
      if (!api.knows(architecture_)) continue;
      api_ = std::make_shared<const CublasApi>(std::move(api));
      break;
    } catch (const DeviceError&) {
      // It is absent or incomplete. If all are, Tenure's own kernel multiplies.
    }
  }
  has_looked_.store(true, std::memory_order_release);
  return api_.get();
}

// A new handle uses neither TF32 nor atomics, so `float32` has its full precision and results are reproducible.
Cublas::Cublas(const CublasApi& api, Driver::Handle stream) : api_(api), handle_(nullptr, api.Destroy) {
  void* handle = nullptr;
  const int status = api.Create(&handle);
  // The context is known to work, so this status means that the device's memory is full. The caller then frees what it
  // can.
  if (status == CublasApi::not_initialized)
    fail<MemoryError>("cuda: cuBLAS could not start, most likely for lack of memory");
  api.check(status);
  handle_.reset(handle);
  api.check(api.SetStream(handle, stream));
}

void Cublas::matmul(const runtime::MatmulCall& call) const {
  if (call.dtype == float32) {
    multiply(api_, api_.SgemmStridedBatched, handle_.get(), call);
  } else {
    multiply(api_, api_.DgemmStridedBatched, handle_.get(), call);
  }
}

}  // namespace tenure::cuda
