#include "tenure/searching.hpp"

#include <bit>

#include "base/error.hpp"
#include "compiler/schedules/launch.hpp"
#include "library/ops/axis.hpp"
#include "library/ops/operands.hpp"
#include "library/ops/update.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/evaluation.hpp"
#include "tenure/indexing.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/reduction.hpp"
#include "tenure/sorting.hpp"

namespace tenure {
namespace {

/// Up to this many, comparing with every candidate costs less than sorting and searching them: for 20 `float64` on the
/// CPU, under half.
constexpr std::int64_t few_candidates = 64;

/// Whether `a` goes strictly before `b` in sorted order, where NaN is last.
Tensor precedes(const Tensor& a, const Tensor& b) {
  const DType dtype = result_type(a.dtype(), b.dtype());
  if (!is_inexact(a.dtype()) && !is_inexact(b.dtype())) return a < b;
  if (!is_complex(dtype)) return ~(a >= b) & (a == a);
  const auto nan_class = [](const Tensor& z) { return where(isnan(real(z)), 2, 0) + isnan(imag(z)); };
  const Tensor first = nan_class(a);
  const Tensor second = nan_class(b);
  const Tensor by_parts = (real(a) < real(b)) | (~(real(a) > real(b)) & (imag(a) < imag(b)));
  return where(first == second, by_parts, first < second);
}

/// A binary search whose steps are the same for every needle, so that they fuse. `sorted` is packed and not empty.
Tensor insertion_points(const Tensor& sorted, const Tensor& needles, bool after_equals) {
  const auto is_passed = [&](const Tensor& places) {
    const Tensor values = ops::take_unchecked(sorted, places, 0);
    return after_equals ? ~precedes(needles, values) : precedes(values, needles);
  };
  // The answer is within `length` of `first`.
  Tensor first = zeros_like(needles, {.dtype = int64});
  for (std::int64_t length = sorted.size(); length > 1; length -= length / 2) {
    const Tensor middle = first + length / 2;
    first = where(is_passed(middle), middle, first);
  }
  return first + is_passed(first);
}

/// Converts an operand to a tensor. A number takes the dtype of `beside` by weak promotion, unless it does not fit that
/// dtype.
Tensor comparable(std::string_view name, const Operand& operand, const Tensor& beside) {
  if (operand.tensor() != nullptr) return ops::as_tensor(name, operand, operand.tensor()->dtype(), beside);
  const DType weak = core::promote(operand, beside);
  const Scalar& number = *operand.scalar();
  return ops::as_tensor(name, operand, core::fits(number, weak) ? weak : core::natural_dtype(number), beside);
}

Tensor in_order(const Tensor& haystack, const std::optional<Tensor>& sorter) {
  if (!sorter) return haystack;
  core::check_same_device("searchsorted", haystack, *sorter);
  if (!is_integer(sorter->dtype())) {
    fail<TypeError>("searchsorted: the sorter must hold integers, not {}", dtype_name(sorter->dtype()));
  }
  if (sorter->shape() != haystack.shape()) {
    fail<ValueError>("searchsorted: the sorter has shape {}, but the haystack {}", to_string(sorter->shape()),
                     to_string(haystack.shape()));
  }
  return take(haystack, *sorter);
}

/// A table of integers may have this many entries, of one byte, for each element and candidate. Looking 10^7 elements
/// up in it takes 12 ms, and searching a million candidates for them 480.
constexpr std::uint64_t max_table_entries_per_value = 8;
/// With fewer values in all, a search takes well under a millisecond, and stays lazy.
constexpr std::int64_t min_values_for_table = 1 << 15;

/// Looks integers up in a table that covers the candidates' range, if that is small. The range must be read first, so
/// this is only for a device on which a read waits for no other work.
std::optional<Tensor> is_among_by_table(const Tensor& elements, const Tensor& candidates) {
  runtime::Context& context = core::context_of(elements);
  const DType dtype = result_type(elements.dtype(), candidates.dtype());
  const std::int64_t value_count = elements.size() + candidates.size();
  if (!is_integer(dtype) || value_count < min_values_for_table || !context.properties().is_host ||
      !context.properties().holds_values || core::node_of(candidates)->is_streamed())
    return std::nullopt;
  const Tensor given = core::snapshot_if_shared(astype(candidates, dtype));
  const Tensor least = min(given);
  const Tensor widest = astype(max(given), uint64) - astype(least, uint64);
  eval({least, widest});
  const auto span = widest.item<std::uint64_t>();
  if (span / max_table_entries_per_value > static_cast<std::uint64_t>(value_count)) return std::nullopt;
  // The last entry stands for all that is out of range. Similar spans get one size, and so share a program.
  const auto size = static_cast<std::int64_t>(std::bit_ceil(span + 2));
  const auto entry_of = [&](const Tensor& x) {
    return astype(minimum(astype(astype(x, dtype), uint64) - astype(least, uint64), size - 1), int64);
  };
  const Tensor table = ops::update(core::filled("isin", {size}, 0, bool_, context), {},
                                   core::filled("isin", given.shape(), 1, bool_, context), entry_of(given));
  return ops::take_unchecked(table, entry_of(elements), 0);
}

/// A reduction of few enough candidates is nested in the loop over the elements, which then fill the vectors.
Tensor is_among_few(const Tensor& elements, const Tensor& candidates) {
  const std::int64_t runs = std::max<std::int64_t>(ceil_div(candidates.size(), schedules::max_short_row), 1);
  const std::int64_t at_once = ceil_div(candidates.size(), runs);
  const auto is_among_run = [&](std::int64_t first) {
    return any(expand_dims(elements, 1) == candidates[slice(first, first + at_once)], {.axis = 1});
  };
  Tensor found = is_among_run(0);
  for (std::int64_t first = at_once; first < candidates.size(); first += at_once)
    found = found | is_among_run(std::min(first, candidates.size() - at_once));
  return found;
}

/// Both have one axis.
Tensor is_among(const Tensor& elements, const Tensor& candidates) {
  const bool has_no_order = is_field(elements.dtype()) || is_field(candidates.dtype());
  if (has_no_order) return any(expand_dims(elements, 1) == candidates, {.axis = 1});
  if (candidates.size() <= few_candidates) return is_among_few(elements, candidates);
  if (const std::optional<Tensor> found = is_among_by_table(elements, candidates)) return *found;
  const Tensor sorted = sort(candidates);
  const Tensor places = minimum(insertion_points(sorted, elements, false), sorted.size() - 1);
  return ops::take_unchecked(sorted, places, 0) == elements;
}

}  // namespace

Tensor searchsorted(const Tensor& haystack, const Operand& needles, const SearchOptions& options) {
  if (options.side != "left" && options.side != "right") {
    fail<ValueError>("searchsorted: side must be 'left' or 'right', not '{}'", options.side);
  }
  if (haystack.ndim() != 1) {
    fail<ValueError>("searchsorted: the haystack needs one axis, but its shape is {}", to_string(haystack.shape()));
  }
  ops::refuse_field("searchsorted", haystack);
  const Tensor wanted = comparable("searchsorted", needles, haystack);
  const Tensor sorted = in_order(haystack, options.sorter);
  if (sorted.size() == 0) return zeros_like(wanted, {.dtype = int64});
  return insertion_points(contiguous(sorted), wanted, options.side == "right");
}

Tensor isin(const Operand& elements, const Operand& candidates, const IsinOptions& options) {
  const Tensor& beside = ops::tensor_among("isin", elements, candidates);
  const Tensor wanted = comparable("isin", elements, beside);
  const Tensor found = is_among(ops::flattened(wanted), ops::flattened(comparable("isin", candidates, beside)));
  return reshape(options.invert ? ~found : found, wanted.shape());
}

}  // namespace tenure
