#include "io/formats/zarr/metadata.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "io/chunks/chunk_grid.hpp"
#include "io/formats/member.hpp"

namespace tenure::io::zarr {
namespace {

using JsonKind = Json::Kind;
constexpr std::size_t max_codecs = 16;

[[noreturn]] void reject_field(std::string_view key) { fail<BadContent>("its metadata has no valid '{}'", key); }

const Json& field(const Json& object, std::string_view key, JsonKind kind) {
  const Json* found = object.find(key);
  if (found == nullptr || found->kind != kind) reject_field(key);
  return *found;
}

/// Null if it is absent.
const Json& optional_field(const Json& object, std::string_view key) {
  static const Json null;
  const Json* found = object.find(key);
  return found != nullptr ? *found : null;
}

Shape counts(const Json& object, std::string_view key) {
  const Json& list = field(object, key, JsonKind::Array);
  if (list.items.size() > max_rank) fail<BadContent>("its rank is over the limit of {}", max_rank);
  Shape values;
  for (const Json& item : list.items) {
    if (item.kind != JsonKind::Count || item.count >> 62 != 0) reject_field(key);
    values.push_back(static_cast<std::int64_t>(item.count));
  }
  return values;
}

/// In version 3, such a thing is its name, or an object with a name and a configuration.
const std::string& name_in(const Json& value) {
  return value.kind == JsonKind::String ? value.text : field(value, "name", JsonKind::String).text;
}

Shape axes_in_order(std::size_t rank) {
  Shape axes = Shape::filled(rank, 0);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

/// The bits of a real number, or none if the value is not one of that dtype.
std::optional<Bits> bits_in(const Json& value, DType dtype) {
  const std::string_view text = value.text;
  const auto parsed = [&](auto number, std::size_t start, int base) -> std::optional<Bits> {
    const auto [end, error] = std::from_chars(text.begin() + start, text.end(), number, base);
    return error == std::errc() && end == text.end() ? std::optional(static_cast<Bits>(number)) : std::nullopt;
  };
  if (value.kind == JsonKind::Null || text == "false" || text == "true")
    return integer_bits(dtype, text == "true" ? 1 : 0);
  if (is_float(dtype) && text.starts_with("0x")) return parsed(Bits{}, 2, 16);
  if (!is_float(dtype) && value.kind == JsonKind::Count) return value.count;
  if (const std::optional<Bits> negative = parsed(std::int64_t{}, 0, 10); negative && !is_float(dtype)) return negative;
  const std::optional<double> number = number_in(value);
  if (number && is_float(dtype)) return float_bits(dtype, *number);
  constexpr double exact_limit = 0x1p53;
  return number && std::abs(*number) < exact_limit
             ? std::optional(integer_bits(dtype, static_cast<std::int64_t>(*number)))
             : std::nullopt;
}

std::string fill_value_of(const Json& value, const NumpyType& type) {
  // A foreign array is read as bytes, so one byte must do for all.
  if (!type.dtype) return value.text.empty() || value.text == "0" ? std::string(1, '\0') : "";
  const DType part = part_dtype(*type.dtype);
  const Json zero;
  std::string bytes;
  for (std::size_t i = 0; i < static_cast<std::size_t>(part_count(*type.dtype)); ++i) {
    const std::optional<Bits> bits = bits_in(value.items.size() == 2 ? value.items[i] : i == 0 ? value : zero, part);
    if (!bits) reject_field("fill_value");
    bytes.append(reinterpret_cast<const char*>(&*bits), itemsize(part));
  }
  return bytes;
}

/// A step from bytes to bytes, by its name in numcodecs or in version 3.
Codec bytes_codec(std::string_view name, const Json& configuration, const NumpyType& type) {
  using Kind = Codec::Kind;
  constexpr std::array<std::pair<std::string_view, Kind>, 8> kinds = {{{"zstd", Kind::Zstd},
                                                                       {"blosc", Kind::Blosc},
                                                                       {"gzip", Kind::Gzip},
                                                                       {"zlib", Kind::Zlib},
                                                                       {"lz4", Kind::Lz4},
                                                                       {"crc32c", Kind::Crc32c},
                                                                       {"fletcher32", Kind::Fletcher32},
                                                                       {"shuffle", Kind::Shuffle}}};
  constexpr std::string_view prefix = "numcodecs.";
  const std::string_view own = name.substr(name.starts_with(prefix) ? prefix.size() : 0);
  if (own == "delta" && type.dtype && is_integer(*type.dtype) && type.byte_order == std::endian::little) {
    const auto is_own_dtype = [&](std::string_view key) {
      const std::string& text = optional_field(configuration, key).text;
      return text.empty() || text == format_numpy_type(*type.dtype) || text == dtype_name(*type.dtype);
    };
    if (is_own_dtype("dtype") && is_own_dtype("astype")) return {Kind::Delta, type.size_bytes};
  }
  const auto* found = std::ranges::find(kinds, own, [](const auto& row) { return row.first; });
  if (found == kinds.end() || optional_field(configuration, "location").text == "start")
    fail<BadContent>("its codec {} is not supported; zstd, Blosc, gzip, zlib and LZ4 are", in_quotes(name));
  if (found->second != Kind::Shuffle) return {found->second};
  const Json& size = optional_field(configuration, "elementsize");
  return {Kind::Shuffle, size.kind == JsonKind::Count ? std::clamp<std::uint64_t>(size.count, 1, max_chunk_bytes) : 4};
}

void finish(ArrayMetadata& array, const Json& json) {
  stated_bytes(array.shape, array.type.size_bytes);
  check_chunk_shape(array.chunk_shape, array.shape.size(), array.type.size_bytes);
  if (array.codecs.size() > max_codecs) fail<BadContent>("it has more codecs than the limit of {}", max_codecs);
  if (array.separator != "." && array.separator != "/") reject_field("separator");
  array.fill_value = fill_value_of(optional_field(json, "fill_value"), array.type);
}

NumpyType type_named(const std::string& name) {
  const std::optional<DType> dtype = dtype_from_name(name);
  if (!dtype || is_field(*dtype)) fail<BadContent>("dtype {} is not supported", in_quotes(name));
  return {dtype, std::endian::little, itemsize(*dtype)};
}

/// NumPy's string for the data types that zarr-python adds to version 3, or an empty one.
std::string numpy_text_of(const Json& data_type) {
  const std::string& name = name_in(data_type);
  const Json& configuration = optional_field(data_type, "configuration");
  const std::uint64_t length_bytes = optional_field(configuration, "length_bytes").count;
  if (name == "fixed_length_utf32") return formatted("<U{}", length_bytes / 4);
  if (name == "null_terminated_bytes" || name == "raw_bytes")
    return formatted("|{}{}", name == "raw_bytes" ? 'V' : 'S', length_bytes);
  if (name != "numpy.datetime64" && name != "numpy.timedelta64") return "";
  const std::string& unit = optional_field(configuration, "unit").text;
  const std::uint64_t scale = optional_field(configuration, "scale_factor").count;
  return formatted("<{}8{}", name == "numpy.datetime64" ? 'M' : 'm',
                   unit == "generic" ? "" : formatted("[{}{}]", scale > 1 ? std::to_string(scale) : "", unit));
}

void apply_codecs(ArrayMetadata& array, const Json& list);

void apply_transpose(ArrayMetadata& array, const Json& configuration) {
  const Shape order = counts(configuration, "order");
  if (!std::ranges::is_permutation(order, axes_in_order(array.shape.size()))) reject_field("order");
  const Shape before = array.axes;
  for (std::size_t place = 0; place < order.size(); ++place)
    array.axes[place] = before[static_cast<std::size_t>(order[place])];
}

void apply_sharding(ArrayMetadata& array, const Json& configuration) {
  if (array.sharding) fail<BadContent>("shards within shards are not supported");
  const Shape inner = counts(configuration, "chunk_shape");
  check_chunk_shape(inner, array.shape.size(), array.type.size_bytes);
  Sharding sharding{array.chunk_shape, array.axes, optional_field(configuration, "index_location").text == "start"};
  for (std::size_t place = 0; place < inner.size(); ++place) {
    const auto axis = static_cast<std::size_t>(array.axes[place]);
    if (sharding.counts[axis] % inner[place] != 0) fail<BadContent>("its shards are no whole number of chunks");
    sharding.counts[axis] /= inner[place];
    array.chunk_shape[axis] = inner[place];
  }
  constexpr std::int64_t max_chunks_in_shard = 1 << 22;
  if (element_count(sharding.counts) > max_chunks_in_shard)
    fail<BadContent>("a shard has more chunks than the limit of {}", max_chunks_in_shard);
  for (const Json& codec : field(configuration, "index_codecs", JsonKind::Array).items) {
    const bool is_plain =
        name_in(codec) == "bytes" && optional_field(optional_field(codec, "configuration"), "endian").text != "big";
    if (!is_plain && (name_in(codec) != "crc32c" || !sharding.index_codecs.empty())) reject_field("index_codecs");
    if (!is_plain) sharding.index_codecs.push_back({Codec::Kind::Crc32c});
  }
  array.sharding = std::move(sharding);
  apply_codecs(array, field(configuration, "codecs", JsonKind::Array));
}

void apply_codecs(ArrayMetadata& array, const Json& list) {
  bool has_bytes = false;
  for (const Json& codec : list.items) {
    const std::string& name = name_in(codec);
    const Json& configuration = optional_field(codec, "configuration");
    const bool is_before_bytes =
        name == "transpose" || name == "sharding_indexed" || name == "bytes" || name == "numcodecs.delta";
    if (name == "sharding_indexed" && (&codec != &list.items.back() || !array.codecs.empty()))
      fail<BadContent>("codecs on a whole shard are not supported");
    if (name == "transpose") {
      apply_transpose(array, configuration);
    } else if (name == "sharding_indexed") {
      apply_sharding(array, configuration);
    } else if (name != "bytes") {
      array.codecs.push_back(bytes_codec(name, configuration, array.type));
    } else if (optional_field(configuration, "endian").text == "big") {
      array.type.byte_order = std::endian::big;
    }
    // A difference is taken in the order and the byte order that the elements then have.
    const bool reorders = name == "transpose" || (name == "bytes" && array.type.byte_order == std::endian::big);
    if (is_before_bytes == has_bytes || (reorders && !array.codecs.empty()))
      fail<BadContent>("its codec {} is not supported in that place", in_quotes(name));
    has_bytes = has_bytes || name == "bytes" || name == "sharding_indexed";
  }
  if (!has_bytes) reject_field("codecs");
}

}  // namespace

ArrayMetadata parse_version_2(const Json& json) {
  if (optional_field(json, "dtype").kind == JsonKind::Array)
    fail<BadContent>("it holds a structured array, which is not supported");
  const std::string& type_text = field(json, "dtype", JsonKind::String).text;
  if (type_text == "|O") fail<BadContent>("it holds strings or objects of varying length, which are not supported");
  // TensorStore writes the narrow floats by their names.
  ArrayMetadata array{counts(json, "shape"),
                      type_text.find_first_of("<>|") == 0 ? parse_numpy_type(type_text) : type_named(type_text),
                      type_text, counts(json, "chunks")};
  array.axes = axes_in_order(array.shape.size());
  const std::string& order = field(json, "order", JsonKind::String).text;
  if (order != "C" && order != "F") reject_field("order");
  if (order == "F") std::ranges::reverse(array.axes);
  const auto add = [&](const Json& codec) {
    array.codecs.push_back(bytes_codec(field(codec, "id", JsonKind::String).text, codec, array.type));
  };
  std::ranges::for_each(optional_field(json, "filters").items, add);
  if (const Json& compressor = optional_field(json, "compressor"); compressor.kind != JsonKind::Null) add(compressor);
  if (const Json& separator = optional_field(json, "dimension_separator"); separator.kind != JsonKind::Null)
    array.separator = separator.text;
  finish(array, json);
  return array;
}

ArrayMetadata parse_version_3(const Json& json) {
  constexpr std::array<std::string_view, 11> known = {
      "zarr_format",        "node_type",  "shape",  "data_type",  "chunk_grid",
      "chunk_key_encoding", "fill_value", "codecs", "attributes", "storage_transformers",
      "dimension_names"};
  for (const Json& item : json.items) {
    const bool is_understood =
        item.key == "storage_transformers" ? item.items.empty() : std::ranges::count(known, item.key) > 0;
    if (!is_understood && optional_field(item, "must_understand").text != "false")
      fail<BadContent>("its metadata has {}, which is not supported", in_quotes(item.key));
  }
  const Json& data_type = optional_field(json, "data_type");
  const std::string type_text = numpy_text_of(data_type);
  ArrayMetadata array{counts(json, "shape"),
                      type_text.empty() ? type_named(name_in(data_type)) : parse_numpy_type(type_text), type_text};
  const Json& grid = field(json, "chunk_grid", JsonKind::Object);
  if (name_in(grid) != "regular") fail<BadContent>("its chunk grid {} is not supported", in_quotes(name_in(grid)));
  array.chunk_shape = counts(optional_field(grid, "configuration"), "chunk_shape");
  // This may be a shard, which is never held whole.
  check_chunk_shape(array.chunk_shape, array.shape.size(), 0);

  const Json& encoding = optional_field(json, "chunk_key_encoding");
  if (name_in(encoding) != "default" && name_in(encoding) != "v2") reject_field("chunk_key_encoding");
  if (name_in(encoding) == "default") std::tie(array.key_start, array.separator) = std::pair("c", "/");
  if (const Json* separator = optional_field(encoding, "configuration").find("separator"))
    array.separator = separator->text;
  array.axes = axes_in_order(array.shape.size());
  apply_codecs(array, field(json, "codecs", JsonKind::Array));
  if (array.type_text.starts_with('<') && array.type.byte_order == std::endian::big) array.type_text[0] = '>';
  finish(array, json);
  return array;
}

}  // namespace tenure::io::zarr
