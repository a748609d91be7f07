#include "io/chunks/codecs.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "base/error.hpp"
#include "io/files/file.hpp"
#include "io/formats/checksum.hpp"

namespace tenure::io {
namespace {

using Kind = Codec::Kind;
constexpr std::size_t word_bytes = 4;

std::optional<Compressor> compressor_of(Kind kind) {
  switch (kind) {
    case Kind::Zlib: return Compressor::Zlib;
    case Kind::Gzip: return Compressor::Gzip;
    case Kind::Zstd: return Compressor::Zstd;
    case Kind::Blosc: return Compressor::Blosc;
    case Kind::Lz4:
    case Kind::Lz4Blocks: return Compressor::Lz4;
    default: return std::nullopt;
  }
}

Input take(Input& input, std::size_t size_bytes) {
  if (size_bytes > input.size()) fail<BadContent>("it is truncated");
  return std::exchange(input, input.subspan(size_bytes)).first(size_bytes);
}

/// In the host's byte order, which is little-endian.
template <class Word>
Word take_word(Input& input) {
  Word word = 0;
  std::memcpy(&word, take(input, sizeof(Word)).data(), sizeof(Word));
  return word;
}

Output part_of(Output output, std::uint64_t start_bytes, std::uint64_t size_bytes) {
  if (size_bytes > output.size() - start_bytes)
    fail<BadContent>("it inflates past its size of {} bytes", output.size());
  return output.subspan(start_bytes, size_bytes);
}

std::size_t decode_lz4_blocks(Input input, Output output) {
  output = part_of(output, 0, __builtin_bswap64(take_word<std::uint64_t>(input)));
  const std::size_t block_bytes = __builtin_bswap32(take_word<std::uint32_t>(input));
  for (std::size_t done_bytes = 0; done_bytes < output.size(); done_bytes += block_bytes) {
    const Output block = output.subspan(done_bytes, std::min(block_bytes, output.size() - done_bytes));
    const Input stored = take(input, __builtin_bswap32(take_word<std::uint32_t>(input)));
    // A block that would not shrink is stored as it is.
    if (stored.size() == block.size()) {
      std::ranges::copy(stored, block.begin());
    } else if (decompress(Compressor::Lz4, stored, block) != block.size()) {
      fail<BadContent>("its LZ4 data is corrupt");
    }
  }
  return output.size();
}

/// h5py has this filter built in, so libhdf5 lacks it. A control byte starts up to 32 literals, or a match.
std::size_t decode_lzf(Input input, Output output) {
  std::size_t done_bytes = 0;
  while (!input.empty()) {
    const std::size_t control = take_word<std::uint8_t>(input);
    std::size_t length = control >> 5;
    if (length == 0) {
      std::ranges::copy(take(input, control + 1), part_of(output, done_bytes, control + 1).begin());
      done_bytes += control + 1;
      continue;
    }
    length += 2 + (length == 7 ? take_word<std::uint8_t>(input) : 0);
    const std::size_t distance = ((control & 31) << 8) + take_word<std::uint8_t>(input) + 1;
    if (distance > done_bytes) fail<BadContent>("its LZF data is corrupt");
    for (std::byte& byte : part_of(output, done_bytes, length)) byte = output[done_bytes++ - distance];
  }
  return done_bytes;
}

/// With a size that is known here, and runs of a fixed length, the compiler makes vector shuffles of it.
template <std::size_t element_bytes>
std::size_t unshuffle_runs(const std::byte* __restrict planes, std::byte* __restrict elements, std::size_t count) {
  constexpr std::size_t run = 32;
  std::size_t done = 0;
  for (; done + run <= count; done += run) {
    for (std::size_t i = 0; i < run; ++i) {
#pragma GCC unroll 8
      for (std::size_t byte = 0; byte < element_bytes; ++byte)
        elements[(done + i) * element_bytes + byte] = planes[byte * count + done + i];
    }
  }
  return done;
}

std::size_t unshuffle(Input input, Output output, std::size_t element_bytes) {
  output = part_of(output, 0, input.size());
  const std::size_t count = input.size() / element_bytes;
  const auto runs = element_bytes == 2   ? unshuffle_runs<2>
                    : element_bytes == 4 ? unshuffle_runs<4>
                    : element_bytes == 8 ? unshuffle_runs<8>
                                         : nullptr;
  for (std::size_t i = runs != nullptr ? runs(input.data(), output.data(), count) : 0; i < count; ++i) {
    for (std::size_t byte = 0; byte < element_bytes; ++byte) output[i * element_bytes + byte] = input[byte * count + i];
  }
  std::ranges::copy(input.subspan(count * element_bytes), output.subspan(count * element_bytes).begin());
  return output.size();
}

std::size_t undo_delta(Input input, Output output, std::size_t element_bytes) {
  output = part_of(output, 0, input.size() / element_bytes * element_bytes);
  std::uint64_t sum = 0;
  for (std::size_t offset_bytes = 0; offset_bytes < output.size(); offset_bytes += element_bytes) {
    std::uint64_t step = 0;
    std::memcpy(&step, &input[offset_bytes], element_bytes);
    sum += step;
    std::memcpy(&output[offset_bytes], &sum, element_bytes);
  }
  return output.size();
}

Input without_checksum(Kind kind, Input input) {
  const Input data = take(input, input.size() - std::min(input.size(), word_bytes));
  const auto stated = take_word<std::uint32_t>(input);
  const std::uint32_t found = kind == Kind::Crc32c ? crc32c(data) : fletcher32(data);
  if (found != stated) {
    fail<BadContent>("its checksum is wrong: the {} is {:08x}, not {:08x}",
                     kind == Kind::Crc32c ? "CRC-32C" : "Fletcher-32", found, stated);
  }
  return data;
}

std::size_t decode_step(const Codec& codec, Input input, Output output) {
  switch (codec.kind) {
    case Kind::Lz4: take(input, word_bytes); break;
    case Kind::Lz4Blocks: return decode_lz4_blocks(input, output);
    case Kind::Lzf: return decode_lzf(input, output);
    case Kind::Shuffle: return unshuffle(input, output, codec.element_bytes);
    case Kind::Delta: return undo_delta(input, output, codec.element_bytes);
    default: break;
  }
  return decompress(compressor_of(codec.kind).value(), input, output);
}

void check_size(std::size_t found_bytes, Output chunk) {
  if (found_bytes != chunk.size())
    fail<BadContent>("it holds {} bytes, but its shape and dtype need {}", found_bytes, chunk.size());
}

}  // namespace

void require_libraries(const Codecs& codecs) {
  for (const Codec& codec : codecs) {
    if (const std::optional<Compressor> compressor = compressor_of(codec.kind)) require_library(*compressor);
  }
}

Output room_for_stored(const Codecs& codecs, std::uint64_t stored_bytes, Output chunk, Scratch& scratch) {
  if (codecs.empty() || stored_bytes > 2 * max_compressed_bytes(chunk.size())) check_size(stored_bytes, chunk);
  return codecs.empty() ? chunk : scratch.next(stored_bytes);
}

void decode_chunk(const Codecs& codecs, Input stored, Output chunk, Scratch& scratch) {
  for (std::size_t step = codecs.size(); step-- > 0;) {
    const Codec& codec = codecs[step];
    if (codec.kind == Kind::Crc32c || codec.kind == Kind::Fletcher32) {
      stored = without_checksum(codec.kind, stored);
    } else {
      const Output output = step == 0 ? chunk : scratch.next(max_compressed_bytes(chunk.size()));
      stored = output.first(decode_step(codec, stored, output));
    }
  }
  check_size(stored.size(), chunk);
  if (stored.data() != chunk.data()) std::ranges::copy(stored, chunk.begin());
}

Input encode_chunk(const Codecs& codecs, Input chunk, Scratch& scratch) {
  for (const Codec& codec : codecs) {
    const Output output = scratch.next(max_compressed_bytes(chunk.size()));
    std::size_t size_bytes = 0;
    const auto append_word = [&](std::uint32_t word) {
      std::memcpy(&output[std::exchange(size_bytes, size_bytes + word_bytes)], &word, word_bytes);
    };
    if (codec.kind == Kind::Crc32c) {
      size_bytes = static_cast<std::size_t>(std::ranges::copy(chunk, output.begin()).out - output.begin());
      append_word(crc32c(chunk));
    } else {
      if (codec.kind == Kind::Lz4) append_word(static_cast<std::uint32_t>(chunk.size()));
      size_bytes += compress(compressor_of(codec.kind).value(), chunk, output.subspan(size_bytes), codec.element_bytes);
    }
    chunk = output.first(size_bytes);
  }
  return chunk;
}

}  // namespace tenure::io
