#include "compiler/math/threefry.hpp"

#include <array>

namespace tenure::math {

using tracing::Value;

Value threefry(const Value& counter, const Value& key) {
  constexpr std::size_t rounds = 20;
  constexpr std::size_t rounds_per_key = 4;
  constexpr std::array rotations = {13, 15, 26, 6, 17, 29, 16, 24};
  constexpr std::uint32_t key_parity = 0x1bd11bda;

  const Value low_key = convert(key, uint32);
  const Value high_key = convert(key >> 32, uint32);
  const std::array keys = {low_key, high_key, low_key ^ high_key ^ key_parity};
  Value low = convert(counter, uint32) + low_key;
  Value high = convert(counter >> 32, uint32) + high_key;
  for (std::size_t round = 1; round <= rounds; ++round) {
    const int rotation = rotations[(round - 1) % rotations.size()];
    low = low + high;
    high = ((high << rotation) | (high >> (32 - rotation))) ^ low;
    if (round % rounds_per_key != 0) continue;
    const std::size_t injection = round / rounds_per_key;
    low = low + keys[injection % keys.size()];
    high = high + (keys[(injection + 1) % keys.size()] + injection);
  }
  return convert(convert(low, uint64) | (convert(high, uint64) << 32), counter.dtype());
}

}  // namespace tenure::math
