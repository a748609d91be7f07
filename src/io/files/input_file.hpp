#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <tuple>

#include "io/files/file.hpp"
#include "runtime/transfer/byte_stream.hpp"

namespace tenure::io {

/// A regular file to read. It stays open, so that replacing or deleting it does no harm, unless the process is short of
/// descriptors. Then it is opened again for each use, which is a FileError if its path no longer leads to the same
/// file.
class InputFile {
 public:
  explicit InputFile(const std::string& path);
  /// It always stays open. `name` stands for the path in messages.
  InputFile(Descriptor descriptor, std::string name);

  /// An empty file that gives a folder's path to messages.
  static std::shared_ptr<const InputFile> standing_for(const std::string& folder);

  const std::string& path() const { return path_; }
  /// Whether the path still leads to this file.
  bool is_at_path() const;
  /// Whether both are one file, which was written between their openings.
  bool is_later_version_of(const InputFile& other) const {
    return status_.inode == other.status_.inode &&
           (status_.size_bytes != other.status_.size_bytes || status_.modified != other.status_.modified);
  }
  /// The size when the file was opened.
  std::uint64_t size_bytes() const { return status_.size_bytes; }
  /// Fills all of `destination`, or throws. Threads may read at once.
  void read_at(std::uint64_t offset_bytes, std::span<std::byte> destination) const;
  /// Up to `max_bytes`: fewer if the file ends first.
  std::string read_text(std::uint64_t offset_bytes, std::size_t max_bytes) const;
  /// A place that is valid for as long as this is, if the file stays open.
  std::optional<runtime::FilePlace> place_at(std::uint64_t offset_bytes) const;
  /// Lends an open descriptor to `use`, which must not use an InputFile itself.
  void with_descriptor(const std::function<void(int descriptor)>& use) const;

  /// Waits until any later write would be visible to `check_unchanged`. Modification times advance in ticks of some
  /// milliseconds.
  void wait_for_next_tick() const;
  /// Throws FileError if the file was written since it was opened. Replacing it at its path does not count.
  void check_unchanged() const;

  /// Throws FileError with this file's path.
  [[noreturn]] void reject(std::string_view cause) const;

 private:
  /// Seconds and nanoseconds.
  using Time = std::pair<std::int64_t, std::int64_t>;

  struct Status {
    std::uint64_t size_bytes = 0;
    Time modified;
    /// The device's two numbers and the inode's, which a new file may get once this one is closed and deleted.
    std::tuple<std::uint32_t, std::uint32_t, std::uint64_t> inode;
    /// The creation time, which tells apart files with the same inode. If the file system lacks it, the time of the
    /// inode's last change.
    Time created;
  };

  InputFile() = default;

  Status status_of(int descriptor, int statx_flags) const;
  void check_same_content(const Status& now) const;
  Descriptor reopen() const;

  std::string path_;
  Descriptor descriptor_;
  Status status_;
  /// Only if the file is not kept open: its path without links, from the root.
  std::string resolved_path_;
};

}  // namespace tenure::io
