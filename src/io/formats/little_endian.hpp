#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include "io/files/file.hpp"

// Reads and writes the little-endian fields of binary records.

namespace tenure::io {

/// Takes the fields of a binary record in turn. Throws BadContent if it is too short.
class FieldReader {
 public:
  /// `record` names it in that error.
  FieldReader(std::string_view bytes, std::string_view record) : rest_(bytes), record_(record) {}

  bool is_at_end() const { return rest_.empty(); }
  std::size_t left_bytes() const { return rest_.size(); }

  std::string_view bytes(std::size_t count) {
    if (count > rest_.size()) throw BadContent(std::string(record_) + " is truncated");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <std::unsigned_integral T>
  T number() {
    T value = 0;
    int shift = 0;
    for (const char byte : bytes(sizeof(T))) {
      value |= static_cast<T>(static_cast<T>(static_cast<unsigned char>(byte)) << shift);
      shift += 8;
    }
    return value;
  }

 private:
  std::string_view rest_;
  std::string_view record_;
};

/// Appends the low bytes of `value`.
template <std::unsigned_integral T>
void append_number(std::string& record, std::uint64_t value) {
  for (std::size_t byte = 0; byte < sizeof(T); ++byte) record += static_cast<char>(value >> (8 * byte));
}

}  // namespace tenure::io
