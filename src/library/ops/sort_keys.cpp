#include "library/ops/sort_keys.hpp"

#include "compiler/schedules/sort/sort.hpp"
#include "tenure/elementwise.hpp"

namespace tenure::ops {
namespace {

Bits top_bit(DType key) { return Bits{1} << (bit_width(key) - 1); }
Tensor directed(const Tensor& keys, bool descending) { return descending ? bitwise_invert(keys) : keys; }

}  // namespace

Tensor keys_of(const Tensor& x, bool descending, Zeros zeros) {
  const DType key = key_dtype(x.dtype());
  const Bits sign = top_bit(key);
  if (!is_float(x.dtype())) return directed(is_signed(x.dtype()) ? astype(x, key) ^ sign : astype(x, key), descending);
  const Tensor bits = reinterpreted(x, key);
  const Tensor is_negative = zeros == Zeros::Apart ? bits >= sign : bits > sign;
  return where(isnan(x), highest_bits(key),
               directed(where(is_negative, bitwise_invert(bits), bits | sign), descending));
}

Tensor values_of(const Tensor& keys, DType dtype, bool descending) {
  const Tensor rising = directed(keys, descending);
  if (keys.dtype() == dtype) return rising;
  const Bits sign = top_bit(keys.dtype());
  if (!is_float(dtype)) return astype(is_signed(dtype) ? rising ^ sign : rising, dtype);
  return reinterpreted(where(rising >= sign, rising ^ sign, bitwise_invert(rising)), dtype);
}

Tensor sortable_keys_of(const Tensor& x, bool descending, Zeros zeros) {
  const bool is_own_key = is_integer(x.dtype()) && context_of(x).target().has_vector_loops();
  return is_own_key ? directed(x, descending) : keys_of(x, descending, zeros);
}

Tensor sorted_keys(const Tensor& keys, ir::SortResult result, const std::optional<Tensor>& ranks) {
  const DType dtype = result == ir::SortResult::Positions ? position_dtype(keys.shape()[1]) : keys.dtype();
  return wrap(engine::record({.kind = ir::NodeKind::Composite,
                              .dtype = dtype,
                              .shape = keys.shape(),
                              .composite = std::make_shared<const schedules::Sort>(result)},
                             {node_of(contiguous(keys)), ranks ? node_of(contiguous(*ranks)) : nullptr}));
}

}  // namespace tenure::ops
