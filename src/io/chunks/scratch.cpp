#include "io/chunks/scratch.hpp"

#include "base/error.hpp"
#include "runtime/memory/host_memory.hpp"

namespace tenure::io {

void HostBytes::Release::operator()(std::byte* bytes) const noexcept {
  runtime::release_host(reinterpret_cast<runtime::Address>(bytes));
}

std::span<std::byte> HostBytes::room_for(std::size_t size_bytes) {
  if (size_bytes > capacity_bytes_ || !bytes_) {
    // Compressed chunks differ a little in size.
    const std::size_t wanted_bytes = size_bytes + size_bytes / 8 + 1;
    bytes_.reset();
    bytes_.reset(runtime::host_pointer(runtime::allocate_host(wanted_bytes)));
    if (!bytes_) fail<MemoryError>("a chunk needs {} of host memory", format_bytes(static_cast<double>(size_bytes)));
    capacity_bytes_ = wanted_bytes;
  }
  return {bytes_.get(), size_bytes};
}

}  // namespace tenure::io
