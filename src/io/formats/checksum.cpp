#include "io/formats/checksum.hpp"

#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include "base/error.hpp"
#include "io/files/file.hpp"

namespace tenure::io {
namespace {

#if defined(__x86_64__)

// Before version 1.20, libdeflate multiplies only 128 bits at a time. At 7 GB/s on a Zen 5 core, that halves the speed
// of a load. So with AVX-512, long data is first folded into one block that has the same CRC.

constexpr std::size_t fold_vectors = 4;
constexpr std::size_t fold_block_bytes = fold_vectors * sizeof(__m512i);

/// x^exponent modulo the CRC's polynomial, with its bits reversed as the CRC has them. The shift makes up for the one
/// that a carry-less product of reversed numbers lacks.
constexpr std::int64_t fold_factor(std::size_t exponent) {
  constexpr std::uint32_t polynomial = 0xedb88320;
  std::uint32_t power = 0x80000000;
  for (std::size_t i = 0; i < exponent; ++i) power = (power >> 1) ^ ((power & 1) != 0 ? polynomial : 0);
  return std::int64_t{power} << 1;
}

/// `blocks` is one or more whole blocks. Each 128-bit lane is moved a block ahead by a product, and added to the data
/// there, which leaves the remainder of the whole unchanged.
[[gnu::target("avx512f,vpclmulqdq")]] std::uint32_t checksum_by_folding(std::uint32_t checksum,
                                                                        std::span<const std::byte> blocks) {
  constexpr std::int64_t low = fold_factor(8 * fold_block_bytes + 32);
  constexpr std::int64_t high = fold_factor(8 * fold_block_bytes - 32);
  const __m512i factors = _mm512_set4_epi64(high, low, high, low);
  __m512i folded[fold_vectors];
  std::memcpy(folded, blocks.data(), fold_block_bytes);
  // The CRC's register is the complement of a checksum. It goes into the first bytes, so the last step starts from 0.
  folded[0] ^= _mm512_maskz_set1_epi32(1, static_cast<int>(~checksum));
  for (std::size_t start = fold_block_bytes; start < blocks.size(); start += fold_block_bytes) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < fold_vectors; ++i) {
      folded[i] = _mm512_clmulepi64_epi128(folded[i], factors, 0x00) ^
                  _mm512_clmulepi64_epi128(folded[i], factors, 0x11) ^
                  _mm512_loadu_si512(&blocks[start + i * sizeof(__m512i)]);
    }
  }
  std::array<std::byte, fold_block_bytes> last{};
  std::memcpy(last.data(), folded, fold_block_bytes);
  _mm256_zeroupper();
  return libdeflate_crc32(~std::uint32_t{0}, last.data(), last.size());
}

#endif

/// Table `k` gives the remainder of a byte that `k` zero bytes follow, so that eight bytes take one step.
constexpr auto castagnoli_tables = [] {
  std::array<std::array<std::uint32_t, 256>, 8> tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t remainder = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1) ^ ((remainder & 1) != 0 ? 0x82f63b78 : 0);
      table[byte] = remainder;
    }
  }
  return tables;
}();

}  // namespace

std::uint32_t crc32c(std::span<const std::byte> bytes) {
  std::uint32_t remainder = ~std::uint32_t{0};
  for (; bytes.size() >= 8; bytes = bytes.subspan(8)) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data(), 8);
    word ^= std::exchange(remainder, 0);
#pragma GCC unroll 8
    for (std::size_t byte = 0; byte < 8; ++byte) remainder ^= castagnoli_tables[7 - byte][(word >> (8 * byte)) & 0xff];
  }
  for (const std::byte byte : bytes)
    remainder = (remainder >> 8) ^ castagnoli_tables[0][(remainder ^ std::to_integer<std::uint32_t>(byte)) & 0xff];
  return ~remainder;
}

std::uint32_t fletcher32(std::span<const std::byte> bytes) {
  // The sums of so many bytes fit 64 bits.
  constexpr std::size_t run_bytes = std::size_t{1} << 20;
  const auto reduced = [](std::uint64_t sum) { return sum == 0 ? 0 : (sum - 1) % 0xffff + 1; };
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  for (std::size_t start = 0; start < bytes.size(); start += run_bytes) {
    for (std::size_t at = start; at < std::min(start + run_bytes, bytes.size()); at += 2) {
      low += std::to_integer<std::uint64_t>(bytes[at]) << 8 |
             (at + 1 < bytes.size() ? std::to_integer<std::uint64_t>(bytes[at + 1]) : 0);
      high += low;
    }
    low = reduced(low);
    high = reduced(high);
  }
  return static_cast<std::uint32_t>(high << 16 | low);
}

std::uint32_t checksum_after(std::uint32_t checksum, std::span<const std::byte> more) {
#if defined(__x86_64__)
  if (more.size() >= 2 * fold_block_bytes && __builtin_cpu_supports("avx512f") &&
      __builtin_cpu_supports("vpclmulqdq")) {
    const std::size_t whole_bytes = more.size() / fold_block_bytes * fold_block_bytes;
    checksum = checksum_by_folding(checksum, more.first(whole_bytes));
    more = more.subspan(whole_bytes);
  }
#endif
  // libdeflate takes a null pointer as a request to start again.
  return more.empty() ? checksum : libdeflate_crc32(checksum, more.data(), more.size());
}

std::uint32_t joined_checksum(std::uint32_t first, std::uint32_t second, std::uint64_t second_bytes) {
  return static_cast<std::uint32_t>(crc32_combine(first, second, static_cast<z_off_t>(second_bytes)));
}

void check_checksum(std::uint32_t found, std::uint32_t stated) {
  if (found != stated) fail<BadContent>("its checksum is wrong: the CRC-32 is {:08x}, not {:08x}", found, stated);
}

}  // namespace tenure::io
