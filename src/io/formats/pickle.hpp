#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

// Parses a pickle into a graph of plain values. Nothing is imported or called: a call stays a record of what it names.

namespace tenure::io {

struct PickleValue {
  enum class Kind : std::uint8_t {
    None,
    Bool,
    Integer,
    Float,
    String,
    /// Bytes, or an integer of over 64 bits.
    Other,
    /// A tuple, a list or a set.
    Sequence,
    /// Its items are a key and a value in turn.
    Dict,
    /// A class or a function. Its items are the strings of its module and its name.
    Global,
    /// Its items are what is called and its arguments, and then whatever was put into the result.
    Call,
    /// Its one item is the id, which the program that loads the pickle is to resolve.
    Persistent,
  };

  Kind kind = Kind::None;
  /// For a Call: the value that was given as its state, or else 0, which is None.
  std::uint32_t state = 0;
  /// A Bool, an Integer, or the bits of a Float.
  std::int64_t integer = 0;
  std::string_view text = {};
  /// Positions among the values. They may form cycles.
  std::vector<std::uint32_t> items = {};
};

struct Pickle {
  std::vector<PickleValue> values;
  std::uint32_t root = 0;
};

/// Enough for 200,000 tensors.
inline constexpr std::size_t max_pickle_values = std::size_t{1} << 22;

/// For protocols 2 to 5. The strings point into `bytes`. Throws BadContent.
Pickle parse_pickle(std::string_view bytes);

}  // namespace tenure::io
