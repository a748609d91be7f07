#include "io/files/atomic_file.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "base/format.hpp"
#include "io/files/newer_system_calls.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::io {
namespace {

constexpr std::string_view already_exists = "the file already exists";
constexpr std::string_view written_in_order_only =
    "this file system only writes a file from start to end, and this one is not made in that order; save it elsewhere "
    "and copy it";

constexpr const char* acl_attribute = "system.posix_acl_access";

bool lists_acl(const std::string& path) {
  std::string names(XATTR_LIST_MAX, '\0');
  names.resize(std::max<ssize_t>(::listxattr(path.c_str(), names.data(), names.size()), 0));
  return names.find(acl_attribute) != std::string::npos;
}

std::string acl_of(const std::string& path) {
  std::string acl(XATTR_SIZE_MAX, '\0');
  const ssize_t size_bytes = ::getxattr(path.c_str(), acl_attribute, acl.data(), acl.size());
  if (size_bytes >= 0) return acl.substr(0, size_bytes);
  // A file system without such lists may answer with any error, so it only matters if the file has one.
  const int error = errno;
  if (error != ENODATA && lists_acl(path)) fail_file("save", path, std::generic_category().message(error));
  return {};
}

/// The only way for an ordinary user to link a file that has no name.
std::string path_in_proc(const Descriptor& descriptor) { return formatted("/proc/self/fd/{}", descriptor.get()); }

}  // namespace

bool is_unsupported(int error) { return error == EOPNOTSUPP || error == ENOSYS || error == EINVAL || error == EPERM; }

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

bool rename_to_new_name(int folder, const char* from, const char* to) {
  if (::renameat2(folder, from, folder, to, RENAME_NOREPLACE) == 0) return true;
  if (!is_unsupported(errno)) return false;
  // NFS has hard links.
  if (::linkat(folder, from, folder, to, 0) == 0) {
    ::unlinkat(folder, from, 0);
    return true;
  }
  if (errno == EEXIST) return false;
  // exFAT and rclone have neither, so an empty file claims the name first.
  if (!Descriptor(::openat(folder, to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)).is_open()) return false;
  if (::renameat(folder, from, folder, to) == 0) return true;
  const int error = errno;
  ::unlinkat(folder, to, 0);
  errno = error;
  return false;
}

Destination::Destination(std::string given_path, bool may_overwrite, LinkPolicy links)
    : path(std::move(given_path)), overwrite(may_overwrite) {
  check_path("save", path);
  struct stat status {};
  if (!overwrite && ::lstat(path.c_str(), &status) == 0) fail_file("save", path, already_exists);

  const std::filesystem::path target =
      links == LinkPolicy::ReplaceTarget ? follow_links(path) : std::filesystem::path(path);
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
  if (std::error_code unknown; std::filesystem::is_symlink(target, unknown)) {
    // A link often points into a store of read-only files. The new file is not part of that store, so make it writable.
    status.st_mode |= S_IWUSR;
  } else if (::faccessat(folder.get(), name.c_str(), W_OK, AT_EACCESS) != 0) {
    // A rename needs no right to the file itself, but a read-only file is not meant to be replaced.
    fail_file_errno("save", path);
  }
  existing = status;
  existing_acl = acl_of(path);
}

AtomicFile::AtomicFile(Destination destination) : destination_(std::move(destination)) {
  const int folder = destination_.folder.get();
  // A replacement stays private until it gets the old file's permissions. A new file follows the umask.
  const mode_t mode = destination_.existing ? 0600 : 0666;
  descriptor_ = Descriptor(::openat(folder, ".", O_RDWR | O_TMPFILE | O_CLOEXEC, mode));
  if (descriptor_.is_open() && ::access(path_in_proc(descriptor_).c_str(), F_OK) == 0) return;
  const auto create = [&] {
    descriptor_ = Descriptor(::openat(folder, temporary_name_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    return descriptor_.is_open();
  };
  if (!temporary_name_.create(create)) fail_errno();
}

void AtomicFile::reserve(std::uint64_t size_bytes) {
  if (size_bytes == 0) return;
  // Check the free space first: a reservation that is too large takes all free blocks before it fails, and other
  // programs' writes would fail meanwhile.
  struct statvfs disk {};
  if (::fstatvfs(descriptor_.get(), &disk) == 0 && disk.f_blocks > 0 && size_bytes > disk.f_bfree * disk.f_frsize) {
    fail_file("save", destination_.path,
              formatted("No space left on device: it takes {}, and {} are free",
                        format_bytes(static_cast<double>(size_bytes)),
                        format_bytes(static_cast<double>(disk.f_bavail * disk.f_frsize))));
  }
  if (::fallocate(descriptor_.get(), 0, 0, static_cast<off_t>(size_bytes)) == 0) {
    reserved_bytes_ = size_bytes;
  } else if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) {
    // Any other failure means that this file system cannot reserve; the writes will then tell.
    fail_errno();
  }
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  write_at(written_bytes_, bytes);
  skip(bytes.size());
}

void AtomicFile::write_at(std::uint64_t offset_bytes, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t taken_bytes =
        ::pwrite(descriptor_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset_bytes));
    if (taken_bytes < 0 && errno == EINTR) continue;
    if (taken_bytes < 0 && errno == ESPIPE) fail_file("save", destination_.path, written_in_order_only);
    if (taken_bytes < 0) fail_errno();
    bytes = bytes.subspan(static_cast<std::size_t>(taken_bytes));
    offset_bytes += static_cast<std::uint64_t>(taken_bytes);
  }
}

std::optional<runtime::FilePlace> AtomicFile::next_place() const {
  // A write into a mapping has no way to report a full disk.
  if (written_bytes_ >= reserved_bytes_) return std::nullopt;
  return runtime::FilePlace{descriptor_.get(), written_bytes_};
}

void AtomicFile::skip(std::size_t size_bytes) {
  // Start flushing to disk while the rest is written. This is only a hint: a failure shows in the final sync.
  constexpr std::uint64_t step_bytes = std::uint64_t{32} << 20;
  written_bytes_ += size_bytes;
  const std::uint64_t ready_bytes = written_bytes_ / step_bytes * step_bytes - started_bytes_;
  if (ready_bytes == 0) return;
  ::sync_file_range(descriptor_.get(), static_cast<off_t>(started_bytes_), static_cast<off_t>(ready_bytes),
                    SYNC_FILE_RANGE_WRITE);
  started_bytes_ += ready_bytes;
}

void AtomicFile::commit() {
  const runtime::WaitScope scope;
  runtime::may_block();
  if (destination_.existing) copy_permissions(*destination_.existing);
  sync(descriptor_);
  const bool has_name = temporary_name_.exists();
  // A file system that uploads to a server does so on `close`, and reports a failure only there.
  if (has_name && !descriptor_.close()) fail_errno();
  runtime::poll_now();
  if (are_saves_abandoned()) fail_file("save", destination_.path, "the process is ending");
  has_name ? rename_into_place() : link_into_place();
  sync(destination_.folder);
}

void AtomicFile::sync(const Descriptor& descriptor) const {
  if (::fsync(descriptor.get()) != 0 && !is_unsupported(errno)) fail_errno();
}

void AtomicFile::copy_permissions(const struct stat& existing) {
  mode_t mode = existing.st_mode & 0777;
  // Only root may give a file away; others may still keep its group.
  const bool kept_group = ::fchown(descriptor_.get(), existing.st_uid, existing.st_gid) == 0 ||
                          ::fchown(descriptor_.get(), static_cast<uid_t>(-1), existing.st_gid) == 0;
  // The old group's rights must not pass to another group, which gets those of everyone else.
  if (!kept_group) mode = (mode & 0707) | (mode & 0007) << 3;
  // With an access control list, the group's mode bits are only a mask for its entries. A list inherited from the
  // folder is not the old file's, so it is replaced or removed.
  const std::string& acl = destination_.existing_acl;
  if (acl.empty() || !kept_group) {
    ::fremovexattr(descriptor_.get(), acl_attribute);
  } else if (::fsetxattr(descriptor_.get(), acl_attribute, acl.data(), acl.size(), 0) != 0) {
    fail_errno();
  }
  // FAT and some network file systems have no permissions to set.
  if (::fchmod(descriptor_.get(), mode) != 0 && !is_unsupported(errno)) fail_errno();
}

bool AtomicFile::link_as(const char* name) const {
  return ::linkat(AT_FDCWD, path_in_proc(descriptor_).c_str(), destination_.folder.get(), name, AT_SYMLINK_FOLLOW) == 0;
}

void AtomicFile::link_into_place() {
  if (!link_as(destination_.name.c_str())) {
    if (errno != EEXIST || !destination_.overwrite) fail_to_move();
    // `linkat` cannot replace a file, so link under a temporary name, and rename that.
    if (!temporary_name_.create([&] { return link_as(temporary_name_.c_str()); })) fail_errno();
    rename_into_place();
  }
  // Sync again, because the link count is part of the file's metadata.
  sync(descriptor_);
}

void AtomicFile::rename_into_place() {
  const int folder = destination_.folder.get();
  const char* from = temporary_name_.c_str();
  const char* to = destination_.name.c_str();
  const bool is_moved =
      destination_.overwrite ? ::renameat(folder, from, folder, to) == 0 : rename_to_new_name(folder, from, to);
  if (!is_moved) fail_to_move();
  temporary_name_.forget();
}

void AtomicFile::fail_to_move() const {
  if (errno == EEXIST) fail_file("save", destination_.path, already_exists);
  fail_errno();
}

void AtomicFile::fail_errno() const { fail_file_errno("save", destination_.path); }

}  // namespace tenure::io
