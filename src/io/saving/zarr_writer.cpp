#include "io/saving/zarr_writer.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/dtype.hpp"
#include "base/escape.hpp"
#include "io/formats/zarr/grid.hpp"
#include "io/formats/zarr/zarr.hpp"
#include "io/loading/pipe.hpp"
#include "io/saving/chunk_writer.hpp"

namespace tenure::io {
namespace {

/// Large enough that a file's own cost is small, and small enough that a slice reads little.
constexpr std::size_t default_chunk_bytes = std::size_t{4} << 20;

/// An object, from keys and JSON texts.
std::string json_object(const std::vector<std::pair<std::string, std::string>>& fields) {
  std::vector<std::string> texts;
  texts.reserve(fields.size());
  for (const auto& [key, value] : fields) texts.push_back(json_string(key) + ": " + value);
  return '{' + joined(texts) + '}';
}

std::string json_list(const Shape& values) { return '[' + joined(values) + ']'; }

std::string named(std::string_view name, const std::string& configuration) {
  return json_object({{"name", json_string(name)}, {"configuration", configuration}});
}

std::string codec_json(const ZarrOptions& options, std::size_t element_bytes) {
  const std::string& name = options.codec;
  const bool is_new = options.version == 3;
  const std::string settings =
      name == "zstd"   ? formatted(R"("level": {}{})", zstd_level, is_new ? R"(, "checksum": false)" : "")
      : name == "gzip" ? formatted(R"("level": {})", deflate_level)
      : name == "blosc"
          ? formatted(R"("cname": "{}", "clevel": {}, "blocksize": 0, "shuffle": {})", blosc_inner, blosc_level,
                      is_new ? formatted(R"("shuffle", "typesize": {})", element_bytes) : "1")
          : R"("acceleration": 1)";
  if (!is_new) return formatted(R"({{"id": "{}", {}}})", name, settings);
  return named(name == "lz4" ? "numcodecs.lz4" : name, '{' + settings + '}');
}

/// What a reader takes from the JSON is what the chunks are then written by.
std::string array_json(const Declaration& member, const SaveOptions& save, const std::string& attributes) {
  const ZarrOptions& options = save.zarr;
  const std::size_t rank = member.shape.size();
  const std::size_t element_bytes = itemsize(member.dtype);
  const bool has_chunks = rank > 0 && options.chunks.size() == rank;
  const std::string chunks =
      json_list(has_chunks ? options.chunks : run_shaped_chunk(member.shape, element_bytes, default_chunk_bytes));
  const std::string compressor = save.compress ? codec_json(options, element_bytes) : "null";
  if (options.version == 2) {
    return json_object({{"zarr_format", "2"},
                        {"shape", json_list(member.shape)},
                        {"chunks", chunks},
                        {"dtype", json_string(is_in_numpy(member.dtype) ? format_numpy_type(member.dtype)
                                                                        : std::string(dtype_name(member.dtype)))},
                        {"compressor", compressor},
                        {"fill_value", "null"},
                        {"order", "\"C\""},
                        {"filters", "null"}});
  }
  const std::string bytes = named("bytes", R"({"endian": "little"})");
  std::string codecs = '[' + bytes + (save.compress ? ", " + compressor : "") + ']';
  const bool has_shards = has_chunks && !options.shards.empty();
  if (has_shards) {
    codecs = '[' +
             named("sharding_indexed", json_object({{"chunk_shape", chunks},
                                                    {"codecs", codecs},
                                                    {"index_codecs", '[' + bytes + R"(, {"name": "crc32c"}])"},
                                                    {"index_location", "\"end\""}})) +
             ']';
  }
  std::vector<std::pair<std::string, std::string>> fields = {
      {"zarr_format", "3"},
      {"node_type", "\"array\""},
      {"shape", json_list(member.shape)},
      {"data_type", json_string(dtype_name(member.dtype))},
      {"chunk_grid", named("regular", json_object({{"chunk_shape", has_shards ? json_list(options.shards) : chunks}}))},
      {"chunk_key_encoding", named("default", R"({"separator": "/"})")},
      {"fill_value", member.dtype == bool_      ? "false"
                     : is_complex(member.dtype) ? "[0.0, 0.0]"
                     : is_float(member.dtype)   ? "0.0"
                                                : "0"},
      {"codecs", codecs},
      {"attributes", attributes}};
  std::vector<std::string> names;
  names.reserve(member.dimensions.size());
  for (const std::string& name : member.dimensions) names.push_back(name.empty() ? "null" : json_string(name));
  if (!names.empty()) fields.emplace_back("dimension_names", '[' + joined(names) + ']');
  return json_object(fields);
}

/// xarray's form of a floating `_FillValue` in version 3: the eight bytes of a `float64` in Base64.
std::string base64_of(double number) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::uint64_t bits = __builtin_bswap64(std::bit_cast<std::uint64_t>(number));
  std::string text;
  for (; text.size() < 11; bits <<= 6) text += digits[bits >> 58];
  return text + '=';
}

class StoreWriter {
 public:
  StoreWriter(const std::string& path, const SaveOptions& options)
      : options_(options), root_attributes_(options.zarr.attributes), folder_(path, folder_destination(path)) {
    for (const auto& [key, text] : options.metadata) root_attributes_.emplace(key, json_string(text));
  }

  void write(const Content& content, const std::set<std::string>& groups) {
    std::vector<zarr::ArrayMetadata> arrays;
    arrays.reserve(content.members.size());
    // All the metadata comes first, so that nothing is computed for a store that cannot be written.
    for (const Declaration& member : content.members) arrays.push_back(write_array_metadata(member));
    write_groups(groups);
    for (std::size_t position = 0; position < arrays.size(); ++position) {
      const Declaration& member = content.members[position];
      if (member.size_bytes() == 0) continue;
      const std::string prefix = member.name.empty() ? "" : member.name + '/';
      ChunkWriter chunks(folder_, prefix, arrays[position]);
      content.write(position, chunks);
      chunks.finish();
    }
    folder_.commit(options_.overwrite);
  }

 private:
  void write_json(const std::string& key, const std::string& json) const {
    parse_json(json);
    Descriptor file = folder_.create(key);
    if (!write_all(file.get(), std::as_bytes(std::span(json))) || !file.close()) folder_.fail_errno();
  }

  static std::string attributes_json(const Attributes& attributes) {
    for (const auto& [key, json] : attributes) parse_json(json);
    return json_object({attributes.begin(), attributes.end()});
  }

  zarr::ArrayMetadata write_array_metadata(Declaration member) const {
    if (options_.zarr.dimensions.size() == member.shape.size()) member.dimensions = options_.zarr.dimensions;
    if (!member.dimensions.empty() && member.dimensions.size() != member.shape.size())
      fail<BadContent>("{} has {} axes, but {} names for them", in_quotes(member.name), member.shape.size(),
                       member.dimensions.size());
    const std::string prefix = member.name.empty() ? "" : member.name + '/';
    Attributes attributes = member.attributes;
    if (member.name.empty()) attributes.insert(root_attributes_.begin(), root_attributes_.end());
    const bool is_new = options_.zarr.version == 3;
    if (const auto fill = attributes.find("_FillValue"); fill != attributes.end() && is_new && is_float(member.dtype)) {
      if (const std::optional<double> number = number_in(parse_json(fill->second)))
        fill->second = json_string(base64_of(*number));
    }
    // xarray wants the list even for an array with no axes.
    if (!is_new && member.dimensions.size() == member.shape.size()) {
      std::vector<std::string> names;
      std::ranges::transform(member.dimensions, std::back_inserter(names), json_string);
      attributes["_ARRAY_DIMENSIONS"] = '[' + joined(names) + ']';
    }
    const std::string json = array_json(member, options_, attributes_json(attributes));
    write_json(prefix + (is_new ? "zarr.json" : ".zarray"), json);
    if (!is_new && !attributes.empty()) write_json(prefix + ".zattrs", attributes_json(attributes));
    zarr::ArrayMetadata array =
        is_new ? zarr::parse_version_3(parse_json(json)) : zarr::parse_version_2(parse_json(json));
    for (Codec& codec : array.codecs) codec.element_bytes = itemsize(member.dtype);
    require_libraries(array.codecs);
    return array;
  }

  /// An attribute called "group/name" is that group's.
  void write_groups(const std::set<std::string>& prefixes) const {
    std::map<std::string, Attributes> by_group;
    for (const auto& [key, json] : root_attributes_) {
      const std::string prefix = key.substr(0, key.rfind('/') + 1);
      const std::size_t prefix_bytes = prefixes.contains(prefix) ? prefix.size() : 0;
      by_group[key.substr(0, prefix_bytes)].emplace(key.substr(prefix_bytes), json);
    }
    for (const std::string& prefix : prefixes) {
      const std::string attributes = attributes_json(by_group[prefix]);
      if (options_.zarr.version == 3) {
        write_json(prefix + "zarr.json",
                   json_object({{"zarr_format", "3"}, {"node_type", "\"group\""}, {"attributes", attributes}}));
      } else {
        write_json(prefix + ".zgroup", json_object({{"zarr_format", "2"}}));
        write_json(prefix + ".zattrs", attributes);
      }
    }
  }

  const SaveOptions& options_;
  Attributes root_attributes_;
  AtomicFolder folder_;
};

/// The prefixes of the groups that the members are in, with the root's empty one.
std::set<std::string> groups_of(const std::vector<Declaration>& members) {
  if (members.size() == 1 && members[0].name.empty()) return {};
  std::set<std::string> groups = {""};
  for (const Declaration& member : members) {
    const std::string prefix = member.name + '/';
    for (std::size_t start = 0; start < prefix.size(); start = prefix.find('/', start) + 1) {
      const std::string part = prefix.substr(start, prefix.find('/', start) - start);
      const bool is_reserved =
          std::ranges::count(zarr::metadata_names, part) > 0 || part == ".zattrs" || part == ".zmetadata";
      if (is_reserved || part.find_first_not_of('.') == std::string::npos || part.find('\0') != std::string::npos)
        fail<BadContent>("the name {} cannot be a path in a Zarr store", in_quotes(member.name));
      groups.insert(prefix.substr(0, start));
    }
  }
  for (const Declaration& member : members) {
    if (groups.contains(member.name + '/'))
      fail<BadContent>("{} would be both an array and a group", in_quotes(member.name));
  }
  return groups;
}

}  // namespace

void check_zarr_destination(const std::string& path, const SaveOptions& options) {
  const ZarrOptions& zarr = options.zarr;
  if (zarr.version != 2 && zarr.version != 3) fail<BadContent>("Zarr's version must be 2 or 3, not {}", zarr.version);
  if (zarr.codec != "zstd" && zarr.codec != "blosc" && zarr.codec != "gzip" && zarr.codec != "lz4")
    fail<BadContent>("the codec must be zstd, blosc, gzip or lz4, not {}", in_quotes(zarr.codec));
  check_chunk_shape(zarr.chunks, zarr.chunks.size(), 1);
  if (!zarr.shards.empty() && (zarr.version != 3 || zarr.shards.size() != zarr.chunks.size()))
    fail<BadContent>("shards need Zarr 3, and chunks of as many axes");

  const std::filesystem::path target = folder_destination(path);
  std::error_code unknown;
  if (!exists(target, unknown)) return;
  if (!is_directory(target, unknown) || (!is_zarr_folder(target) && !is_empty(target, unknown)))
    fail<BadContent>("something that is no Zarr store is there, and is never replaced");
  if (!options.overwrite) fail<BadContent>("the file already exists");
  if (::access(target.c_str(), W_OK) != 0) fail_file_errno("save", path);
}

void write_zarr(const std::string& path, const Content& content, const SaveOptions& options) {
  content.size_bytes();
  const auto check_rank = [&](std::string_view what, std::size_t rank) {
    if (rank > 0 &&
        std::ranges::none_of(content.members, [&](const Declaration& member) { return member.shape.size() == rank; }))
      fail<BadContent>("the {} suit no array, since none has {} axes", what, rank);
  };
  check_rank("chunks", options.zarr.chunks.size());
  check_rank("dimensions", options.zarr.dimensions.size());
  const std::set<std::string> groups = groups_of(content.members);
  StoreWriter(path, options).write(content, groups);
}

}  // namespace tenure::io
