#include "runtime/memory/host_memory.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "runtime/threads/thread_pool.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::runtime {

Address allocate_host(std::size_t size_bytes) {
  // Huge pages make the first touch of a large block several times faster.
  constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;
  const bool is_large = size_bytes >= 2 * huge_page_bytes;
  void* block = nullptr;
  if (posix_memalign(&block, is_large ? huge_page_bytes : allocation_alignment_bytes, size_bytes) != 0) return 0;
  if (is_large) madvise(block, size_bytes, MADV_HUGEPAGE);
  return reinterpret_cast<Address>(block);
}

void release_host(Address address) noexcept { std::free(host_pointer(address)); }

void release_free_heap() {
#if defined(__GLIBC__)
  ::malloc_trim(0);
#endif
}

void copy_on_host(void* destination, std::span<const std::byte> source) {
  constexpr std::size_t piece_bytes = std::size_t{4} << 20;
  const WaitScope scope;
  if (source.size() > quick_copy_bytes) may_block();
  parallel_for((source.size() + piece_bytes - 1) / piece_bytes, [&](std::size_t piece) {
    const std::size_t offset = piece * piece_bytes;
    std::memcpy(static_cast<std::byte*>(destination) + offset, &source[offset],
                std::min(piece_bytes, source.size() - offset));
  });
}

void write_in_pieces(ByteSink& sink, std::span<const std::byte> bytes) {
  constexpr std::size_t piece_bytes = std::size_t{64} << 20;
  const WaitScope scope;
  if (bytes.size() > quick_copy_bytes) may_block();
  for (std::size_t offset = 0; offset < bytes.size(); offset += piece_bytes) {
    poll();
    sink.write(bytes.subspan(offset, std::min(piece_bytes, bytes.size() - offset)));
  }
}

}  // namespace tenure::runtime
