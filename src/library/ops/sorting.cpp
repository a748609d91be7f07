// Every dtype is sorted as integer keys, along the rows of a matrix.
#include "tenure/sorting.hpp"

#include <bit>
#include <cmath>

#include "base/error.hpp"
#include "compiler/schedules/contraction/tiling.hpp"
#include "compiler/schedules/launch.hpp"
#include "compiler/schedules/sort/network_sort.hpp"
#include "library/ops/sort_keys.hpp"
#include "library/ops/update.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/evaluation.hpp"
#include "tenure/joining.hpp"
#include "tenure/manipulation.hpp"
#include "tenure/reduction.hpp"

namespace tenure {
namespace {

using core::context_of;
using core::iota;
using ops::key_dtype;
using ops::keys_of;
using ops::reinterpreted;
using ops::Rows;
using ops::values_of;
using ops::Zeros;

/// On the CPU, counting takes 15 ns for each `float64` in a row of this length, and grows with it. A sort takes
/// about 12.
constexpr std::int64_t max_counted_row = 32;

bool is_short(std::int64_t length, const runtime::Context& context) {
  return length <= (context.target().has_groups() ? schedules::max_short_row : max_counted_row);
}

/// In a short row, each element finds its place by counting those that go before it.
Tensor order_by_counting(const Tensor& keys) {
  runtime::Context& context = context_of(keys);
  const std::int64_t length = keys.shape()[1];
  const Tensor own = expand_dims(keys, 2);
  const Tensor other = expand_dims(keys, 1);
  const Tensor is_earlier = astype(iota({length}, context), int32) < astype(iota({length, 1}, context), int32);
  const Tensor places = sum((other < own) | ((other == own) & is_earlier), {.axis = 2, .dtype = int32});
  return ops::update(ops::uninitialised(keys.shape(), int64, context), {{length, 0}},
                     broadcast_to(iota({length}, context), keys.shape()), astype(places, int64));
}

/// For each row, the positions that sort it, as `int64`.
Tensor order_of(const Tensor& keys) {
  runtime::Context& context = context_of(keys);
  const std::int64_t length = keys.shape()[1];
  if (length <= 1) return core::filled("sort", keys.shape(), 0, int64, context);
  constexpr int position_bits = 32;
  if (length > 8 && length >> position_bits == 0 && bit_width(keys.dtype()) <= 64 - position_bits &&
      schedules::suits_network(uint64, length, context.target())) {
    // A sorting network moves only keys, so pack each position into its key's low bits, where it also breaks ties.
    const DType wide = is_signed(keys.dtype()) ? int64 : uint64;
    const Tensor pairs = bitwise_left_shift(astype(keys, wide), position_bits) | astype(iota({length}, context), wide);
    return astype(astype(ops::sorted_keys(pairs, ir::SortResult::Keys), uint32), int64);
  }
  return is_short(length, context) ? order_by_counting(keys)
                                   : astype(ops::sorted_keys(keys, ir::SortResult::Positions), int64);
}

Tensor order_of_values(const Tensor& rows, bool descending) {
  if (!is_complex(rows.dtype())) return order_of(ops::sortable_keys_of(rows, descending));
  // One stable sort for each criterion, the least significant first. As in NumPy, whether either part is NaN matters
  // more than the other part's value.
  const Tensor nans = astype(isnan(real(rows)), uint8) * 2 + astype(isnan(imag(rows)), uint8);
  Tensor order = order_of(keys_of(imag(rows), descending));
  for (const Tensor& keys : {keys_of(real(rows), descending), nans})
    order = ops::take_along_unchecked(order, order_of(ops::take_along_unchecked(keys, order, 1)), 1);
  return order;
}

Tensor first_columns(const Tensor& matrix, std::int64_t count) { return matrix.index({slice(), slice(0, count)}); }

/// The first `k` positions of `order_of_values`. They must lie in the `k` blocks with the best extreme elements, or in
/// the remainder after the last block. So one pass over the rows leaves little to sort.
Tensor first_in_order(const Tensor& rows, std::int64_t k, bool descending) {
  const std::int64_t count = rows.shape()[0];
  const std::int64_t length = rows.shape()[1];
  const auto block = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(std::sqrt(length / k))));
  if (block < 4) return first_columns(order_of_values(rows, descending), k);

  runtime::Context& context = context_of(rows);
  const std::int64_t blocks = length / block;
  const Tensor in_blocks = reshape(first_columns(rows, blocks * block), {count, blocks, block});
  const Tensor best = first_columns(order_of(min(keys_of(in_blocks, descending), {.axis = 2})), k);
  // In rising order, so that ties still go to the lowest position.
  const Tensor chosen =
      ops::take_along_unchecked(best, order_of(astype(best, unsigned_like(ops::position_dtype(blocks)))), 1);
  const Tensor rest = iota({length - blocks * block}, context) + blocks * block;
  const Tensor candidates =
      concat({reshape(expand_dims(chosen, 2) * block + iota({block}, context), {count, k * block}),
              broadcast_to(rest, {count, rest.size()})},
             {.axis = 1});
  const Tensor order = order_of_values(ops::take_along_unchecked(rows, candidates, 1), descending);
  return ops::take_along_unchecked(candidates, first_columns(order, k), 1);
}

bool is_streamed(const Tensor& x) { return core::node_of(x)->is_streamed(); }

/// For a streamed matrix: defers `function`, which streaming later applies to a few whole rows at a time.
template <class Function>
Tensor by_rows(std::string_view name, const Tensor& matrix, DType dtype, Function function) {
  const auto apply = [function](const graph::NodePtr& rows, std::int64_t /*first_column*/) {
    return core::node_of(function(core::wrap(rows)));
  };
  return core::wrap(engine::record_rows({name, apply}, core::node_of(matrix), dtype, matrix.shape()[1]));
}

/// The best entries of each row. In a streamed graph they are one tensor: the values' bits, then the positions.
struct Best {
  static Best in(const Tensor& rows, std::int64_t k, bool largest) {
    const Tensor positions = first_in_order(rows, std::min(k, rows.shape()[1]), largest);
    return {ops::take_along_unchecked(rows, positions, 1), positions};
  }

  static Best unpacked(const Tensor& packed, DType dtype) {
    const std::int64_t k = packed.shape()[1] / 2;
    const Tensor bits = first_columns(packed, k);
    return {is_float(dtype) ? reinterpreted(astype(bits, key_dtype(dtype)), dtype) : astype(bits, dtype),
            astype(packed.index({slice(), slice(k, 2 * k)}), int64)};
  }

  graph::NodePtr packed() const {
    const Tensor bits = is_float(values.dtype()) ? reinterpreted(values, key_dtype(values.dtype())) : values;
    return core::node_of(concat({astype(bits, uint64), astype(positions, uint64)}, {.axis = 1}));
  }

  Tensor values;
  Tensor positions;
};

/// For a pending product that is too large to store: evaluates the best entries a block of rows at a time.
std::optional<Best> best_in_blocks(const Tensor& matrix, std::int64_t k, bool largest) {
  const graph::NodePtr& base = graph::base_of(core::node_of(matrix));
  const runtime::Context& context = base->context;
  const std::int64_t depth = base->patterns.large_product_depth();
  const std::int64_t count = matrix.shape()[0];
  // A product that is at most twice as large as an operand may as well be stored.
  if (depth == 0 || std::min(count, matrix.shape()[1]) <= 2 * depth || base->is_evaluated ||
      !context.properties().runs_kernels)
    return std::nullopt;
  const auto row_bytes = static_cast<std::int64_t>(byte_size({matrix.shape()[1]}, matrix.dtype()));
  const std::int64_t block = schedules::lines_in_block(count, row_bytes, depth, context.target());
  if (count < 2 * block) return std::nullopt;
  const engine::PartialEvaluation partial(base->size);
  std::vector<Tensor> values;
  std::vector<Tensor> positions;
  for (std::int64_t first = 0; first < count; first += block) {
    const Tensor rows =
        core::wrap(engine::record_copy(core::node_of(matrix.index({slice(first, std::min(first + block, count))}))));
    eval(rows);
    const Best best = Best::in(rows, k, largest);
    eval({best.values, best.positions});
    values.push_back(best.values);
    positions.push_back(best.positions);
  }
  return Best{concat(values), concat(positions)};
}

Best streamed_best(const Tensor& matrix, std::int64_t k, bool largest) {
  const DType dtype = matrix.dtype();
  const auto apply = [=](const graph::NodePtr& rows, std::int64_t first_column) {
    const Best best = Best::in(core::wrap(rows), k, largest);
    return Best{best.values, best.positions + first_column}.packed();
  };
  const auto merge = [=](const graph::NodePtr& earlier, const graph::NodePtr& later) {
    const Best a = Best::unpacked(core::wrap(earlier), dtype);
    const Best b = Best::unpacked(core::wrap(later), dtype);
    const Best best = Best::in(concat({a.values, b.values}, {.axis = 1}), k, largest);
    return Best{best.values,
                ops::take_along_unchecked(concat({a.positions, b.positions}, {.axis = 1}), best.positions, 1)}
        .packed();
  };
  return Best::unpacked(core::wrap(engine::record_rows({"topk", apply, merge}, core::node_of(matrix), uint64, 2 * k)),
                        dtype);
}

}  // namespace

Tensor argsort(const Tensor& x, const SortOptions& options) {
  ops::refuse_field("argsort", x);
  const Rows rows("argsort", x.shape(), options.axis);
  const auto order = [descending = options.descending](const Tensor& matrix) {
    return order_of_values(matrix, descending);
  };
  return rows.restored(is_streamed(x) ? by_rows("argsort", rows.of(x), int64, order) : order(rows.of(x)));
}

Tensor sort(const Tensor& x, const SortOptions& options) {
  ops::refuse_field("sort", x);
  const Rows rows("sort", x.shape(), options.axis);
  if (is_streamed(x)) {
    const auto sort_rows = [descending = options.descending](const Tensor& matrix) {
      return sort(matrix, {.descending = descending});
    };
    return rows.restored(by_rows("sort", rows.of(x), x.dtype(), sort_rows));
  }
  const bool has_network = rows.length() > 1 && context_of(x).target().has_vector_loops();
  if (is_complex(x.dtype()) || (is_short(rows.length(), context_of(x)) && !has_network))
    return ops::take_along_unchecked(x, argsort(x, options), rows.axis());
  // The keys hold the values, so no positions need to move with them.
  const Tensor keys = ops::sorted_keys(ops::sortable_keys_of(rows.of(x), options.descending, Zeros::Apart),
                                       is_float(x.dtype()) ? ir::SortResult::FloatKeys : ir::SortResult::Keys);
  return rows.restored(values_of(keys, x.dtype(), options.descending));
}

TopkResult topk(const Tensor& x, std::int64_t k, const TopkOptions& options) {
  if (is_complex(x.dtype())) fail<TypeError>("topk: not defined for {}", dtype_name(x.dtype()));
  ops::refuse_field("topk", x);
  const Rows rows("topk", x.shape(), options.axis);
  if (k < 0 || k > rows.length()) fail<ValueError>("topk: k must be from 0 to {}, but it is {}", rows.length(), k);
  const Tensor matrix = rows.of(x);
  if (k > 0) {
    const std::optional<Best> best =
        is_streamed(x) ? streamed_best(matrix, k, options.largest) : best_in_blocks(matrix, k, options.largest);
    if (best) return {rows.restored(best->values), rows.restored(best->positions)};
  }
  const Tensor indices =
      rows.restored(k == 0 ? iota({matrix.shape()[0], 0}, context_of(x)) : first_in_order(matrix, k, options.largest));
  return {ops::take_along_unchecked(x, indices, rows.axis()), indices};
}

}  // namespace tenure
