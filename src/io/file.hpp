#pragma once

#include <sys/types.h>

#include <cstdint>
#include <ctime>
#include <string>
#include <string_view>
#include <utility>

#include "runtime/byte_stream.hpp"
#include "tenure/error.hpp"

namespace tenure::io {

/// What is wrong with a file's content, without the file's path. Whoever knows that catches this, and adds it.
class BadContent : public FileError {
 public:
  using FileError::FileError;
};

/// Throws FileError: "cannot load 'x.npy': `cause`", where `action` is "load".
[[noreturn]] void fail_file(std::string_view action, std::string_view path, std::string_view cause);
/// The same, with `errno` as the cause.
[[noreturn]] void fail_file_errno(std::string_view action, std::string_view path);

/// Throws FileError for a path that the system would cut short or cannot mean a file by.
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

/// A regular file, open for reading.
class InputFile final : public runtime::ByteSource {
 public:
  explicit InputFile(const std::string& path);
  /// `name` stands for the path in messages.
  InputFile(Descriptor descriptor, std::string name);

  const std::string& path() const { return path_; }
  /// The size when the file was opened.
  std::uint64_t size_bytes() const { return size_bytes_; }
  void read_at(std::uint64_t offset_bytes, std::span<std::byte> destination) const override;
  std::optional<runtime::FilePlace> file_place() const override { return runtime::FilePlace{descriptor_.get(), 0}; }
  /// Up to `max_bytes`: fewer if the file ends first.
  std::string read_text(std::uint64_t offset_bytes, std::size_t max_bytes) const;

  /// Returns once a write would show to `check_unchanged`: a file's time only moves in ticks of some milliseconds.
  void wait_for_next_tick() const;
  /// Throws FileError if the file was written since it was opened. Replacing it at its path does not count.
  void check_unchanged() const;

  /// Throws FileError with this file's path.
  [[noreturn]] void reject(std::string_view cause) const;

 private:
  std::string path_;
  Descriptor descriptor_;
  std::uint64_t size_bytes_ = 0;
  std::timespec modified_{};
};

}  // namespace tenure::io
