#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// Whole buffers through the libraries of zstd, LZ4, Blosc and deflate. The first three are loaded at their first use.
// Each function gives the size of its output, and throws BadContent if its library is missing, or if the input is
// corrupt or needs more room.

namespace tenure::io {

using Input = std::span<const std::byte>;
using Output = std::span<std::byte>;

enum class Compressor : std::uint8_t { Zlib, Gzip, Zstd, Lz4, Blosc };

/// Throws BadContent, which says what to install, if the library cannot be loaded.
void require_library(Compressor compressor);

/// For LZ4 the input is one bare block.
std::size_t decompress(Compressor compressor, Input input, Output output);

/// The levels and Blosc's inner compressor, which a store's metadata repeats.
inline constexpr int deflate_level = 5;
inline constexpr int zstd_level = 3;
inline constexpr int blosc_level = 5;
inline constexpr const char* blosc_inner = "lz4";

/// The room that any of the compressors needs.
constexpr std::size_t max_compressed_bytes(std::size_t size_bytes) { return size_bytes + size_bytes / 8 + 4096; }
/// Blosc shuffles the bytes of elements of that size.
std::size_t compress(Compressor compressor, Input input, Output output, std::size_t element_bytes);

}  // namespace tenure::io
