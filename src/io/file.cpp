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
  if (is_open()) ::close(number_);
}

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  check_path("load", path_);
  // Without O_NONBLOCK, opening a pipe waits for a writer. It has no effect on a regular file.
  descriptor_ = Descriptor(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
  struct stat status {};
  if (!descriptor_.is_open() || ::fstat(descriptor_.get(), &status) != 0) fail_file_errno("load", path_);
  check_regular_file("load", path_, status.st_mode);
  size_bytes_ = static_cast<std::uint64_t>(status.st_size);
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
