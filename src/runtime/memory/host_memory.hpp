#pragma once

#include <cstddef>
#include <span>

#include "runtime/backend.hpp"
#include "runtime/transfer/byte_stream.hpp"

// Allocation and copying of ordinary host memory.

namespace tenure::runtime {

/// Up to this size, a host copy is so short that releasing the interpreter's lock for it is not worthwhile.
inline constexpr std::size_t quick_copy_bytes = std::size_t{64} << 10;

/// Ordinary memory, aligned as a back end's is. Returns 0 if there is too little.
Address allocate_host(std::size_t size_bytes);
void release_host(Address address) noexcept;
/// Gives the system the pages that `malloc` keeps for reuse.
void release_free_heap();

/// `memcpy`, on all threads if it is large.
void copy_on_host(void* destination, std::span<const std::byte> source);
/// Writes the bytes in pieces, and checks for an interrupt before each.
void write_in_pieces(ByteSink& sink, std::span<const std::byte> bytes);

}  // namespace tenure::runtime
