#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tenure/shape.hpp"

// Hashing for cache keys.

namespace tenure {

/// A 128-bit hash. Collisions are negligible, so caches keep no copy of their keys.
struct Hash {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  std::string hex() const;
  friend auto operator<=>(const Hash&, const Hash&) = default;
};

Hash hash_bytes(std::string_view bytes);

/// Collects the fields of a cache key.
class KeyBuilder {
 public:
  // Reserves as much as the allocator's fast path for small blocks still serves.
  KeyBuilder() { words_.reserve(120); }

  /// Fields of one byte as one word, the first in the lowest byte.
  template <class... Fields>
  static std::uint64_t packed(Fields... fields) {
    static_assert(sizeof...(Fields) <= 8 && ((sizeof(Fields) == 1) && ...));
    std::uint64_t word = 0;
    int shift = 0;
    ((word |= static_cast<std::uint64_t>(fields) << shift, shift += 8), ...);
    return word;
  }

  template <class... Fields>
  void add(const Fields&... fields) {
    (add_one(fields), ...);
  }

  Hash hash() const {
    return hash_bytes({reinterpret_cast<const char*>(words_.data()), words_.size() * sizeof(std::uint64_t)});
  }

 private:
  template <class T>
  void add_one(const T& field) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      words_.push_back(static_cast<std::uint64_t>(field));
    } else {
      // The length keeps neighbouring lists apart.
      words_.push_back(field.size());
      for (const auto& element : field) add_one(element);
    }
  }

  std::vector<std::uint64_t> words_;
};

}  // namespace tenure
