#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// The checksums of the formats. Unless it is named, it is zip's CRC-32, which is 0 for no bytes.

namespace tenure::io {

/// From the checksum of some bytes, that of them followed by `more`.
std::uint32_t checksum_after(std::uint32_t checksum, std::span<const std::byte> more);
/// From the checksums of two runs of bytes, that of the first followed by the second.
std::uint32_t joined_checksum(std::uint32_t first, std::uint32_t second, std::uint64_t second_bytes);
/// Throws BadContent unless the two are equal.
void check_checksum(std::uint32_t found, std::uint32_t stated);

/// Castagnoli's CRC, which Zarr has.
std::uint32_t crc32c(std::span<const std::byte> bytes);
/// As HDF5 computes it: over big-endian words, and with 65535 for a multiple of that which is not 0.
std::uint32_t fletcher32(std::span<const std::byte> bytes);

}  // namespace tenure::io
