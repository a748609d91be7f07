#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <utility>

// An allocator for the few objects that every operation makes. Each thread keeps freed blocks on a list. The C library
// keeps only seven of a size at hand, and a pending graph frees hundreds at once.

namespace tenure {

template <std::size_t Bytes>
class RecycledBlocks {
 public:
  static void* take() {
    List& list = list_;
    if (list.first == nullptr) return ::operator new(Bytes);
    ++list.room;
    return std::exchange(list.first, list.first->next);
  }

  static void give_back(void* memory) noexcept {
    List& list = list_;
    if (list.room == 0 && !open(list)) return ::operator delete(memory);
    --list.room;
    list.first = new (memory) Block{list.first};
  }

 private:
#if defined(TENURE_SANITIZED)
  // A sanitizer must see every block being freed.
  static constexpr int max_blocks = 0;
#else
  static constexpr int max_blocks = 1024;
#endif

  struct Block {
    Block* next;
  };

  /// It has no destructor, so that blocks can be freed while a thread ends.
  struct List {
    Block* first = nullptr;
    int room = 0;
    bool was_opened = false;
  };

  struct Closer {
    ~Closer() {
      while (list_.first != nullptr) ::operator delete(take());
      list_.room = 0;
    }
  };

  static bool open(List& list) {
    if (std::exchange(list.was_opened, true)) return false;
    thread_local const Closer closer;
    list.room = max_blocks;
    return list.room > 0;
  }

  static constinit inline thread_local List list_ = {};
};

/// For single objects, such as those of `std::allocate_shared` and the nodes of a map.
template <class T>
struct RecyclingAllocator {
  using value_type = T;

  RecyclingAllocator() = default;
  template <class Other>
  RecyclingAllocator(const RecyclingAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t /*one*/) { return static_cast<T*>(RecycledBlocks<sizeof(T)>::take()); }
  void deallocate(T* object, std::size_t /*one*/) noexcept { RecycledBlocks<sizeof(T)>::give_back(object); }
  friend bool operator==(const RecyclingAllocator&, const RecyclingAllocator&) { return true; }
};

template <class T, class... Arguments>
std::shared_ptr<T> make_recycled(Arguments&&... arguments) {
  return std::allocate_shared<T>(RecyclingAllocator<T>(), std::forward<Arguments>(arguments)...);
}

}  // namespace tenure
