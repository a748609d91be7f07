#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <optional>
#include <string>

#include "io/files/file.hpp"
#include "io/files/temporary_name.hpp"
#include "runtime/transfer/byte_stream.hpp"

// Takes a path and bytes, and creates or replaces the file atomically and durably.

namespace tenure::io {

/// Whether a failed call is one that the file system does not offer. Those behind FUSE say so in several ways.
bool is_unsupported(int error);
/// The end of a chain of symbolic links, which need not exist.
std::filesystem::path follow_links(const std::string& path);
/// Renames within a folder, in the best way that the file system has to refuse a name that exists. If it fails, `errno`
/// says why.
bool rename_to_new_name(int folder, const char* from, const char* to);

/// What a save does if its path is a symbolic link.
enum class LinkPolicy : std::uint8_t { ReplaceTarget, ReplaceLink };

/// Where a file is to be saved. Constructing one checks that it can be, and changes nothing on the disk.
struct Destination {
  Destination(std::string given_path, bool may_overwrite, LinkPolicy links = LinkPolicy::ReplaceTarget);

  /// As the user gave it, for messages.
  std::string path;
  bool overwrite;
  /// The folder and the name under which the new file will appear.
  Descriptor folder;
  std::string name;
  /// The file that the path leads to now, whose permissions the new one gets.
  std::optional<struct stat> existing;
  /// Its access control list, as the system stores it. Empty if it has none.
  std::string existing_acl;
};

/// A file that appears at its path whole, or not at all. It is written in the same folder with no name, so that
/// nothing is left if the process dies; or, where the file system cannot do that, under a temporary one.
class AtomicFile final : public runtime::ByteSink {
 public:
  explicit AtomicFile(Destination destination);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  /// Reserves disk space, at most the file's final size, so that a full disk is found before the content is computed.
  void reserve(std::uint64_t size_bytes);
  void write(std::span<const std::byte> bytes) override;
  /// Replaces bytes that were written before.
  void write_at(std::uint64_t offset_bytes, std::span<const std::byte> bytes);
  std::optional<runtime::FilePlace> next_place() const override;
  bool can_write_ahead() const override { return true; }
  void write_ahead(std::uint64_t offset_bytes, std::span<const std::byte> bytes) override {
    write_at(written_bytes_ + offset_bytes, bytes);
  }
  void skip(std::size_t size_bytes) override;
  /// Makes the content durable, moves it to its path, and makes that durable.
  void commit();

 private:
  void copy_permissions(const struct stat& existing);
  bool link_as(const char* name) const;
  void link_into_place();
  void rename_into_place();
  void sync(const Descriptor& descriptor) const;
  [[noreturn]] void fail_to_move() const;
  [[noreturn]] void fail_errno() const;

  Destination destination_;
  TemporaryName temporary_name_{destination_.folder.get()};
  Descriptor descriptor_;
  std::uint64_t reserved_bytes_ = 0;
  std::uint64_t written_bytes_ = 0;
  /// How many of the written bytes the system has been asked to start flushing to disk.
  std::uint64_t started_bytes_ = 0;
};

}  // namespace tenure::io
