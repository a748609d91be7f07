#pragma once

#include <sys/types.h>

#include <string_view>
#include <utility>

#include "tenure/error.hpp"

// File descriptors and file errors, shared by loading and saving.

namespace tenure::io {

/// An error in a file's content. The message lacks the file's path; a caller that knows the path catches this and adds
/// it.
class BadContent : public FileError {
 public:
  using FileError::FileError;
};

/// Throws FileError: "cannot load 'x.npy': `cause`", where `action` is "load".
[[noreturn]] void fail_file(std::string_view action, std::string_view path, std::string_view cause);
/// The same, with `errno` as the cause.
[[noreturn]] void fail_file_errno(std::string_view action, std::string_view path);

/// Throws FileError if the path is empty or contains a null character.
void check_path(std::string_view action, std::string_view path);
/// Throws FileError, saying what the path is, unless `mode` is that of a regular file.
void check_regular_file(std::string_view action, std::string_view path, mode_t mode);

/// Owns a file descriptor.
class Descriptor {
 public:
  /// A negative number, as a failed `open` gives, owns nothing.
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  bool is_open() const { return number_ >= 0; }
  int get() const { return number_; }
  /// For a caller that wants to know of an error. If it gives false, `errno` says why.
  bool close();

 private:
  int number_;
};

}  // namespace tenure::io
