#include "io/saving/zip_writer.hpp"

#include <zlib.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/shape.hpp"
#include "io/formats/checksum.hpp"
#include "io/formats/little_endian.hpp"
#include "io/formats/zip_format.hpp"
#include "runtime/threads/thread_pool.hpp"

namespace tenure::io {
namespace {

using std::uint16_t;
using std::uint32_t;
using std::uint64_t;

/// What one thread checksums or compresses at a time.
constexpr std::size_t chunk_bytes = std::size_t{512} << 10;
constexpr std::size_t max_pending_bytes = 32 * chunk_bytes;
constexpr uint16_t version_zip64 = 45;
constexpr uint16_t made_on_unix = 3 << 8;
constexpr uint16_t first_of_january_1980 = 1 << 5 | 1;
constexpr uint32_t readable_regular_file = 0100644U << 16;
/// The extra field that Android's zipalign pads with: an alignment, then zeros.
constexpr uint16_t extra_alignment = 0xd935;

std::size_t chunk_count(std::span<const std::byte> bytes) { return ceil_div(bytes.size(), chunk_bytes); }

std::span<const std::byte> chunk_of(std::span<const std::byte> bytes, std::size_t chunk) {
  return bytes.subspan(chunk * chunk_bytes, std::min(chunk_bytes, bytes.size() - chunk * chunk_bytes));
}

uint32_t extend_checksum(uint32_t checksum, std::span<const std::byte> bytes) {
  std::vector<uint32_t> parts(chunk_count(bytes));
  runtime::parallel_for(parts.size(),
                        [&](std::size_t chunk) { parts[chunk] = checksum_after(0, chunk_of(bytes, chunk)); });
  for (std::size_t chunk = 0; chunk < parts.size(); ++chunk)
    checksum = joined_checksum(checksum, parts[chunk], chunk_of(bytes, chunk).size());
  return checksum;
}

/// Compresses a chunk into non-final deflate blocks that end on a byte boundary, so that chunks can be concatenated.
std::string deflate_chunk(std::span<const std::byte> bytes) {
  constexpr int memory_level = 8;
  constexpr std::size_t flush_bytes = 16;
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS, memory_level, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> owner(&stream, deflateEnd);
  std::string compressed(deflateBound(&stream, bytes.size()) + flush_bytes, '\0');
  stream.next_in = const_cast<Bytef*>(reinterpret_cast<const Bytef*>(bytes.data()));
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(compressed.data());
  stream.avail_out = static_cast<uInt>(compressed.size());
  ensure(deflate(&stream, Z_SYNC_FLUSH) == Z_OK && stream.avail_out > 0, "a chunk deflates within zlib's bound");
  compressed.resize(stream.total_out);
  return compressed;
}

/// Decided before the member is written, so it leaves room for deflate's growth.
bool has_wide_sizes(const ZipEntry& entry) { return entry.size_bytes >= uint64_t{1} << 31; }

std::string extra_field(uint16_t id, std::string_view content) {
  std::string field;
  if (content.empty()) return field;
  append_number<uint16_t>(field, id);
  append_number<uint16_t>(field, content.size());
  return field += content;
}

std::string wide_sizes(const ZipEntry& entry) {
  std::string fields;
  if (!has_wide_sizes(entry)) return fields;
  append_number<uint64_t>(fields, entry.size_bytes);
  append_number<uint64_t>(fields, entry.compressed_bytes);
  return fields;
}

/// The fields that a local header and a directory entry share.
void append_description(std::string& record, const ZipEntry& entry, std::size_t extra_bytes) {
  append_number<uint16_t>(record, version_zip64);
  append_number<uint16_t>(record, entry.flags);
  append_number<uint16_t>(record, entry.method);
  append_number<uint16_t>(record, 0);  // Midnight.
  append_number<uint16_t>(record, first_of_january_1980);
  append_number<uint32_t>(record, entry.checksum);
  append_number<uint32_t>(record, has_wide_sizes(entry) ? zip::see_zip64 : entry.compressed_bytes);
  append_number<uint32_t>(record, has_wide_sizes(entry) ? zip::see_zip64 : entry.size_bytes);
  append_number<uint16_t>(record, entry.name.size());
  append_number<uint16_t>(record, extra_bytes);
}

std::string directory_entry(const ZipEntry& entry) {
  std::string wide = wide_sizes(entry);
  if (entry.header_offset_bytes >= zip::see_zip64) append_number<uint64_t>(wide, entry.header_offset_bytes);
  const std::string extra = extra_field(zip::extra_zip64, wide);
  std::string record(zip::directory_entry_magic);
  append_number<uint16_t>(record, made_on_unix | version_zip64);
  append_description(record, entry, extra.size());
  record.append(6, '\0');  // No comment, the first disk, and no internal attributes.
  append_number<uint32_t>(record, readable_regular_file);
  append_number<uint32_t>(record, std::min<uint64_t>(entry.header_offset_bytes, zip::see_zip64));
  return record + entry.name + extra;
}

std::string end_records(uint64_t count, uint64_t offset_bytes, uint64_t size_bytes) {
  std::string records;
  if (count >= zip::max_16_bits || offset_bytes + size_bytes >= zip::see_zip64) {
    records += zip::end64_magic;
    append_number<uint64_t>(records, zip::end64_bytes - 12);
    append_number<uint16_t>(records, made_on_unix | version_zip64);
    append_number<uint16_t>(records, version_zip64);
    records.append(8, '\0');  // Two disk numbers.
    for (const uint64_t field : {count, count, size_bytes, offset_bytes}) append_number<uint64_t>(records, field);
    records += zip::locator_magic;
    append_number<uint32_t>(records, 0);
    append_number<uint64_t>(records, offset_bytes + size_bytes);
    append_number<uint32_t>(records, 1);  // The count of disks.
  }
  records += zip::end_magic;
  records.append(4, '\0');  // Two disk numbers.
  for (const uint64_t field : {count, count})
    append_number<uint16_t>(records, std::min<uint64_t>(field, zip::max_16_bits));
  for (const uint64_t field : {size_bytes, offset_bytes})
    append_number<uint32_t>(records, std::min<uint64_t>(field, zip::see_zip64));
  append_number<uint16_t>(records, 0);  // No comment.
  return records;
}

}  // namespace

std::string ZipWriter::local_header(const ZipEntry& entry) const {
  std::string extra = extra_field(zip::extra_zip64, wide_sizes(entry));
  if (!compress_) {
    std::string padding;
    append_number<uint16_t>(padding, alignment_bytes);
    const uint64_t end_bytes =
        entry.header_offset_bytes + zip::local_header_bytes + entry.name.size() + extra.size() + 4 + padding.size();
    padding.append(round_up(end_bytes, alignment_bytes) - end_bytes, '\0');
    extra += extra_field(extra_alignment, padding);
  }
  std::string record(zip::local_header_magic);
  append_description(record, entry, extra.size());
  return record + entry.name + extra;
}

void ZipWriter::append(std::string_view bytes) {
  file_.write(std::as_bytes(std::span(bytes)));
  offset_bytes_ += bytes.size();
}

void ZipWriter::begin(std::string name, uint64_t size_bytes) {
  entries_.push_back({.name = std::move(name),
                      .flags = zip::flag_utf8,
                      .method = compress_ ? zip::method_deflated : zip::method_stored,
                      .size_bytes = size_bytes,
                      .header_offset_bytes = offset_bytes_});
  append(local_header(entries_.back()));
}

void ZipWriter::write(std::span<const std::byte> bytes) {
  entries_.back().checksum = extend_checksum(entries_.back().checksum, bytes);
  if (!compress_) return append({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  while (!bytes.empty()) {
    const auto taken = bytes.first(std::min(bytes.size(), max_pending_bytes - pending_.size()));
    pending_.insert(pending_.end(), taken.begin(), taken.end());
    bytes = bytes.subspan(taken.size());
    if (pending_.size() == max_pending_bytes) deflate_pending();
  }
}

void ZipWriter::deflate_pending() {
  std::vector<std::string> parts(chunk_count(pending_));
  runtime::parallel_for(parts.size(),
                        [&](std::size_t chunk) { parts[chunk] = deflate_chunk(chunk_of(pending_, chunk)); });
  for (const std::string& part : parts) append(part);
  pending_.clear();
}

void ZipWriter::end() {
  if (compress_) {
    constexpr std::string_view empty_last_block("\x03\x00", 2);
    deflate_pending();
    append(empty_last_block);
  }
  ZipEntry& entry = entries_.back();
  entry.compressed_bytes = offset_bytes_ - entry.header_offset_bytes - local_header(entry).size();
  const std::string header = local_header(entry);
  file_.write_at(entry.header_offset_bytes, std::as_bytes(std::span(header)));
}

void ZipWriter::finish() {
  std::string directory;
  for (const ZipEntry& entry : entries_) directory += directory_entry(entry);
  append(directory + end_records(entries_.size(), offset_bytes_, directory.size()));
}

}  // namespace tenure::io
