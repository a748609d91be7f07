#include "io/loading/payload_source.hpp"

#include <cstring>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/shape.hpp"
#include "runtime/threads/waiting.hpp"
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

void decode_elements(const ArrayHeader& array, std::span<std::byte> bytes) {
  if (array.byte_order != std::endian::native) swap_byte_order(bytes, itemsize(part_dtype(array.dtype)));
  if (array.dtype == bool_) normalize_bools(bytes);
}

std::optional<runtime::FilePlace> place_if_plain(const Member& member, const Payload& payload) {
  const bool is_decoded = payload.array.byte_order != std::endian::native || payload.array.dtype == bool_;
  if (payload.deflated || payload.checksum || is_decoded) return std::nullopt;
  return member.file->place_at(payload.start_bytes);
}

void reject_member(const Member& member, std::string_view cause) {
  const bool is_whole_file = member.name.empty() && std::holds_alternative<Payload>(member.content);
  member.file->reject(is_whole_file ? std::string(cause) : formatted("tensor {}: {}", in_quotes(member.name), cause));
}

std::string name_for_people(const Member& member) {
  return in_quotes(member.name.empty() ? member.file->path() : member.file->path() + ':' + member.name);
}

std::size_t PayloadSource::size_bytes() const { return byte_size(array().shape, array().dtype); }

void PayloadSource::check_if_suspicious() const try {
  constexpr std::uint64_t harmless_bytes = std::uint64_t{16} << 20;
  constexpr std::uint64_t plausible_ratio = 8;
  const std::optional<Deflated>& stream = payload_.deflated;
  if (!stream || stream->size_bytes <= std::max(harmless_bytes, plausible_ratio * stream->compressed_bytes)) return;
  runtime::may_block();
  Inflater inflater(*member_.file, *stream);
  while (!inflater.read_text(std::size_t{256} << 10).empty()) runtime::poll();
} catch (const BadContent& cause) {
  reject_member(member_, cause.what());
}

void PayloadSource::inflate_next(std::span<std::byte> destination) const {
  if (!inflater_) {
    inflater_ = std::make_unique<Inflater>(*member_.file, *payload_.deflated);
    inflater_->skip(payload_.start_bytes);
  }
  inflater_->read(destination);
  if (inflater_->inflated_bytes() == payload_.start_bytes + size_bytes()) inflater_.reset();
}

void PayloadSource::read_at(std::uint64_t offset_bytes, std::span<std::byte> destination) const {
  const runtime::TraceSpan span("read",
                                [&] { return "read " + format_bytes(static_cast<double>(destination.size())); });
  try {
    payload_.deflated ? inflate_next(destination) : stored_.read_at(offset_bytes, destination);
  } catch (const BadContent& cause) {
    member_.file->check_unchanged();
    reject_member(member_, cause.what());
  }
  decode_elements(array(), destination);
  reported_bytes_ += destination.size();
  if (progress_) progress_(destination.size());
}

void PayloadSource::finish() const {
  if (progress_ && reported_bytes_ < size_bytes()) progress_(size_bytes() - reported_bytes_);
}

}  // namespace tenure::io
