// Reading and writing by conditions, choices and flat positions.

#include "base/error.hpp"
#include "base/escape.hpp"
#include "library/ops/axis.hpp"
#include "library/ops/nonzero.hpp"
#include "library/ops/operands.hpp"
#include "library/ops/selection.hpp"
#include "library/ops/support.hpp"
#include "library/ops/update.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/indexing.hpp"
#include "tenure/joining.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/reduction.hpp"

namespace tenure {
namespace {

enum class Negatives : std::uint8_t { CountFromTheEnd, AreOutOfRange };

/// Indices as `int64` from 0 to below `extent`, by one of NumPy's modes.
Tensor within_extent(std::string_view name, const Tensor& indices, std::int64_t extent, const std::string& mode,
                     Negatives negatives) {
  if (!is_integer(indices.dtype()) && indices.dtype() != bool_ && indices.size() > 0)
    fail<TypeError>("{}: the indices must be integers, not {}", name, dtype_name(indices.dtype()));
  const Tensor wide = astype(indices, int64);
  if (mode != "raise" && mode != "wrap" && mode != "clip")
    fail<ValueError>("{}: the mode must be 'raise', 'wrap' or 'clip', not {}", name, in_quotes(mode));
  if (mode == "wrap" && extent > 0) return wide % extent;
  if (mode == "clip" && extent > 0) return clip(wide, {0, extent - 1});
  if (negatives == Negatives::CountFromTheEnd) return ops::checked_positions(name, wide, extent, 0);
  // NumPy makes these a ValueError, which only the call itself can raise.
  if (any((wide < 0) | (wide >= extent)).item<bool>())
    fail<ValueError>("{}: an index is out of bounds for the extent {}", name, extent);
  return wide;
}

/// The dtype of several operands together. Numbers are weak.
DType common_dtype(const std::vector<Operand>& operands) {
  DType dtype = bool_;
  for (const Operand& operand : operands) {
    if (operand.tensor() != nullptr) dtype = result_type(dtype, operand.tensor()->dtype());
  }
  for (const Operand& operand : operands) {
    if (operand.scalar() != nullptr) dtype = result_type_with_weak(dtype, core::natural_dtype(*operand.scalar()));
  }
  return dtype;
}

Tensor mask_for(std::string_view name, const Tensor& x, const Tensor& mask) {
  if (mask.size() != x.size())
    fail<ValueError>("{}: the mask has {} elements, but the tensor {}", name, mask.size(), x.size());
  return reshape(ops::as_tensor(name, mask, bool_, x), x.shape());
}

}  // namespace

Tensor flatnonzero(const Tensor& x) { return ops::flat_nonzero(x); }

Tensor argwhere(const Tensor& x) {
  if (x.ndim() == 0) return argwhere(reshape(x, {1})).index({slice(), slice(0, 0)});
  return stack(nonzero(x), {.axis = 1});
}

Tensor compress(const Tensor& condition, const Tensor& x, const TakeOptions& options) {
  ops::require_rank("compress", condition, 1);
  return take(x, flatnonzero(condition), options);
}

Tensor extract(const Tensor& condition, const Tensor& x) { return take(x, flatnonzero(condition)); }

Tensor choose(const Tensor& indices, const std::vector<Operand>& choices, const OutOfRangeOptions& options) {
  if (choices.empty()) fail<ValueError>("choose: needs at least one choice");
  const Tensor chosen = within_extent("choose", indices, std::ssize(choices), options.mode, Negatives::AreOutOfRange);
  const DType dtype = common_dtype(choices);
  Tensor result = zeros_like(chosen, {.dtype = dtype});
  for (std::size_t number = 0; number < choices.size(); ++number)
    result = where(chosen == number, ops::as_tensor("choose", choices[number], dtype, indices), result);
  return result;
}

Tensor select(const std::vector<Tensor>& conditions, const std::vector<Operand>& choices, const Operand& otherwise) {
  if (conditions.empty() || conditions.size() != choices.size())
    fail<ValueError>("select: needs a choice for each condition, and at least one, but has {} for {}", choices.size(),
                     conditions.size());
  std::vector<Operand> values = choices;
  values.push_back(otherwise);
  const DType dtype = common_dtype(values);
  Tensor result = ops::as_tensor("select", otherwise, dtype, conditions[0]);
  for (std::size_t number = conditions.size(); number-- > 0;) {
    if (conditions[number].dtype() != bool_)
      fail<TypeError>("select: a condition must be bool, not {}", dtype_name(conditions[number].dtype()));
    result = where(conditions[number], ops::as_tensor("select", choices[number], dtype, result), result);
  }
  return result;
}

std::vector<Tensor> unravel_index(const Tensor& positions, const Shape& shape) {
  check_shape("unravel_index", shape);
  return ops::unravel(
      within_extent("unravel_index", positions, element_count(shape), "raise", Negatives::AreOutOfRange), shape);
}

Tensor ravel_multi_index(const std::vector<Tensor>& coordinates, const Shape& shape, const OutOfRangeOptions& options) {
  constexpr std::string_view name = "ravel_multi_index";
  check_shape(name, shape);
  if (coordinates.empty() || coordinates.size() != shape.size())
    fail<ValueError>("{}: there are {} coordinates for shape {}", name, coordinates.size(), to_string(shape));
  Tensor positions = asarray(0, {.device = coordinates[0].device()});
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    positions = positions * shape[axis] +
                within_extent(name, coordinates[axis], shape[axis], options.mode, Negatives::AreOutOfRange);
  return positions;
}

void put(Tensor& x, const Tensor& positions, const Tensor& values, const OutOfRangeOptions& options) {
  const Tensor places =
      ops::flattened(within_extent("put", positions, x.size(), options.mode, Negatives::CountFromTheEnd));
  if (values.size() == 0) return;
  Tensor flat = ops::flattened(x);
  flat.set(places, resize(values, places.shape()));
  x = reshape(flat, x.shape());
}

void put_along_axis(Tensor& x, const Tensor& indices, const Tensor& values, std::int64_t axis) {
  const std::size_t rank = x.shape().size();
  const std::size_t along = resolve_axis("put_along_axis", axis, rank);
  ops::require_rank("put_along_axis", indices, x.ndim());
  if (!is_integer(indices.dtype()))
    fail<IndexError>("put_along_axis: the indices must be integers, not {}", dtype_name(indices.dtype()));
  std::vector<Index> entries;
  entries.reserve(rank);
  for (std::size_t at = 0; at < rank; ++at)
    entries.emplace_back(at == along ? indices : ops::along_axis_of_rank(ops::count_up(x.shape()[at], x), at, rank));
  x.set(entries, values);
}

void putmask(Tensor& x, const Tensor& mask, const Tensor& values) {
  const Tensor chosen = mask_for("putmask", x, mask);
  if (values.size() > 0) x = where(chosen, resize(astype(values, x.dtype()), x.shape()), x);
}

void place(Tensor& x, const Tensor& mask, const Tensor& values) {
  const Tensor chosen = mask_for("place", x, mask);
  if (values.size() == 0) {
    if (any(chosen).item<bool>()) fail<ValueError>("place: there are no values to insert");
    return;
  }
  const Tensor turn = reshape((cumsum(chosen) - 1) % values.size(), x.shape());
  x = where(chosen, ops::take_unchecked(ops::flattened(astype(values, x.dtype())), turn, 0), x);
}

void copyto(Tensor& x, const Operand& source, const std::optional<Tensor>& mask) {
  Tensor copied = x;
  copied.set(ellipsis, source);
  x = mask ? where(broadcast_to(*mask, x.shape()), copied, x) : copied;
}

}  // namespace tenure
