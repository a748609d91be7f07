#include "io/files/file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/error.hpp"
#include "base/escape.hpp"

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
  if (is_open()) close();
}

bool Descriptor::close() { return ::close(std::exchange(number_, -1)) == 0 || errno == EINTR; }

}  // namespace tenure::io
