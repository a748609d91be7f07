#include "io/formats/gguf.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <set>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "io/formats/json.hpp"
#include "io/formats/little_endian.hpp"
#include "runtime/threads/waiting.hpp"

namespace tenure::io {
namespace {

/// A large vocabulary takes about 10 MB.
constexpr std::uint64_t max_gguf_header_bytes = std::uint64_t{128} << 20;
constexpr std::uint64_t max_gguf_values = std::uint64_t{1} << 23;
constexpr std::uint64_t max_gguf_entries = std::uint64_t{1} << 18;
constexpr int max_array_depth = 16;

struct GgmlType {
  std::uint32_t number;
  std::string_view name;
  /// The weights in a block, and its size.
  std::int64_t block_length;
  std::int64_t block_bytes;
  std::optional<DType> plain = std::nullopt;
  bool is_decoded = false;
};

constexpr auto decoded = [](std::uint32_t number, std::string_view name, std::int64_t length, std::int64_t size_bytes) {
  return GgmlType{number, name, length, size_bytes, std::nullopt, true};
};

// clang-format off
constexpr auto ggml_types = std::to_array<GgmlType>({
    {0, "F32", 1, 4, float32}, {1, "F16", 1, 2, float16}, {28, "F64", 1, 8, float64}, {30, "BF16", 1, 2, bfloat16},
    {24, "I8", 1, 1, int8}, {25, "I16", 1, 2, int16}, {26, "I32", 1, 4, int32}, {27, "I64", 1, 8, int64},
    decoded(2, "Q4_0", 32, 18), decoded(3, "Q4_1", 32, 20), decoded(6, "Q5_0", 32, 22), decoded(7, "Q5_1", 32, 24),
    decoded(8, "Q8_0", 32, 34), decoded(10, "Q2_K", 256, 84), decoded(11, "Q3_K", 256, 110),
    decoded(12, "Q4_K", 256, 144), decoded(13, "Q5_K", 256, 176), decoded(14, "Q6_K", 256, 210),
    decoded(15, "Q8_K", 256, 292), decoded(20, "IQ4_NL", 32, 18), decoded(23, "IQ4_XS", 256, 136),
    {16, "IQ2_XXS", 256, 66}, {17, "IQ2_XS", 256, 74}, {18, "IQ3_XXS", 256, 98}, {19, "IQ1_S", 256, 50},
    {21, "IQ3_S", 256, 110}, {22, "IQ2_S", 256, 82}, {29, "IQ1_M", 256, 56},
    {34, "TQ1_0", 256, 54}, {35, "TQ2_0", 256, 66}, {39, "MXFP4", 32, 17}, {40, "NVFP4", 64, 36}, {41, "Q1_0", 128, 18},
});
// clang-format on

/// Takes the header's fields in turn. Its length is not stated, so it is read as it is needed.
class GgufHeader {
 public:
  explicit GgufHeader(const InputFile& file) : file_(file) {}

  std::uint64_t taken_bytes() const { return taken_bytes_; }

  template <std::unsigned_integral T>
  T number() {
    return FieldReader(bytes(sizeof(T)), "its header").number<T>();
  }

  std::string text() { return std::string(bytes(number<std::uint64_t>())); }

  std::uint64_t count_of(std::string_view what) {
    const auto count = number<std::uint64_t>();
    if (count > max_gguf_entries) fail<BadContent>("its {} {} are over the limit of {}", count, what, max_gguf_entries);
    return count;
  }

  /// Appends a value of that type as JSON.
  void append_value(std::string& json, std::uint32_t type, int depth = 0) {
    if (++values_ > max_gguf_values)
      fail<BadContent>("its header has more values than the limit of {}", max_gguf_values);
    constexpr std::uint32_t array_type = 9;
    if (type != array_type) {
      json += scalar(type);
      return;
    }
    if (depth == max_array_depth) fail<BadContent>("its header is nested past the limit of {} levels", max_array_depth);
    const auto item_type = number<std::uint32_t>();
    json += '[';
    for (std::uint64_t left = number<std::uint64_t>(); left > 0; --left) {
      append_value(json, item_type, depth + 1);
      if (left > 1) json += ", ";
    }
    json += ']';
  }

 private:
  /// Valid until the next call.
  std::string_view bytes(std::uint64_t count) {
    if (count > file_.size_bytes() - taken_bytes_) fail<BadContent>("the file is truncated: it ends inside its header");
    if (taken_bytes_ + count > max_gguf_header_bytes)
      fail<BadContent>("its header is over the limit of {} bytes", max_gguf_header_bytes);
    if (count > ahead_.size()) {
      runtime::poll();
      buffer_ = file_.read_text(taken_bytes_, std::max<std::uint64_t>(count, 64 << 10));
      ahead_ = buffer_;
    }
    taken_bytes_ += count;
    return std::exchange(ahead_, ahead_.substr(count)).substr(0, count);
  }

  std::string scalar(std::uint32_t type) {
    switch (type) {
      case 0: return std::to_string(number<std::uint8_t>());
      case 1: return std::to_string(static_cast<std::int8_t>(number<std::uint8_t>()));
      case 2: return std::to_string(number<std::uint16_t>());
      case 3: return std::to_string(static_cast<std::int16_t>(number<std::uint16_t>()));
      case 4: return std::to_string(number<std::uint32_t>());
      case 5: return std::to_string(static_cast<std::int32_t>(number<std::uint32_t>()));
      case 6: return json_number(std::bit_cast<float>(number<std::uint32_t>()));
      case 7: return number<std::uint8_t>() != 0 ? "true" : "false";
      case 8: return json_string(text());
      case 10: return std::to_string(number<std::uint64_t>());
      case 11: return std::to_string(static_cast<std::int64_t>(number<std::uint64_t>()));
      case 12: return json_number(std::bit_cast<double>(number<std::uint64_t>()));
      default: fail<BadContent>("its header is corrupt: a value has the unknown type {}", type);
    }
  }

  const InputFile& file_;
  std::string buffer_;
  std::string_view ahead_;
  std::uint64_t taken_bytes_ = 0;
  std::uint64_t values_ = 0;
};

struct TensorEntry {
  std::string name;
  Shape shape = {};
  std::uint32_t type = 0;
  std::uint64_t offset_bytes = 0;
};

TensorEntry take_tensor_entry(GgufHeader& header) {
  TensorEntry entry{header.text()};
  const auto rank = header.number<std::uint32_t>();
  if (rank > max_rank)
    fail<BadContent>("the rank of tensor {} is over the limit of {}", in_quotes(entry.name), max_rank);
  // The innermost axis comes first.
  entry.shape = Shape::filled(rank, 0);
  for (std::size_t axis = rank; axis-- > 0;)
    entry.shape[axis] = static_cast<std::int64_t>(header.number<std::uint64_t>());
  check_stated_shape(entry.shape);
  entry.type = header.number<std::uint32_t>();
  entry.offset_bytes = header.number<std::uint64_t>();
  return entry;
}

decltype(Member::content) gguf_content(const TensorEntry& entry, std::uint64_t data_start_bytes,
                                       std::uint64_t file_bytes) {
  const auto* type = std::ranges::find(ggml_types, entry.type, &GgmlType::number);
  if (type == ggml_types.end())
    return Unreadable{formatted("GGUF's type {} is not supported", entry.type), "", entry.shape};
  Shape blocks = entry.shape.empty() ? Shape{1} : entry.shape;
  if (blocks.back() % type->block_length != 0) {
    fail<BadContent>("the rows of tensor {} have {} weights, but a block of {} has {}", in_quotes(entry.name),
                     blocks.back(), type->name, type->block_length);
  }
  blocks[blocks.size() - 1] /= type->block_length;
  const std::uint64_t size_bytes = stated_bytes(blocks, static_cast<std::uint64_t>(type->block_bytes));
  const std::uint64_t data_bytes = file_bytes - std::min(file_bytes, data_start_bytes);
  if (entry.offset_bytes > data_bytes || size_bytes > data_bytes - entry.offset_bytes)
    fail<BadContent>("the file is truncated: tensor {} reaches past its end", in_quotes(entry.name));
  const std::uint64_t start_bytes = std::min(file_bytes, data_start_bytes) + entry.offset_bytes;
  if (type->plain) return Payload{{*type->plain, std::endian::little, false, entry.shape}, start_bytes};

  Meaning meaning{.encoding = Quantized{type->name, entry.shape}};
  if (!type->is_decoded) {
    meaning.encoding = Foreign{{FileFormat::Gguf, std::string(type->name), false, size_bytes},
                               entry.shape,
                               formatted("the quantised type {} is not supported", type->name)};
  }
  if (size_bytes > 0) blocks[blocks.size() - 1] *= type->block_bytes;
  Payload payload{{.dtype = uint8, .shape = blocks}, start_bytes};
  payload.meaning = std::make_shared<const Meaning>(std::move(meaning));
  return payload;
}

std::optional<std::uint64_t> count_in(std::string_view text) {
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  return error == std::errc() && end == text.end() ? std::optional(count) : std::nullopt;
}

Listing list_gguf_part(const std::shared_ptr<const InputFile>& file) {
  GgufHeader header(*file);
  header.number<std::uint32_t>();
  const auto version = header.number<std::uint32_t>();
  if (version != 0 && (version & 0xffff) == 0) fail<BadContent>("it is a big-endian GGUF file, which is not supported");
  if (version != 2 && version != 3) fail<BadContent>("GGUF version {} is not supported; versions 2 and 3 are", version);
  const std::uint64_t tensor_count = header.count_of("tensors");

  Listing listing;
  for (std::uint64_t left = header.count_of("keys"); left > 0; --left) {
    const auto [entry, is_new] = listing.attributes.try_emplace(header.text());
    if (!is_new) fail<BadContent>("its header has the duplicate key {}", in_quotes(entry->first));
    header.append_value(entry->second, header.number<std::uint32_t>());
  }
  std::vector<TensorEntry> entries;
  while (entries.size() < tensor_count) entries.push_back(take_tensor_entry(header));

  const auto stated = listing.attributes.find("general.alignment");
  const std::uint64_t alignment_bytes = stated == listing.attributes.end() ? 32 : count_in(stated->second).value_or(0);
  if (!std::has_single_bit(alignment_bytes) || alignment_bytes >> 32 != 0)
    fail<BadContent>("its alignment of {} is no power of two", in_quotes(stated->second));
  const std::uint64_t data_start_bytes = (header.taken_bytes() + alignment_bytes - 1) & ~(alignment_bytes - 1);
  for (const TensorEntry& entry : entries)
    listing.members.push_back({entry.name, file, gguf_content(entry, data_start_bytes, file->size_bytes())});
  return listing;
}

struct PartName {
  std::string_view stem;
  std::uint64_t number = 0;
  std::uint64_t count = 0;
};

std::optional<PartName> parse_part_name(std::string_view path) {
  constexpr std::string_view pattern = "-00001-of-00003.gguf";
  if (path.size() < pattern.size()) return std::nullopt;
  const std::string_view ending = path.substr(path.size() - pattern.size());
  const std::optional<std::uint64_t> number = count_in(ending.substr(1, 5));
  const std::optional<std::uint64_t> count = count_in(ending.substr(10, 5));
  if (!number || !count || ending != formatted("-{:05}-of-{:05}.gguf", *number, *count)) return std::nullopt;
  return PartName{path.substr(0, path.size() - pattern.size()), *number, *count};
}

}  // namespace

bool is_later_gguf_part(std::string_view name) { return parse_part_name(name).value_or(PartName{}).number > 1; }

Listing list_gguf(const std::shared_ptr<const InputFile>& file) {
  Listing listing = list_gguf_part(file);
  const std::optional<PartName> name = parse_part_name(file->path());
  const bool has_parts = name && name->number == 1 && listing.attributes.contains("split.count");
  for (std::uint64_t number = 2; has_parts && number <= name->count; ++number) {
    const auto part =
        std::make_shared<const InputFile>(formatted("{}-{:05}-of-{:05}.gguf", name->stem, number, name->count));
    try {
      if (!starts_as_gguf(part->read_text(0, 4))) fail<BadContent>("it is no GGUF file");
      std::ranges::move(list_gguf_part(part).members, std::back_inserter(listing.members));
    } catch (const BadContent& cause) {
      part->reject(cause.what());
    }
  }
  std::set<std::string_view> names;
  for (const Member& member : listing.members) {
    if (!names.insert(member.name).second) fail<BadContent>("it has the duplicate key {}", in_quotes(member.name));
  }
  return listing;
}

}  // namespace tenure::io
