#pragma once

#include <cstddef>
#include <memory>

#include "base/lru_cache.hpp"
#include "base/spin_lock.hpp"

namespace tenure::runtime {

/// Keeps the most recently used tables of constants on a device, such as twiddle factors. Only the library knows their
/// type.
class TableCache {
 public:
  /// A larger table is made again for each use.
  static constexpr std::size_t max_table_bytes = std::size_t{32} << 20;

  /// Null if the key is not there.
  std::shared_ptr<const void> find(const Hash& key);
  void insert(const Hash& key, std::shared_ptr<const void> table, std::size_t size_bytes);
  std::size_t size_bytes();
  /// Returns whether there was any.
  bool clear();

 private:
  struct Entry {
    std::shared_ptr<const void> table;
    std::size_t size_bytes = 0;
  };

  static constexpr std::size_t max_tables = 256;
  static constexpr std::size_t max_total_bytes = 2 * max_table_bytes;

  SpinLock lock_;
  LruCache<const Entry> entries_{max_tables};
  std::size_t total_bytes_ = 0;
};

}  // namespace tenure::runtime
