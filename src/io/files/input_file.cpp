#include "io/files/input_file.hpp"

#include <fcntl.h>
#include <semaphore.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <filesystem>

#include "io/files/newer_system_calls.hpp"

namespace tenure::io {
namespace {

/// Without O_NONBLOCK, opening a pipe waits for a writer. It has no effect on a regular file.
constexpr int read_flags = O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;

Descriptor open_to_read(const std::string& path) {
  check_path("load", path);
  Descriptor descriptor(::open(path.c_str(), read_flags));
  if (!descriptor.is_open()) fail_file_errno("load", path);
  return descriptor;
}

/// The last quarter of the process's descriptors is left to drivers, saves and the rest of the program. A new
/// descriptor has the lowest free number, so that number tells how many are taken.
bool may_stay_open(const Descriptor& opened) {
  rlimit limit{};
  return ::getrlimit(RLIMIT_NOFILE, &limit) != 0 || static_cast<rlim_t>(opened.get()) < limit.rlim_cur / 4 * 3;
}

/// The right to reopen a file. There are few, so that hundreds of reading threads cannot use up the descriptors.
class ReopenPermit {
 public:
  ReopenPermit() {
    while (::sem_wait(&permits()) != 0) {
    }
  }
  ReopenPermit(const ReopenPermit&) = delete;
  ReopenPermit& operator=(const ReopenPermit&) = delete;
  ~ReopenPermit() { ::sem_post(&permits()); }

 private:
  static sem_t& permits() {
    // As many as the threads that feed a GPU.
    constexpr unsigned count = 16;
    static sem_t semaphore;
    [[maybe_unused]] static const int once = ::sem_init(&semaphore, 0, count);
    return semaphore;
  }
};

}  // namespace

InputFile::InputFile(const std::string& path) : InputFile(open_to_read(path), path) {
  if (may_stay_open(descriptor_)) return;
  std::error_code has_no_path;
  resolved_path_ = std::filesystem::canonical(path, has_no_path);
  if (!has_no_path) descriptor_.close();
}

// On FUSE, the time that the kernel has cached for a file that was just written is not its final one.
InputFile::InputFile(Descriptor descriptor, std::string name)
    : path_(std::move(name)),
      descriptor_(std::move(descriptor)),
      status_(status_of(descriptor_.get(), AT_STATX_FORCE_SYNC)) {}

std::shared_ptr<const InputFile> InputFile::standing_for(const std::string& folder) {
  InputFile file;
  file.path_ = folder;
  return std::make_shared<const InputFile>(std::move(file));
}

bool InputFile::is_at_path() const {
  struct statx now {};
  return ::statx(AT_FDCWD, path_.c_str(), 0, STATX_BASIC_STATS, &now) == 0 && !path_.starts_with("/dev/") &&
         !path_.starts_with("/proc/") && std::tuple(now.stx_dev_major, now.stx_dev_minor, now.stx_ino) == status_.inode;
}

InputFile::Status InputFile::status_of(int descriptor, int statx_flags) const {
  struct statx status {};
  if (::statx(descriptor, "", AT_EMPTY_PATH | statx_flags, STATX_BASIC_STATS | STATX_BTIME, &status) != 0)
    fail_file_errno("load", path_);
  check_regular_file("load", path_, status.stx_mode);
  const statx_timestamp created = (status.stx_mask & STATX_BTIME) != 0 ? status.stx_btime : status.stx_ctime;
  return {.size_bytes = status.stx_size,
          .modified = {status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec},
          .inode = {status.stx_dev_major, status.stx_dev_minor, status.stx_ino},
          .created = {created.tv_sec, created.tv_nsec}};
}

Descriptor InputFile::reopen() const {
  constexpr std::string_view is_gone =
      "the file was replaced, moved or changed after it was opened, and too many files were open to keep hold of it; "
      "load it again, or raise 'ulimit -n'";
  Descriptor descriptor(::open(resolved_path_.c_str(), read_flags));
  if (!descriptor.is_open()) errno == ENOENT ? reject(is_gone) : fail_file_errno("load", path_);
  const Status now = status_of(descriptor.get(), AT_STATX_SYNC_AS_STAT);
  if (now.inode != status_.inode || now.created != status_.created) reject(is_gone);
  check_same_content(now);
  return descriptor;
}

void InputFile::with_descriptor(const std::function<void(int descriptor)>& use) const {
  if (descriptor_.is_open()) return use(descriptor_.get());
  const ReopenPermit permit;
  use(reopen().get());
}

std::optional<runtime::FilePlace> InputFile::place_at(std::uint64_t offset_bytes) const {
  if (!descriptor_.is_open()) return std::nullopt;
  return runtime::FilePlace{descriptor_.get(), offset_bytes};
}

void InputFile::wait_for_next_tick() const {
  const Time latest = descriptor_.is_open() ? status_.modified : std::max(status_.modified, status_.created);
  constexpr int max_milliseconds = 10;
  for (int waited = 0; waited < max_milliseconds; ++waited) {
    std::timespec now{};
    ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
    // A time far in the future comes from another clock, and waiting would not help.
    if (Time(now.tv_sec, now.tv_nsec) > latest || latest.first > now.tv_sec + 1) return;
    ::usleep(1000);
  }
}

void InputFile::check_same_content(const Status& now) const {
  if (now.size_bytes != status_.size_bytes || now.modified != status_.modified)
    reject("the file was changed in place after it was opened; load it again");
}

void InputFile::check_unchanged() const {
  if (!descriptor_.is_open() && resolved_path_.empty()) return;
  with_descriptor([&](int descriptor) { check_same_content(status_of(descriptor, AT_STATX_SYNC_AS_STAT)); });
}

void InputFile::read_at(std::uint64_t offset_bytes, std::span<std::byte> destination) const {
  if (destination.empty()) return;
  const auto read = [&](int descriptor) {
    while (!destination.empty()) {
      const ssize_t read_bytes =
          ::pread(descriptor, destination.data(), destination.size(), static_cast<off_t>(offset_bytes));
      if (read_bytes < 0 && errno == EINTR) continue;
      if (read_bytes < 0) fail_file_errno("load", path_);
      if (read_bytes == 0) reject("the file was truncated while it was read");
      destination = destination.subspan(static_cast<std::size_t>(read_bytes));
      offset_bytes += static_cast<std::uint64_t>(read_bytes);
    }
  };
  // By reference, so that a small read allocates nothing.
  with_descriptor(std::cref(read));
}

std::string InputFile::read_text(std::uint64_t offset_bytes, std::size_t max_bytes) const {
  const std::uint64_t left_bytes = size_bytes() - std::min(offset_bytes, size_bytes());
  std::string text(std::min<std::uint64_t>(max_bytes, left_bytes), '\0');
  read_at(offset_bytes, std::as_writable_bytes(std::span(text)));
  return text;
}

void InputFile::reject(std::string_view cause) const { fail_file("load", path_, cause); }

}  // namespace tenure::io
