#include "io/formats/npz_header.hpp"

#include <set>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/shape.hpp"
#include "io/formats/checksum.hpp"
#include "io/formats/inflater.hpp"
#include "io/formats/npy_header.hpp"
#include "io/formats/zip_directory.hpp"
#include "io/formats/zip_format.hpp"

namespace tenure::io {
namespace {

Payload find_stored(const InputFile& file, const ZipEntry& entry, std::uint64_t offset_bytes) {
  StoredChecksum checksum{.stated = entry.checksum};
  std::uint64_t header_bytes = 0;
  Payload payload = read_npy_header([&](std::size_t max_bytes) {
                      std::string text = file.read_text(offset_bytes + header_bytes,
                                                        std::min(max_bytes, entry.size_bytes - header_bytes));
                      header_bytes += text.size();
                      checksum.of_header = checksum_after(checksum.of_header, std::as_bytes(std::span(text)));
                      return text;
                    }).payload;
  // No read of elements will follow.
  if (header_bytes == entry.size_bytes) check_checksum(checksum.of_header, checksum.stated);
  payload.start_bytes += offset_bytes;
  payload.checksum = checksum;
  return payload;
}

Payload find_deflated(const InputFile& file, const Deflated& stream) {
  Inflater inflater(file, stream);
  Payload payload = read_npy_header([&](std::size_t max_bytes) { return inflater.read_text(max_bytes); }).payload;
  payload.deflated = stream;
  return payload;
}

}  // namespace

Listing list_npz(const std::shared_ptr<const InputFile>& file, std::vector<ZipEntry> entries) {
  Listing listing;
  std::set<std::string> names;
  for (ZipEntry& entry : entries) {
    std::string name = entry.name;
    if (name.ends_with(zip::member_suffix)) name.resize(name.size() - zip::member_suffix.size());
    if (!names.insert(name).second) fail<BadContent>("it has the duplicate key {}", in_quotes(name));
    listing.members.push_back({std::move(name), file, std::move(entry)});
  }
  return listing;
}

Payload find_npz_payload(const InputFile& file, const ZipEntry& entry) {
  const auto [offset_bytes, stream] = find_zip_data(file, entry);
  const bool is_stored = !stream;
  Payload payload = is_stored ? find_stored(file, entry, offset_bytes) : find_deflated(file, *stream);

  const ArrayHeader& array = payload.array;
  const std::uint64_t present_bytes = entry.size_bytes - (payload.start_bytes - (is_stored ? offset_bytes : 0));
  if (const std::size_t needed_bytes = byte_size(array.shape, array.dtype); needed_bytes != present_bytes) {
    fail<BadContent>(
        "its size disagrees with its shape: {} of {} needs {} bytes of data, but its stated size leaves {}",
        to_string(array.shape), dtype_name(array.dtype), needed_bytes, present_bytes);
  }
  return payload;
}

}  // namespace tenure::io
