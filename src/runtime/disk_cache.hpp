#pragma once

#include <optional>
#include <string>

#include "base/hash.hpp"

// Compiled kernels, kept under TENURE_CACHE_DIR for later processes. The cache only saves time: an entry that is
// damaged, or a folder that cannot be written, costs a compile and is no error.

namespace tenure::runtime {

std::optional<std::string> read_cached_binary(const Hash& key);
void write_cached_binary(const Hash& key, const std::string& binary);

}  // namespace tenure::runtime
