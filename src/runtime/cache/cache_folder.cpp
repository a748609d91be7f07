#include "runtime/cache/cache_folder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <optional>

#include "base/environment.hpp"

namespace tenure::runtime {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> cache_root() {
  if (const auto own = environment_variable("TENURE_CACHE_DIR")) return fs::path(*own);
  // The XDG specification says to ignore a relative path.
  const fs::path xdg = environment_variable("XDG_CACHE_HOME").value_or("");
  if (xdg.is_absolute()) return xdg / "tenure";
  if (const auto home = environment_variable("HOME")) return fs::path(*home) / ".cache" / "tenure";
  return std::nullopt;
}

/// Creates a folder and its missing parents, accessible to this user only, whatever the umask allows. Leaves `errno` as
/// the last `mkdir` set it.
bool make_private_folder(int parent, const fs::path& path) {
  bool exists = false;
  fs::path made;
  for (const fs::path& name : path) {
    made /= name;
    exists = ::mkdirat(parent, made.c_str(), S_IRWXU) == 0 || errno == EEXIST;
  }
  return exists;
}

OwnedDescriptor open_folder_at(int parent, const fs::path& path, int flags, IfMissing if_missing) {
  const auto open = [&] { return ::openat(parent, path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC | flags); };
  const int descriptor = open();
  const bool is_wanted = descriptor < 0 && errno == ENOENT && if_missing == IfMissing::Create;
  return OwnedDescriptor(is_wanted && make_private_folder(parent, path) ? open() : descriptor);
}

}  // namespace

OwnedDescriptor::~OwnedDescriptor() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

bool is_trusted(const struct stat& status) {
  return (status.st_uid == ::geteuid() || status.st_uid == 0) && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

CacheFolder open_cache_folder(const std::string& section, IfMissing if_missing) {
  const std::optional<fs::path> root = cache_root();
  if (!root) return {OwnedDescriptor(), section, "there is no home folder; set TENURE_CACHE_DIR"};
  CacheFolder folder{OwnedDescriptor(), *root};
  const auto enter = [&](const fs::path& name, bool is_root) {
    OwnedDescriptor inner = is_root ? open_folder_at(AT_FDCWD, name, 0, if_missing)
                                    : open_folder_at(folder.descriptor.get(), name, O_NOFOLLOW, if_missing);
    struct stat status {};
    if (!inner || ::fstat(inner.get(), &status) != 0) folder.problem = std::generic_category().message(errno);
    // A umask of 002 lets the user's own group write a folder made with plain `mkdir`. That is harmless at the top,
    // which holds no entries: a section that someone else put there would be theirs, and so not trusted.
    if (is_root && status.st_gid == ::getegid()) status.st_mode &= ~static_cast<mode_t>(S_IWGRP);
    if (inner && !is_trusted(status))
      folder.problem = "another user owns it or may write to it; set TENURE_CACHE_DIR to a folder of your own";
    if (!is_root) folder.path = fs::path(folder.path) / name;
    folder.descriptor = folder.problem.empty() ? std::move(inner) : OwnedDescriptor();
  };
  enter(*root, true);
  for (const fs::path& name : fs::path(section)) {
    if (folder.descriptor) enter(name, false);
  }
  return folder;
}

}  // namespace tenure::runtime
