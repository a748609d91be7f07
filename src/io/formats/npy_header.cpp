#include "io/formats/npy_header.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/shape.hpp"
#include "io/formats/little_endian.hpp"

namespace tenure::io {
namespace {

constexpr std::size_t max_dict_bytes = std::size_t{1} << 20;

constexpr int max_field_depth = 16;

/// Before version 3.0, a header is in Latin-1.
std::string latin1_as_utf8(std::string_view text) {
  std::string converted;
  for (const unsigned char letter : text) {
    if (letter >= 0x80) converted += static_cast<char>(0xc0 | letter >> 6);
    converted += static_cast<char>(letter >= 0x80 ? letter & 0xbf : letter);
  }
  return converted;
}

/// Reads the subset of Python's literals that NumPy has ever written in a header.
class DictParser {
 public:
  explicit DictParser(std::string_view text) : rest_(text) {}

  NpyHeader parse(std::uint64_t start_bytes) {
    std::vector<std::string_view> missing = {"descr", "fortran_order", "shape"};
    expect("{");
    while (!accept("}")) {
      const std::string_view key = parse_string();
      if (std::erase(missing, key) == 0) {
        fail<BadContent>("the header is corrupt: key {} is unknown or repeated", in_quotes(key));
      }
      expect(":");
      if (key == "descr") parse_descr();
      if (key == "fortran_order") fortran_order_ = parse_bool();
      if (key == "shape") {
        expect("(");
        shape_ = parse_extents();
      }
      if (!accept(",") && !rest_.starts_with('}')) reject("',' or '}'");
    }
    skip_spaces();
    if (!rest_.empty()) reject("only spaces after the dict");
    if (!missing.empty()) fail<BadContent>("the header is corrupt: it has no '{}'", missing.front());
    if (type_.dtype) return {{{*type_.dtype, type_.byte_order, fortran_order_, shape_}, start_bytes}};
    const ForeignDType foreign{FileFormat::Npy, std::string(descr_), fortran_order_,
                               stated_bytes(shape_, type_.size_bytes)};
    return {foreign_payload({foreign, shape_, type_.cause}, start_bytes), std::move(fields_)};
  }

 private:
  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) reject(in_quotes(token));
  }

  [[noreturn]] void reject(std::string_view expected) const {
    const std::string_view unpadded = rest_.substr(0, rest_.find_last_not_of(" \n") + 1);
    fail<BadContent>("the header is corrupt: expected {}, found {}", expected,
                     unpadded.empty() ? "its end" : in_quotes(unpadded.substr(0, 20)));
  }

  std::string_view parse_string() {
    accept("u");  // Python 2 marked Unicode strings.
    const bool has_quote = rest_.starts_with('\'') || rest_.starts_with('"');
    std::size_t end = 1;
    while (has_quote && end < rest_.size() && rest_[end] != rest_[0]) end += rest_[end] == '\\' ? 2 : 1;
    if (!has_quote || end >= rest_.size()) reject("a string");
    const std::string_view text = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool parse_bool() {
    if (accept("True")) return true;
    if (accept("False")) return false;
    reject("True or False");
  }

  void parse_descr() {
    skip_spaces();
    const std::string_view start = rest_;
    if (rest_.starts_with('[')) {
      type_ = {.size_bytes = parse_fields("", 0, 0), .cause = "it holds a structured array, which is not supported"};
    } else {
      type_ = parse_numpy_type(parse_string());
    }
    descr_ = start.substr(0, start.size() - rest_.size());
  }

  /// Takes a list of (name, dtype) or (name, dtype, shape), and gives the size of a record.
  std::uint64_t parse_fields(const std::string& prefix, std::uint64_t offset_bytes, int depth) {
    if (depth == max_field_depth) fail<BadContent>("its dtype is nested past the limit of {} levels", max_field_depth);
    std::uint64_t size_bytes = 0;
    expect("[");
    while (!accept("]")) {
      expect("(");
      size_bytes += parse_field(prefix, offset_bytes + size_bytes, depth);
      if (size_bytes >> 31 != 0) fail<BadContent>("the header is corrupt: a record has over 2 GiB");
      accept(",");
      expect(")");
      if (!accept(",") && !rest_.starts_with(']')) reject("',' or ']'");
    }
    return size_bytes;
  }

  std::uint64_t parse_field(const std::string& prefix, std::uint64_t offset_bytes, int depth) {
    // A field with a title is named (title, name).
    const bool has_title = accept("(");
    if (has_title) {
      parse_string();
      expect(",");
    }
    const std::string_view name = parse_string();
    if (has_title) expect(")");
    expect(",");
    skip_spaces();
    RecordField field{prefix + std::string(name), {}, {}, {}, offset_bytes};
    name_bytes_ += field.name.size();
    if (name_bytes_ > 16 * max_dict_bytes)
      fail<BadContent>("the names of its fields are over the limit of {} bytes", 16 * max_dict_bytes);
    const std::size_t first_inner = fields_.size();
    const std::string_view start = rest_;
    const bool is_nested = rest_.starts_with('[');
    field.type = is_nested ? NumpyType{.size_bytes = parse_fields(field.name + '/', offset_bytes, depth + 1),
                                       .cause = "it holds a structured array, which is not supported"}
                           : parse_numpy_type(parse_string());
    field.type_text = start.substr(0, start.size() - rest_.size());
    if (accept(",") && accept("(")) field.shape = parse_extents();
    const std::uint64_t size_bytes = stated_bytes(field.shape, field.type.size_bytes);
    // An array of structures within a record stays one field. Padding has no name.
    if (!field.shape.empty()) fields_.resize(first_inner);
    if (!name.empty() && (!is_nested || !field.shape.empty())) fields_.push_back(std::move(field));
    return size_bytes;
  }

  /// Takes the rest of a tuple.
  Shape parse_extents() {
    Shape shape;
    while (!accept(")")) {
      if (shape.size() == max_rank) fail<BadContent>("its rank is over the limit of {}", max_rank);
      shape.push_back(parse_extent());
      if (!accept(",") && !rest_.starts_with(')')) reject("',' or ')'");
    }
    check_stated_shape(shape);
    return shape;
  }

  std::int64_t parse_extent() {
    std::int64_t extent = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
    if (error != std::errc()) reject("an extent that fits 64 bits");
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    accept("L");  // Python 2 marked long integers.
    return extent;
  }

  std::string_view rest_;
  std::string_view descr_;
  NumpyType type_;
  std::vector<RecordField> fields_;
  std::size_t name_bytes_ = 0;
  bool fortran_order_ = false;
  Shape shape_;
};

}  // namespace

NpyHeader read_npy_header(const ReadNext& read_next) {
  std::uint64_t header_bytes = 0;
  const auto take = [&](std::size_t size_bytes) {
    std::string bytes = read_next(size_bytes);
    if (bytes.size() < size_bytes) fail<BadContent>("the file is truncated: it ends inside its header");
    header_bytes += size_bytes;
    return bytes;
  };
  const std::string start = take(npy_magic.size() + 2);
  if (!start.starts_with(npy_magic)) fail<BadContent>("it is not a .npy file");
  const int major = static_cast<unsigned char>(start[npy_magic.size()]);
  const int minor = static_cast<unsigned char>(start.back());
  if (major < 1 || major > 3 || minor != 0) {
    fail<BadContent>(".npy version {}.{} is not supported; versions 1.0, 2.0 and 3.0 are", major, minor);
  }

  const std::string length = major == 1 ? take(2) + std::string(2, '\0') : take(4);
  const auto dict_bytes = FieldReader(length, "its header").number<std::uint32_t>();
  if (dict_bytes > max_dict_bytes)
    fail<BadContent>("its header of {} bytes is over the limit of {}", dict_bytes, max_dict_bytes);
  const std::string dict = major < 3 ? latin1_as_utf8(take(dict_bytes)) : take(dict_bytes);
  return DictParser(dict).parse(header_bytes);
}

NpyHeader read_npy_header(const InputFile& file) {
  std::uint64_t taken_bytes = 0;
  return read_npy_header([&](std::size_t max_bytes) {
    std::string bytes = file.read_text(taken_bytes, max_bytes);
    taken_bytes += bytes.size();
    return bytes;
  });
}

std::string format_npy_header(const Declaration& array, std::size_t alignment_bytes) {
  const std::optional<ForeignDType>& foreign = array.foreign;
  std::string dict = formatted("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}",
                               foreign ? foreign->name : '\'' + format_numpy_type(array.dtype) + '\'',
                               foreign && foreign->fortran_order ? "True" : "False", to_string(array.shape));
  // What could not be read back must not be written.
  if (const ArrayHeader read = DictParser(dict).parse(0).payload.array;
      byte_size(read.shape, read.dtype) != array.size_bytes())
    fail<BadContent>("{} of {} does not take {} bytes", to_string(array.shape), dict, array.size_bytes());
  // Version 3.0 has a longer length, and is in UTF-8.
  const bool is_plain = dict.size() + alignment_bytes < 0xffff && latin1_as_utf8(dict) == dict;
  const std::size_t preamble_bytes = npy_magic.size() + (is_plain ? 4 : 6);
  dict.resize(round_up(preamble_bytes + dict.size() + 1, alignment_bytes) - preamble_bytes - 1, ' ');
  dict += '\n';

  std::string header(npy_magic);
  header += {is_plain ? '\1' : '\3', 0};
  is_plain ? append_number<std::uint16_t>(header, dict.size()) : append_number<std::uint32_t>(header, dict.size());
  return header + dict;
}

}  // namespace tenure::io
