#pragma once

#include <charconv>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tenure/dtype.hpp"

// Numbers as NumPy writes them. Every value is exact in `dtype`, a real floating one.

namespace tenure::printing {

/// By default, that of NumPy's default print options.
struct FloatStyle {
  /// The most digits after the point. By default 8 in an array, and no limit for a number by itself.
  std::optional<std::size_t> precision = std::nullopt;
  /// With one, every number has exactly `precision` digits after the point. By default the values decide.
  std::optional<std::chars_format> notation = std::nullopt;
};

/// A number by itself, with the fewest digits that identify it: "0.1", "3.0", "1e-05".
std::string format_float(double value, DType dtype = float64, const FloatStyle& style = {});
/// Likewise: "(1+0.5j)", "2j".
std::string format_complex(double real, double imag, DType dtype = float64, const FloatStyle& style = {});

/// The elements of one array: all in one notation, of one width, and with their points aligned.
std::vector<std::string> format_floats(std::span<const double> values, DType dtype, const FloatStyle& style);
/// The real parts are aligned as one array, and the imaginary parts as another.
std::vector<std::string> format_complexes(std::span<const double> reals, std::span<const double> imags, DType dtype,
                                          const FloatStyle& style);

/// Right-aligns the words.
void pad_to_one_width(std::vector<std::string>& words);

}  // namespace tenure::printing
