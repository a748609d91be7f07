#include "base/installed_libraries.hpp"

#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <sys/stat.h>

#include <fstream>
#include <memory>
#include <set>
#include <sstream>

namespace tenure {
namespace {

/// Where the loader looks for what this library opens: `LD_LIBRARY_PATH`, the run path, then the default folders.
std::vector<std::string> loader_folders() {
  Dl_info place{};
  void* self = nullptr;  // A link map, which is what the GNU C library's handles are.
  Dl_serinfo size{};
  if (dladdr1(reinterpret_cast<void*>(&loader_folders), &place, &self, RTLD_DL_LINKMAP) == 0) return {};
  if (dlinfo(self, RTLD_DI_SERINFOSIZE, &size) != 0) return {};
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

}  // namespace tenure
