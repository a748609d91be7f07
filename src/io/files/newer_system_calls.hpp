#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstdio>

// `statx`, `renameat2` and `memfd_create`, also where the C library is too old to have them, as the wheel's is.

#if defined(__GLIBC__) && __GLIBC__ == 2 && __GLIBC_MINOR__ < 28

#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

#ifndef MFD_CLOEXEC
constexpr unsigned MFD_CLOEXEC = 1;

inline int memfd_create(const char* name, unsigned flags) {
  return static_cast<int>(::syscall(SYS_memfd_create, name, flags));
}
#endif

constexpr unsigned RENAME_NOREPLACE = 1;
constexpr unsigned RENAME_EXCHANGE = 2;

inline int renameat2(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) {
  return static_cast<int>(::syscall(SYS_renameat2, from_folder, from, to_folder, to, flags));
}

constexpr int AT_STATX_SYNC_AS_STAT = 0;
constexpr int AT_STATX_FORCE_SYNC = 0x2000;
constexpr unsigned STATX_BASIC_STATS = 0x7ff;
constexpr unsigned STATX_BTIME = 0x800;

struct statx_timestamp {
  std::int64_t tv_sec;
  std::uint32_t tv_nsec;
};

/// The kernel's layout, with names for the fields that Tenure reads.
struct statx {
  std::uint32_t stx_mask;
  std::uint32_t unread_before_mode[6];
  std::uint16_t stx_mode;
  std::uint64_t stx_ino;
  std::uint64_t stx_size;
  std::uint64_t unread_before_times[4];
  statx_timestamp stx_btime;
  statx_timestamp stx_ctime;
  statx_timestamp stx_mtime;
  std::uint64_t unread_before_device;
  std::uint32_t stx_dev_major;
  std::uint32_t stx_dev_minor;
  std::uint64_t unread_rest[14];
};
static_assert(sizeof(struct statx) == 256);

inline int statx(int folder, const char* path, int flags, unsigned mask, struct statx* status) {
#if defined(__x86_64__)
  constexpr long number = 332;
#else
  constexpr long number = 291;
#endif
  if (::syscall(number, folder, path, flags, mask, status) == 0) return 0;
  // Linux has the call from 4.11 on. Older containers refuse it with EPERM.
  struct stat plain {};
  if ((errno != ENOSYS && errno != EPERM) || ::fstatat(folder, path, &plain, flags & ~AT_STATX_FORCE_SYNC) != 0)
    return -1;
  const auto timestamp = [](const timespec& time) {
    return statx_timestamp{time.tv_sec, static_cast<std::uint32_t>(time.tv_nsec)};
  };
  *status = {};
  status->stx_mask = STATX_BASIC_STATS;
  status->stx_mode = static_cast<std::uint16_t>(plain.st_mode);
  status->stx_ino = plain.st_ino;
  status->stx_size = static_cast<std::uint64_t>(plain.st_size);
  status->stx_ctime = timestamp(plain.st_ctim);
  status->stx_mtime = timestamp(plain.st_mtim);
  status->stx_dev_major = major(plain.st_dev);
  status->stx_dev_minor = minor(plain.st_dev);
  return 0;
}

#endif
