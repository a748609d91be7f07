#include "base/vendor_library.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "base/error.hpp"

namespace tenure {
namespace {

/// RTLD_LOCAL keeps its symbols private, so that another part of the process can load another version of it.
void* open_library(const std::string& name) { return dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL); }

}  // namespace

VendorLibrary::VendorLibrary(std::string file, void* handle) : file_(std::move(file)), handle_(handle) {
  if (handle_ == nullptr) throw DeviceError(dlerror());
}

VendorLibrary::VendorLibrary(const std::string& name) : VendorLibrary(name, open_library(name)) {}

VendorLibrary VendorLibrary::isolated(const std::string& path) {
  return {path, dlmopen(LM_ID_NEWLM, path.c_str(), RTLD_LAZY | RTLD_LOCAL)};
}

VendorLibrary::VendorLibrary(std::string_view title, const std::vector<std::string>& candidates,
                             std::string_view remedy) {
  std::string first_reason;
  for (const std::string& candidate : candidates) {
    handle_ = open_library(candidate);
    if (handle_ != nullptr) {
      file_ = candidate;
      return;
    }
    if (first_reason.empty()) first_reason = dlerror();
  }
  fail<DeviceError>("{} cannot be loaded ({}); {}", title, first_reason, remedy);
}

VendorLibrary::Symbol VendorLibrary::operator[](const std::string& name) const {
  void* address = dlsym(handle_, name.c_str());
  if (address == nullptr) fail<DeviceError>("{} lacks the function {}: its version is not supported", file_, name);
  return {address};
}

VendorLibrary::Symbol VendorLibrary::find(const std::string& name) const { return {dlsym(handle_, name.c_str())}; }

std::string VendorLibrary::identity(const std::string& symbol) const {
  Dl_info info{};
  if (dladdr((*this)[symbol].address, &info) == 0) return file_;
  std::error_code ignored;
  const std::filesystem::path path = std::filesystem::canonical(info.dli_fname, ignored);
  return formatted("{} ({} bytes)", path.string(), std::filesystem::file_size(path, ignored));
}

}  // namespace tenure
