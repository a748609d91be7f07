#include "base/escape.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "base/format.hpp"

namespace tenure {

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto size_bytes = static_cast<std::size_t>(std::countl_one(lead));
  if (size_bytes == 0) return {lead, 1};
  if (size_bytes == 1 || size_bytes > 4 || size_bytes > text.size()) return {};

  char32_t code = lead & (0x7fU >> size_bytes);
  for (const char byte : text.substr(1, size_bytes - 1)) {
    if (!is_utf8_continuation(byte)) return {};
    code = code << 6 | (static_cast<unsigned char>(byte) & 0x3fU);
  }
  constexpr std::array<char32_t, 5> lowest_code_of_size = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_invalid =
      code < lowest_code_of_size[size_bytes] || (code >= 0xd800 && code <= 0xdfff) || code > 0x10ffff;
  return is_invalid ? Character{} : Character{code, size_bytes};
}

namespace {

bool is_printable(char32_t code) {
  const bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const bool breaks_or_reorders_line = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return !control && !breaks_or_reorders_line;
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    if (const auto [code, size_bytes] = first_character(text); is_printable(code)) {
      result += text.substr(0, size_bytes);
      text.remove_prefix(size_bytes);
    } else {
      result += formatted("\\x{:02x}", static_cast<unsigned char>(text[0]));
      text.remove_prefix(1);
    }
  }
  return result;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t max_shown_bytes = 120;
  return formatted("'{}{}'", escaped(text.substr(0, max_shown_bytes)), text.size() > max_shown_bytes ? "..." : "");
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const std::size_t size_bytes = first_character(text).size_bytes;
    if (size_bytes == 0) return false;
    text.remove_prefix(size_bytes);
  }
  return true;
}

bool is_text(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](unsigned char byte) {
    return (byte >= 0x20 && byte != 0xff) || byte == '\t' || byte == '\n' || byte == '\r';
  });
}

}  // namespace tenure
