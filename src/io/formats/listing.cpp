#include "io/formats/listing.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "io/formats/gguf.hpp"
#include "io/formats/hdf5/hdf5.hpp"
#include "io/formats/model_folder.hpp"
#include "io/formats/npy.hpp"
#include "io/formats/npy_header.hpp"
#include "io/formats/npz_header.hpp"
#include "io/formats/pytorch.hpp"
#include "io/formats/safetensors_header.hpp"
#include "io/formats/shard_index.hpp"
#include "io/formats/zarr/zarr.hpp"
#include "io/formats/zip_directory.hpp"
#include "io/formats/zip_format.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::io {
namespace {

using File = std::shared_ptr<const InputFile>;

struct Format {
  FileFormat id;
  std::string_view name;
  /// Empty if it is not written.
  std::string_view extension = {};
  /// For a format that a file's start tells.
  bool (*starts)(std::string_view start) = nullptr;
  Listing (*list)(const File& file) = nullptr;
  /// For one that is a zip archive, and is told by its entries.
  bool (*has_entries)(const std::vector<ZipEntry>& entries) = nullptr;
  Listing (*list_entries)(const File& file, std::vector<ZipEntry> entries) = nullptr;
};

bool starts_as_npy(std::string_view start) { return start.starts_with(npy_magic); }
bool is_any_zip(const std::vector<ZipEntry>& /*entries*/) { return true; }
Listing list_index(const File& file);

/// The first row that fits is taken.
constexpr std::array<Format, 8> formats = {{
    {FileFormat::Npy, "npy", ".npy", starts_as_npy, list_npy},
    {FileFormat::Gguf, "gguf", "", starts_as_gguf, list_gguf},
    {FileFormat::Safetensors, "safetensors", ".safetensors", starts_as_safetensors, list_safetensors},
    {FileFormat::Hdf5, "hdf5", "", starts_as_hdf5, list_hdf5},
    {FileFormat::ShardedSafetensors, "sharded_safetensors", ".safetensors.index.json", starts_as_json, list_index},
    {FileFormat::PyTorch, "pytorch", "", nullptr, nullptr, is_pytorch_zip, list_pytorch},
    {FileFormat::Zarr, "zarr", ".zarr", nullptr, nullptr, is_zarr_zip, list_zarr_zip},
    {FileFormat::Npz, "npz", ".npz", nullptr, nullptr, is_any_zip, list_npz},
}};

bool starts_as_zip(std::string_view start) {
  return start.starts_with(zip::local_header_magic) || start.starts_with(zip::end_magic);
}

std::string describe_foreign_file(std::string_view start) {
  if (start.empty()) return "the file is empty";
  if (npy_magic.starts_with(start) || (start.size() <= 8 && !is_text(start)))
    return "the file is truncated: it ends inside its header";
  if (start.starts_with("version https://git-lfs.") || start.starts_with("version https://hawser."))
    return "it is a Git LFS pointer, not the file itself; 'git lfs pull' fetches that";
  if (starts_as_old_pytorch(start)) {
    return "it is a PyTorch checkpoint in the format from before version 1.6, a bare pickle; load it in PyTorch and "
           "save it again";
  }
  const bool is_new_pickle = start.size() >= 2 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5;
  if (is_new_pickle || start.starts_with("cnumpy") || start.starts_with("(dp0\n") || start.starts_with("(lp0\n"))
    return "it is a Python pickle, which is never loaded; save the array with numpy.save";
  if (start.starts_with("CDF\1") || start.starts_with("CDF\2") || start.starts_with("CDF\5"))
    return "it is classic NetCDF, and only NetCDF-4 is read; 'nccopy -k nc4' converts it";

  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kinds = {{
      {"\x1f\x8b", "compressed with gzip"},
      {"\x0e\x03\x13\x01", "an HDF4 file"},
      {"GRIB", "a GRIB file"},
      {"MATLAB 5.0", "a MATLAB file from before version 7.3"},
      {"PAR1", "a Parquet file"},
      {"<!", "a web page"},
      {"<html", "a web page"},
  }};
  constexpr std::string_view wanted = "not a .npy, .npz or .safetensors file, nor Zarr, HDF5, GGUF or PyTorch's";
  for (const auto& [magic, kind] : kinds) {
    if (start.starts_with(magic)) return formatted("it is {}, {}", kind, wanted);
  }
  const bool has_byte_order_mark = start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff");
  if (!is_text(start) && !has_byte_order_mark) return formatted("it is {}", wanted);
  return formatted("it is text, such as a CSV, {}; read it with numpy.loadtxt and save it with numpy.save", wanted);
}

/// Null for a zip archive.
const Format* recognize(std::string_view start) {
  if (starts_as_zip(start)) return nullptr;
  for (const Format& format : formats) {
    if (format.starts != nullptr && format.starts(start)) return &format;
  }
  throw BadContent(describe_foreign_file(start));
}

Listing list_as(const File& file, const Format* format) {
  if (format == nullptr || format->id != FileFormat::Npy) runtime::may_block();
  std::vector<ZipEntry> entries;
  if (format == nullptr) {
    entries = read_zip_directory(*file);
    format = std::ranges::find_if(
        formats, [&](const Format& row) { return row.has_entries != nullptr && row.has_entries(entries); });
  }
  Listing listing = format->list != nullptr ? format->list(file) : format->list_entries(file, std::move(entries));
  listing.format = format->id;
  return listing;
}

Listing list_shard(const std::string& path) {
  const auto file = std::make_shared<const InputFile>(path);
  try {
    const Format* format = recognize(file->read_text(0, recognized_bytes));
    Listing listing = format == nullptr || format->id == FileFormat::Safetensors ? list_as(file, format) : Listing{};
    if (listing.format != FileFormat::Safetensors && listing.format != FileFormat::PyTorch)
      fail<BadContent>("a shard must be a .safetensors file or a PyTorch checkpoint");
    return listing;
  } catch (const BadContent& cause) {
    file->reject(cause.what());
  }
}

Listing list_index(const File& file) {
  // Use the folder of the path as given, without following links: in a model hub's cache, only the links have the
  // shards' names.
  const std::string folder = file->path().substr(0, file->path().rfind('/') + 1);
  return list_shards(file, [&](const std::string& relative_path) { return list_shard(folder + relative_path); });
}

}  // namespace

void check_recognized(std::string_view start) { recognize(start); }

Listing list_file(const File& file) { return list_as(file, recognize(file->read_text(0, recognized_bytes))); }

Listing list_path(const std::string& path) {
  check_path("load", path);
  std::error_code is_no_folder;
  if (!std::filesystem::is_directory(path, is_no_folder)) return list_file(std::make_shared<const InputFile>(path));
  runtime::may_block();
  if (is_zarr_folder(path)) return list_zarr_folder(path);
  const auto file = std::make_shared<const InputFile>(find_model_in(path));
  try {
    return list_file(file);
  } catch (const BadContent& cause) {
    file->reject(cause.what());
  }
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

bool has_extension(std::string_view path, std::string_view extension) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return path.size() >= extension.size() &&
         std::ranges::equal(path.substr(path.size() - extension.size()), extension, {}, lower, lower);
}

FileFormat format_to_write(std::string_view path) {
  // A shell completes the name of a folder with a slash.
  const std::string_view folder = path.substr(0, path.find_last_not_of('/') + 1);
  for (const Format& format : formats) {
    if (!format.extension.empty() && has_extension(format.id == FileFormat::Zarr ? folder : path, format.extension))
      return format.id;
  }
  fail<BadContent>(
      "the extension chooses the format, and must be .npy, .npz or .safetensors, or .zarr or .safetensors.index.json");
}

}  // namespace tenure::io

std::string_view tenure::format_name(FileFormat format) {
  return std::ranges::find(io::formats, format, &io::Format::id)->name;
}
