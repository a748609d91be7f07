#include "io/formats/zip_directory.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "io/formats/little_endian.hpp"
#include "io/formats/zip_format.hpp"

namespace tenure::io {
namespace {

using std::uint16_t;
using std::uint32_t;
using std::uint64_t;

constexpr uint64_t max_directory_bytes = uint64_t{128} << 20;
/// Deflate's best: 258 bytes for two bits.
constexpr uint64_t max_inflation = 1032;

struct Directory {
  uint64_t entry_count = 0;
  uint64_t size_bytes = 0;
  uint64_t offset_bytes = 0;
};

/// The record that ends an archive. Only its comment follows it.
uint64_t find_end(const InputFile& file) {
  const uint64_t tail_bytes = std::min<uint64_t>(file.size_bytes(), zip::end_bytes + zip::max_16_bits);
  const std::string tail = file.read_text(file.size_bytes() - tail_bytes, tail_bytes);
  const std::size_t position =
      tail.size() < zip::end_bytes ? std::string::npos : tail.rfind(zip::end_magic, tail.size() - zip::end_bytes);
  if (position == std::string::npos) fail<BadContent>("the file is truncated: its zip directory is missing");
  return file.size_bytes() - tail_bytes + position;
}

/// The two end records have the same fields, in different widths.
template <class Disk, class Count, class Size>
Directory take_directory(FieldReader& fields) {
  if (fields.number<Disk>() != 0) fail<BadContent>("it is one part of a split zip archive");
  // The directory's disk, and the entries on this one.
  fields.bytes(sizeof(Disk) + sizeof(Count));
  return {fields.number<Count>(), fields.number<Size>(), fields.number<Size>()};
}

std::optional<uint64_t> find_end64(const InputFile& file, uint64_t end_offset_bytes) {
  if (end_offset_bytes < zip::locator_bytes) return std::nullopt;
  const std::string locator = file.read_text(end_offset_bytes - zip::locator_bytes, zip::locator_bytes);
  if (!locator.starts_with(zip::locator_magic)) return std::nullopt;
  return FieldReader(std::string_view(locator).substr(8), "the zip64 locator").number<uint64_t>();
}

Directory find_directory(const InputFile& file) {
  const uint64_t end_offset_bytes = find_end(file);
  const std::optional<uint64_t> end64_offset_bytes = find_end64(file, end_offset_bytes);
  const uint64_t record_offset_bytes = end64_offset_bytes.value_or(end_offset_bytes);
  const std::string record = file.read_text(record_offset_bytes, zip::end64_bytes);
  FieldReader fields(record, "the end of its zip directory");
  if (fields.bytes(4) != (end64_offset_bytes ? zip::end64_magic : zip::end_magic))
    fail<BadContent>("its zip directory is corrupt: the zip64 record is missing");
  // The record's size, and two versions.
  if (end64_offset_bytes) fields.bytes(12);
  const Directory directory = end64_offset_bytes ? take_directory<uint32_t, uint64_t, uint64_t>(fields)
                                                 : take_directory<uint16_t, uint16_t, uint32_t>(fields);

  if (directory.offset_bytes > record_offset_bytes ||
      directory.size_bytes > record_offset_bytes - directory.offset_bytes)
    fail<BadContent>("the file is truncated or corrupt: its zip directory lies outside it");
  if (directory.size_bytes > max_directory_bytes)
    fail<BadContent>("its zip directory of {} bytes is over the limit of {}", directory.size_bytes,
                     max_directory_bytes);
  return directory;
}

/// Replaces the fields that overflowed 32 bits with their values from the zip64 extra field.
void widen(ZipEntry& entry, std::string_view extra) {
  FieldReader fields(extra, "an extra field of its zip directory");
  while (fields.left_bytes() >= 4) {
    const auto id = fields.number<uint16_t>();
    FieldReader wide(fields.bytes(fields.number<uint16_t>()), "a zip64 field of its directory");
    if (id != zip::extra_zip64) continue;
    for (uint64_t* field : {&entry.size_bytes, &entry.compressed_bytes, &entry.header_offset_bytes}) {
      if (*field == zip::see_zip64) *field = wide.number<uint64_t>();
    }
    return;
  }
}

ZipEntry take_entry(FieldReader& fields) {
  if (fields.bytes(4) != zip::directory_entry_magic) fail<BadContent>("its zip directory is corrupt");
  ZipEntry entry;
  fields.bytes(4);  // Two versions.
  entry.flags = fields.number<uint16_t>();
  entry.method = fields.number<uint16_t>();
  fields.bytes(4);  // The time and the date.
  entry.checksum = fields.number<uint32_t>();
  entry.compressed_bytes = fields.number<uint32_t>();
  entry.size_bytes = fields.number<uint32_t>();
  const auto name_bytes = fields.number<uint16_t>();
  const auto extra_bytes = fields.number<uint16_t>();
  const auto comment_bytes = fields.number<uint16_t>();
  fields.bytes(8);  // The disk and the attributes.
  entry.header_offset_bytes = fields.number<uint32_t>();
  entry.name = fields.bytes(name_bytes);
  widen(entry, fields.bytes(extra_bytes));
  fields.bytes(comment_bytes);
  return entry;
}

bool fits(const ZipEntry& entry, uint64_t header_bytes) {
  if (entry.header_offset_bytes > entry.limit_bytes) return false;
  const uint64_t room_bytes = entry.limit_bytes - entry.header_offset_bytes;
  return header_bytes <= room_bytes && entry.compressed_bytes <= room_bytes - header_bytes;
}

void set_limits(std::vector<ZipEntry>& entries, uint64_t directory_offset_bytes) {
  std::vector<ZipEntry*> from_last;
  from_last.reserve(entries.size());
  for (ZipEntry& entry : entries) from_last.push_back(&entry);
  std::ranges::stable_sort(from_last, std::greater(), &ZipEntry::header_offset_bytes);
  const ZipEntry* next = nullptr;
  for (ZipEntry* entry : from_last) {
    entry->limit_bytes = next != nullptr ? next->header_offset_bytes : directory_offset_bytes;
    if (!fits(*entry, zip::local_header_bytes + entry->name.size())) {
      if (next == nullptr) fail<BadContent>("member {} is truncated: it reaches past the data", in_quotes(entry->name));
      fail<BadContent>("the offsets of members {} and {} overlap", in_quotes(entry->name), in_quotes(next->name));
    }
    next = entry;
  }
}

}  // namespace

std::vector<ZipEntry> read_zip_directory(const InputFile& file) {
  const Directory directory = find_directory(file);
  const std::string text = file.read_text(directory.offset_bytes, directory.size_bytes);
  FieldReader fields(text, "its zip directory");
  std::vector<ZipEntry> entries;
  while (!fields.is_at_end()) entries.push_back(take_entry(fields));
  // Without zip64, writers let the count wrap or saturate.
  if (entries.size() != directory.entry_count && entries.size() < zip::max_16_bits) {
    fail<BadContent>("its zip directory is corrupt: it counts {} members, but has {}", directory.entry_count,
                     entries.size());
  }
  set_limits(entries, directory.offset_bytes);
  std::erase_if(entries, [](const ZipEntry& entry) { return entry.name.ends_with('/') && entry.size_bytes == 0; });
  return entries;
}

ZipData find_zip_data(const InputFile& file, const ZipEntry& entry) {
  if ((entry.flags & zip::flag_encrypted) != 0) fail<BadContent>("it is encrypted");
  const bool is_stored = entry.method == zip::method_stored;
  if (!is_stored && entry.method != zip::method_deflated)
    fail<BadContent>("zip's compression method {} is not supported; stored and deflated members are", entry.method);
  const std::string header = file.read_text(entry.header_offset_bytes, zip::local_header_bytes + entry.name.size());
  FieldReader fields(header, "its local header");
  const std::string_view magic = fields.bytes(4);
  fields.bytes(22);  // What the directory has too.
  const auto name_bytes = fields.number<uint16_t>();
  const auto extra_bytes = fields.number<uint16_t>();
  if (magic != zip::local_header_magic || name_bytes != entry.name.size() || fields.bytes(name_bytes) != entry.name)
    fail<BadContent>("its local header is corrupt, or another member's");
  const uint64_t header_bytes = zip::local_header_bytes + name_bytes + extra_bytes;
  if (!fits(entry, header_bytes)) fail<BadContent>("its offsets overlap what follows it");
  const uint64_t offset_bytes = entry.header_offset_bytes + header_bytes;
  if (is_stored && entry.size_bytes != entry.compressed_bytes)
    fail<BadContent>("it is not compressed, yet its sizes disagree: {} and {}", entry.size_bytes,
                     entry.compressed_bytes);
  if (is_stored) return {offset_bytes};
  if (entry.size_bytes / max_inflation > entry.compressed_bytes) {
    fail<BadContent>("its {} compressed bytes cannot inflate to its stated size of {}", entry.compressed_bytes,
                     entry.size_bytes);
  }
  return {offset_bytes, Deflated{offset_bytes, entry.compressed_bytes, entry.size_bytes, entry.checksum}};
}

}  // namespace tenure::io
