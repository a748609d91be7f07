#include "backends/cuda/toolkit.hpp"

#include <algorithm>
#include <filesystem>
#include <mutex>

#include "base/environment.hpp"
#include "base/format.hpp"
#include "base/installed_libraries.hpp"
#include "tenure/detail/process.hpp"

namespace tenure {
namespace cuda {
namespace {

namespace fs = std::filesystem;

struct OfferedFolders {
  std::mutex mutex;
  std::vector<fs::path> paths;
};

OfferedFolders& offered_folders() {
  static OfferedFolders& folders = *new OfferedFolders();
  return folders;
}

/// The folders in which to look for NVIDIA's wheels: those given to `offer_wheel_folder`, then those beside Tenure.
std::vector<fs::path> wheel_folders() {
  const std::lock_guard lock(offered_folders().mutex);
  std::vector<fs::path> folders = offered_folders().paths;
  std::ranges::copy(python_package_folders(), std::back_inserter(folders));
  return folders;
}

/// From version 13 on, the wheels share one folder.
std::string folder_in_wheel(std::string_view library, int major) {
  return major >= 13 ? formatted("nvidia/cu{}/lib", major) : formatted("nvidia/{}/lib", library);
}

/// The newest first.
std::vector<int> usable_major_versions(int driver_version, int architecture) {
  return driver_version >= 13000 && architecture >= 75 ? std::vector{13, 12} : std::vector{12};
}

}  // namespace

std::vector<std::string> toolkit_candidates(std::string_view library, int driver_version, int architecture) {
  const std::vector<int> majors = usable_major_versions(driver_version, architecture);
  std::vector<std::string> candidates;
  for (const fs::path& folder : wheel_folders()) {
    for (const int major : majors) {
      const fs::path path = folder / folder_in_wheel(library, major) / formatted("lib{}.so.{}", library, major);
      if (std::error_code ignored; fs::exists(path, ignored)) candidates.push_back(path);
    }
  }

  std::vector<std::string> folders = {""};
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const auto home = environment_variable(variable)) folders.push_back(*home + "/lib64/");
  }
  folders.emplace_back("/usr/local/cuda/lib64/");
  for (const int major : majors) {
    for (const std::string& folder : folders) candidates.push_back(formatted("{}lib{}.so.{}", folder, library, major));
  }
  return candidates;
}

}  // namespace cuda

void offer_wheel_folder(const std::string& folder) {
  const std::lock_guard lock(cuda::offered_folders().mutex);
  cuda::offered_folders().paths.emplace_back(folder);
}

}  // namespace tenure
