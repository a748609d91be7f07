#include "backends/cpu/llvm_api.hpp"

#include <algorithm>
#include <charconv>

#include "base/format.hpp"
#include "base/installed_libraries.hpp"

namespace tenure::cpu {
namespace {

/// The major version in a name like `libLLVM-16.so.1` or `libLLVM.so.19.1`. Any other name gives 0.
int major_version_in(std::string_view name) {
  int major = 0;
  for (const std::string_view prefix : {"libLLVM-", "libLLVM.so."}) {
    if (name.starts_with(prefix) && name.find(".so") != std::string_view::npos)
      std::from_chars(name.data() + prefix.size(), name.data() + name.size(), major);
  }
  return major;
}

/// The path of the library in Tenure's wheel. Only the wheel's build has one.
std::vector<std::string> bundled_library() {
#ifdef TENURE_BUNDLED_LLVM
  for (const std::filesystem::path& folder : python_package_folders()) {
    const std::filesystem::path path = folder / "tenure" / TENURE_BUNDLED_LLVM;
    if (std::error_code ignored; std::filesystem::exists(path, ignored)) return {path};
  }
  // The command was copied away from its package. The loader may still find the library, or else the error names it.
  return {TENURE_BUNDLED_LLVM};
#else
  return {};
#endif
}

}  // namespace

std::vector<std::string> LlvmApi::installed() {
  std::vector<std::string> all = bundled_library();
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
  for (const char* function : target_initializers) {
    void (*initialize)() = library[function];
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
