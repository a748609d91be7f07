#pragma once

#include <array>

#include "io/chunks/scratch.hpp"
#include "io/formats/member.hpp"

// The files of a Zarr store, by their keys. All functions throw BadContent.

namespace tenure::io::zarr {

/// The metadata of version 3, and that of an array and of a group in version 2. A node has one of them.
inline constexpr std::array<std::string_view, 3> metadata_names = {"zarr.json", ".zarray", ".zgroup"};

/// The bytes under one key.
struct StoredFile {
  void read_at(std::uint64_t offset_bytes, std::span<std::byte> destination) const;

  std::shared_ptr<const InputFile> file;
  std::uint64_t start_bytes = 0;
  std::uint64_t size_bytes = 0;
  std::optional<Deflated> deflated = std::nullopt;
};

class Store {
 public:
  virtual ~Store() = default;

  /// None if there is no such file. Threads may call it at once.
  virtual std::optional<StoredFile> open(const std::string& key) const = 0;
  /// The names of the folders under a prefix, which is empty or ends in '/'. They are sorted.
  virtual std::vector<std::string> folders_in(const std::string& prefix) const = 0;
  /// What tells a version of the file from another, or from its absence.
  virtual std::string stamp_of(const std::string& key) const = 0;
};

/// No key leads outside the folder, and reading a file that was written after this call is an error.
std::shared_ptr<const Store> folder_store(const std::string& path);
/// The store may be at the top of the archive, or be the one folder there.
std::shared_ptr<const Store> zip_store(const std::shared_ptr<const InputFile>& file, std::vector<ZipEntry> entries);
/// What comes before the keys in such an archive; or none if it holds no store.
std::optional<std::string> root_in_zip(const std::vector<ZipEntry>& entries);

}  // namespace tenure::io::zarr
