#include "backends/cuda/cublas.hpp"

#include <complex>

#include "base/dtype.hpp"
#include "base/error.hpp"

namespace tenure::cuda {

using runtime::Address;

/// Each member is the function whose name is `cublas` followed by the member's. They return 0 for success.
struct CublasApi {
  static constexpr int not_initialized = 1;
  static constexpr int allocation_failed = 3;
  static constexpr int compute_float32 = 68;
  static constexpr int compute_float64 = 70;
  static constexpr int default_algorithm = -1;
  /// Without it, cuBLAS may add up the chunks of a product in the dtype of a 16-bit result.
  static constexpr int disallow_reduced_precision_reduction = 16;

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
  int (*SetMathMode)(void* handle, int mode) = library["cublasSetMathMode"];
  int (*GemmStridedBatchedEx)(void* handle, int transpose_a, int transpose_b, int m, int n, int k, const void* alpha,
                              Address a, int a_type, int lda, long long stride_a, Address b, int b_type, int ldb,
                              long long stride_b, const void* beta, Address c, int c_type, int ldc, long long stride_c,
                              int batch, int compute_type, int algorithm) = library["cublasGemmStridedBatchedEx"];
};

namespace {

/// A `cudaDataType`.
int data_type(DType dtype) { return dtype == float32 ? 0 : dtype == float64 ? 1 : dtype == float16 ? 2 : 14; }

/// cuBLAS is column-major, so it sees the transposes, and `(a @ b).T` is `b.T @ a.T`. It sums in `Sum`.
template <class Sum>
void multiply(const CublasApi& api, int compute_type, void* handle, const runtime::MatmulCall& call) {
  const Sum one = 1;
  const Sum zero = 0;
  const auto narrow = [](std::int64_t size) { return static_cast<int>(size); };
  const int type = data_type(call.dtype);
  api.check(api.GemmStridedBatchedEx(
      handle, call.b.transposed ? 1 : 0, call.a.transposed ? 1 : 0, narrow(call.n), narrow(call.m), narrow(call.k),
      &one, call.b.address, type, narrow(call.b.leading_stride), call.b.batch_stride, call.a.address, type,
      narrow(call.a.leading_stride), call.a.batch_stride, &zero, call.result, data_type(call.result_dtype),
      narrow(call.n), call.m * call.n, narrow(call.batch), compute_type, CublasApi::default_algorithm));
}

}  // namespace

std::shared_ptr<const CublasApi> load_cublas(const std::string& path, int architecture) {
  CublasApi api{VendorLibrary(path)};
  return api.knows(architecture) ? std::make_shared<const CublasApi>(std::move(api)) : nullptr;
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
  api.check(api.SetMathMode(handle, CublasApi::disallow_reduced_precision_reduction));
}

void Cublas::matmul(const runtime::MatmulCall& call) const {
  if (call.dtype == float64) return multiply<double>(api_, CublasApi::compute_float64, handle_.get(), call);
  multiply<float>(api_, CublasApi::compute_float32, handle_.get(), call);
}

void Cublas::trsm(const runtime::RoutineCall& routine) const {
  using Solve = int (*)(void* handle, int side, int fill, int transpose, int is_unit, int m, int n, const void* alpha,
                        Address a, int lda, Address b, int ldb);
  const runtime::TriangularCall call(routine);
  const Solve solve = api_.library[formatted("cublas{}trsm_v2", runtime::blas_letter(call.dtype))];
  const std::complex<float> single_one = 1;
  const std::complex<double> double_one = 1;
  const void* one = part_dtype(call.dtype) == float32 ? static_cast<const void*>(&single_one) : &double_one;
  for (std::int64_t entry = 0; entry < call.batch; ++entry) {
    api_.check(solve(handle_.get(), 0, call.is_stored_lower ? 0 : 1, call.is_transposed ? 1 : 0, call.is_unit ? 1 : 0,
                     call.size, call.columns, one, call.triangle_of(entry), call.leading_stride,
                     routine.address_of(2, entry), call.size));
  }
}

}  // namespace tenure::cuda
