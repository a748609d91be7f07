#include "frontend/functions/row.hpp"
#include "tenure/manipulation.hpp"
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

/// With one operand and no sum, it is a view.
Made<"Tensor"> python_einsum(const std::string& subscripts, const Given<"_ArrayLike">& operands) {
  const std::vector<Value>& given = operands.value.get<Sequence>()->items();
  const Tensor result = einsum(subscripts, operands.tensors());
  if (given.size() != 1 || !given[0].is<Handle>() || result.ndim() == 0) return {tensor_to_value(result)};
  return {Value{rearranged(*given[0].get<Handle>(), [&](const Tensor& base) { return einsum(subscripts, {base}); })}};
}

Made<"list[tuple[int, int]]"> python_einsum_path(const std::string& subscripts, const std::vector<Tensor>& operands) {
  std::vector<Shape> shapes;
  shapes.reserve(operands.size());
  for (const Tensor& x : operands) shapes.push_back(x.shape());
  std::vector<Value> steps;
  for (const auto& [first, second] : einsum_path(subscripts, shapes)) steps.push_back(shape_to_value({first, second}));
  return {Value{Sequence(Sequence::Kind::List, std::move(steps))}};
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
      row("inner", inner, "a, b, /", "The sum of products over the last axes of both."),
      row("vdot", vdot, "a, b, /", "vecdot of the flattened tensors."),
      row("matvec", matvec, "x1, x2, /", "Batches of matrices times batches of vectors."),
      row("vecmat", vecmat, "x1, x2, /", "Batches of conjugated vectors times batches of matrices."),
      row("kron", kron, "a, b", "The Kronecker product."),
      row("cross", cross, "a, b, axisa=-1, axisb=-1, axisc=-1, axis=None",
          "The cross product of vectors of three elements."),
      row("einsum", python_einsum, "subscripts, /, *operands",
          "Sums of products in Einstein's notation, such as 'ij,jk->ik', contracted in the order that takes the fewest "
          "multiplications."),
      row("einsum_path", python_einsum_path, "subscripts, /, *operands",
          "That order. Each step takes two operands out of the list, and adds their product to its end."),
  };
}

}  // namespace tenure::functions
