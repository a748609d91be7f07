#include "library/ops/order_statistics.hpp"

#include <algorithm>
#include <bit>

#include "library/ops/sort_keys.hpp"
#include "library/ops/update.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/reduction.hpp"
#include "tenure/sorting.hpp"

namespace tenure::ops {
namespace {

/// A partial sort looks for each rank in each of its cells. For one rank in 256 `float64` it takes 6.8 ns a key, and a
/// full sort 8.7.
constexpr std::int64_t min_keys_per_rank = 256;
constexpr std::int64_t max_partial_sort_ranks = 64;

/// Each rank reads the keys once for each digit. On an H200, one rank of 2^26 `float32` takes two thirds of the time of
/// a sort, and three ranks as long. Rows of 2^16 are sorted faster; at 2^20 either takes under 0.4 ms, and on lavapipe
/// selection is over three times as fast.
constexpr std::int64_t max_histogram_ranks = 2;
constexpr std::int64_t min_histogram_row = 1 << 20;
constexpr int digit_bits = 11;
/// Atomic additions to one counter contend, so runs of keys take turns among copies of the histogram, as in
/// scatter.cpp. The copies together have at most one counter for every `keys_per_counter` keys.
constexpr std::int64_t max_histogram_copies = 64;
constexpr std::int64_t keys_per_counter = 16;
constexpr int histogram_run_bits = 10;

/// How often each digit occurs along the last of three axes. `is_counted` may be absent, or else has all three.
Tensor digit_histograms(const Tensor& digits, std::int64_t digit_count, const std::optional<Tensor>& is_counted) {
  runtime::Context& context = context_of(digits);
  const Shape& shape = is_counted ? is_counted->shape() : digits.shape();
  const DType dtype = position_dtype(shape[2]);
  const auto room = static_cast<std::uint64_t>(shape[2] / keys_per_counter / digit_count);
  const auto copies =
      std::clamp<std::int64_t>(static_cast<std::int64_t>(std::bit_floor(room)), 1, max_histogram_copies);
  const Tensor copy = bitwise_right_shift(iota({shape[2]}, context), histogram_run_bits) & (copies - 1);
  const Tensor offsets = (iota({shape[0], shape[1], 1}, context) * copies + copy) * digit_count + astype(digits, int64);
  const Tensor counts = update(filled("partition", {shape[0], shape[1], copies, digit_count}, 0, dtype, context), {},
                               filled("partition", shape, 1, dtype, context),
                               is_counted ? where(*is_counted, offsets, skipped) : offsets, ir::Op::Add);
  return sum(counts, {.axis = 2, .dtype = dtype});
}

/// A gather needs all of its source at once, so in a streamed graph a reduction picks the elements.
Tensor reduced_at_ranks(const Tensor& sorted, const Tensor& ranks) {
  if (is_complex(sorted.dtype()))
    return complex_from_parts(reduced_at_ranks(real(sorted), ranks), reduced_at_ranks(imag(sorted), ranks));
  const Tensor is_wanted = iota({sorted.shape()[1]}, context_of(sorted)) == expand_dims(ranks, 2);
  const Tensor keys = expand_dims(keys_of(sorted, false, Zeros::Apart), 1);
  return values_of(max(where(is_wanted, keys, 0), {.axis = 2}), sorted.dtype(), false);
}

/// Rows of values or keys, which have their order statistics at `ranks`.
Tensor arranged_for_ranks(const Tensor& rows, const Tensor& ranks, RankMethod method) {
  if (method == RankMethod::Sort) return sort(rows);
  return sorted_keys(sortable_keys_of(rows, false, Zeros::Apart), ir::SortResult::Keys, ranks);
}

Tensor taken_at_ranks(const Tensor& arranged, const Tensor& ranks, DType dtype) {
  if (node_of(arranged)->is_streamed()) return reduced_at_ranks(arranged, ranks);
  const Tensor taken = take_along_unchecked(arranged, ranks, 1);
  return taken.dtype() == dtype ? taken : values_of(taken, dtype, false);
}

RankMethod method_with_ranks(const Tensor& rows, const Tensor& ranks) {
  return node_of(ranks)->is_streamed() ? RankMethod::Sort : rank_method_for(rows, ranks.shape()[1]);
}

}  // namespace

RankMethod rank_method_for(const Tensor& rows, std::int64_t rank_count) {
  const std::int64_t length = rows.shape()[1];
  if (is_complex(rows.dtype()) || node_of(rows)->is_streamed() || rank_count == 0 ||
      rows.size() <= ir::max_small_elements)
    return RankMethod::Sort;
  if (context_of(rows).target().has_vector_loops()) {
    const bool has_few_ranks = rank_count <= std::min(length / min_keys_per_rank, max_partial_sort_ranks);
    return has_few_ranks ? RankMethod::PartialSort : RankMethod::Sort;
  }
  return length >= min_histogram_row && rank_count <= max_histogram_ranks ? RankMethod::Histograms : RankMethod::Sort;
}

// Each pass finds one more digit of the wanted keys, from a histogram of the keys that share the digits before it.
Tensor keys_by_histograms(const Tensor& keys, const Tensor& ranks) {
  const DType key = keys.dtype();
  const DType count = position_dtype(keys.shape()[1]);
  const Tensor all_keys = expand_dims(keys, 1);
  // The digits that are known, and the rank among the keys that start with them.
  std::optional<Tensor> prefix;
  Tensor rank = expand_dims(astype(ranks, count), 2);
  for (int unknown_bits = bit_width(key); unknown_bits > 0; unknown_bits -= digit_bits) {
    const int bits = std::min(digit_bits, unknown_bits);
    const std::int64_t digit_count = std::int64_t{1} << bits;
    const Tensor counts =
        digit_histograms(bitwise_right_shift(all_keys, unknown_bits - bits) & (digit_count - 1), digit_count,
                         prefix ? std::optional(bitwise_right_shift(all_keys, unknown_bits) == *prefix) : std::nullopt);
    const Tensor is_passed = cumulative_sum(counts, {.axis = 2, .dtype = count}) <= rank;
    const SumOptions over_digits{.axis = 2, .dtype = count, .keepdims = true};
    const Tensor digit = astype(sum(is_passed, over_digits), key);
    rank = rank - sum(where(is_passed, counts, 0), over_digits);
    prefix = prefix ? bitwise_left_shift(*prefix, bits) | digit : digit;
  }
  return reshape(*prefix, {keys.shape()[0], ranks.shape()[1]});
}

Tensor order_statistics(const Tensor& rows, const Tensor& ranks) {
  const RankMethod method = method_with_ranks(rows, ranks);
  if (method == RankMethod::Histograms)
    return values_of(keys_by_histograms(keys_of(rows, false, Zeros::Apart), ranks), rows.dtype(), false);
  return taken_at_ranks(arranged_for_ranks(rows, ranks, method), ranks, rows.dtype());
}

std::pair<Tensor, Tensor> order_statistic_pairs(const Tensor& rows, const Tensor& ranks) {
  const DType dtype = rows.dtype();
  const Tensor next_ranks = minimum(ranks + 1, rows.shape()[1] - 1);
  const RankMethod method = method_with_ranks(rows, ranks);
  if (method != RankMethod::Histograms) {
    const Tensor is_next = iota({2}, context_of(ranks)) == 1;
    const Tensor both = where(is_next, expand_dims(next_ranks, 2), expand_dims(ranks, 2));
    const Tensor arranged = arranged_for_ranks(rows, reshape(both, {ranks.shape()[0], 2 * ranks.shape()[1]}), method);
    return {taken_at_ranks(arranged, ranks, dtype), taken_at_ranks(arranged, next_ranks, dtype)};
  }
  // The next key is the same one if that is repeated often enough, and otherwise the least of the greater ones.
  const Tensor keys = keys_of(rows, false, Zeros::Apart);
  const Tensor found = keys_by_histograms(keys, ranks);
  const Tensor all_keys = expand_dims(keys, 1);
  const Tensor is_passed = all_keys <= expand_dims(found, 2);
  const Tensor passed = sum(is_passed, {.axis = 2, .dtype = position_dtype(rows.shape()[1])});
  const Tensor least_greater = min(where(is_passed, highest_bits(keys.dtype()), all_keys), {.axis = 2});
  return {values_of(found, dtype, false), values_of(where(passed > next_ranks, found, least_greater), dtype, false)};
}

}  // namespace tenure::ops
