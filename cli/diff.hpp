#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// What `diff` finds for one name.

namespace tenure::cli {

enum class Verdict : std::uint8_t { Equal, Close, Different, Unreadable };

inline constexpr std::array all_verdicts = {Verdict::Equal, Verdict::Close, Verdict::Different, Verdict::Unreadable};

/// As in JSON.
constexpr std::string_view name_of(Verdict verdict) {
  return std::array{"equal", "close", "different", "unreadable"}.at(static_cast<std::size_t>(verdict));
}

struct ErrorPlace {
  double error = 0;
  std::vector<std::int64_t> index = {};
  /// The two values, as they are printed.
  std::string a = {};
  std::string b = {};
};

struct Finding {
  struct Values {
    std::int64_t count = 0;
    /// By more than the tolerance.
    std::int64_t differing = 0;
    /// The largest errors.
    ErrorPlace absolute;
    ErrorPlace relative;
  };

  Verdict verdict;
  /// One line, or empty for equal tensors.
  std::string reason = {};
  std::optional<Values> values = std::nullopt;
  std::string name = {};
};

}  // namespace tenure::cli
