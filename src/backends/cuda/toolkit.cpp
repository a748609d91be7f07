#include "backends/cuda/toolkit.hpp"

#include <filesystem>

#include "base/environment.hpp"
#include "base/format.hpp"
#include "base/installed_libraries.hpp"

namespace tenure::cuda {
namespace {

namespace fs = std::filesystem;

/// From version 13 on, the wheels share one folder.
std::string folder_in_wheel(std::string_view library, int major) {
  return major >= 13 ? formatted("nvidia/cu{}/lib", major) : formatted("nvidia/{}/lib", library);
}

/// cuSOLVER's own version is one behind the toolkit's.
std::string file_name_of(std::string_view library, int major) {
  return formatted("lib{}.so.{}", library, library == "cusolver" ? major - 1 : major);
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
      const fs::path path = folder / folder_in_wheel(library, major) / file_name_of(library, major);
      if (std::error_code ignored; fs::exists(path, ignored)) candidates.push_back(path);
    }
  }

  std::vector<std::string> folders = {""};
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const auto home = environment_variable(variable)) folders.push_back(*home + "/lib64/");
  }
  folders.emplace_back("/usr/local/cuda/lib64/");
  for (const int major : majors) {
    for (const std::string& folder : folders) candidates.push_back(folder + file_name_of(library, major));
  }
  return candidates;
}

}  // namespace tenure::cuda
