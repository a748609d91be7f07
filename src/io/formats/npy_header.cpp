#include "io/formats/npy_header.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/shape.hpp"
#include "io/formats/little_endian.hpp"

namespace tenure::io {
namespace {

constexpr std::size_t max_dict_bytes = std::size_t{1} << 20;

[[noreturn]] void reject_dtype(std::string_view descr, std::string_view code) {
  if (code.starts_with('O')) fail<BadContent>("it holds an object array, which is a pickle and is never loaded");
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
    if (code.starts_with(prefix)) fail<BadContent>("dtype {} ({}) is not supported", in_quotes(descr), meaning);
  }
  fail<BadContent>("dtype {} is not supported", in_quotes(descr));
}

/// Reads the subset of Python's literals that NumPy has ever written in a header. Nothing in it nests.
class DictParser {
 public:
  explicit DictParser(std::string_view text) : rest_(text) {}

  ArrayHeader parse() {
    std::vector<std::string_view> missing = {"descr", "fortran_order", "shape"};
    expect("{");
    while (!accept("}")) {
      const std::string_view key = parse_string();
      if (std::erase(missing, key) == 0) {
        fail<BadContent>("the header is corrupt: key {} is unknown or repeated", in_quotes(key));
      }
      expect(":");
      if (key == "descr") parse_descr();
      if (key == "fortran_order") array_.fortran_order = parse_bool();
      if (key == "shape") parse_shape();
      if (!accept(",") && !rest_.starts_with('}')) reject("',' or '}'");
    }
    skip_spaces();
    if (!rest_.empty()) reject("only spaces after the dict");
    if (!missing.empty()) fail<BadContent>("the header is corrupt: it has no '{}'", missing.front());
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
    fail<BadContent>("the header is corrupt: expected {}, found {}", expected,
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
      fail<BadContent>("it holds a structured array, which is not supported; save each field by itself");
    }
    const std::string_view descr = parse_string();
    if (descr.starts_with('<')) array_.byte_order = std::endian::little;
    if (descr.starts_with('>')) array_.byte_order = std::endian::big;
    const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    const std::optional<DType> found = detail::find_outside(&detail::OutsideNames::numpy, code);
    if (!found) reject_dtype(descr, code);
    array_.dtype = *found;
  }

  void parse_shape() {
    expect("(");
    while (!accept(")")) {
      if (array_.shape.size() == max_rank) fail<BadContent>("its rank is over the limit of {}", max_rank);
      array_.shape.push_back(parse_extent());
      if (!accept(",") && !rest_.starts_with(')')) reject("',' or ')'");
    }
    try {
      check_shape("the header is corrupt", array_.shape);
    } catch (const ValueError& error) {
      throw BadContent(error.what());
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
  ArrayHeader array_;
};

}  // namespace

Payload read_npy_header(const ReadNext& read_next) {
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
  const std::string dict = take(dict_bytes);
  return {DictParser(dict).parse(), header_bytes};
}

Payload read_npy_header(const InputFile& file) {
  std::uint64_t taken_bytes = 0;
  return read_npy_header([&](std::size_t max_bytes) {
    std::string bytes = file.read_text(taken_bytes, max_bytes);
    taken_bytes += bytes.size();
    return bytes;
  });
}

bool npy_can_name(DType dtype) { return is_in_numpy(dtype); }

std::string format_npy_header(DType dtype, const Shape& shape, std::size_t alignment_bytes) {
  constexpr std::size_t preamble_bytes = npy_magic.size() + 4;
  const char byte_order = itemsize(dtype) == 1 ? '|' : std::endian::native == std::endian::little ? '<' : '>';
  std::string dict = formatted("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}", byte_order,
                               outside_names(dtype).numpy, to_string(shape));
  dict.resize(round_up(preamble_bytes + dict.size() + 1, alignment_bytes) - preamble_bytes - 1, ' ');
  dict += '\n';

  std::string header(npy_magic);
  header += {1, 0};
  append_number<std::uint16_t>(header, dict.size());
  return header + dict;
}

}  // namespace tenure::io
