#pragma once

#include <cstdint>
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

/// `text` as a JSON string. It must be UTF-8.
std::string json_string(std::string_view text);

}  // namespace tenure::io
