// Loaded with LD_PRELOAD, it makes every folder answer as a FUSE mount such as exFAT or rclone does: no unnamed files,
// hard links, RENAME_NOREPLACE, extended attributes or permissions. LIMITED_FAULT names one further event.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int temporary_file = -1;
static _Atomic int has_fresh_times = 0;

static int fail_with(int error) {
  errno = error;
  return -1;
}

static int has_fault(const char* name) {
  const char* fault = getenv("LIMITED_FAULT");
  return fault != NULL && strcmp(fault, name) == 0;
}

int openat(int folder, const char* path, int flags, ...) {
  if ((flags & O_TMPFILE) == O_TMPFILE) return fail_with(EOPNOTSUPP);
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  const int descriptor = syscall(SYS_openat, folder, path, flags, mode);
  if (strncmp(path, ".tenure-", 8) == 0) temporary_file = descriptor;
  return descriptor;
}

int close(int descriptor) {
  const int result = syscall(SYS_close, descriptor);
  return descriptor == temporary_file && has_fault("upload") ? fail_with(EIO) : result;
}

int renameat(int from_folder, const char* from, int to_folder, const char* to) {
  return has_fault("rename") ? fail_with(EIO) : syscall(SYS_renameat2, from_folder, from, to_folder, to, 0);
}

int renameat2(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) {
  if (has_fault("rival")) syscall(SYS_close, syscall(SYS_openat, to_folder, to, O_WRONLY | O_CREAT, 0666));
  return flags != 0 ? fail_with(EINVAL) : renameat(from_folder, from, to_folder, to);
}

int linkat(int from_folder, const char* from, int to_folder, const char* to, int flags) { return fail_with(EPERM); }
ssize_t getxattr(const char* path, const char* name, void* value, size_t size) { return fail_with(EIO); }
ssize_t listxattr(const char* path, char* names, size_t size) { return fail_with(EIO); }
int fchmod(int descriptor, mode_t mode) { return fail_with(ENOSYS); }

// The kernel's cached time of a file is a little off, until a read or a forced query makes it ask again.

ssize_t pread(int descriptor, void* bytes, size_t size, off_t offset) {
  has_fresh_times = 1;
  return syscall(SYS_pread64, descriptor, bytes, size, offset);
}

int fstat(int descriptor, struct stat* status) {
  const int result = syscall(SYS_fstat, descriptor, status);
  if (result == 0 && !has_fresh_times) status->st_mtim.tv_nsec ^= 1;
  return result;
}

int statx(int folder, const char* path, int flags, unsigned mask, struct statx* status) {
  if ((flags & AT_STATX_FORCE_SYNC) != 0) has_fresh_times = 1;
  const int result = syscall(SYS_statx, folder, path, flags, mask, status);
  if (result == 0 && !has_fresh_times) status->stx_mtime.tv_nsec ^= 1;
  return result;
}
