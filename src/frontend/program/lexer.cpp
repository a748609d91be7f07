#include "frontend/program/lexer.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

#include "base/escape.hpp"
#include "frontend/program/limits.hpp"
#include "frontend/program/stray_character.hpp"

namespace tenure::program {
namespace {

/// Longer symbols come before their prefixes.
constexpr std::array symbols = std::to_array<std::string_view>({
    "**=", "//=", "<<=", ">>=", "...", "**", "//", "<<", ">>", "<=", ">=", "==", "!=", "+=", "-=",
    "*=",  "/=",  "%=",  "@=",  "&=",  "|=", "^=", "+",  "-",  "*",  "/",  "%",  "@",  "&",  "|",
    "^",   "~",   "<",   ">",   "=",   ".",  ",",  ":",  "(",  ")",  "[",  "]",  "{",  "}",
});
constexpr std::array keywords =
    std::to_array<std::string_view>({"and", "or", "not", "if", "else", "for", "in", "is", "lambda", "import", "def"});
constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
constexpr std::string_view opening_brackets = "([{";
constexpr std::string_view closing_brackets = ")]}";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_name_start(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_name_part(char c) { return is_name_start(c) || is_digit(c); }
bool is_keyword(std::string_view word) { return std::find(keywords.begin(), keywords.end(), word) != keywords.end(); }

/// 16 for "0x1f", and so on.
int base_of(std::string_view numeral) {
  if (numeral.size() < 2 || numeral[0] != '0') return 10;
  switch (numeral[1] | 0x20) {
    case 'x': return 16;
    case 'o': return 8;
    case 'b': return 2;
    default: return 10;
  }
}

class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  std::vector<Token> take_tokens() {
    if (text_.starts_with(byte_order_mark)) position_ = byte_order_mark.size();
    while (position_ < text_.size()) read_next();
    if (!open_brackets_.empty())
      fail_at({open_brackets_.back(), 1}, "'{}' is never closed", text_[open_brackets_.back()]);
    // An error at the end belongs after the last thing written, not on an empty line below it.
    while (!tokens_.empty() && tokens_.back().kind == TokenKind::Separator) tokens_.pop_back();
    position_ = tokens_.empty() ? 0 : tokens_.back().span.offset_bytes + tokens_.back().span.size_bytes;
    emit(TokenKind::End, 0);
    return std::move(tokens_);
  }

 private:
  std::string_view rest() const { return text_.substr(position_); }
  char peek(std::size_t ahead) const { return position_ + ahead < text_.size() ? text_[position_ + ahead] : '\0'; }

  void emit(TokenKind kind, std::size_t size_bytes) {
    const auto depth = static_cast<int>(open_brackets_.size());
    tokens_.push_back({kind, text_.substr(position_, size_bytes), {position_, size_bytes}, depth});
    position_ += size_bytes;
  }

  void read_next() {
    const char c = peek(0);
    if (c == ' ' || c == '\t' || c == '\r' || (c == '\n' && !open_brackets_.empty())) {
      ++position_;
    } else if (c == '#') {
      position_ = std::min(text_.find('\n', position_), text_.size());
    } else if (rest().starts_with("\\\n") || rest().starts_with("\\\r\n")) {
      position_ = text_.find('\n', position_) + 1;
    } else if (at_prompt()) {
      has_prompts_ = true;
      position_ += 3;
    } else if (at_docstring()) {
      skip_docstring();
    } else if (c == '\n' || c == ';') {
      emit(TokenKind::Separator, 1);
    } else if (is_digit(c) || (c == '.' && is_digit(peek(1)))) {
      read_numeral();
    } else if (is_name_start(c)) {
      read_word();
    } else if (c == '\'' || c == '"') {
      read_string();
    } else {
      read_symbol();
    }
  }

  /// Of Python's interactive mode. Without a `>>>` before it, `...` is the ellipsis.
  bool at_prompt() const {
    const bool starts_line = position_ == 0 || text_[position_ - 1] == '\n';
    return starts_line && (rest().starts_with(">>>") || (has_prompts_ && rest().starts_with("...")));
  }

  bool at_docstring() const {
    const bool starts_statement = tokens_.empty() || tokens_.back().kind == TokenKind::Separator;
    return starts_statement && (rest().starts_with(R"(""")") || rest().starts_with("'''"));
  }

  void skip_docstring() {
    const std::size_t end = text_.find(rest().substr(0, 3), position_ + 3);
    if (end == std::string_view::npos) fail_at({position_, 3}, "the string is never closed");
    position_ = end + 3;
  }

  /// Takes trailing letters too, so that "2x" is reported as one bad number.
  void read_numeral() {
    const bool is_decimal = base_of(rest()) == 10;
    bool may_take_point = is_decimal && peek(0) != '.';
    std::size_t size_bytes = 1;
    for (;; ++size_bytes) {
      const char c = peek(size_bytes);
      const bool is_exponent_sign = is_decimal && (c == '+' || c == '-') && (peek(size_bytes - 1) | 0x20) == 'e';
      if (!is_name_part(c) && !is_exponent_sign && !(c == '.' && may_take_point)) break;
      may_take_point = may_take_point && (is_digit(c) || c == '_');
    }
    emit(TokenKind::Numeral, size_bytes);
  }

  void read_word() {
    std::size_t size_bytes = 1;
    while (is_name_part(peek(size_bytes))) ++size_bytes;
    emit(is_keyword(rest().substr(0, size_bytes)) ? TokenKind::Symbol : TokenKind::Name, size_bytes);
  }

  void read_string() {
    const char quote = peek(0);
    const std::size_t end = rest().find_first_of(std::string{quote, '\n', '\\'}, 1);
    if (end == std::string_view::npos || peek(end) == '\n') {
      const std::size_t curly = rest().substr(0, end).find(quote == '"' ? "\u201d" : "\u2019");
      if (curly != std::string_view::npos) reject_character(text_, position_ + curly);
      fail_at({position_, 1}, "the string is never closed");
    }
    if (peek(end) == '\\') fail_at({position_ + end, 1}, "escapes in strings are not supported");
    if (end - 1 > max_string_bytes) {
      fail_at({position_, end + 1}, "the string is over the limit of {} bytes", max_string_bytes);
    }
    const std::string_view content = rest().substr(1, end - 1);
    emit(TokenKind::String, end + 1);
    tokens_.back().text = content;
  }

  void read_symbol() {
    const auto* symbol =
        std::find_if(symbols.begin(), symbols.end(), [&](std::string_view known) { return rest().starts_with(known); });
    if (symbol == symbols.end()) reject_character(text_, position_);
    if (opening_brackets.find(peek(0)) != std::string_view::npos) open_brackets_.push_back(position_);
    if (closing_brackets.find(peek(0)) != std::string_view::npos) close_bracket();
    emit(TokenKind::Symbol, symbol->size());
  }

  void close_bracket() {
    if (open_brackets_.empty()) fail_at({position_, 1}, "'{}' closes nothing", peek(0));
    const char opening = text_[open_brackets_.back()];
    if (opening_brackets.find(opening) != closing_brackets.find(peek(0))) {
      fail_at({position_, 1}, "'{}' does not close '{}'", peek(0), opening);
    }
    open_brackets_.pop_back();
  }

  std::string_view text_;
  std::size_t position_ = 0;
  bool has_prompts_ = false;
  /// Their offsets.
  std::vector<std::size_t> open_brackets_;
  std::vector<Token> tokens_;
};

[[noreturn]] void reject_numeral(const Token& token) {
  fail_at(token.span, "{} is not a valid number", in_quotes(token.text));
}

Integer parse_integer(const Token& token, std::string_view digits, int base) {
  // Python refuses "010", which C would take for octal.
  const bool has_leading_zero = base == 10 && digits[0] == '0' && digits.find_first_not_of('0') != digits.npos;
  if (digits.empty() || has_leading_zero) reject_numeral(token);
  Integer value = 0;
  for (const char& digit : digits) {
    int digit_value = 0;
    if (std::from_chars(&digit, &digit + 1, digit_value, base).ec != std::errc()) reject_numeral(token);
    if (__builtin_mul_overflow(value, base, &value) || __builtin_add_overflow(value, digit_value, &value)) {
      fail_at(token.span, "the integer is over the limit of 127 bits; write it as a float");
    }
  }
  return value;
}

/// For a numeral beyond the range of `double`: whether it is too large, not too small.
bool is_huge(std::string_view numeral) {
  const std::string_view mantissa = numeral.substr(0, numeral.find_first_of("eE"));
  std::string_view exponent_text = numeral.substr(std::min(mantissa.size() + 1, numeral.size()));
  if (exponent_text.starts_with('+')) exponent_text.remove_prefix(1);
  double exponent = 0;
  if (std::from_chars(exponent_text.begin(), exponent_text.end(), exponent).ec == std::errc::result_out_of_range) {
    return !exponent_text.starts_with('-');
  }
  const auto point = static_cast<double>(std::min(mantissa.find('.'), mantissa.size()));
  return exponent + point > static_cast<double>(mantissa.find_first_not_of("0."));
}

double parse_real(const Token& token, std::string_view numeral) {
  double value = 0;
  const auto [end, error] = std::from_chars(numeral.begin(), numeral.end(), value);
  if (end != numeral.end()) reject_numeral(token);
  if (error == std::errc::result_out_of_range) return is_huge(numeral) ? std::numeric_limits<double>::infinity() : 0;
  return value;
}

}  // namespace

std::vector<Token> tokenize(std::string_view text) { return Lexer(text).take_tokens(); }

Number parse_numeral(const Token& token) {
  if (token.text.ends_with('_') || token.text.find("__") != std::string_view::npos) reject_numeral(token);
  std::string numeral(token.text);
  std::erase(numeral, '_');
  if (const int base = base_of(token.text); base != 10) return parse_integer(token, numeral.substr(2), base);
  if (numeral.ends_with('j') || numeral.ends_with('J')) {
    numeral.pop_back();
    return Scalar::Complex{0, parse_real(token, numeral)};
  }
  if (numeral.find_first_of(".eE") == std::string::npos) return parse_integer(token, numeral, 10);
  return parse_real(token, numeral);
}

bool is_name(std::string_view text) {
  return !text.empty() && is_name_start(text[0]) && std::all_of(text.begin(), text.end(), is_name_part) &&
         !is_keyword(text);
}

}  // namespace tenure::program
