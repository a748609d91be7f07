#include "io/formats/zarr/store.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <map>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "io/formats/inflater.hpp"
#include "io/formats/zip_directory.hpp"

namespace tenure::io::zarr {
namespace {

namespace fs = std::filesystem;

class FolderStore final : public Store {
 public:
  explicit FolderStore(const std::string& path) {
    std::error_code error;
    root_ = fs::canonical(path, error) / "";
    if (error) throw BadContent(error.message());
  }

  std::optional<StoredFile> open(const std::string& key) const override {
    const std::optional<std::string> path = resolved(key);
    if (!path) return std::nullopt;
    auto file = std::make_shared<const InputFile>(*path);
    // A time that is still to come is from another clock.
    std::error_code unknown;
    if (const fs::file_time_type written = fs::last_write_time(*path, unknown);
        written > opened_ && written <= fs::file_time_type::clock::now())
      fail<BadContent>("the store was changed in place after it was opened; load it again");
    const std::uint64_t size_bytes = file->size_bytes();
    return StoredFile{std::move(file), 0, size_bytes};
  }

  std::vector<std::string> folders_in(const std::string& prefix) const override {
    std::error_code error;
    std::vector<std::string> names;
    // Links to folders could make a cycle. So only real folders are searched, though a link may be an array.
    if (!prefix.empty() && fs::is_symlink(root_ + prefix.substr(0, prefix.size() - 1), error))
      fail<BadContent>("it is a link to a group, which is not followed");
    for (fs::directory_iterator entry(root_ + prefix, error); !error && entry != end(entry); entry.increment(error)) {
      if (std::error_code unknown; entry->is_directory(unknown)) names.push_back(entry->path().filename());
    }
    if (error) throw BadContent(error.message());
    std::ranges::sort(names);
    return names;
  }

  std::string stamp_of(const std::string& key) const override {
    struct stat status {};
    if (::stat((root_ + key).c_str(), &status) != 0) return "";
    return formatted("{} {}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
  }

 private:
  /// Without links, or none if nothing is there.
  std::optional<std::string> resolved(const std::string& key) const {
    std::error_code error;
    std::string path = fs::canonical(root_ + key, error);
    if (error == std::errc::no_such_file_or_directory) {
      // Taking such a link for a missing chunk would give the fill value in place of data that was not fetched.
      if (fs::is_symlink(root_ + key, error)) fail<BadContent>("{} is a link to nothing", in_quotes(key));
      return std::nullopt;
    }
    if (error) fail<BadContent>("{}: {}", in_quotes(key), error.message());
    if (!path.starts_with(root_)) fail<BadContent>("{} is a link that leads outside the store", in_quotes(key));
    return path;
  }

  /// It ends in '/'.
  std::string root_;
  fs::file_time_type opened_ = fs::file_time_type::clock::now();
};

class ZipStore final : public Store {
 public:
  ZipStore(std::shared_ptr<const InputFile> file, std::vector<ZipEntry> entries) : file_(std::move(file)) {
    const std::string root = root_in_zip(entries).value();
    // A writer that changes a file appends it again, so the last of a name counts.
    for (ZipEntry& entry : entries) {
      if (!entry.name.starts_with(root)) continue;
      std::string key = entry.name.substr(root.size());
      entries_.insert_or_assign(std::move(key), std::move(entry));
    }
  }

  std::optional<StoredFile> open(const std::string& key) const override {
    const auto found = entries_.find(key);
    if (found == entries_.end()) return std::nullopt;
    const auto [offset_bytes, deflated] = find_zip_data(*file_, found->second);
    return StoredFile{file_, offset_bytes, found->second.size_bytes, deflated};
  }

  std::vector<std::string> folders_in(const std::string& prefix) const override {
    std::vector<std::string> names;
    for (auto entry = entries_.lower_bound(prefix); entry != entries_.end() && entry->first.starts_with(prefix);
         ++entry) {
      const std::size_t end = entry->first.find('/', prefix.size());
      if (end == std::string::npos) continue;
      std::string name = entry->first.substr(prefix.size(), end - prefix.size());
      if (names.empty() || names.back() != name) names.push_back(std::move(name));
    }
    std::ranges::sort(names);
    return names;
  }

  /// The archive's own check sees any change.
  std::string stamp_of(const std::string& /*key*/) const override { return ""; }

 private:
  std::shared_ptr<const InputFile> file_;
  std::map<std::string, ZipEntry> entries_;
};

}  // namespace

void StoredFile::read_at(std::uint64_t offset_bytes, std::span<std::byte> destination) const {
  if (offset_bytes > size_bytes || destination.size() > size_bytes - offset_bytes) fail<BadContent>("it is truncated");
  if (!deflated) return file->read_at(start_bytes + offset_bytes, destination);
  Inflater inflater(*file, *deflated);
  inflater.skip(offset_bytes);
  inflater.read(destination);
}

std::shared_ptr<const Store> folder_store(const std::string& path) { return std::make_shared<const FolderStore>(path); }

std::shared_ptr<const Store> zip_store(const std::shared_ptr<const InputFile>& file, std::vector<ZipEntry> entries) {
  return std::make_shared<const ZipStore>(file, std::move(entries));
}

std::optional<std::string> root_in_zip(const std::vector<ZipEntry>& entries) {
  std::optional<std::string> root;
  for (const ZipEntry& entry : entries) {
    const std::size_t start = entry.name.find('/') + 1;
    if (std::ranges::count(metadata_names, std::string_view(entry.name).substr(start)) == 0) continue;
    if (start == 0) return "";
    root = entry.name.substr(0, start);
  }
  return root;
}

}  // namespace tenure::io::zarr
