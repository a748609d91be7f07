#pragma once

#include <string>
#include <string_view>

// Takes untrusted text, and makes it safe to show in a message.

namespace tenure {

/// `text` with control characters and bytes that are not UTF-8 written as `\xNN`, so that foreign text can neither
/// break a message's line nor command a terminal.
std::string escaped(std::string_view text);

/// `text` escaped, cut short if it is long, and in single quotes.
std::string in_quotes(std::string_view text);

struct Character {
  char32_t code = 0;
  /// Zero if the bytes are not UTF-8.
  std::size_t size_bytes = 0;
};

/// `text` must not be empty.
Character first_character(std::string_view text);

bool is_utf8(std::string_view text);
/// Whether the bytes could be text, in UTF-8 or a one-byte encoding.
bool is_text(std::string_view bytes);

constexpr bool is_utf8_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

}  // namespace tenure
