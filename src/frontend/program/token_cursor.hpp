#pragma once

#include <algorithm>

#include "base/escape.hpp"
#include "frontend/program/lexer.hpp"

namespace tenure::program {

inline bool is_symbol(const Token& token, std::string_view symbol) {
  return token.kind == TokenKind::Symbol && token.text == symbol;
}

inline bool ends_statement(const Token& token) {
  return token.kind == TokenKind::Separator || token.kind == TokenKind::End;
}

/// A place in a program's tokens. What expects a token and finds another throws ProgramError.
class TokenCursor {
 public:
  explicit TokenCursor(std::string_view text) : tokens_(tokenize(text)) {}

  const Token& peek(std::size_t ahead = 0) const { return tokens_[std::min(position_ + ahead, tokens_.size() - 1)]; }
  const Token& take() { return tokens_[position_++]; }
  const Token& last_taken() const { return tokens_[position_ - 1]; }
  bool at(std::string_view symbol) const { return is_symbol(peek(), symbol); }

  bool accept(std::string_view symbol) {
    if (!at(symbol)) return false;
    ++position_;
    return true;
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) reject_token(in_quotes(symbol));
  }

  const Token& expect_name() {
    if (peek().kind != TokenKind::Name) reject_token("a name");
    return take();
  }

  void skip_separators() {
    while (peek().kind == TokenKind::Separator) ++position_;
  }

  void expect_statement_end() const {
    if (!ends_statement(peek())) reject_token("an operator or the end of the statement");
  }

  [[noreturn]] void reject_token(std::string_view expected) const {
    const Token& token = peek();
    const std::string found = token.kind == TokenKind::End ? "the end of the program"
                              : token.text == "\n"         ? "the end of the line"
                                                           : in_quotes(token.text);
    fail_at(token.span, "expected {}, found {}", expected, found);
  }

  /// Whether such a token is still to come in this statement, outside brackets.
  template <class Predicate>
  bool is_ahead(Predicate matches) const {
    for (std::size_t ahead = 0; !ends_statement(peek(ahead)); ++ahead) {
      if (peek(ahead).depth == 0 && matches(peek(ahead))) return true;
    }
    return false;
  }

 private:
  std::vector<Token> tokens_;
  std::size_t position_ = 0;
};

}  // namespace tenure::program
