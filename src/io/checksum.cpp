#include "io/checksum.hpp"

#include <libdeflate.h>
#include <zlib.h>

#include "base/error.hpp"
#include "io/file.hpp"

namespace tenure::io {

std::uint32_t checksum_after(std::uint32_t checksum, std::span<const std::byte> more) {
  // libdeflate's is several times as fast as zlib's. Both take a null pointer as a request to start again.
  return more.empty() ? checksum : libdeflate_crc32(checksum, more.data(), more.size());
}

std::uint32_t joined_checksum(std::uint32_t first, std::uint32_t second, std::uint64_t second_bytes) {
  return static_cast<std::uint32_t>(crc32_combine(first, second, static_cast<z_off_t>(second_bytes)));
}

void check_checksum(std::uint32_t found, std::uint32_t stated) {
  if (found != stated) fail<BadContent>("its checksum is wrong: the CRC-32 is {:08x}, not {:08x}", found, stated);
}

}  // namespace tenure::io
