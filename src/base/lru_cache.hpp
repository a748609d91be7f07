#pragma once

#include <list>
#include <map>
#include <memory>
#include <utility>

#include "base/hash.hpp"

namespace tenure {

/// Keeps the most recently used values. Not thread-safe.
template <class T>
class LruCache {
 public:
  explicit LruCache(std::size_t capacity) : capacity_(capacity) {}

  /// Null if the key is not there.
  std::shared_ptr<T> find(const Hash& key) {
    const auto found = positions_.find(key);
    if (found == positions_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->second;
  }

  /// Returns the value that this replaces or evicts, if there is one.
  std::shared_ptr<T> insert(const Hash& key, std::shared_ptr<T> value) {
    if (const auto known = positions_.find(key); known != positions_.end())
      return std::exchange(known->second->second, std::move(value));
    entries_.emplace_front(key, std::move(value));
    positions_.emplace(key, entries_.begin());
    return entries_.size() <= capacity_ ? nullptr : evict_oldest();
  }

  /// There must be one.
  std::shared_ptr<T> evict_oldest() {
    std::shared_ptr<T> evicted = std::move(entries_.back().second);
    positions_.erase(entries_.back().first);
    entries_.pop_back();
    return evicted;
  }

 private:
  using Entries = std::list<std::pair<Hash, std::shared_ptr<T>>>;

  std::size_t capacity_;
  Entries entries_;
  std::map<Hash, typename Entries::iterator> positions_;
};

}  // namespace tenure
