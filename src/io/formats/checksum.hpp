#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// Zip's CRC-32. That of no bytes is 0.

namespace tenure::io {

/// From the checksum of some bytes, that of them followed by `more`.
std::uint32_t checksum_after(std::uint32_t checksum, std::span<const std::byte> more);
/// From the checksums of two runs of bytes, that of the first followed by the second.
std::uint32_t joined_checksum(std::uint32_t first, std::uint32_t second, std::uint64_t second_bytes);
/// Throws BadContent unless the two are equal.
void check_checksum(std::uint32_t found, std::uint32_t stated);

}  // namespace tenure::io
