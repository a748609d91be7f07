#include "runtime/cache/table_cache.hpp"

#include <mutex>
#include <vector>

// What is evicted is freed after the lock is released, since that takes the pool's.

namespace tenure::runtime {

std::shared_ptr<const void> TableCache::find(const Hash& key) {
  const std::scoped_lock guard(lock_);
  const std::shared_ptr<const Entry> entry = entries_.find(key);
  return entry ? entry->table : nullptr;
}

void TableCache::insert(const Hash& key, std::shared_ptr<const void> table, std::size_t size_bytes) {
  std::vector<std::shared_ptr<const Entry>> evicted;
  const auto evict = [&](std::shared_ptr<const Entry> entry) {
    total_bytes_ -= entry ? entry->size_bytes : 0;
    evicted.push_back(std::move(entry));
  };
  const std::scoped_lock guard(lock_);
  total_bytes_ += size_bytes;
  evict(entries_.insert(key, std::make_shared<const Entry>(Entry{std::move(table), size_bytes})));
  while (total_bytes_ > max_total_bytes) evict(entries_.evict_oldest());
}

std::size_t TableCache::size_bytes() {
  const std::scoped_lock guard(lock_);
  return total_bytes_;
}

bool TableCache::clear() {
  LruCache<const Entry> evicted(max_tables);
  const std::scoped_lock guard(lock_);
  std::swap(evicted, entries_);
  return std::exchange(total_bytes_, 0) > 0;
}

}  // namespace tenure::runtime
