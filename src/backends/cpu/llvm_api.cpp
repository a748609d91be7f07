#include "backends/cpu/llvm_api.hpp"

#include <algorithm>
#include <charconv>

#include "base/format.hpp"
#include "base/installed_libraries.hpp"

namespace tenure::cpu {
namespace {

#if defined(__x86_64__)
constexpr const char* host_architecture = "X86";
#elif defined(__aarch64__)
constexpr const char* host_architecture = "AArch64";
#else
#error "The CPU back end knows x86-64 and AArch64"
#endif

/// The major version in a name like `libLLVM-16.so.1` or `libLLVM.so.19.1`. Any other name gives 0.
int major_version_in(std::string_view name) {
  int major = 0;
  for (const std::string_view prefix : {"libLLVM-", "libLLVM.so."}) {
    if (name.starts_with(prefix) && name.find(".so") != std::string_view::npos)
      std::from_chars(name.data() + prefix.size(), name.data() + name.size(), major);
  }
  return major;
}

}  // namespace

std::vector<std::string> LlvmApi::installed() {
  std::vector<std::string> all;
  for (std::vector<std::string>& names : installed_libraries("libLLVM")) {
    // Within a version, this puts the library's own name before the links to it.
    std::ranges::sort(names, std::ranges::greater());
    std::ranges::stable_sort(names, {}, major_version_in);
    for (const std::string& name : names) {
      if (major_version_in(name) >= oldest_version && std::ranges::count(all, name) == 0) all.push_back(name);
    }
  }
  return all;
}

LlvmApi::LlvmApi(const std::string& name) : library(name) {
  for (const char* part : {"TargetInfo", "Target", "TargetMC", "AsmPrinter"}) {
    void (*initialize)() = library[formatted("LLVMInitialize{}{}", host_architecture, part)];
    initialize();
  }
}

std::string LlvmApi::version() const {
  if (GetVersion == nullptr) return "15";
  unsigned major = 0;
  unsigned minor = 0;
  unsigned patch = 0;
  GetVersion(&major, &minor, &patch);
  return formatted("{}.{}.{}", major, minor, patch);
}

}  // namespace tenure::cpu
