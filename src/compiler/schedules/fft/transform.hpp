#pragma once

#include <vector>

#include "base/dtype.hpp"
#include "base/hash.hpp"
#include "compiler/ir/target.hpp"

// The transform of one line that fits on chip: its passes, and its table of twiddle factors. These depend only on the
// transform and the target, so a line has the same bits however it is spread over a device, and whatever is fused in.

namespace tenure::schedules::fft {

/// The largest prime that is a radix. Its butterfly's code grows as the square. Below it, Bluestein's method would have
/// more than twice the error.
inline constexpr std::int64_t max_prime_radix = 31;

/// Whether no prime factor is larger than that.
bool is_smooth(std::int64_t n);

/// `k` with its bits in reverse, as a position below the power of two `count`.
std::int64_t bit_reversed(std::int64_t k, std::int64_t count);

/// What an item of a GPU holds in 32 registers.
inline std::int64_t usual_item_points(DType dtype) { return 128 / static_cast<std::int64_t>(itemsize(dtype)); }

struct Transform {
  /// Plain takes and gives complex numbers, or a field's elements. A real line has an even length, and is transformed
  /// as half as many complex points. FromReal is forward, and ToReal inverse. Their complex side has the `length / 2 +
  /// 1` frequencies that are not negative.
  enum class Kind : std::uint8_t { Plain, FromReal, ToReal };

  std::int64_t points() const { return kind == Kind::Plain ? length : length / 2; }
  std::int64_t input_length() const { return kind == Kind::ToReal ? length / 2 + 1 : length; }
  std::int64_t output_length() const { return kind == Kind::FromReal ? length / 2 + 1 : length; }
  DType input_dtype() const { return kind == Kind::FromReal ? part_dtype(dtype) : dtype; }
  DType output_dtype() const { return kind == Kind::ToReal ? part_dtype(dtype) : dtype; }
  bool has_reversed_input() const { return is_bit_reversed && is_inverse; }
  bool has_reversed_output() const { return is_bit_reversed && !is_inverse; }
  std::string_view name() const;
  void add_to(KeyBuilder& key) const;

  Kind kind = Kind::Plain;
  /// Complex, or a field. In a field the length is a power of two.
  DType dtype = complex64;
  std::int64_t length = 1;
  bool is_inverse = false;
  /// The factor of complex results. Neither direction has another.
  double scale = 1;
  /// In a field: whether the results of a forward transform, or the inputs of an inverse one, are in bit-reversed
  /// order.
  bool is_bit_reversed = false;
};

/// One pass of Stockham's algorithm, which needs no reordering. Butterfly `j` reads the points `j + q * butterflies`,
/// for each `q` below the radix, and writes to `j / span * span * radix + j % span + q * span`.
struct Pass {
  std::int64_t radix = 1;
  std::int64_t butterflies = 1;
  /// The length of the transforms that the earlier passes have made.
  std::int64_t span = 1;
  /// The twiddle of point `q` is at `first_twiddle + (q - 1) * point_stride + j % span * butterfly_stride`.
  std::int64_t first_twiddle = 0;
  std::int64_t point_stride = 0;
  std::int64_t butterfly_stride = 0;
};

std::vector<Pass> passes_of(const Transform& transform, const ir::Target& target);

/// Powers of the root of unity of an order.
struct RootPowers {
  std::vector<std::int64_t> exponents;
  std::int64_t order = 1;
};

/// The passes' twiddles. For a real line, `-i w^k` comes before them, for each of its frequencies.
RootPowers twiddle_table(const Transform& transform, const ir::Target& target);

}  // namespace tenure::schedules::fft
