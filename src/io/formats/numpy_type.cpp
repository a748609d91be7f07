#include "io/formats/numpy_type.hpp"

#include <array>
#include <charconv>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "io/files/file.hpp"

namespace tenure::io {
namespace {

/// ml_dtypes has no code of its own for `bfloat16`. Unlike raw bytes, which are "|V2", it has a byte order.
constexpr std::string_view bfloat16_code = "V2";

/// The codes of C's types have the sizes of 64-bit Linux.
std::string_view with_size(std::string_view code) {
  constexpr std::string_view letters = "?bBhHiIlLqQpPefdgFDG";
  constexpr std::array<std::string_view, letters.size()> sized = {"b1", "i1", "u1",  "i2", "u2",  "i4", "u4",
                                                                  "i8", "u8", "i8",  "u8", "i8",  "u8", "f2",
                                                                  "f4", "f8", "f16", "c8", "c16", "c32"};
  const std::size_t found = code.size() == 1 ? letters.find(code[0]) : std::string_view::npos;
  return found == std::string_view::npos ? code : sized.at(found);
}

struct ForeignKind {
  char letter;
  std::string_view meaning;
  std::uint64_t unit_bytes = 1;
};

constexpr std::array<ForeignKind, 7> foreign_kinds = {{{'f', "long double"},
                                                       {'c', "complex long double"},
                                                       {'S', "strings"},
                                                       {'U', "strings", 4},
                                                       {'V', "raw bytes"},
                                                       {'M', "dates"},
                                                       {'m', "durations"}}};

/// Whether NumPy has a dtype of that kind and count, which `rest` follows.
bool is_numpy_type(char letter, std::uint32_t count, std::string_view rest) {
  if (letter == 'M' || letter == 'm') {
    const bool is_unit =
        rest.starts_with('[') && rest.find_first_not_of("0123456789YMWDhmsunpfa", 1) == rest.size() - 1;
    return count == 8 && (rest.empty() || (is_unit && rest.ends_with(']')));
  }
  const std::uint32_t parts = letter == 'c' ? 2 : 1;
  return rest.empty() && ((letter != 'f' && letter != 'c') || count == 12 * parts || count == 16 * parts);
}

}  // namespace

NumpyType parse_numpy_type(std::string_view text) {
  NumpyType type;
  if (text.starts_with('<')) type.byte_order = std::endian::little;
  if (text.starts_with('>')) type.byte_order = std::endian::big;
  const std::string_view code = with_size(text.substr(text.find_first_of("<>|=") == 0 ? 1 : 0));
  if (code.starts_with('O')) fail<BadContent>("it holds an object array, which is a pickle and is never loaded");
  const bool is_bfloat16 = code == bfloat16_code && text.find_first_of("<>") == 0;
  type.dtype = is_bfloat16 ? bfloat16 : detail::find_outside(&detail::OutsideNames::numpy, code);
  if (type.dtype) {
    type.size_bytes = itemsize(*type.dtype);
    return type;
  }
  for (const auto& [letter, meaning, unit_bytes] : foreign_kinds) {
    if (!code.starts_with(letter)) continue;
    std::uint32_t count = 0;
    const auto [end, error] = std::from_chars(code.begin() + 1, code.end(), count);
    if (error != std::errc() || !is_numpy_type(letter, count, {end, code.end()})) break;
    type.size_bytes = count * unit_bytes;
    type.cause = formatted("dtype {} ({}) is not supported", in_quotes(text), meaning);
    return type;
  }
  fail<BadContent>("dtype {} is not supported", in_quotes(text));
}

std::string format_numpy_type(DType dtype) {
  const std::string_view code = dtype == bfloat16 ? bfloat16_code : outside_names(dtype).numpy;
  const char byte_order = itemsize(dtype) == 1 ? '|' : std::endian::native == std::endian::little ? '<' : '>';
  return code.empty() ? "" : byte_order + std::string(code);
}

}  // namespace tenure::io
