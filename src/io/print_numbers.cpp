#include "io/print_numbers.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

#include "base/error.hpp"

namespace tenure::io {
namespace {

constexpr std::size_t max_fraction_digits = 8;

/// A finite number's text in parts: "-1", "25" and "+08" for -1.25e+08. The exponent may be empty.
struct Digits {
  std::string whole;
  std::string fraction;
  std::string exponent;
};

/// Without `fraction_digits`, the fewest digits that identify the value.
template <class T>
Digits digits_of(T value, std::chars_format notation, std::optional<std::size_t> fraction_digits = std::nullopt) {
  // Fixed notation is chosen only between 1e-4 and 1e16, so the text is short.
  std::array<char, 64> buffer{};
  char* const first = buffer.data();
  char* const last = first + buffer.size();
  const auto [end, error] = fraction_digits
                                ? std::to_chars(first, last, value, notation, static_cast<int>(*fraction_digits))
                                : std::to_chars(first, last, value, notation);
  ensure(error == std::errc(), "a number fits its buffer");
  char* const mark = std::find(first, end, 'e');
  char* const point = std::find(first, mark, '.');
  return {{first, point}, {std::min(point + 1, mark), mark}, {std::min(mark + 1, end), end}};
}

/// The fewest digits, rounded if they are more than an array shows.
template <class T>
Digits limited_digits_of(T value, std::chars_format notation) {
  Digits digits = digits_of(value, notation);
  if (digits.fraction.size() <= max_fraction_digits) return digits;
  digits = digits_of(value, notation, max_fraction_digits);
  digits.fraction.erase(digits.fraction.find_last_not_of('0') + 1);
  return digits;
}

std::string non_finite_text(double value) { return std::isnan(value) ? "nan" : value < 0 ? "-inf" : "inf"; }

template <class T>
bool needs_scientific(std::span<const T> values) {
  T smallest = std::numeric_limits<T>::infinity();
  T largest = 0;
  for (const T value : values) {
    if (value == 0 || !std::isfinite(value)) continue;
    smallest = std::min(smallest, std::abs(value));
    largest = std::max(largest, std::abs(value));
  }
  constexpr T first_scientific = std::is_same_v<T, float> ? 1e6 : 1e8;
  return largest >= first_scientific || smallest < static_cast<T>(1e-4) || largest / smallest > 1000;
}

/// The most characters after the point, and after the "e", among an array's elements.
struct Widths {
  std::size_t fraction = 0;
  std::size_t exponent = 0;
};

/// Without padding on the left.
template <class T>
std::string aligned_text(T value, std::chars_format notation, const Widths& widths) {
  if (!std::isfinite(value)) return non_finite_text(value);
  Digits digits = limited_digits_of(value, notation);
  if (notation == std::chars_format::fixed) {
    return formatted("{}.{:<{}}", digits.whole, digits.fraction, widths.fraction);
  }
  // NumPy fills a short mantissa with the value's further digits, not with zeros.
  if (digits.fraction.size() < widths.fraction) digits = digits_of(value, notation, widths.fraction);
  return formatted("{}.{}e{}{:0>{}}", digits.whole, digits.fraction, digits.exponent[0], digits.exponent.substr(1),
                   widths.exponent - 1);
}

}  // namespace

template <std::floating_point T>
std::string format_float(T value) {
  if (!std::isfinite(value)) return non_finite_text(value);
  constexpr double first_scientific = std::is_same_v<T, float> ? 1e6 : 1e16;
  const double magnitude = std::abs(value);
  if (value == 0 || (magnitude >= 1e-4 && magnitude < first_scientific)) {
    const Digits digits = digits_of(value, std::chars_format::fixed);
    return formatted("{}.{:0<1}", digits.whole, digits.fraction);
  }
  const Digits digits = digits_of(value, std::chars_format::scientific);
  return formatted("{}{}{}e{}", digits.whole, digits.fraction.empty() ? "" : ".", digits.fraction, digits.exponent);
}

template <std::floating_point T>
std::vector<std::string> format_floats(std::span<const T> values) {
  const auto notation = needs_scientific(values) ? std::chars_format::scientific : std::chars_format::fixed;
  Widths widths;
  for (const T value : values) {
    if (!std::isfinite(value)) continue;
    const Digits digits = limited_digits_of(value, notation);
    widths.fraction = std::max(widths.fraction, digits.fraction.size());
    widths.exponent = std::max(widths.exponent, digits.exponent.size());
  }

  std::vector<std::string> words;
  words.reserve(values.size());
  for (const T value : values) words.push_back(aligned_text(value, notation, widths));
  pad_to_one_width(words);
  return words;
}

void pad_to_one_width(std::vector<std::string>& words) {
  std::size_t width = 0;
  for (const std::string& word : words) width = std::max(width, word.size());
  for (std::string& word : words) word.insert(0, width - word.size(), ' ');
}

template std::string format_float(float);
template std::string format_float(double);
template std::vector<std::string> format_floats(std::span<const float>);
template std::vector<std::string> format_floats(std::span<const double>);

}  // namespace tenure::io
