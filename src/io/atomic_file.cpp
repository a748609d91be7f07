#include "io/atomic_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>

#include "base/format.hpp"

namespace tenure::io {
namespace {

constexpr std::string_view already_exists = "the file already exists";

/// The end of a chain of symbolic links, which need not exist.
std::filesystem::path follow_links(const std::string& path) {
  constexpr int max_links = 40;
  std::filesystem::path target = path;
  for (int followed = 0; followed < max_links; ++followed) {
    std::error_code not_a_link;
    const std::filesystem::path next = std::filesystem::read_symlink(target, not_a_link);
    if (not_a_link) return target;
    target = target.parent_path() / next;
  }
  fail_file("save", path, "too many levels of symbolic links");
}

}  // namespace

Destination::Destination(std::string given_path, bool may_overwrite)
    : path(std::move(given_path)), overwrite(may_overwrite) {
  check_path("save", path);
  struct stat status {};
  if (!overwrite && ::lstat(path.c_str(), &status) == 0) fail_file("save", path, already_exists);

  const std::filesystem::path target = follow_links(path);
  name = target.filename();
  folder = Descriptor(
      ::open(target.has_parent_path() ? target.parent_path().c_str() : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder.is_open() && errno == ENOENT) fail_file("save", path, "its folder does not exist");
  if (!folder.is_open() || ::faccessat(folder.get(), ".", W_OK, AT_EACCESS) != 0) fail_file_errno("save", path);

  if (::stat(target.c_str(), &status) != 0) {
    if (errno != ENOENT) fail_file_errno("save", path);
    return;
  }
  check_regular_file("save", path, status.st_mode);
  // A rename needs no right to the file itself, but a read-only file is not meant to be replaced.
  if (::faccessat(folder.get(), name.c_str(), W_OK, AT_EACCESS) != 0) fail_file_errno("save", path);
  existing = status;
}

AtomicFile::AtomicFile(Destination destination) : destination_(std::move(destination)) {
  // The name does not include the file's own, which may already be as long as a name can be.
  std::random_device random;
  std::string name = formatted(".tenure-{:08x}{:08x}.tmp", random(), random());
  // A replacement stays private until it gets the old file's permissions. A new file follows the umask.
  const mode_t mode = destination_.existing ? 0600 : 0666;
  descriptor_ =
      Descriptor(::openat(destination_.folder.get(), name.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!descriptor_.is_open()) fail_errno();
  temporary_name_ = std::move(name);
}

AtomicFile::~AtomicFile() {
  if (!temporary_name_.empty()) ::unlinkat(destination_.folder.get(), temporary_name_.c_str(), 0);
}

void AtomicFile::reserve(std::uint64_t size_bytes) {
  is_reserved_ = ::fallocate(descriptor_.get(), 0, 0, static_cast<off_t>(size_bytes)) == 0;
  if (is_reserved_) return;
  // Any other failure means that this file system cannot reserve; the writes will then tell.
  if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) fail_errno();
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written_bytes = ::write(descriptor_.get(), bytes.data(), bytes.size());
    if (written_bytes < 0 && errno == EINTR) continue;
    if (written_bytes < 0) fail_errno();
    bytes = bytes.subspan(static_cast<std::size_t>(written_bytes));
  }
}

std::optional<runtime::FilePlace> AtomicFile::next_place() const {
  const off_t offset_bytes = ::lseek(descriptor_.get(), 0, SEEK_CUR);
  // A write into a mapping has no way to report a full disk.
  if (!is_reserved_ || offset_bytes < 0) return std::nullopt;
  return runtime::FilePlace{descriptor_.get(), static_cast<std::uint64_t>(offset_bytes)};
}

void AtomicFile::skip(std::size_t size_bytes) {
  if (::lseek(descriptor_.get(), static_cast<off_t>(size_bytes), SEEK_CUR) < 0) fail_errno();
}

void AtomicFile::commit() {
  if (destination_.existing) copy_permissions(*destination_.existing);
  if (::fsync(descriptor_.get()) != 0) fail_errno();
  move_into_place();
  // EINVAL: this file system has no way to sync a folder.
  if (::fsync(destination_.folder.get()) != 0 && errno != EINVAL) fail_errno();
}

void AtomicFile::copy_permissions(const struct stat& existing) {
  mode_t mode = existing.st_mode & 0777;
  // Only root may give a file away; others may still keep its group.
  const bool kept_group = ::fchown(descriptor_.get(), existing.st_uid, existing.st_gid) == 0 ||
                          ::fchown(descriptor_.get(), static_cast<uid_t>(-1), existing.st_gid) == 0;
  // The old group's rights must not pass to another group, which gets those of everyone else.
  if (!kept_group) mode = (mode & 0707) | (mode & 0007) << 3;
  // FAT and some network file systems have no permissions to set.
  if (::fchmod(descriptor_.get(), mode) != 0 && errno != EPERM && errno != EOPNOTSUPP) fail_errno();
}

void AtomicFile::move_into_place() {
  const int folder = destination_.folder.get();
  const char* from = temporary_name_.c_str();
  const char* to = destination_.name.c_str();
  if (::renameat2(folder, from, folder, to, destination_.overwrite ? 0 : RENAME_NOREPLACE) != 0) {
    // NFS lacks RENAME_NOREPLACE. A hard link refuses an existing name just as atomically.
    const bool try_link = !destination_.overwrite && (errno == EINVAL || errno == ENOSYS);
    if (!try_link || ::linkat(folder, from, folder, to, 0) != 0) {
      if (errno == EEXIST) fail_file("save", destination_.path, already_exists);
      fail_errno();
    }
    ::unlinkat(folder, from, 0);
  }
  temporary_name_.clear();
}

void AtomicFile::fail_errno() const { fail_file_errno("save", destination_.path); }

}  // namespace tenure::io
