#include "io/payload_source.hpp"

#include <cstring>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "runtime/trace.hpp"

namespace tenure::io {
namespace {

template <class Word, class Change>
void change_words(std::span<std::byte> bytes, Change change) {
  for (std::size_t offset_bytes = 0; offset_bytes + sizeof(Word) <= bytes.size(); offset_bytes += sizeof(Word)) {
    Word word = 0;
    std::memcpy(&word, &bytes[offset_bytes], sizeof(Word));
    word = change(word);
    std::memcpy(&bytes[offset_bytes], &word, sizeof(Word));
  }
}

void swap_byte_order(std::span<std::byte> bytes, std::size_t element_bytes) {
  switch (element_bytes) {
    case 1: return;
    case 2: return change_words<std::uint16_t>(bytes, [](std::uint16_t word) { return __builtin_bswap16(word); });
    case 4: return change_words<std::uint32_t>(bytes, [](std::uint32_t word) { return __builtin_bswap32(word); });
    case 8: return change_words<std::uint64_t>(bytes, [](std::uint64_t word) { return __builtin_bswap64(word); });
    default: broken("no byte swap for this element size");
  }
}

/// NumPy takes any byte but 0 for true, and saves it as it is. Kernels rely on 1.
void normalize_bools(std::span<std::byte> bytes) {
  // Eight at a time: adding 0x7f to a byte's low bits carries into its top bit unless they are all zero.
  constexpr std::uint64_t low_bits = 0x7f7f7f7f7f7f7f7f;
  change_words<std::uint64_t>(
      bytes, [](std::uint64_t word) { return ((((word & low_bits) + low_bits) | word) & ~low_bits) >> 7; });
  for (std::byte& byte : bytes.last(bytes.size() % 8)) byte = static_cast<std::byte>(byte != std::byte{0});
}

}  // namespace

void PayloadSource::read_at(std::uint64_t offset_bytes, std::span<std::byte> destination) const {
  const runtime::TraceSpan span("read",
                                [&] { return "read " + format_bytes(static_cast<double>(destination.size())); });
  file_.read_at(start_bytes_ + offset_bytes, destination);
  if (byte_order_ != std::endian::native) swap_byte_order(destination, itemsize(part_dtype(dtype_)));
  if (dtype_ == bool_) normalize_bools(destination);
}

std::optional<runtime::FilePlace> PayloadSource::file_place() const {
  std::optional<runtime::FilePlace> place = file_.file_place();
  if (!place || byte_order_ != std::endian::native || dtype_ == bool_) return std::nullopt;
  place->offset_bytes += start_bytes_;
  return place;
}

}  // namespace tenure::io
