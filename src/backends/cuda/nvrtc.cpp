#include "backends/cuda/nvrtc.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "backends/cuda/toolkit.hpp"
#include "base/error.hpp"

namespace tenure::cuda {
namespace {

/// Each member is the function whose name is `nvrtc` followed by the member's. They return 0 for success.
struct Nvrtc {
  using Program = void*;
  using GetSize = int (*)(Program program, std::size_t* size_bytes);
  using GetBytes = int (*)(Program program, char* bytes);

  static const Nvrtc& get() {
    static const Nvrtc nvrtc;
    return nvrtc;
  }

  void check(int result) const {
    if (result != 0) fail<DeviceError>("cuda: NVRTC failed: {}", GetErrorString(result));
  }

  std::pair<int, int> version() const {
    std::pair<int, int> parts;
    check(Version(&parts.first, &parts.second));
    return parts;
  }

  std::string fetch(Program program, GetSize get_size, GetBytes get_bytes) const {
    std::size_t size_bytes = 0;
    check(get_size(program, &size_bytes));
    std::string bytes(size_bytes, '\0');
    check(get_bytes(program, bytes.data()));
    return bytes;
  }

  VendorLibrary library = load_toolkit_library("NVRTC", "libnvrtc");

  const char* (*GetErrorString)(int result) = library["nvrtcGetErrorString"];
  int (*Version)(int* major, int* minor) = library["nvrtcVersion"];
  int (*GetNumSupportedArchs)(int* count) = library["nvrtcGetNumSupportedArchs"];
  int (*GetSupportedArchs)(int* architectures) = library["nvrtcGetSupportedArchs"];
  int (*CreateProgram)(Program* program, const char* source, const char* name, int header_count,
                       const char* const* headers, const char* const* header_names) = library["nvrtcCreateProgram"];
  int (*DestroyProgram)(Program* program) = library["nvrtcDestroyProgram"];
  int (*CompileProgram)(Program program, int option_count, const char* const* options) = library["nvrtcCompileProgram"];
  GetSize GetProgramLogSize = library["nvrtcGetProgramLogSize"];
  GetBytes GetProgramLog = library["nvrtcGetProgramLog"];
  GetSize GetCUBINSize = library["nvrtcGetCUBINSize"];
  GetBytes GetCUBIN = library["nvrtcGetCUBIN"];
  GetSize GetPTXSize = library["nvrtcGetPTXSize"];
  GetBytes GetPTX = library["nvrtcGetPTX"];
};

/// "sm_90", or "compute_N" with the newest architecture before it that NVRTC knows.
std::string architecture_name(int architecture) {
  const Nvrtc& nvrtc = Nvrtc::get();
  int count = 0;
  nvrtc.check(nvrtc.GetNumSupportedArchs(&count));
  std::vector<int> known(static_cast<std::size_t>(count));
  nvrtc.check(nvrtc.GetSupportedArchs(known.data()));
  std::erase_if(known, [&](int other) { return other > architecture; });
  if (known.empty()) {
    fail<DeviceError>("this NVRTC no longer compiles for compute capability {}.{}; install an older CUDA toolkit",
                      architecture / 10, architecture % 10);
  }
  const int nearest = std::ranges::max(known);
  return formatted("{}_{}", nearest == architecture ? "sm" : "compute", nearest);
}

/// Contraction would make fused and unfused code round differently.
std::vector<std::string> options_for(int architecture) {
  std::vector<std::string> options = {"--gpu-architecture=" + architecture_name(architecture),
                                      "--std=c++17",
                                      "--fmad=false",
                                      "--ftz=false",
                                      "--prec-div=true",
                                      "--prec-sqrt=true",
                                      "--disable-warnings"};
  // This leaves out declarations that no kernel uses, which take much of a small kernel's compile time.
  if (Nvrtc::get().version() >= std::pair(12, 4)) options.emplace_back("--minimal");
  // Otherwise the driver keeps a second copy of each kernel, outside Tenure's cache.
  if (Nvrtc::get().version() >= std::pair(12, 9)) options.emplace_back("--no-cache");
  return options;
}

}  // namespace

std::string nvrtc_identity(int architecture) {
  const Nvrtc& nvrtc = Nvrtc::get();
  const auto [major, minor] = nvrtc.version();
  return formatted("{}.{} {} {}", major, minor, nvrtc.library.identity("nvrtcVersion"),
                   joined(options_for(architecture)));
}

std::string nvrtc_compile(const std::string& source, int architecture) {
  const Nvrtc& nvrtc = Nvrtc::get();
  const std::vector<std::string> options = options_for(architecture);
  std::vector<const char*> pointers;
  pointers.reserve(options.size());
  for (const std::string& option : options) pointers.push_back(option.c_str());

  Nvrtc::Program program = nullptr;
  nvrtc.check(nvrtc.CreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
  const std::unique_ptr<Nvrtc::Program, int (*)(Nvrtc::Program*)> owner(&program, nvrtc.DestroyProgram);
  if (const int result = nvrtc.CompileProgram(program, static_cast<int>(pointers.size()), pointers.data())) {
    const std::string log = nvrtc.fetch(program, nvrtc.GetProgramLogSize, nvrtc.GetProgramLog);
    fail<DeviceError>("cuda: NVRTC failed: {}: {}", nvrtc.GetErrorString(result), log.c_str());
  }
  const bool is_machine_code = architecture_name(architecture).starts_with("sm");
  return is_machine_code ? nvrtc.fetch(program, nvrtc.GetCUBINSize, nvrtc.GetCUBIN)
                         : nvrtc.fetch(program, nvrtc.GetPTXSize, nvrtc.GetPTX);
}

}  // namespace tenure::cuda
