// `scatter_add` and `bincount`.
#include "base/error.hpp"
#include "library/ops/operands.hpp"
#include "library/ops/selection.hpp"
#include "library/ops/update.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/field.hpp"
#include "tenure/indexing.hpp"
#include "tenure/joining.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/reduction.hpp"

namespace tenure {
namespace {

/// Devices have atomic additions of 32 and 64 bits.
DType accumulator_dtype(DType dtype) { return itemsize(dtype) >= 4 ? dtype : is_narrow_float(dtype) ? float32 : int32; }

Tensor accumulate(const Tensor& x, const ir::Layout& layout, const Tensor& values, const Tensor& offsets);

/// No device has atomics for field elements, so each 32-bit half of the canonical integers is summed in 64 bits, and
/// reduced afterwards.
Tensor accumulate_in_field(const Tensor& x, const ir::Layout& layout, const Tensor& values, const Tensor& offsets) {
  if (values.size() >> 32 != 0) fail<ValueError>("scatter_add: a field takes fewer than 2^32 updates at once");
  const DType base = part_dtype(x.dtype());
  const Tensor zeros = core::filled("scatter_add", x.shape(), 0, uint64, core::context_of(x));
  const auto total = [&](const Tensor& terms) { return astype(accumulate(zeros, layout, terms, offsets), base); };
  std::vector<Tensor> sums;
  for (int place = 0; place < part_count(x.dtype()); ++place) {
    const Tensor words = astype(coefficients(values).index({ellipsis, place}), uint64);
    constexpr std::uint64_t half = std::uint64_t{1} << 32;
    sums.push_back(itemsize(base) == 4 ? total(words) : total(words & (half - 1)) + total(words >> 32) * half);
  }
  return x + from_coefficients(stack(sums, {.axis = -1}), x.dtype());
}

/// `x` with `values` added where `layout` and `offsets` lead.
Tensor accumulate(const Tensor& x, const ir::Layout& layout, const Tensor& values, const Tensor& offsets) {
  if (is_field(x.dtype())) return accumulate_in_field(x, layout, values, offsets);
  const DType dtype = accumulator_dtype(x.dtype());
  const Tensor start = astype(x, dtype);
  const Tensor terms = astype(values, dtype);
  constexpr std::int64_t copies = 32;
  constexpr int run_bits = 14;
  runtime::Context& context = core::context_of(x);
  // The CPU's scatter schedule keeps private copies itself.
  if (context.target().has_vector_loops() || values.size() < (copies << run_bits) ||
      values.size() / (8 * copies) < x.size())
    return astype(ops::update(start, layout, terms, offsets, ir::Op::Add), x.dtype());

  // This many atomic additions to so few elements would contend. Spread runs of them over several copies of the result,
  // and sum the copies.
  const Tensor copy = bitwise_right_shift(core::iota(values.shape(), context), run_bits) & (copies - 1);
  const Tensor sums = ops::update(core::filled("scatter_add", {copies, x.size()}, 0, dtype, context), layout, terms,
                                  offsets + copy * x.size(), ir::Op::Add);
  return astype(start + reshape(sum(sums, {.axis = 0, .dtype = dtype}), x.shape()), x.dtype());
}

/// Whether `+=` takes the addend: it may be wider than the sum, but not of a higher kind.
bool can_add_to(DType sum, DType addend) {
  if (is_field(sum) || is_field(addend)) return can_cast(addend, sum);
  if (is_complex(addend)) return is_complex(sum);
  return is_float(addend) ? is_inexact(sum) : addend == bool_ || sum != bool_;
}

std::int64_t bin_count(const Tensor& x) {
  if (x.size() == 0) return 0;
  const std::vector<std::int64_t> ends = stack({min(x), max(x)}).to_vector<std::int64_t>();
  if (ends[0] < 0) fail<ValueError>("bincount: the elements must be from 0 to below 2^63, but one is {}", ends[0]);
  check_shape("bincount", {ends[1]});
  return ends[1] + 1;
}

}  // namespace

Tensor scatter_add(const Tensor& x, const Index& indices, const Operand& updates, const ScatterOptions& options) {
  constexpr std::string_view name = "scatter_add";
  const DType given = updates.tensor() != nullptr ? updates.tensor()->dtype() : core::natural_dtype(*updates.scalar());
  if (!can_add_to(x.dtype(), given))
    fail<TypeError>("{}: {} cannot be added to {}; convert one with astype", name, dtype_name(given),
                    dtype_name(x.dtype()));
  const Tensor terms = ops::as_tensor(name, updates, x.dtype(), x);
  const ops::Selection part =
      ops::select(name, x.shape(), ir::packed_layout(x.shape()),
                  ops::index_along(name, indices, options.axis, x.shape().size()), core::context_of(x));
  if (broadcast_shapes(name, terms.shape(), part.shape) != part.shape)
    fail<ValueError>("{}: updates of shape {} cannot be broadcast to shape {}", name, to_string(terms.shape()),
                     to_string(part.shape));
  const Tensor offsets = part.picks.empty() ? core::scalar_tensor(name, 0, int64, core::context_of(x))
                                            : part.aligned(part.picked_offsets());
  // The result usually replaces `x`, so prepare for its buffer to be donated.
  return accumulate(core::wrap(engine::prepare_overwrite(core::node_of(x))), part.layout,
                    broadcast_to(terms, part.shape), offsets);
}

Tensor bincount(const Tensor& x, const BincountOptions& options) {
  constexpr std::string_view name = "bincount";
  ops::refuse_field(name, x);
  if (is_inexact(x.dtype())) fail<TypeError>("{}: not defined for {}", name, dtype_name(x.dtype()));
  if (x.ndim() != 1) fail<ValueError>("{}: needs one axis, but the shape is {}", name, to_string(x.shape()));
  if (options.minlength < 0)
    fail<ValueError>("{}: minlength must not be negative, but it is {}", name, options.minlength);
  if (options.weights && options.weights->shape() != x.shape()) {
    fail<ValueError>("{}: the weights need the shape {}, not {}", name, to_string(x.shape()),
                     to_string(options.weights->shape()));
  }
  const Tensor terms =
      options.weights ? ops::as_tensor(name, *options.weights, float64, x) : ones_like(x, {.dtype = int64});
  const Tensor bins = astype(ops::materialized(name, x), int64);
  const Shape shape = {std::max(bin_count(bins), options.minlength)};
  return accumulate(core::filled(name, shape, 0, terms.dtype(), core::context_of(x)), {}, terms, bins);
}

}  // namespace tenure
