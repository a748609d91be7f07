#include "io/npy_header.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/shape.hpp"
#include "io/escape.hpp"

namespace tenure::io {
namespace {

/// NumPy's code of a dtype, without the byte order: "f4".
std::optional<std::string> type_code(DType dtype) {
  if (dtype == bfloat16) return std::nullopt;
  const char kind = is_complex(dtype)    ? 'c'
                    : is_float(dtype)    ? 'f'
                    : is_signed(dtype)   ? 'i'
                    : is_unsigned(dtype) ? 'u'
                                         : 'b';
  return formatted("{}{}", kind, itemsize(dtype));
}

[[noreturn]] void reject_dtype(std::string_view descr, std::string_view code) {
  if (code.starts_with('O')) fail<FileError>("it holds an object array, which is a pickle and is never loaded");
  constexpr std::array<std::pair<std::string_view, std::string_view>, 8> meanings = {{
      {"f12", "long double"},
      {"f16", "long double"},
      {"c", "complex long double"},
      {"S", "strings"},
      {"U", "strings"},
      {"V", "raw bytes"},
      {"M", "dates"},
      {"m", "durations"},
  }};
  for (const auto& [prefix, meaning] : meanings) {
    if (code.starts_with(prefix)) fail<FileError>("dtype {} ({}) is not supported", in_quotes(descr), meaning);
  }
  fail<FileError>("dtype {} is not supported", in_quotes(descr));
}

/// Reads the subset of Python's literals that NumPy has ever written in a header. Nothing in it nests.
class DictParser {
 public:
  explicit DictParser(std::string_view text) : rest_(text) {}

  NpyArray parse() {
    std::vector<std::string_view> missing = {"descr", "fortran_order", "shape"};
    expect("{");
    while (!accept("}")) {
      const std::string_view key = parse_string();
      if (std::erase(missing, key) == 0) {
        fail<FileError>("the header is corrupt: key {} is unknown or repeated", in_quotes(key));
      }
      expect(":");
      if (key == "descr") parse_descr();
      if (key == "fortran_order") array_.fortran_order = parse_bool();
      if (key == "shape") parse_shape();
      if (!accept(",") && !rest_.starts_with('}')) reject("',' or '}'");
    }
    skip_spaces();
    if (!rest_.empty()) reject("only spaces after the dict");
    if (!missing.empty()) fail<FileError>("the header is corrupt: it has no '{}'", missing.front());
    return array_;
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
    fail<FileError>("the header is corrupt: expected {}, found {}", expected,
                    unpadded.empty() ? "its end" : in_quotes(unpadded.substr(0, 20)));
  }

  std::string_view parse_string() {
    accept("u");  // Python 2 marked Unicode strings.
    const bool has_quote = rest_.starts_with('\'') || rest_.starts_with('"');
    const std::size_t end = has_quote ? rest_.find(rest_[0], 1) : std::string_view::npos;
    if (end == std::string_view::npos) reject("a string");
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
    if (accept("[") || accept("(") || accept("{")) {
      fail<FileError>("it holds a structured array, which is not supported; save each field by itself");
    }
    const std::string_view descr = parse_string();
    if (descr.starts_with('<')) array_.byte_order = std::endian::little;
    if (descr.starts_with('>')) array_.byte_order = std::endian::big;
    const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    const auto dtypes = all_dtypes();
    const auto found = std::ranges::find_if(dtypes, [&](DType dtype) { return type_code(dtype) == code; });
    if (found == dtypes.end()) reject_dtype(descr, code);
    array_.dtype = *found;
  }

  void parse_shape() {
    expect("(");
    while (!accept(")")) {
      if (array_.shape.size() == max_rank) fail<FileError>("its rank is over the limit of {}", max_rank);
      array_.shape.push_back(parse_extent());
      if (!accept(",") && !rest_.starts_with(')')) reject("',' or ')'");
    }
    try {
      check_shape("the header is corrupt", array_.shape);
    } catch (const ValueError& error) {
      throw FileError(error.what());
    }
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
  NpyArray array_;
};

}  // namespace

NpyPreamble parse_npy_preamble(std::string_view start) {
  const auto byte_at = [start](std::size_t offset_bytes) -> std::size_t {
    if (offset_bytes >= start.size()) fail<FileError>("the file is truncated: it ends inside its header");
    return static_cast<unsigned char>(start[offset_bytes]);
  };
  const std::size_t major = byte_at(npy_magic.size());
  const std::size_t minor = byte_at(npy_magic.size() + 1);
  if (major < 1 || major > 3 || minor != 0) {
    fail<FileError>(".npy version {}.{} is not supported; versions 1.0, 2.0 and 3.0 are", major, minor);
  }

  const std::size_t length_offset_bytes = npy_magic.size() + 2;
  const std::size_t length_bytes = major == 1 ? 2 : 4;
  std::size_t dict_size_bytes = 0;
  for (std::size_t i = 0; i < length_bytes; ++i) dict_size_bytes |= byte_at(length_offset_bytes + i) << (8 * i);
  if (dict_size_bytes > max_npy_dict_bytes) {
    fail<FileError>("its header of {} bytes is over the limit of {}", dict_size_bytes, max_npy_dict_bytes);
  }
  return {.dict_offset_bytes = length_offset_bytes + length_bytes, .dict_size_bytes = dict_size_bytes};
}

NpyArray parse_npy_dict(std::string_view dict) { return DictParser(dict).parse(); }

bool npy_can_name(DType dtype) { return type_code(dtype).has_value(); }

std::string format_npy_header(DType dtype, const Shape& shape) {
  constexpr std::size_t header_bytes = 4096;
  constexpr std::size_t dict_size_bytes = header_bytes - npy_magic.size() - 4;
  const char byte_order = itemsize(dtype) == 1 ? '|' : std::endian::native == std::endian::little ? '<' : '>';

  std::string header(npy_magic);
  header += {1, 0, static_cast<char>(dict_size_bytes & 0xff), static_cast<char>(dict_size_bytes >> 8)};
  header += formatted("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}", byte_order,
                      type_code(dtype).value(), to_string(shape));
  ensure(header.size() < header_bytes, "the longest shape fits a .npy header");
  header.resize(header_bytes - 1, ' ');
  return header + '\n';
}

}  // namespace tenure::io
