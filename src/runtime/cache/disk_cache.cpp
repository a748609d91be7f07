#include "runtime/cache/disk_cache.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <random>
#include <system_error>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "runtime/cache/cache_folder.hpp"
#include "tenure/detail/text.hpp"
#include "tenure/memory.hpp"

namespace tenure::runtime {
namespace {

/// An entry is the hash of its name and content, in hexadecimal, then the content.
constexpr std::size_t checksum_bytes = 32;
constexpr std::size_t max_entry_bytes = std::size_t{256} << 20;
/// The name of an entry ends with this while it is written.
constexpr std::string_view unfinished_suffix = ".tenure-unfinished";
/// Kernels are spread over this many folders, each with an equal share of the size limit, so that pruning lists only
/// one.
constexpr std::uint64_t shard_count = 16;
constexpr std::uint64_t default_size_bytes = std::uint64_t{256} << 20;

std::string checksum(const std::string& name, std::string_view content) {
  return hash_bytes(name + hash_bytes(content).hex()).hex();
}

std::uint64_t allowed_kernel_bytes() {
  const std::optional<std::string> text = environment_variable("TENURE_CACHE_SIZE");
  try {
    return text ? parse_size(*text) : default_size_bytes;
  } catch (const ValueError& error) {
    fail<ValueError>("TENURE_CACHE_SIZE: {}", error.what());
  }
}

std::string shard_of(const Hash& key) { return formatted("kernels-v1/{:x}", key.low % shard_count); }

std::optional<std::string> read_entry(const CacheFolder& folder, const std::string& name) {
  if (!folder.descriptor) return std::nullopt;
  // Opening a named pipe must not wait.
  const OwnedDescriptor file(
      ::openat(folder.descriptor.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) || !is_trusted(status))
    return std::nullopt;
  const auto size_bytes = static_cast<std::size_t>(status.st_size);
  if (size_bytes < checksum_bytes || size_bytes > max_entry_bytes) return std::nullopt;
  std::string entry(size_bytes, '\0');
  if (::read(file.get(), entry.data(), size_bytes) != status.st_size) return std::nullopt;
  std::string content = entry.substr(checksum_bytes);
  if (!entry.starts_with(checksum(name, content))) return std::nullopt;
  return content;
}

struct Listed {
  std::string name;
  std::uint64_t size_bytes;
  std::pair<std::int64_t, std::int64_t> changed;
};

/// The latest first. Other processes may add and remove files meanwhile.
std::vector<Listed> list_files(const CacheFolder& folder) {
  std::vector<Listed> files;
  if (!folder.descriptor) return files;
  OwnedDescriptor readable(::openat(folder.descriptor.get(), ".", O_RDONLY | O_CLOEXEC));
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(readable ? ::fdopendir(readable.get()) : nullptr, ::closedir);
  if (!listing) return files;
  readable.release();  // The listing closes it.
  while (const dirent* file = ::readdir(listing.get())) {
    struct stat status {};
    if (::fstatat(folder.descriptor.get(), file->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
    if (!S_ISREG(status.st_mode)) continue;
    files.push_back(
        {file->d_name, static_cast<std::uint64_t>(status.st_size), {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}});
  }
  std::ranges::sort(files, std::ranges::greater(), &Listed::changed);
  return files;
}

bool starts_with_hash(std::string_view name) {
  return name.size() >= checksum_bytes && name.find_first_not_of("0123456789abcdef") >= checksum_bytes;
}

/// Removes the oldest files until the rest fit. It removes only what Tenure wrote: entries with a valid checksum, and
/// unfinished files left by a killed process.
void prune(const CacheFolder& folder, std::uint64_t allowed_bytes) {
  std::uint64_t total_bytes = 0;
  for (const Listed& file : list_files(folder)) {
    if (!starts_with_hash(file.name)) continue;
    if (total_bytes + file.size_bytes > allowed_bytes) {
      if (!file.name.ends_with(unfinished_suffix) && !read_entry(folder, file.name)) continue;
      ::unlinkat(folder.descriptor.get(), file.name.c_str(), 0);
    }
    total_bytes += file.size_bytes;
  }
}

}  // namespace

std::optional<std::string> read_cache_entry(const std::string& section, const std::string& name) {
  return read_entry(open_cache_folder(section, IfMissing::Fail), name);
}

void write_cache_entry(const std::string& section, const std::string& name, std::string_view content) {
  const CacheFolder folder = open_cache_folder(section, IfMissing::Create);
  const auto refuse = [&](const std::string& cause) {
    fail<FileError>("cannot write to the cache folder '{}': {}", folder.path, cause);
  };
  if (!folder.descriptor) refuse(folder.problem);
  const int at = folder.descriptor.get();

  // Renaming lets other processes see the whole entry or none. The checksum covers a crash, so nothing is synced.
  const std::string temporary = formatted("{}.{:08x}{}", name, std::random_device()(), unfinished_suffix);
  const std::string bytes = checksum(name, content).append(content);
  const int descriptor = ::openat(at, temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0) refuse(std::generic_category().message(errno));
  errno = ENOSPC;  // A short write does not set it.
  const bool written = ::write(descriptor, bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size());
  const bool closed = ::close(descriptor) == 0;
  if (written && closed && ::renameat(at, temporary.c_str(), at, name.c_str()) == 0) return;
  const int cause = errno;
  ::unlinkat(at, temporary.c_str(), 0);
  refuse(std::generic_category().message(cause));
}

std::vector<std::string> list_cache_entries(const std::string& section) {
  std::vector<std::string> names;
  for (const Listed& file : list_files(open_cache_folder(section, IfMissing::Fail))) names.push_back(file.name);
  return names;
}

std::optional<std::string> read_cached_binary(const Hash& key) {
  const CacheFolder folder = open_cache_folder(shard_of(key), IfMissing::Fail);
  std::optional<std::string> binary = read_entry(folder, key.hex());
  // Update the modification time, which pruning uses as the time of last use.
  if (binary) ::utimensat(folder.descriptor.get(), key.hex().c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
  return binary;
}

void write_cached_binary(const Hash& key, const std::string& binary) {
  const std::uint64_t share_bytes = allowed_kernel_bytes() / shard_count;
  const std::uint64_t entry_bytes = checksum_bytes + binary.size();
  try {
    if (entry_bytes <= share_bytes && entry_bytes <= max_entry_bytes)
      write_cache_entry(shard_of(key), key.hex(), binary);
  } catch (const FileError&) {
    // The next process compiles it again.
  }
  prune(open_cache_folder(shard_of(key), IfMissing::Fail), share_bytes);
}

}  // namespace tenure::runtime
