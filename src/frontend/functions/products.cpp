#include "frontend/functions/row.hpp"
#include "tenure/matmul.hpp"

namespace tenure::functions {
namespace {

Tensor python_tensordot(const Tensor& a, const Tensor& b, const Given<"SupportsIndex | tuple[_Axes, _Axes]">& given) {
  const Value axes = to_lists(given.value);
  const auto* pair = axes.get<Sequence>();
  if (pair == nullptr) return tensordot(a, b, to_integer(given.value, given.name));
  if (pair->items().size() != 2) reject(given.value, given.name, "a count or a pair of lists of axes");
  return tensordot(a, b, to_integers(pair->items()[0], given.name), to_integers(pair->items()[1], given.name));
}

}  // namespace

Entries product_entries() {
  return {
      row("matmul", matmul, "x1, x2, /, *, dtype=None",
          "x1 @ x2: the product of vectors, matrices, or batches of matrices that broadcast."),
      row("tensordot", python_tensordot, "x1, x2, /, *, axes=2;",
          "The sum of products over the last so many axes of x1 and the first of x2, or over two lists of axes."),
      row("vecdot", vecdot, "x1, x2, /, *, axis=-1", "sum(conj(x1) * x2) along one axis. The others broadcast."),
      row("dot", dot, "x|a, other|b, /",
          "The sum of products over the last axis of x and the last but one of the other."),
      row("outer", outer, "a, b", "The matrix of all products of an element of a and one of b."),
  };
}

}  // namespace tenure::functions
