#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "base/vendor_library.hpp"
#include "runtime/threads/exit_gate.hpp"

// Loads the CUDA driver at run time, and gives pointers to its functions.

namespace tenure::cuda {

/// The part of the CUDA driver API that Tenure calls, declared here so that the build needs no toolkit. Each member is
/// the function whose name is `cu` followed by the member's.
struct Driver {
  /// Any of the driver's opaque handles.
  using Handle = void*;
  using Result = int;

  static constexpr Result out_of_memory = 2;
  static constexpr Result invalid_ptx = 218;
  static constexpr Result not_ready = 600;
  static constexpr int function_max_dynamic_shared_bytes = 8;
  static constexpr int attribute_clock_kilohertz = 13;
  static constexpr int attribute_multiprocessors = 16;
  static constexpr int attribute_memory_clock_kilohertz = 36;
  static constexpr int attribute_memory_bus_bits = 37;
  static constexpr int attribute_float32_over_float64 = 87;
  static constexpr int attribute_compute_major = 75;
  static constexpr int attribute_compute_minor = 76;
  static constexpr int capture_mode_relaxed = 2;
  static constexpr int jit_error_log = 5;
  static constexpr int jit_error_log_size = 6;
  static constexpr unsigned stream_non_blocking = 1;
  static constexpr unsigned register_device_map = 2;
  static constexpr unsigned register_read_only = 8;
  static constexpr unsigned event_disable_timing = 2;

  /// The first version of `CUDA_KERNEL_NODE_PARAMS`.
  struct KernelParameters {
    Handle function;
    std::array<unsigned, 3> grid;
    std::array<unsigned, 3> block;
    unsigned shared_bytes;
    void** parameters;
    void** extra;
  };

  /// Loads and starts the driver, once. Throws DeviceError if there is none.
  static const Driver& get();

  /// Throws DeviceError unless the result is success.
  void check(Result result, std::string_view action) const;

  /// The CUDA version that the driver supports, where 13000 is 13.0.
  int version() const;
  /// Such as "NVIDIA 580.65.06, CUDA 13.0".
  std::string describe() const;

  VendorLibrary library;

  Result (*Init)(unsigned flags) = library["cuInit"];
  Result (*GetErrorName)(Result error, const char** name) = library["cuGetErrorName"];
  Result (*GetErrorString)(Result error, const char** text) = library["cuGetErrorString"];
  Result (*DriverGetVersion)(int* version) = library["cuDriverGetVersion"];
  Result (*DeviceGetCount)(int* count) = library["cuDeviceGetCount"];
  Result (*DeviceGet)(int* device, int ordinal) = library["cuDeviceGet"];
  Result (*DeviceGetName)(char* name, int size, int device) = library["cuDeviceGetName"];
  /// Gives 16 bytes, which identify the whole GPU even under MIG.
  Result (*DeviceGetUuid)(char* uuid, int device) = library["cuDeviceGetUuid"];
  Result (*DeviceGetAttribute)(int* value, int attribute, int device) = library["cuDeviceGetAttribute"];
  Result (*DeviceTotalMem)(std::size_t* size_bytes, int device) = library["cuDeviceTotalMem_v2"];
  Result (*DevicePrimaryCtxRetain)(Handle* context, int device) = library["cuDevicePrimaryCtxRetain"];
  Result (*DevicePrimaryCtxRelease)(int device) = library["cuDevicePrimaryCtxRelease_v2"];
  Result (*CtxPushCurrent)(Handle context) = library["cuCtxPushCurrent_v2"];
  Result (*CtxPopCurrent)(Handle* context) = library["cuCtxPopCurrent_v2"];
  Result (*CtxSynchronize)() = library["cuCtxSynchronize"];
  /// Null before CUDA 12.5.
  Result (*CtxRecordEvent)(Handle context, Handle event) = library.find("cuCtxRecordEvent");
  Result (*ThreadExchangeStreamCaptureMode)(int* mode) = library["cuThreadExchangeStreamCaptureMode"];

  Result (*MemGetInfo)(std::size_t* free_bytes, std::size_t* total_bytes) = library["cuMemGetInfo_v2"];
  Result (*MemAlloc)(std::uint64_t* address, std::size_t size_bytes) = library["cuMemAlloc_v2"];
  Result (*MemFree)(std::uint64_t address) = library["cuMemFree_v2"];
  Result (*MemHostAlloc)(void** pointer, std::size_t size_bytes, unsigned flags) = library["cuMemHostAlloc"];
  Result (*MemFreeHost)(void* pointer) = library["cuMemFreeHost"];
  Result (*MemHostRegister)(void* pointer, std::size_t size_bytes, unsigned flags) = library["cuMemHostRegister_v2"];
  Result (*MemHostUnregister)(void* pointer) = library["cuMemHostUnregister"];
  Result (*MemHostGetDevicePointer)(std::uint64_t* address, void* pointer,
                                    unsigned flags) = library["cuMemHostGetDevicePointer_v2"];
  Result (*MemcpyHtoDAsync)(std::uint64_t to, const void* from, std::size_t size_bytes,
                            Handle stream) = library["cuMemcpyHtoDAsync_v2"];
  Result (*MemcpyDtoHAsync)(void* to, std::uint64_t from, std::size_t size_bytes,
                            Handle stream) = library["cuMemcpyDtoHAsync_v2"];

  Result (*StreamCreate)(Handle* stream, unsigned flags) = library["cuStreamCreate"];
  Result (*StreamDestroy)(Handle stream) = library["cuStreamDestroy_v2"];
  Result (*StreamWaitEvent)(Handle stream, Handle event, unsigned flags) = library["cuStreamWaitEvent"];
  Result (*EventCreate)(Handle* event, unsigned flags) = library["cuEventCreate"];
  Result (*EventDestroy)(Handle event) = library["cuEventDestroy_v2"];
  Result (*EventRecord)(Handle event, Handle stream) = library["cuEventRecord"];
  Result (*EventQuery)(Handle event) = library["cuEventQuery"];
  Result (*EventElapsedTime)(float* milliseconds, Handle start, Handle end) = library["cuEventElapsedTime"];
  Result (*EventSynchronize)(Handle event) = library["cuEventSynchronize"];

  Result (*LibraryLoadData)(Handle* loaded, const void* image, int* options, void** values, unsigned option_count,
                            int* library_options, void** library_values,
                            unsigned library_option_count) = library["cuLibraryLoadData"];
  Result (*LibraryUnload)(Handle loaded) = library["cuLibraryUnload"];
  Result (*LibraryGetModule)(Handle* module, Handle loaded) = library["cuLibraryGetModule"];
  Result (*ModuleGetFunction)(Handle* function, Handle module, const char* name) = library["cuModuleGetFunction"];
  Result (*FuncSetAttribute)(Handle function, int attribute, int value) = library["cuFuncSetAttribute"];
  Result (*LaunchKernel)(Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                         unsigned block_y, unsigned block_z, unsigned shared_bytes, Handle stream, void** parameters,
                         void** extra) = library["cuLaunchKernel"];

  Result (*GraphCreate)(Handle* graph, unsigned flags) = library["cuGraphCreate"];
  Result (*GraphDestroy)(Handle graph) = library["cuGraphDestroy"];
  Result (*GraphAddKernelNode)(Handle* node, Handle graph, const Handle* dependencies, std::size_t dependency_count,
                               const KernelParameters* parameters) = library["cuGraphAddKernelNode"];
  Result (*GraphInstantiateWithFlags)(Handle* executable, Handle graph,
                                      std::uint64_t flags) = library["cuGraphInstantiateWithFlags"];
  Result (*GraphExecKernelNodeSetParams)(Handle executable, Handle node, const KernelParameters* parameters) =
      library["cuGraphExecKernelNodeSetParams"];
  Result (*GraphExecDestroy)(Handle executable) = library["cuGraphExecDestroy"];
  Result (*GraphLaunch)(Handle executable, Handle stream) = library["cuGraphLaunch"];
};

/// A driver object, with the function that destroys it.
using Owned = std::unique_ptr<void, Driver::Result (*)(Driver::Handle)>;

/// A scope guard that makes a context current on this thread, and afterwards restores the previous one, which other
/// libraries may rely on. If that fails, the calls that follow report it. Within the scope the thread's stream capture
/// mode is relaxed: otherwise even querying one of Tenure's events would invalidate a CUDA graph that another library
/// is capturing.
class CurrentContext {
 public:
  explicit CurrentContext(Driver::Handle context) : is_pushed_(driver_.CtxPushCurrent(context) == 0) {
    driver_.ThreadExchangeStreamCaptureMode(&capture_mode_);
  }

  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;

  ~CurrentContext() {
    driver_.ThreadExchangeStreamCaptureMode(&capture_mode_);
    Driver::Handle popped = nullptr;
    if (is_pushed_) driver_.CtxPopCurrent(&popped);
  }

 private:
  runtime::DriverCall call_;
  const Driver& driver_ = Driver::get();
  bool is_pushed_;
  int capture_mode_ = Driver::capture_mode_relaxed;
};

}  // namespace tenure::cuda
