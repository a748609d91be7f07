#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>

#include "io/file.hpp"
#include "runtime/byte_stream.hpp"

namespace tenure::io {

/// Where a file is to be saved. Constructing one checks that it can be, and changes nothing on the disk.
struct Destination {
  Destination(std::string given_path, bool may_overwrite);

  /// As the user gave it, for messages.
  std::string path;
  bool overwrite;
  /// Symbolic links are followed, so that a save replaces their target and keeps the link.
  Descriptor folder;
  std::string name;
  /// The file that will be replaced.
  std::optional<struct stat> existing;
};

/// A file that appears at its path whole, or not at all. It is written under a temporary name in the same folder, and
/// removed again unless `commit` succeeds.
class AtomicFile final : public runtime::ByteSink {
 public:
  explicit AtomicFile(Destination destination);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile() override;

  /// Claims the file's whole size, so that a full disk is found before the content is computed.
  void reserve(std::uint64_t size_bytes);
  void write(std::span<const std::byte> bytes) override;
  std::optional<runtime::FilePlace> next_place() const override;
  void skip(std::size_t size_bytes) override;
  /// Makes the content durable, moves it to its path, and makes that durable.
  void commit();

 private:
  void copy_permissions(const struct stat& existing);
  void move_into_place();
  [[noreturn]] void fail_errno() const;

  Destination destination_;
  /// Empty once nothing is left to remove.
  std::string temporary_name_;
  Descriptor descriptor_;
  bool is_reserved_ = false;
};

}  // namespace tenure::io
