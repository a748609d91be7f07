#include "runtime/disk_cache.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/environment.hpp"

namespace tenure::runtime {
namespace {

namespace fs = std::filesystem;

/// Carries the version of the entries' layout: the hash of the binary in hexadecimal, then the binary.
constexpr std::string_view folder_name = "kernels-v1";
constexpr std::size_t checksum_bytes = 32;

std::optional<fs::path> cache_folder() {
  if (const auto own = environment_variable("TENURE_CACHE_DIR")) return fs::path(*own) / folder_name;
  // The XDG specification says to ignore a relative path.
  const fs::path xdg = environment_variable("XDG_CACHE_HOME").value_or("");
  if (xdg.is_absolute()) return xdg / "tenure" / folder_name;
  if (const auto home = environment_variable("HOME")) return fs::path(*home) / ".cache" / "tenure" / folder_name;
  return std::nullopt;
}

}  // namespace

std::optional<std::string> read_cached_binary(const Hash& key) {
  const std::optional<fs::path> folder = cache_folder();
  if (!folder) return std::nullopt;
  std::ostringstream content;
  content << std::ifstream(*folder / key.hex(), std::ios::binary).rdbuf();
  const std::string entry = std::move(content).str();
  if (entry.size() < checksum_bytes) return std::nullopt;
  std::string binary = entry.substr(checksum_bytes);
  if (!entry.starts_with(hash_bytes(binary).hex())) return std::nullopt;
  return binary;
}

void write_cached_binary(const Hash& key, const std::string& binary) {
  const std::optional<fs::path> folder = cache_folder();
  if (!folder) return;
  std::error_code error;
  // The entries are code that this user will run.
  if (fs::create_directories(*folder, error)) fs::permissions(*folder, fs::perms::owner_all, error);

  // Renaming lets other processes see the whole entry or none. The checksum covers a crash, so nothing is synced.
  const fs::path entry = *folder / key.hex();
  std::string temporary = entry.string() + ".XXXXXX";
  const int descriptor = mkstemp(temporary.data());
  if (descriptor < 0) return;
  const std::string content = hash_bytes(binary).hex() + binary;
  const bool written = write(descriptor, content.data(), content.size()) == static_cast<ssize_t>(content.size());
  const bool closed = close(descriptor) == 0;
  if (!written || !closed || std::rename(temporary.c_str(), entry.c_str()) != 0) fs::remove(temporary, error);
}

}  // namespace tenure::runtime
