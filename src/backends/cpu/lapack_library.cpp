#include "backends/cpu/lapack_library.hpp"

#include <array>
#include <filesystem>
#include <optional>

#include "base/environment.hpp"
#include "base/installed_libraries.hpp"
#include "runtime/threads/exit_gate.hpp"
#include "runtime/threads/once.hpp"
#include "tenure/error.hpp"

namespace tenure::cpu {
namespace {

/// NumPy's own comes first: it is loaded already, and a second OpenBLAS would start threads of its own.
std::vector<std::string> lapack_candidates() {
  std::vector<std::string> candidates;
  for (const char* package : {"numpy.libs", "scipy.libs", "scipy_openblas32/lib"}) {
    for (const std::filesystem::path& folder : wheel_folders()) {
      std::error_code ignored;
      for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder / package, ignored)) {
        if (file.filename().string().find("openblas") != std::string::npos) candidates.push_back(file);
      }
    }
  }
  for (const std::filesystem::path& folder : wheel_folders()) {
    // A conda environment has its libraries two levels above its packages.
    const std::filesystem::path file = folder / "../../liblapack.so.3";
    if (std::error_code ignored; std::filesystem::exists(file, ignored)) candidates.push_back(file);
  }
  candidates.insert(candidates.end(), {"libopenblas.so.0", "liblapack.so.3"});
  return candidates;
}

std::optional<LapackLibrary> open_lapack(const std::string& path) {
  const VendorLibrary library(path);
  for (const std::string prefix : {"scipy_", ""}) {
    for (const std::string width : {"64_", ""}) {
      const auto has = [&](const char* name) {
        return library.find(std::string(prefix).append(name).append(width)).address != nullptr;
      };
      if (has("dgeev_") && has("dtrsm_"))
        return LapackLibrary{library, prefix, "_" + width, width.empty() ? 4U : 8U,
                             has("openblas_get_config") || library.find("MKL_Get_Version").address != nullptr};
    }
  }
  return std::nullopt;
}

const LapackLibrary* find_lapack() {
  runtime::may_block();
  const runtime::DriverCall call;
  for (const std::string& path : lapack_candidates()) {
    try {
      if (std::optional<LapackLibrary> lapack = open_lapack(path)) {
        lapack->is_optimized = lapack->is_optimized && environment_switch("TENURE_LAPACK", true);
        return new LapackLibrary(*std::move(lapack));
      }
    } catch (const DeviceError&) {
      // It is absent. If all are, Tenure's own kernels run.
    }
  }
  return nullptr;
}

}  // namespace

const LapackLibrary* LapackLibrary::get() {
  static auto& found = *new runtime::Once<const LapackLibrary*>();
  return found.get(find_lapack);
}

}  // namespace tenure::cpu
