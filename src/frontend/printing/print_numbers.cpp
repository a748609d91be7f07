#include "frontend/printing/print_numbers.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

#include "base/dtype.hpp"
#include "base/error.hpp"

namespace tenure::printing {
namespace {

constexpr std::size_t array_precision = 8;

/// A finite number's text in parts: "-1", "25" and "+08" for -1.25e+08. The exponent may be empty.
struct Digits {
  std::string whole;
  std::string fraction;
  std::string exponent;
};

/// Without `fraction_digits`, the fewest digits that identify the value.
template <class T>
Digits digits_of(T value, std::chars_format notation, std::optional<std::size_t> fraction_digits = std::nullopt) {
  // Enough for a sign, the 309 whole digits of the largest number, and a point.
  std::string buffer(320 + fraction_digits.value_or(0), '\0');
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

double rounded(double value, DType dtype) { return float_value(dtype, float_bits(dtype, value)); }

/// The number with the fewest decimal digits that rounds to `value` in a narrow float, which `to_chars` does not know.
double shortest_decimal(double value, DType dtype) {
  for (std::size_t fraction_digits = 0;; ++fraction_digits) {
    const Digits nearest = digits_of(std::abs(value), std::chars_format::scientific, fraction_digits);
    const int significand = std::stoi(nearest.whole + nearest.fraction);
    const int exponent = std::stoi(nearest.exponent) - static_cast<int>(fraction_digits);
    // Floats are closer together below a power of two, so there the nearest decimal can miss where the next one fits.
    for (const int candidate : {significand, significand + 1}) {
      const double magnitude = std::stod(formatted("{}e{}", candidate, exponent));
      if (rounded(magnitude, dtype) == std::abs(value)) return std::copysign(magnitude, value);
    }
  }
}

Digits shortest_digits_of(double value, DType dtype, std::chars_format notation) {
  if (dtype == float32) return digits_of(static_cast<float>(value), notation);
  return digits_of(is_narrow_float(dtype) ? shortest_decimal(value, dtype) : value, notation);
}

/// The fewest digits, rounded if they are more than the style shows.
Digits styled_digits_of(double value, DType dtype, std::chars_format notation, const FloatStyle& style) {
  if (style.notation) return digits_of(value, notation, style.precision);
  Digits digits = shortest_digits_of(value, dtype, notation);
  if (!style.precision || digits.fraction.size() <= *style.precision) return digits;
  digits = digits_of(value, notation, style.precision);
  digits.fraction.erase(digits.fraction.find_last_not_of('0') + 1);
  return digits;
}

std::string non_finite_text(double value) { return std::isnan(value) ? "nan" : value < 0 ? "-inf" : "inf"; }

std::string with_sign(const std::string& text) { return text.starts_with('-') ? text : '+' + text; }

/// From here on, a number by itself is written with an exponent.
double first_scientific(DType dtype) { return is_narrow_float(dtype) ? 1e3 : dtype == float32 ? 1e6 : 1e16; }

bool needs_scientific(std::span<const double> values, DType dtype) {
  double smallest = std::numeric_limits<double>::infinity();
  double largest = 0;
  for (const double value : values) {
    if (value == 0 || !std::isfinite(value)) continue;
    smallest = std::min(smallest, std::abs(value));
    largest = std::max(largest, std::abs(value));
  }
  return largest >= std::min(first_scientific(dtype), 1e8) || smallest < rounded(1e-4, dtype) ||
         rounded(largest / smallest, dtype) > 1000;
}

/// The most characters after the point, and after the "e", among an array's elements.
struct Widths {
  std::size_t fraction = 0;
  std::size_t exponent = 0;
};

std::string aligned_text(double value, DType dtype, std::chars_format notation, const FloatStyle& style,
                         const Widths& widths) {
  if (!std::isfinite(value)) return non_finite_text(value);
  Digits digits = styled_digits_of(value, dtype, notation, style);
  if (notation == std::chars_format::fixed) {
    return formatted("{}.{:<{}}", digits.whole, digits.fraction, widths.fraction);
  }
  // NumPy fills a short mantissa with the value's further digits, not with zeros.
  if (digits.fraction.size() < widths.fraction) digits = digits_of(value, notation, widths.fraction);
  return formatted("{}.{}e{}{:0>{}}", digits.whole, digits.fraction, digits.exponent[0], digits.exponent.substr(1),
                   widths.exponent - 1);
}

/// Without padding on the left.
std::vector<std::string> aligned_texts(std::span<const double> values, DType dtype, FloatStyle style) {
  style.precision = style.precision.value_or(array_precision);
  const auto notation = style.notation.value_or(needs_scientific(values, dtype) ? std::chars_format::scientific
                                                                                : std::chars_format::fixed);
  Widths widths;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    const Digits digits = styled_digits_of(value, dtype, notation, style);
    widths.fraction = std::max(widths.fraction, digits.fraction.size());
    widths.exponent = std::max(widths.exponent, digits.exponent.size());
  }

  std::vector<std::string> words;
  words.reserve(values.size());
  for (const double value : values) words.push_back(aligned_text(value, dtype, notation, style, widths));
  return words;
}

/// A whole number has no point.
std::string lone_text(double value, DType dtype, FloatStyle style) {
  if (!std::isfinite(value)) return non_finite_text(value);
  const double magnitude = std::abs(value);
  const bool is_moderate = value == 0 || (magnitude >= 1e-4 && magnitude < first_scientific(dtype));
  const auto notation = style.notation.value_or(is_moderate ? std::chars_format::fixed : std::chars_format::scientific);
  // The zeros after the point do not count, or a small number would be shown as zero.
  if (style.precision && !style.notation && is_moderate && magnitude > 0 && magnitude < 0.1)
    *style.precision += static_cast<std::size_t>(-std::floor(std::log10(magnitude)) - 1);
  const Digits digits = styled_digits_of(value, dtype, notation, style);
  return formatted("{}{}{}{}{}", digits.whole, digits.fraction.empty() ? "" : ".", digits.fraction,
                   digits.exponent.empty() ? "" : "e", digits.exponent);
}

}  // namespace

std::string format_float(double value, DType dtype, const FloatStyle& style) {
  const std::string text = lone_text(value, dtype, style);
  const bool looks_integral = std::isfinite(value) && text.find_first_of(".e") == std::string::npos;
  return looks_integral && !style.notation ? text + ".0" : text;
}

std::string format_complex(double real, double imag, DType dtype, const FloatStyle& style) {
  if (real == 0 && !std::signbit(real)) return lone_text(imag, dtype, style) + 'j';
  return formatted("({}{}j)", lone_text(real, dtype, style), with_sign(lone_text(imag, dtype, style)));
}

std::vector<std::string> format_floats(std::span<const double> values, DType dtype, const FloatStyle& style) {
  std::vector<std::string> words = aligned_texts(values, dtype, style);
  pad_to_one_width(words);
  return words;
}

std::vector<std::string> format_complexes(std::span<const double> reals, std::span<const double> imags, DType dtype,
                                          const FloatStyle& style) {
  std::vector<std::string> tails = aligned_texts(imags, dtype, style);
  for (std::string& tail : tails) {
    tail.insert(tail.find_last_not_of(' ') + 1, 1, 'j');
    tail = with_sign(tail);
  }
  pad_to_one_width(tails);
  std::vector<std::string> words = format_floats(reals, dtype, style);
  for (std::size_t element = 0; element < words.size(); ++element) words[element] += tails[element];
  return words;
}

void pad_to_one_width(std::vector<std::string>& words) {
  std::size_t width = 0;
  for (const std::string& word : words) width = std::max(width, word.size());
  for (std::string& word : words) word.insert(0, width - word.size(), ' ');
}

}  // namespace tenure::printing
