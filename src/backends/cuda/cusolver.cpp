#include "backends/cuda/cusolver.hpp"

#include <algorithm>
#include <array>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "compiler/schedules/linalg/routines.hpp"

namespace tenure::cuda {

struct CusolverApi {
  static void check(int status) {
    constexpr int not_initialized = 1;
    constexpr int allocation_failed = 2;
    // The context is known to work, so a failure to start means that the device's memory is full too.
    if (status == not_initialized || status == allocation_failed) fail<MemoryError>("cuda: cuSOLVER is out of memory");
    if (status != 0) fail<DeviceError>("cuda: cuSOLVER failed with status {}", status);
  }

  VendorLibrary library;

  /// Property 0 is the major version, and 1 the minor.
  int (*GetProperty)(int property, int* value) = library["cusolverGetProperty"];
  int (*Create)(void** handle) = library["cusolverDnCreate"];
  int (*Destroy)(void* handle) = library["cusolverDnDestroy"];
  int (*SetStream)(void* handle, Driver::Handle stream) = library["cusolverDnSetStream"];
};

namespace {

namespace routine = schedules::linalg::routine;

/// One call of a routine. Each function takes a handle, and has a second form that gives the elements of its workspace.
class SolverCall {
 public:
  SolverCall(const CusolverApi& api, void* handle, const runtime::RoutineCall& call)
      : api_(api), handle_(handle), call_(call) {}

  int workspace_size() const {
    int size = 0;
    const runtime::Address none = 0;
    if (call_.name == routine::potrf) {
      invoke("_bufferSize", lower, n_, none, m_, &size);
    } else if (call_.name == routine::orgqr) {
      invoke("_bufferSize", m_, n_, reflector_count(), none, m_, none, &size);
    } else if (call_.name == routine::syevd) {
      invoke("_bufferSize", job(), lower, n_, none, m_, none, &size);
    } else {
      invoke("_bufferSize", m_, n_, none, m_, &size);
    }
    return size;
  }

  void run(std::int64_t entry) const {
    const auto at = [&](std::size_t operand) { return call_.address_of(operand, entry); };
    const runtime::Address work = call_.operands.back().address;
    const auto size = static_cast<int>(static_cast<std::size_t>(call_.operands.back().shape[0]) / itemsize(dtype_));
    if (call_.name == routine::potrf) return invoke("", lower, n_, at(1), m_, work, size, at(2));
    if (call_.name == routine::getrf) return invoke("", m_, n_, at(1), m_, work, at(2), at(3));
    if (call_.name == routine::geqrf) return invoke("", m_, n_, at(1), m_, at(2), work, size, at(3));
    if (call_.name == routine::orgqr) return invoke("", m_, n_, reflector_count(), at(2), m_, at(1), work, size, at(3));
    invoke("", job(), lower, n_, at(1), m_, at(2), work, size, at(3));
  }

 private:
  /// A `cublasFillMode_t`.
  static constexpr int lower = 0;

  int job() const { return (call_.flags & routine::with_vectors) != 0 ? 1 : 0; }
  int reflector_count() const { return static_cast<int>(call_.operands[1].shape[1]); }

  template <class... Arguments>
  void invoke(std::string_view suffix, Arguments... arguments) const {
    std::string_view name = call_.name;
    if (is_complex(dtype_)) name = name == routine::orgqr ? "ungqr" : name == routine::syevd ? "heevd" : name;
    int (*function)(void*, Arguments...) =
        api_.library[formatted("cusolverDn{}{}{}", runtime::blas_letter(dtype_), name, suffix)];
    CusolverApi::check(function(handle_, arguments...));
  }

  const CusolverApi& api_;
  void* handle_;
  const runtime::RoutineCall& call_;
  const DType dtype_ = call_.operands[0].dtype;
  const int m_ = static_cast<int>(call_.operands[0].shape[2]);
  const int n_ = static_cast<int>(call_.operands[0].shape[1]);
};

}  // namespace

std::shared_ptr<const CusolverApi> load_cusolver(const std::string& path, int architecture) {
  CusolverApi api{VendorLibrary(path)};
  // The major, minor and patch numbers are properties 0, 1 and 2.
  std::array<int, 3> version{};
  for (int part = 0; part < 3; ++part) CusolverApi::check(api.GetProperty(part, &version[part]));
  // That of CUDA 12.8, the first to know Blackwell.
  const bool knows_gpu = architecture < 100 || version >= std::array{11, 7, 2};
  return knows_gpu ? std::make_shared<const CusolverApi>(std::move(api)) : nullptr;
}

bool Cusolver::has_routine(std::string_view name) {
  constexpr std::array names = {routine::potrf, routine::getrf, routine::geqrf, routine::orgqr, routine::syevd};
  return std::ranges::count(names, name) != 0;
}

Cusolver::Cusolver(const CusolverApi& api, Driver::Handle stream) : api_(api), handle_(nullptr, api.Destroy) {
  void* handle = nullptr;
  CusolverApi::check(api.Create(&handle));
  handle_.reset(handle);
  CusolverApi::check(api.SetStream(handle, stream));
}

std::int64_t Cusolver::workspace_bytes(const runtime::RoutineCall& call) const {
  const int size = SolverCall(api_, handle_.get(), call).workspace_size();
  return std::max(size, 1) * static_cast<std::int64_t>(itemsize(call.operands[0].dtype));
}

void Cusolver::run(const runtime::RoutineCall& call) const {
  const SolverCall solver(api_, handle_.get(), call);
  for (std::int64_t entry = 0; entry < call.operands[0].shape[0]; ++entry) solver.run(entry);
}

}  // namespace tenure::cuda
