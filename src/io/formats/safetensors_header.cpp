#include "io/formats/safetensors_header.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/shape.hpp"
#include "io/formats/json.hpp"
#include "io/formats/little_endian.hpp"

namespace tenure::io {
namespace {

constexpr std::size_t length_bytes = sizeof(std::uint64_t);
/// The format's own limit.
constexpr std::uint64_t max_header_bytes = 100'000'000;
constexpr std::string_view metadata_key = "__metadata__";

/// A tensor's bytes, counted from the end of the header.
struct Range {
  std::uint64_t begin_bytes;
  std::uint64_t end_bytes;
  std::string_view name;

  auto operator<=>(const Range&) const = default;
};

const Json& field_of(const Json& entry, std::string_view key, Json::Kind kind) {
  const Json* field = entry.find(key);
  if (field == nullptr || field->kind != kind)
    fail<BadContent>("tensor {} has no valid '{}'", in_quotes(entry.key), key);
  return *field;
}

std::vector<std::int64_t> counts_of(const Json& entry, std::string_view key) {
  std::vector<std::int64_t> counts;
  for (const Json& item : field_of(entry, key, Json::Kind::Array).items) {
    if (item.kind != Json::Kind::Count || item.count > std::numeric_limits<std::int64_t>::max()) {
      fail<BadContent>("tensor {} has {} in its '{}', which is no whole number from 0 to 2^63 - 1",
                       in_quotes(entry.key), in_quotes(item.text), key);
    }
    counts.push_back(static_cast<std::int64_t>(item.count));
  }
  return counts;
}

Range range_of(const Json& entry) {
  const std::vector<std::int64_t> offsets = counts_of(entry, "data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1])
    fail<BadContent>("the 'data_offsets' of tensor {} are not a start and an end", in_quotes(entry.key));
  return {static_cast<std::uint64_t>(offsets[0]), static_cast<std::uint64_t>(offsets[1]), entry.key};
}

/// Its bytes have the member's shape, if the last axis is a whole number of them.
Payload narrow_payload(const std::string& dtype_text, const Shape& shape, std::uint64_t size_bytes,
                       std::uint64_t start_bytes) {
  Payload payload = foreign_payload({{FileFormat::Safetensors, dtype_text, false, size_bytes},
                                     shape,
                                     formatted("dtype {} is not supported", in_quotes(dtype_text))},
                                    start_bytes);
  if (size_bytes == 0 || shape.empty() || element_count(shape) == 0) return payload;
  const auto rows = static_cast<std::uint64_t>(element_count(shape) / shape.back());
  if (size_bytes % rows != 0) return payload;
  payload.array.shape = shape;
  payload.array.shape[shape.size() - 1] = static_cast<std::int64_t>(size_bytes / rows);
  return payload;
}

decltype(Member::content) content_of(const Json& entry, const Range& range, std::uint64_t data_start_bytes) {
  const std::string& dtype_text = field_of(entry, "dtype", Json::Kind::String).text;
  const Shape shape = counts_of(entry, "shape");
  const std::uint64_t size_bytes = range.end_bytes - range.begin_bytes;
  if (shape.size() > max_rank)
    return Unreadable{formatted("its rank is over the limit of {}", max_rank), dtype_text, std::nullopt, size_bytes};
  try {
    check_shape("its size overflows", shape);
  } catch (const ValueError& error) {
    fail<BadContent>("tensor {}: {}", in_quotes(entry.key), error.what());
  }
  const std::optional<DType> named = detail::find_outside(&detail::OutsideNames::safetensors, dtype_text);
  if (!named) return narrow_payload(dtype_text, shape, size_bytes, data_start_bytes + range.begin_bytes);
  if (const std::size_t needed_bytes = byte_size(shape, *named); needed_bytes != size_bytes) {
    fail<BadContent>("the size of tensor {} disagrees with its shape: {} of {} needs {} bytes, but its offsets give {}",
                     in_quotes(entry.key), to_string(shape), dtype_name(*named), needed_bytes, size_bytes);
  }
  return Payload{{*named, std::endian::little, false, shape}, data_start_bytes + range.begin_bytes};
}

/// Checks that the ranges cover the data exactly. The format forbids gaps, so that nothing else can hide in the file.
void check_ranges_tile(std::vector<Range> ranges, std::uint64_t data_bytes) {
  std::sort(ranges.begin(), ranges.end());
  Range last{0, 0, ""};
  for (const Range& range : ranges) {
    if (range.begin_bytes < last.end_bytes)
      fail<BadContent>("the offsets of tensors {} and {} overlap", in_quotes(last.name), in_quotes(range.name));
    if (range.end_bytes > data_bytes) {
      fail<BadContent>("the file is truncated: its tensors need {} bytes of data, but it has {}",
                       ranges.back().end_bytes, data_bytes);
    }
    if (range.begin_bytes > last.end_bytes)
      fail<BadContent>("its offsets leave a gap before tensor {}", in_quotes(range.name));
    last = range;
  }
  if (last.end_bytes < data_bytes)
    fail<BadContent>("its last {} bytes belong to no tensor", data_bytes - last.end_bytes);
}

Attributes metadata_of(const Json& entry) {
  if (entry.kind != Json::Kind::Object && entry.kind != Json::Kind::Null)
    fail<BadContent>("its metadata is not an object");
  Attributes metadata;
  for (const Json& item : entry.items) {
    if (item.kind != Json::Kind::String) fail<BadContent>("its metadata {} is not a string", in_quotes(item.key));
    metadata.emplace(item.key, json_string(item.text));
  }
  return metadata;
}

std::string checked_string(std::string_view text) {
  if (!is_utf8(text)) fail<BadContent>("{} is not UTF-8", in_quotes(text));
  return json_string(text);
}

}  // namespace

bool starts_as_safetensors(std::string_view start) {
  if (start.size() <= length_bytes) return false;
  const std::string_view header = start.substr(length_bytes);
  const bool has_short_length = start.substr(4, 4) == std::string_view("\0\0\0\0", 4);
  if (has_short_length) return std::string_view("{ \t\r\n").find(header[0]) != std::string_view::npos;
  return header.starts_with("{\"") && !is_text(start.substr(0, length_bytes));
}

Listing list_safetensors(const std::shared_ptr<const InputFile>& file) {
  const auto header_bytes = FieldReader(file->read_text(0, length_bytes), "the file").number<std::uint64_t>();
  if (header_bytes > max_header_bytes)
    fail<BadContent>("its header of {} bytes is over the limit of {}", header_bytes, max_header_bytes);
  const std::uint64_t data_start_bytes = length_bytes + header_bytes;
  if (data_start_bytes > file->size_bytes()) fail<BadContent>("the file is truncated: it ends inside its header");
  const Json header = parse_json(file->read_text(length_bytes, header_bytes));
  if (header.kind != Json::Kind::Object) fail<BadContent>("its header is not a JSON object");

  Listing listing;
  listing.members.reserve(header.items.size());
  std::vector<Range> ranges;
  for (const Json& entry : header.items) {
    if (entry.key == metadata_key) {
      listing.attributes = metadata_of(entry);
    } else {
      ranges.push_back(range_of(entry));
      listing.members.push_back({entry.key, file, content_of(entry, ranges.back(), data_start_bytes)});
    }
  }
  check_ranges_tile(std::move(ranges), file->size_bytes() - data_start_bytes);
  return listing;
}

std::vector<std::size_t> safetensors_data_order(std::span<const Declaration> members) {
  std::vector<std::size_t> order(members.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t at) { return members[at].foreign ? 1 : itemsize(members[at].dtype); });
  return order;
}

std::string format_safetensors_header(std::span<const Declaration> members, const Metadata& metadata) {
  std::vector<std::string> entries(members.size());
  std::uint64_t begin_bytes = 0;
  for (const std::size_t at : safetensors_data_order(members)) {
    const Declaration& member = members[at];
    if (member.name == metadata_key) fail<BadContent>("the format keeps the name '{}' for itself", metadata_key);
    const std::uint64_t end_bytes = begin_bytes + member.size_bytes();
    const std::string_view dtype = member.foreign ? member.foreign->name : outside_names(member.dtype).safetensors;
    entries[at] = formatted(R"({}:{{"dtype":{},"shape":[{}],"data_offsets":[{},{}]}})", checked_string(member.name),
                            checked_string(dtype), joined(member.shape, ","), begin_bytes, end_bytes);
    begin_bytes = end_bytes;
  }
  if (!metadata.empty()) {
    std::vector<std::string> pairs;
    for (const auto& [key, value] : metadata) pairs.push_back(checked_string(key) + ':' + checked_string(value));
    entries.insert(entries.begin(), formatted(R"("{}":{{{}}})", metadata_key, joined(pairs, ",")));
  }

  constexpr std::int64_t data_alignment_bytes = 256;
  std::string text = '{' + joined(entries, ",") + '}';
  text.resize(round_up(length_bytes + text.size(), data_alignment_bytes) - length_bytes, ' ');
  if (text.size() > max_header_bytes)
    fail<BadContent>("a header of {} bytes is over the format's limit of {}", text.size(), max_header_bytes);
  // What could not be read back must not be written.
  parse_json(text);
  std::string header;
  append_number<std::uint64_t>(header, text.size());
  return header + text;
}

}  // namespace tenure::io
