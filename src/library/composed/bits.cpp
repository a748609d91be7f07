#include <algorithm>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "library/ops/axis.hpp"
#include "library/ops/support.hpp"
#include "tenure/bits.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/joining.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/reduction.hpp"

namespace tenure {
namespace {

DType word_dtype(std::size_t size_bytes) { return find_dtype(DTypeKind::Unsigned, size_bytes).value(); }

/// The last axis in runs of `length`, which become a new last axis.
Tensor in_runs(const Tensor& x, std::int64_t length) {
  Shape shape = ops::with_extent(x.shape(), x.shape().size() - 1, x.shape().back() / length);
  shape.push_back(length);
  return reshape(x, shape);
}

Tensor last_two_axes_merged(const Tensor& x) {
  Shape shape(std::span(x.shape().begin(), x.shape().size() - 1));
  shape[shape.size() - 1] *= x.shape().back();
  return reshape(x, shape);
}

/// The bits of a real tensor, as unsigned integers.
Tensor words_of(const Tensor& x) {
  const DType word = word_dtype(itemsize(x.dtype()));
  return is_float(x.dtype()) ? ops::reinterpreted(x, word) : astype(x, word);
}

Tensor from_words(const Tensor& words, DType dtype) {
  return is_float(dtype) ? ops::reinterpreted(words, dtype) : astype(words, dtype);
}

/// Splits or joins the words along the last axis. The lowest bytes come first.
Tensor regrouped(const Tensor& words, DType word) {
  const int from = bit_width(words.dtype());
  const int to = bit_width(word);
  if (from == to) return words;
  if (from > to) {
    const Tensor shifts = astype(ops::count_up(from / to, words) * to, words.dtype());
    return last_two_axes_merged(astype(expand_dims(words, -1) >> shifts, word));
  }
  const Tensor shifts = astype(ops::count_up(to / from, words) * from, word);
  return sum(astype(in_runs(words, to / from), word) << shifts, {.axis = -1, .dtype = word});
}

/// The place of each of a byte's eight elements.
Tensor bit_places(std::string_view name, const std::string& bitorder, const Tensor& beside) {
  if (bitorder != "big" && bitorder != "little")
    fail<ValueError>("{}: bitorder must be 'big' or 'little', not {}", name, in_quotes(bitorder));
  const Tensor rising = ops::count_up(8, beside);
  return astype(bitorder == "big" ? 7 - rising : rising, uint8);
}

/// The axis to pack or unpack, as the last one.
Tensor bits_last(std::string_view name, const Tensor& x, std::optional<std::int64_t> axis) {
  const Tensor source = axis ? atleast_1d(x) : ops::flattened(x);
  ops::extent_at(name, source, axis.value_or(0));
  return moveaxis(source, {axis.value_or(0)}, {-1});
}

}  // namespace

Tensor view(const Tensor& x, DType dtype) {
  if (dtype == x.dtype()) return x;
  ops::refuse_field("view", x);
  if (is_field(dtype)) fail<TypeError>("view: not defined for {}", dtype_name(dtype));
  if (x.ndim() == 0 && itemsize(dtype) == itemsize(x.dtype())) return reshape(view(reshape(x, {1}), dtype), {});
  if (x.ndim() == 0 || static_cast<std::size_t>(x.shape().back()) * itemsize(x.dtype()) % itemsize(dtype) != 0) {
    fail<ValueError>("view: the last axis of {} with shape {} does not hold a whole number of {}",
                     dtype_name(x.dtype()), to_string(x.shape()), dtype_name(dtype));
  }
  const Tensor parts =
      is_complex(x.dtype())
          ? last_two_axes_merged(where(ops::count_up(2, x) == 0, expand_dims(real(x), -1), expand_dims(imag(x), -1)))
          : x;
  const DType part = part_dtype(dtype);
  const Tensor result =
      parts.dtype() == part ? parts : from_words(regrouped(words_of(parts), word_dtype(itemsize(part))), part);
  if (!is_complex(dtype)) return result;
  return complex_from_parts(result.index({ellipsis, slice(0, std::nullopt, 2)}),
                            result.index({ellipsis, slice(1, std::nullopt, 2)}));
}

Tensor byteswap(const Tensor& x) {
  ops::refuse_field("byteswap", x);
  if (is_complex(x.dtype())) return complex_from_parts(byteswap(real(x)), byteswap(imag(x)));
  Tensor words = words_of(x);
  for (int width = 8; width < bit_width(x.dtype()); width *= 2) {
    const Bits low_fields = highest_bits(words.dtype()) / ((Bits{1} << width) + 1);
    words = ((words & low_fields) << width) | ((words >> width) & low_fields);
  }
  return from_words(words, x.dtype());
}

Tensor packbits(const Tensor& x, const PackOptions& options) {
  if (!is_integer(x.dtype()) && x.dtype() != bool_)
    fail<TypeError>("packbits: not defined for {}", dtype_name(x.dtype()));
  const Tensor bits = bits_last("packbits", astype(astype(x, bool_), uint8), options.axis);
  std::vector<std::pair<std::int64_t, std::int64_t>> widths(bits.shape().size());
  widths.back().second = -bits.shape().back() & 7;
  const Tensor bytes =
      sum(in_runs(pad(bits, widths), 8) << bit_places("packbits", options.bitorder, x), {.axis = -1, .dtype = uint8});
  return moveaxis(bytes, {-1}, {options.axis.value_or(0)});
}

Tensor unpackbits(const Tensor& x, const UnpackOptions& options) {
  if (x.dtype() != uint8) fail<TypeError>("unpackbits: needs uint8, not {}", dtype_name(x.dtype()));
  const Tensor bytes = expand_dims(bits_last("unpackbits", x, options.axis), -1);
  const Tensor bits = last_two_axes_merged((bytes >> bit_places("unpackbits", options.bitorder, x)) & 1);
  const std::int64_t length = bits.shape().back();
  const std::int64_t count = options.count.value_or(length);
  if (count < -length) fail<ValueError>("unpackbits: cannot drop {} of {} bits", -count, length);
  std::vector<std::pair<std::int64_t, std::int64_t>> widths(bits.shape().size());
  widths.back().second = std::max(count, length) - length;
  return moveaxis(pad(bits.index({ellipsis, slice(0, count)}), widths), {-1}, {options.axis.value_or(0)});
}

}  // namespace tenure
