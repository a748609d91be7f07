#include <numeric>

#include "base/shape.hpp"
#include "frontend/functions/row.hpp"
#include "tenure/bits.hpp"
#include "tenure/elementwise.hpp"
#include "tenure/manipulation.hpp"

namespace tenure::functions {
namespace {

using AnyArray = Given<"_ArrayLike">;

Shape python_shape(const AnyArray& x) {
  if (const HostArray* array = host_array_of(x.value)) return array->shape;
  return is_weak(x.value) ? Shape() : x.handle().shape();
}

std::int64_t python_ndim(const AnyArray& x) { return std::ssize(python_shape(x)); }

std::int64_t python_size(const AnyArray& x, const Axes& axis) {
  const Shape shape = python_shape(x);
  return element_count(shape, resolve_axes("size", axis, shape.size()));
}

bool python_isscalar(const Given<"object">& x) {
  return x.value.is<Handle>() ? x.value.get<Handle>()->is_scalar() : is_weak(x.value) || x.value.is<std::string>();
}

Handle python_ascontiguousarray(const Handle& x, std::optional<DType> dtype) {
  const bool is_ready = x.is_row_major() && dtype.value_or(x.dtype()) == x.dtype() && !x.shape().empty();
  return is_ready ? x : Handle(contiguous(atleast_1d(astype(x.value(), dtype.value_or(x.dtype())))));
}

Handle python_asfortranarray(const Handle& x, std::optional<DType> dtype) {
  if (x.is_column_major() && dtype.value_or(x.dtype()) == x.dtype() && !x.shape().empty()) return x;
  Tensor value = atleast_1d(astype(x.value(), dtype.value_or(x.dtype())));
  std::vector<std::int64_t> reversed(value.shape().size());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return Handle::in_order(std::move(value), reversed);
}

bool python_isfortran(const Handle& x) { return x.is_column_major() && !x.is_row_major(); }
bool python_may_share_memory(const Written& a, const Written& b) { return a.may_overlap(b); }
bool python_shares_memory(const Written& a, const Written& b) { return a.overlaps(b); }

}  // namespace

Entries layout_entries() {
  return {
      row("shape", python_shape, "x|a", "The extent of each axis."),
      row("ndim", python_ndim, "x|a", "The number of axes."),
      row("size", python_size, "x|a, axis=None", "The number of elements along the axes, by default all."),
      row("isscalar", python_isscalar, "element",
          "Whether it is a number, or a tensor that stands for one of NumPy's scalars."),
      row("contiguous", contiguous, "x, /", "A new tensor with the same values, packed in row-major order."),
      row("ascontiguousarray", python_ascontiguousarray, "x|a, dtype=None",
          "x if it is packed in row-major order, else such a copy."),
      row("asfortranarray", python_asfortranarray, "x|a, dtype=None",
          "x if it is packed in column-major order, else such a copy."),
      row("isfortran", python_isfortran, "x|a",
          "Whether x is packed in column-major order, and not in row-major order."),
      row("may_share_memory", python_may_share_memory, "a, b, /",
          "Whether two tensors are views of one, and their spans overlap."),
      row("shares_memory", python_shares_memory, "a, b, /",
          "Whether two tensors are views of one, and have an element in common."),
      row("packbits", packbits, "x|a, /, axis=None, bitorder='big'",
          "Eight elements in each uint8, one bit for whether each is not zero. By default x is flattened."),
      row("unpackbits", unpackbits, "x|a, /, axis=None, count=None, bitorder='big'",
          "The bits of each uint8 as elements. By default x is flattened."),
  };
}

}  // namespace tenure::functions
