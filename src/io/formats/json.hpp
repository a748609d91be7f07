#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Parses the JSON in a file's header into a tree, and writes JSON strings.

namespace tenure::io {

/// A value in a file's JSON header. An object keeps its order.
struct Json {
  /// A Count is a whole number that fits 64 bits without a sign. Other are the remaining numbers, true and false.
  enum class Kind : std::uint8_t { Null, Count, Other, String, Array, Object };

  Kind kind = Kind::Null;
  /// Its key, within an object.
  std::string key = {};
  /// A string, or how a number or a truth value is written.
  std::string text = {};
  std::uint64_t count = 0;
  std::vector<Json> items = {};

  /// Null unless this is an object with that key.
  const Json* find(std::string_view wanted) const;
};

/// Throws BadContent for bad syntax, a repeated key, or a document too deep or large for any header.
Json parse_json(std::string_view text);

/// The same for what Python's `json` writes, whose bare NaN and infinities become strings.
Json parse_python_json(std::string_view text);

/// `text` as a JSON string. Bytes that are not UTF-8 are replaced.
std::string json_string(std::string_view text);
/// With a fraction or an exponent; or as the string "NaN", "Infinity" or "-Infinity".
std::string json_number(double number);
std::string json_text(const Json& value);
/// The number that a value is, or that it names as `json_number` does.
std::optional<double> number_in(const Json& value);

}  // namespace tenure::io
