#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/hash.hpp"

// Entries under TENURE_CACHE_DIR, for later processes. Each is written whole or not at all, and has a checksum, so
// processes need no locks, and a damaged entry reads as a missing one. A section's name carries its format's version.
// What another user could have written (see `cache_folder.hpp`) reads as missing too, and is not written to.

namespace tenure::runtime {

std::optional<std::string> read_cache_entry(const std::string& section, const std::string& name);
/// Throws FileError.
void write_cache_entry(const std::string& section, const std::string& name, std::string_view content);
/// The names, the latest written first.
std::vector<std::string> list_cache_entries(const std::string& section);

/// Compiled kernels only save time: a folder that cannot be written costs a compile and is no error. Past
/// TENURE_CACHE_SIZE, those that were used longest ago are removed.
std::optional<std::string> read_cached_binary(const Hash& key);
void write_cached_binary(const Hash& key, const std::string& binary);

}  // namespace tenure::runtime
