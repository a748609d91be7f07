#include "io/formats/listing.hpp"

#include <array>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/shape.hpp"
#include "io/formats/npy_header.hpp"
#include "io/formats/npz_header.hpp"
#include "io/formats/safetensors_header.hpp"
#include "io/formats/shard_index.hpp"
#include "io/formats/zip_format.hpp"

namespace tenure::io {
namespace {

std::string describe_foreign_file(std::string_view start) {
  if (start.empty()) return "the file is empty";
  if (npy_magic.starts_with(start) || (start.size() <= 8 && !is_text(start)))
    return "the file is truncated: it ends inside its header";
  if (start.starts_with("version https://git-lfs.") || start.starts_with("version https://hawser."))
    return "it is a Git LFS pointer, not the file itself; 'git lfs pull' fetches that";
  const bool is_new_pickle = start.size() >= 2 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5;
  if (is_new_pickle || start.starts_with("cnumpy") || start.starts_with("(dp0\n") || start.starts_with("(lp0\n"))
    return "it is a Python pickle, which is never loaded; save the array with numpy.save";

  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kinds = {{
      {"\x1f\x8b", "compressed with gzip"},
      {"\x89HDF", "an HDF5 file"},
      {"GGUF", "a GGUF file"},
      {"PAR1", "a Parquet file"},
      {"<!", "a web page"},
      {"<html", "a web page"},
  }};
  constexpr std::string_view wanted = "not a .npy, .npz or .safetensors file";
  for (const auto& [magic, kind] : kinds) {
    if (start.starts_with(magic)) return formatted("it is {}, {}", kind, wanted);
  }
  const bool has_byte_order_mark = start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff");
  if (!is_text(start) && !has_byte_order_mark) return formatted("it is {}", wanted);
  return formatted("it is text, such as a CSV, {}; read it with numpy.loadtxt and save it with numpy.save", wanted);
}

Listing list_npy(const std::shared_ptr<const InputFile>& file) {
  const Payload payload = read_npy_header(*file);
  // More bytes may follow, as when NumPy has saved several arrays to one open file.
  const std::uint64_t present_bytes = file->size_bytes() - payload.start_bytes;
  const ArrayHeader& array = payload.array;
  if (const std::uint64_t needed_bytes = byte_size(array.shape, array.dtype); present_bytes < needed_bytes) {
    fail<BadContent>("the file is truncated: shape {} of {} needs {} bytes of data, but it has {}",
                     to_string(array.shape), dtype_name(array.dtype), needed_bytes, present_bytes);
  }
  return {{{"", file, payload}}};
}

Listing list_shard(const std::string& path) {
  const auto file = std::make_shared<const InputFile>(path);
  try {
    if (recognize(file->read_text(0, recognized_bytes)) != FileFormat::Safetensors)
      fail<BadContent>("a shard must be a .safetensors file");
    return list_safetensors(file);
  } catch (const BadContent& cause) {
    file->reject(cause.what());
  }
}

}  // namespace

FileFormat recognize(std::string_view start) {
  if (start.starts_with(npy_magic)) return FileFormat::Npy;
  const bool is_zip = start.starts_with(zip::local_header_magic) || start.starts_with(zip::end_magic);
  if (is_zip) return FileFormat::Npz;
  // Test this first: its header length may begin with any byte, such as '{' or a pickle's first byte.
  if (starts_as_safetensors(start)) return FileFormat::Safetensors;
  if (start.starts_with("\xef\xbb\xbf")) start.remove_prefix(3);
  const std::size_t first = start.find_first_not_of(" \t\r\n");
  if (first != std::string_view::npos && start[first] == '{' && is_text(start)) return FileFormat::ShardedSafetensors;
  throw BadContent(describe_foreign_file(start));
}

Listing list_members(const std::shared_ptr<const InputFile>& file, FileFormat format) {
  switch (format) {
    case FileFormat::Npy: return list_npy(file);
    case FileFormat::Npz: return list_npz(file);
    case FileFormat::Safetensors: return list_safetensors(file);
    case FileFormat::ShardedSafetensors: break;
  }
  // Use the folder of the path as given, without following links: in a model hub's cache, only the links have the
  // shards' names.
  const std::string folder = file->path().substr(0, file->path().rfind('/') + 1);
  return list_shards(file, [&](const std::string& relative_path) { return list_shard(folder + relative_path); });
}

std::variant<Payload, Unreadable> examine(const Member& member) {
  if (const auto* payload = std::get_if<Payload>(&member.content)) return *payload;
  if (const auto* unreadable = std::get_if<Unreadable>(&member.content)) return *unreadable;
  const auto& entry = std::get<ZipEntry>(member.content);
  try {
    return find_npz_payload(*member.file, entry);
  } catch (const BadContent& cause) {
    return Unreadable{.cause = cause.what(), .size_bytes = entry.size_bytes};
  }
}

}  // namespace tenure::io
