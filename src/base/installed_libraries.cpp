#include "base/installed_libraries.hpp"

#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <fstream>
#include <memory>
#include <mutex>
#include <set>
#include <sstream>

#include "tenure/detail/process.hpp"

namespace tenure {
namespace {

/// The program or shared library that holds this code, or null. The GNU C library's handles are such link maps.
link_map* own_link_map() {
  Dl_info place{};
  void* map = nullptr;
  if (dladdr1(reinterpret_cast<void*>(&own_link_map), &place, &map, RTLD_DL_LINKMAP) == 0) return nullptr;
  return static_cast<link_map*>(map);
}

/// Without symbolic links. It is empty if it cannot be found.
std::filesystem::path program_path() {
  std::error_code error;
  std::filesystem::path path = std::filesystem::read_symlink("/proc/self/exe", error);
  if (!error) return path;
  // A chroot may have no /proc.
  const auto* started_as = std::bit_cast<const char*>(getauxval(AT_EXECFN));
  return started_as != nullptr ? std::filesystem::canonical(started_as, error) : path;
}

/// Where the loader looks for what this library opens: `LD_LIBRARY_PATH`, the run path, then the default folders.
std::vector<std::string> loader_folders() {
  link_map* self = own_link_map();
  Dl_serinfo size{};
  if (self == nullptr || dlinfo(self, RTLD_DI_SERINFOSIZE, &size) != 0) return {};
  // The list and its strings follow the header, which must hold the sizes.
  std::vector<Dl_serinfo> storage(size.dls_size / sizeof(Dl_serinfo) + 1, size);
  if (dlinfo(self, RTLD_DI_SERINFO, storage.data()) != 0) return {};
  const Dl_serpath* paths = storage[0].dls_serpath;
  std::vector<std::string> folders(size.dls_cnt);
  for (std::size_t i = 0; i < folders.size(); ++i) folders[i] = paths[i].dls_name;
  return folders;
}

std::vector<std::string> names_in_folder(const std::string& folder, std::string_view prefix) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (!listing) return names;
  while (const dirent* file = readdir(listing.get())) {
    if (std::string_view(file->d_name).starts_with(prefix)) names.emplace_back(file->d_name);
  }
  return names;
}

/// `ldconfig` lists the libraries of the folders in `/etc/ld.so.conf` here. Every format of the file holds their paths
/// as C strings.
std::vector<std::string> names_in_loader_cache(std::string_view prefix) {
  std::ostringstream content;
  content << std::ifstream("/etc/ld.so.cache", std::ios::binary).rdbuf();
  const std::string cache = std::move(content).str();
  std::vector<std::string> names;
  for (std::size_t at = 0; (at = cache.find(prefix, at)) != std::string::npos; at += prefix.size()) {
    const std::string_view name = cache.c_str() + at;
    if (name.find('/') == std::string_view::npos) names.emplace_back(name);
  }
  return names;
}

struct OfferedFolders {
  std::mutex mutex;
  std::vector<std::filesystem::path> paths;
};

OfferedFolders& offered_folders() {
  static OfferedFolders& folders = *new OfferedFolders();
  return folders;
}

}  // namespace

std::vector<std::vector<std::string>> installed_libraries(std::string_view prefix) {
  std::vector<std::vector<std::string>> lists;
  // Where `/lib` is a link to `/usr/lib`, a large folder would be read twice.
  std::set<std::pair<dev_t, ino_t>> seen;
  for (const std::string& folder : loader_folders()) {
    struct stat status {};
    if (stat(folder.c_str(), &status) == 0 && seen.emplace(status.st_dev, status.st_ino).second)
      lists.push_back(names_in_folder(folder, prefix));
  }
  lists.push_back(names_in_loader_cache(prefix));
  return lists;
}

std::vector<std::filesystem::path> python_package_folders() {
  // A program's link map has no name.
  if (const link_map* self = own_link_map(); self != nullptr && self->l_name[0] != '\0')
    return {std::filesystem::path(self->l_name).parent_path().parent_path()};
  const std::filesystem::path programs = program_path().parent_path();
  if (programs.filename() != "bin") return {};
  // `pip install --target` puts packages beside `bin`. Every other scheme has them under `lib` or `lib64`.
  const std::filesystem::path prefix = programs.parent_path();
  std::vector<std::filesystem::path> folders = {prefix};
  for (const std::filesystem::path& libraries : {prefix / "lib", prefix / "lib64"}) {
    for (const std::string& python : names_in_folder(libraries, "python3")) {
      for (const char* name : {"site-packages", "dist-packages"}) folders.push_back(libraries / python / name);
    }
  }
  return folders;
}

std::vector<std::filesystem::path> wheel_folders() {
  const std::lock_guard lock(offered_folders().mutex);
  std::vector<std::filesystem::path> folders = offered_folders().paths;
  std::ranges::copy(python_package_folders(), std::back_inserter(folders));
  return folders;
}

void offer_wheel_folder(const std::string& folder) {
  const std::lock_guard lock(offered_folders().mutex);
  offered_folders().paths.emplace_back(folder);
}

}  // namespace tenure
