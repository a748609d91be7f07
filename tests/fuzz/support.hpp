#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "base/shape.hpp"
#include "io/chunks/chunk_grid.hpp"
#include "io/formats/inflater.hpp"
#include "io/formats/json.hpp"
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

inline void check_view(const io::StridedView& view, const Shape& stored) {
  if (element_count(stored) == 0) return require(element_count(view.shape) == 0);
  std::int64_t last = 0;
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) last += (view.shape[axis] - 1) * view.strides[axis];
  require(last < element_count(stored));
}

/// Reads the first few chunks, if they are small.
inline void check_chunks(const io::Payload& payload) {
  const Shape& shape = payload.array.shape;
  const Shape& chunk_shape = payload.grid->chunk_shape;
  require(chunk_shape.size() == shape.size());
  if (element_count(shape) == 0 || byte_size(chunk_shape, payload.array.dtype) > 1 << 20) return;
  Shape counts;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) counts.push_back(ceil_div(shape[axis], chunk_shape[axis]));
  std::vector<std::byte> chunk(byte_size(chunk_shape, payload.array.dtype));
  io::Scratch scratch;
  for (std::int64_t number = 0; number < std::min<std::int64_t>(element_count(counts), 4); ++number)
    payload.grid->read_chunk(io::index_at(number, counts), chunk, scratch);
}

/// Loading counts on the elements of an accepted member being there.
inline void check_member(const io::Member& member) {
  const auto examined = io::examine(member);
  const auto* payload = std::get_if<io::Payload>(&examined);
  if (payload == nullptr) return;
  const auto is_within = [](std::uint64_t start_bytes, std::uint64_t size_bytes, std::uint64_t whole_bytes) {
    return start_bytes <= whole_bytes && size_bytes <= whole_bytes - start_bytes;
  };
  if (const std::optional<io::StridedView>& view = payload->meaning ? payload->meaning->view : std::nullopt)
    check_view(*view, payload->array.shape);
  if (payload->grid) return check_chunks(*payload);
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
    const io::Listing listing = list();
    for (const auto& [key, json] : listing.attributes) {
      if (json.starts_with('"')) require(io::json_string(io::parse_json(json).text) == json);
    }
    for (const io::Member& member : listing.members) check_member(member);
  } catch (const io::BadContent& error) {
    require(std::ranges::none_of(std::string_view(error.what()), [](unsigned char byte) { return byte < 0x20; }));
  }
  return 0;
}

inline int check_format(io::Listing (*list)(const std::shared_ptr<const io::InputFile>&), const std::uint8_t* data,
                        std::size_t size_bytes) {
  const auto file = file_of(data, size_bytes);
  check_listing([&] {
    const std::string start = file->read_text(0, io::recognized_bytes);
    io::check_recognized(start);
    return io::Listing{};
  });
  return check_listing([&] { return list(file); });
}

/// Makes a zip archive's entries of the input's parts, which "<next>" divides, so that the fuzzer need not keep a
/// directory right. The last name takes the rest.
inline std::pair<std::shared_ptr<const io::InputFile>, std::vector<io::ZipEntry>> zip_of(
    std::string_view input, const std::vector<std::string>& names) {
  constexpr std::string_view separator = "<next>";
  std::string bytes;
  std::vector<io::ZipEntry> entries;
  for (const std::string& name : names) {
    const std::string_view part = input.substr(0, &name == &names.back() ? input.size() : input.find(separator));
    input.remove_prefix(std::min(input.size(), part.size() + separator.size()));
    entries.push_back({.name = name,
                       .compressed_bytes = part.size(),
                       .size_bytes = part.size(),
                       .header_offset_bytes = bytes.size()});
    bytes += "PK\x03\x04" + std::string(22, '\0') + static_cast<char>(name.size()) + std::string(3, '\0') + name +
             std::string(part);
    entries.back().limit_bytes = bytes.size();
  }
  return {file_of(bytes.data(), bytes.size()), entries};
}

}  // namespace tenure::fuzz
