#include "io/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/error.hpp"
#include "io/escape.hpp"

namespace tenure::io {
namespace {

Descriptor open_to_read(const std::string& path) {
  check_path("load", path);
  // Without O_NONBLOCK, opening a pipe waits for a writer. It has no effect on a regular file.
  Descriptor descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
  if (!descriptor.is_open()) fail_file_errno("load", path);
  return descriptor;
}

std::pair<std::time_t, long> as_pair(const std::timespec& time) { return {time.tv_sec, time.tv_nsec}; }

}  // namespace

void fail_file(std::string_view action, std::string_view path, std::string_view cause) {
  fail<FileError>("cannot {} '{}': {}", action, escaped(path), cause);
}

void fail_file_errno(std::string_view action, std::string_view path) {
  fail_file(action, path, std::generic_category().message(errno));
}

void check_path(std::string_view action, std::string_view path) {
  if (path.empty()) fail_file(action, path, "the path is empty");
  if (path.find('\0') != std::string_view::npos) fail_file(action, path, "the path holds a null character");
}

void check_regular_file(std::string_view action, std::string_view path, mode_t mode) {
  if (S_ISREG(mode)) return;
  const char* kind = S_ISDIR(mode) ? "directory" : S_ISFIFO(mode) ? "pipe" : S_ISSOCK(mode) ? "socket" : "device";
  fail_file(action, path, formatted("it is a {}, not a regular file", kind));
}

Descriptor::~Descriptor() {
  if (is_open()) close();
}

bool Descriptor::close() { return ::close(std::exchange(number_, -1)) == 0 || errno == EINTR; }

InputFile::InputFile(const std::string& path) : InputFile(open_to_read(path), path) {}

InputFile::InputFile(Descriptor descriptor, std::string name)
    : path_(std::move(name)), descriptor_(std::move(descriptor)) {
  struct statx status {};
  // On FUSE, the time that the kernel has cached for a file that was just written is not its final one.
  if (::statx(descriptor_.get(), "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status) != 0)
    fail_file_errno("load", path_);
  check_regular_file("load", path_, status.stx_mode);
  size_bytes_ = status.stx_size;
  modified_ = {status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec};
}

void InputFile::wait_for_next_tick() const {
  // The bound is for a time in the future.
  constexpr int max_milliseconds = 10;
  for (int waited = 0; waited < max_milliseconds; ++waited) {
    std::timespec now{};
    ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
    if (as_pair(now) > as_pair(modified_)) return;
    ::usleep(1000);
  }
}

void InputFile::check_unchanged() const {
  struct stat status {};
  if (::fstat(descriptor_.get(), &status) != 0) fail_file_errno("load", path_);
  if (static_cast<std::uint64_t>(status.st_size) != size_bytes_ || as_pair(status.st_mtim) != as_pair(modified_))
    reject("the file was changed in place after it was opened; load it again");
}

void InputFile::read_at(std::uint64_t offset_bytes, std::span<std::byte> destination) const {
  while (!destination.empty()) {
    const ssize_t read_bytes =
        ::pread(descriptor_.get(), destination.data(), destination.size(), static_cast<off_t>(offset_bytes));
    if (read_bytes < 0 && errno == EINTR) continue;
    if (read_bytes < 0) fail_file_errno("load", path_);
    if (read_bytes == 0) reject("the file was truncated while it was read");
    destination = destination.subspan(static_cast<std::size_t>(read_bytes));
    offset_bytes += static_cast<std::uint64_t>(read_bytes);
  }
}

std::string InputFile::read_text(std::uint64_t offset_bytes, std::size_t max_bytes) const {
  const std::uint64_t left_bytes = size_bytes_ - std::min(offset_bytes, size_bytes_);
  std::string text(std::min<std::uint64_t>(max_bytes, left_bytes), '\0');
  read_at(offset_bytes, std::as_writable_bytes(std::span(text)));
  return text;
}

void InputFile::reject(std::string_view cause) const { fail_file("load", path_, cause); }

}  // namespace tenure::io
