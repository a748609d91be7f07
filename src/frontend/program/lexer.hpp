#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "frontend/program/diagnostic.hpp"
#include "frontend/program/value.hpp"

// Takes a program's text, and returns its tokens.

namespace tenure::program {

/// A Symbol is an operator, a bracket or one of Python's keywords. A Separator is `;`, or a new line outside brackets.
enum class TokenKind : std::uint8_t { Name, Numeral, String, Symbol, Separator, End };

struct Token {
  TokenKind kind = TokenKind::End;
  /// Points into the program. A string's text is without its quotes.
  std::string_view text;
  Span span;
  /// How many brackets are open around it.
  int depth = 0;
};

/// The last token is End. Brackets are known to match.
std::vector<Token> tokenize(std::string_view text);

/// The value of a Numeral.
Number parse_numeral(const Token& token);

/// Whether a variable can have this name.
bool is_name(std::string_view text);

}  // namespace tenure::program
