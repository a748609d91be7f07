#include "io/files/atomic_folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "io/files/atomic_file.hpp"
#include "io/files/newer_system_calls.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::io {
namespace {

Descriptor open_parent(const std::string& path, const std::filesystem::path& target) {
  Descriptor parent(
      ::open(target.has_parent_path() ? target.parent_path().c_str() : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!parent.is_open() && errno == ENOENT) fail_file("save", path, "its folder does not exist");
  if (!parent.is_open() || ::faccessat(parent.get(), ".", W_OK, AT_EACCESS) != 0) fail_file_errno("save", path);
  return parent;
}

}  // namespace

std::filesystem::path folder_destination(const std::string& path) {
  check_path("save", path);
  std::filesystem::path target = follow_links(path.substr(0, path.find_last_not_of('/') + 1));
  if (!target.has_filename()) target = target.parent_path();
  open_parent(path, target);
  return target;
}

AtomicFolder::AtomicFolder(std::string path, std::filesystem::path target)
    : path_(std::move(path)), target_(std::move(target)), parent_(open_parent(path_, target_)) {
  if (!temporary_name_.create([&] { return ::mkdirat(parent_.get(), temporary_name_.c_str(), 0777) == 0; }))
    fail_errno();
  folder_ = Descriptor(::openat(parent_.get(), temporary_name_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder_.is_open()) fail_errno();
  // A folder that was private stays so, from the first file on.
  struct stat old {};
  if (::stat(target_.c_str(), &old) != 0 || !S_ISDIR(old.st_mode)) return;
  const bool kept_group = ::fchown(folder_.get(), old.st_uid, old.st_gid) == 0 ||
                          ::fchown(folder_.get(), static_cast<uid_t>(-1), old.st_gid) == 0;
  ::fchmod(folder_.get(), kept_group ? old.st_mode & 07777 : (old.st_mode & 0707) | (old.st_mode & 0007) << 3);
}

Descriptor AtomicFolder::create(const std::string& relative_path) const {
  if (are_saves_abandoned()) fail_file("save", path_, "the process is ending");
  const auto open = [&] {
    return Descriptor(::openat(folder_.get(), relative_path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  };
  if (Descriptor file = open(); file.is_open()) return file;
  for (std::size_t end = relative_path.find('/'); end != std::string::npos; end = relative_path.find('/', end + 1)) {
    if (::mkdirat(folder_.get(), relative_path.substr(0, end).c_str(), 0777) != 0 && errno != EEXIST) fail_errno();
  }
  Descriptor file = open();
  if (!file.is_open()) fail_errno();
  return file;
}

Descriptor AtomicFolder::create_scratch() const {
  Descriptor file = create(temporary_name_.c_str());
  if (::unlinkat(folder_.get(), temporary_name_.c_str(), 0) != 0) fail_errno();
  return file;
}

std::string AtomicFolder::path_of(const std::string& relative_path) const {
  return target_.parent_path() / temporary_name_.c_str() / relative_path;
}

void AtomicFolder::commit(bool overwrite) {
  // One call for all the files, which may be thousands.
  if (::syncfs(folder_.get()) != 0 && !is_unsupported(errno)) fail_errno();
  runtime::poll_now();
  const std::string name = target_.filename();
  const int parent = parent_.get();
  const char* from = temporary_name_.c_str();
  const auto move = [&] {
    struct stat status {};
    // This replaces at most an empty folder that has just appeared.
    if (::fstatat(parent, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0)
      return ::renameat(parent, from, parent, name.c_str()) == 0;
    errno = EEXIST;
    if (!overwrite) return false;
    return ::renameat2(parent, from, parent, name.c_str(), RENAME_EXCHANGE) == 0 ||
           (is_unsupported(errno) && replace_in_two_steps(name.c_str()));
  };
  if (!temporary_name_.change(move)) fail_errno();
  if (::fsync(parent) != 0 && !is_unsupported(errno)) fail_errno();
}

/// For a file system that cannot exchange two names, such as NFS. The old folder ends under the temporary name too.
bool AtomicFolder::replace_in_two_steps(const char* name) {
  const int parent = parent_.get();
  const std::string aside = std::string(temporary_name_.c_str()) + ".old";
  if (::renameat(parent, name, parent, aside.c_str()) != 0) return false;
  const bool is_moved = ::renameat(parent, temporary_name_.c_str(), parent, name) == 0;
  const int error = errno;
  ::renameat(parent, aside.c_str(), parent, is_moved ? temporary_name_.c_str() : name);
  errno = error;
  return is_moved;
}

void AtomicFolder::commit_files(const std::vector<std::string>& names, bool overwrite) {
  runtime::poll_now();
  const auto move = [&] {
    return std::ranges::all_of(names, [&](const std::string& name) {
      const std::string from = std::string(temporary_name_.c_str()) + '/' + name;
      return overwrite ? ::renameat(parent_.get(), from.c_str(), parent_.get(), name.c_str()) == 0
                       : rename_to_new_name(parent_.get(), from.c_str(), name.c_str());
    });
  };
  if (!temporary_name_.change(move)) fail_errno();
  if (::fsync(parent_.get()) != 0 && !is_unsupported(errno)) fail_errno();
}

void AtomicFolder::fail_errno() const {
  if (errno == EEXIST || errno == ENOTEMPTY) fail_file("save", path_, "the file already exists");
  fail_file_errno("save", path_);
}

}  // namespace tenure::io
