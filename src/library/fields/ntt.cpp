// Transforms between a polynomial's coefficients and its values on a subgroup, or on a coset of one.

#include <bit>

#include "base/error.hpp"
#include "library/fft/methods.hpp"
#include "library/ops/operands.hpp"
#include "library/ops/update.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/field.hpp"

namespace tenure {
namespace {

/// A gather reads at least so much memory for each element. From a longer line, which leaves the caches, it should move
/// runs.
constexpr std::int64_t sector_bytes = 32;
constexpr std::int64_t max_gathered_line = 1 << 13;
constexpr std::int64_t run_length = 64;

void require_power_of_two(std::string_view name, std::string_view what, std::int64_t count) {
  if (count < 1 || !std::has_single_bit(static_cast<std::uint64_t>(count)))
    fail<ValueError>("{}: {} must be a power of two, not {}", name, what, count);
}

/// The axis of lines that can be transformed, also when they are `blowup` times as long.
std::size_t checked_axis(std::string_view name, const Tensor& x, std::int64_t given_axis, std::int64_t blowup) {
  if (!is_field(x.dtype())) fail<TypeError>("{}: needs a field, not {}", name, dtype_name(x.dtype()));
  const std::size_t axis = resolve_axis(name, given_axis, x.shape().size());
  require_power_of_two(name, formatted("the length along axis {}", axis), x.shape()[axis]);
  require_power_of_two(name, "the blowup", blowup);
  const int bits = std::countr_zero(static_cast<std::uint64_t>(x.shape()[axis])) +
                   std::countr_zero(static_cast<std::uint64_t>(blowup));
  const Field& field = field_of(x.dtype());
  if (bits > field.two_adicity()) {
    fail<ValueError>("{}: 2^{} points are too many for {}, whose two-adicity is {}", name, bits, field.base_name,
                     field.two_adicity());
  }
  return axis;
}

/// In the base field, unless it is given in the extension.
Tensor checked_shift(std::string_view name, const Operand& shift, const Tensor& x) {
  const Tensor* given = shift.tensor();
  if (given != nullptr && given->ndim() != 0)
    fail<ValueError>("{}: the shift must be one element, but has the shape {}", name, to_string(given->shape()));
  const DType dtype = core::promote(x, shift);
  if (given != nullptr) core::check_same_device(name, x, *given);
  return ops::as_tensor(name, shift, given != nullptr && given->dtype() == dtype ? dtype : part_dtype(dtype), x);
}

Tensor field_dft(std::string_view name, const Tensor& x, const fft::Dft& dft) {
  const Shape shape = ops::with_extent(x.shape(), dft.axis, dft.length);
  check_shape(name, shape);
  if (x.size() == 0) return core::filled(name, shape, 0, x.dtype(), core::context_of(x));
  return dft.length == 1 ? x : fft::transformed(name, x, dft, {x.dtype(), shape}, fft::plain_dft);
}

/// The coefficients of `f(shift * t)`, times `scale`, from those of `f(t)`.
Tensor shifted(const Tensor& x, std::size_t axis, const std::optional<Tensor>& shift, std::uint64_t scale) {
  // A number beside an extension would take a whole product of the extension.
  const Tensor factor = core::scalar_tensor("ntt", scale, part_dtype(x.dtype()), core::context_of(x));
  if (!shift) return scale == 1 ? x : x * factor;
  const Tensor factors = powers(*shift, x.shape()[axis]);
  return x * fft::aligned_with(scale == 1 ? factors : factors * factor, x, axis);
}

std::uint64_t inverse_length(const Tensor& x, std::size_t axis) {
  return field_inverse(field_of(x.dtype()), static_cast<std::uint64_t>(x.shape()[axis]));
}

Tensor reversed_positions(std::int64_t count, const Tensor& beside) {
  const int bits = std::countr_zero(static_cast<std::uint64_t>(count));
  const DType word = bits <= 32 ? uint32 : uint64;
  // Each step swaps neighbouring runs of bits.
  Tensor k = astype(ops::count_up(count, beside), word);
  for (int run = 1; run < bit_width(word); run *= 2) {
    const std::uint64_t mask = highest_bits(word) / ((std::uint64_t{1} << run) + 1);
    k = (k & mask) << run | (k >> run & mask);
  }
  return astype(k >> (bit_width(word) - bits), int64);
}

}  // namespace

Tensor bit_reverse(const Tensor& x, std::int64_t axis) {
  const std::size_t resolved = resolve_axis("bit_reverse", axis, x.shape().size());
  const std::int64_t count = x.shape()[resolved];
  require_power_of_two("bit_reverse", formatted("the length along axis {}", resolved), count);
  const bool moves_whole_rows =
      element_count(x.shape(), ~first_axes(resolved + 1)) * static_cast<std::int64_t>(itemsize(x.dtype())) >=
      sector_bytes;
  if (moves_whole_rows || count <= max_gathered_line || x.size() == 0)
    return ops::take_unchecked(x, reversed_positions(count, x), resolved);

  // A transposition moves the highest bits of each position to the lowest places. Each run then comes from one run.
  const std::int64_t runs = count / run_length;
  const std::int64_t outer = element_count(x.shape(), first_axes(resolved));
  const Tensor swapped = permute_dims(reshape(x, {outer, run_length, runs, -1}), {0, 2, 1, 3});
  const Tensor positions =
      expand_dims(reversed_positions(runs, x) * run_length, -1) + reversed_positions(run_length, x);
  return reshape(ops::take_unchecked(reshape(swapped, {outer, count, -1}), positions, 1), x.shape());
}

Tensor ntt(const Tensor& x, const NttOptions& options) {
  const std::size_t axis = checked_axis("ntt", x, options.axis, 1);
  std::optional<Tensor> shift;
  if (!ops::is_one(options.shift)) shift = checked_shift("ntt", options.shift, x);
  const fft::Dft dft{
      .length = x.shape()[axis], .axis = axis, .is_inverse = options.inverse, .is_bit_reversed = options.bit_reversed};
  if (!options.inverse) return field_dft("ntt", shifted(x, axis, shift, 1), dft);

  const Scalar* number = options.shift.scalar();
  if (number != nullptr && residue(field_of(x.dtype()), core::real_part<core::WideInteger>(*number)) == 0)
    fail<ValueError>("ntt: a transform with the shift 0 has no inverse");
  if (shift) shift = 1 / *shift;
  return shifted(field_dft("ntt", x, dft), axis, shift, inverse_length(x, axis));
}

Tensor low_degree_extension(const Tensor& x, std::int64_t blowup, const ExtensionOptions& options) {
  constexpr std::string_view name = "low_degree_extension";
  const std::size_t axis = checked_axis(name, x, options.axis, blowup);
  const Tensor shift = checked_shift(name, options.shift.value_or(field_of(x.dtype()).generator), x);
  const Tensor unscaled = field_dft(name, x, {.length = x.shape()[axis], .axis = axis, .is_inverse = true});
  return field_dft(name, shifted(unscaled, axis, shift, inverse_length(x, axis)),
                   {.length = x.shape()[axis] * blowup, .axis = axis, .is_bit_reversed = options.bit_reversed});
}

}  // namespace tenure
