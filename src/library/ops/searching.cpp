#include "tenure/searching.hpp"

#include "base/error.hpp"
#include "library/ops/axis.hpp"
#include "library/ops/operands.hpp"
#include "library/ops/update.hpp"
#include "tenure/creation.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/indexing.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/reduction.hpp"
#include "tenure/sorting.hpp"

namespace tenure {
namespace {

/// Up to this many, comparing with every candidate costs less than sorting them.
constexpr std::int64_t few_candidates = 16;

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

/// Both have one axis.
Tensor is_among(const Tensor& elements, const Tensor& candidates) {
  const bool has_no_order = is_field(elements.dtype()) || is_field(candidates.dtype());
  if (candidates.size() <= few_candidates || has_no_order)
    return any(expand_dims(elements, 1) == candidates, {.axis = 1});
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
