#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "base/shape.hpp"
#include "io/formats/inflater.hpp"
#include "io/formats/listing.hpp"

namespace tenure::fuzz {

inline void require(bool holds) {
  if (!holds) std::abort();
}

inline std::shared_ptr<const io::InputFile> file_of(const void* data, std::size_t size_bytes) {
  io::Descriptor memory(::memfd_create("input", 0));
  require(::write(memory.get(), data, size_bytes) == static_cast<ssize_t>(size_bytes));
  return std::make_shared<const io::InputFile>(std::move(memory), "input");
}

/// Loading counts on the elements of an accepted member being there.
inline void check_member(const io::Member& member) {
  const auto examined = io::examine(member);
  const auto* payload = std::get_if<io::Payload>(&examined);
  if (payload == nullptr) return;
  const auto is_within = [](std::uint64_t start_bytes, std::uint64_t size_bytes, std::uint64_t whole_bytes) {
    return start_bytes <= whole_bytes && size_bytes <= whole_bytes - start_bytes;
  };
  const std::uint64_t size_bytes = byte_size(payload->array.shape, payload->array.dtype);
  const std::optional<io::Deflated>& stream = payload->deflated;
  require(is_within(payload->start_bytes, size_bytes, stream ? stream->size_bytes : member.file->size_bytes()));
  if (!stream) return;
  require(is_within(stream->offset_bytes, stream->compressed_bytes, member.file->size_bytes()));
  io::Inflater inflater(*member.file, *stream);
  while (inflater.left_bytes() > 0) inflater.read_text(std::size_t{1} << 16);
}

/// A bad file gives BadContent, whose message is one printable line. Anything else is a finding.
template <class List>
int check_listing(const List& list) {
  try {
    for (const io::Member& member : list().members) check_member(member);
  } catch (const io::BadContent& error) {
    require(std::ranges::none_of(std::string_view(error.what()), [](unsigned char byte) { return byte < 0x20; }));
  }
  return 0;
}

inline int check_format(FileFormat format, const std::uint8_t* data, std::size_t size_bytes) {
  const auto file = file_of(data, size_bytes);
  check_listing([&] {
    io::recognize(file->read_text(0, io::recognized_bytes));
    return io::Listing{};
  });
  return check_listing([&] { return io::list_members(file, format); });
}

}  // namespace tenure::fuzz
