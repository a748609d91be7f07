#include "base/hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/format.hpp"

namespace tenure {

std::string Hash::hex() const { return formatted("{:016x}{:016x}", high, low); }

Hash hash_bytes(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

}  // namespace tenure
