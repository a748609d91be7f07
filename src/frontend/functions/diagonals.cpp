#include <algorithm>
#include <limits>

#include "frontend/functions/row.hpp"
#include "tenure/diagonals.hpp"

namespace tenure::functions {
namespace {

using Diagonal = Given<"SupportsIndex">;

/// One that is beyond 64 bits is outside every matrix all the same.
std::int64_t clamped(const Diagonal& k) {
  constexpr Integer limit = std::numeric_limits<std::int64_t>::max();
  if (const auto* huge = k.value.get<HugeInteger>())
    return static_cast<std::int64_t>(huge->rounded < 0 ? -limit : limit);
  return static_cast<std::int64_t>(std::clamp(to_wide_integer(k.value, k.name), -limit, limit));
}

template <Tensor (*Apply)(const Tensor&, const TriangleOptions&)>
Tensor triangle(const Tensor& x, const Diagonal& k) {
  return Apply(x, {.k = clamped(k)});
}

Tensor python_eye(std::int64_t rows, std::optional<std::int64_t> columns, const Diagonal& k,
                  const CreateOptions& options) {
  return eye(rows, columns, {clamped(k), options.dtype, options.device});
}

Handle python_diagonal(const Handle& x, const DiagonalOptions& options) {
  return rearranged(x, [&](const Tensor& base) { return diagonal(base, options); }).read_only();
}

Handle python_diag(const Handle& x, const Diagonal& k) {
  return x.shape().size() == 2 ? python_diagonal(x, {.offset = clamped(k)}) : Handle(diag(x.value(), {clamped(k)}));
}

constexpr const char* diagonal_parameters = "x|a, /, offset=0, axis1=0, axis2=1";

}  // namespace

Entries diagonal_entries() {
  return {
      row("eye", python_eye, "n_rows|N, n_cols|M=None, /, *, k=0, dtype=None; device=None",
          "A matrix with ones on diagonal k and zeros elsewhere."),
      row("identity", identity, "n, dtype=None, *, device=None", "The identity matrix."),
      row("tril", triangle<tril>, "x, /, *, k=0;", "x with zeros above diagonal k of its last two axes."),
      row("triu", triangle<triu>, "x, /, *, k=0;", "x with zeros below diagonal k of its last two axes."),
      row("tri", tri, "N, M=None, k=0, dtype=None, *, device=None", "A matrix with ones on and below diagonal k."),
      row("diagonal", python_diagonal, diagonal_parameters,
          "A read-only view in which a last axis along a diagonal replaces two axes."),
      method_only(row("trace", trace, diagonal_parameters, "The sum along a diagonal.")),
      row("diag", python_diag, "x|v, k=0", "Diagonal k of a matrix, or the matrix that has a vector there."),
      row("diagflat", triangle<diagflat>, "x|v, k=0", "diag of the flattened tensor."),
      in_place_row("fill_diagonal", fill_diagonal, "x|a, val, wrap=False",
                   "Writes val, repeated as needed, where all indices are equal."),
      row("diag_indices", diag_indices, "n, ndim=2, *, device=None", "The index of the main diagonal."),
      row("diag_indices_from", diag_indices_from, "arr", "diag_indices for the shape of a tensor."),
      row("tril_indices", tril_indices, "n, k=0, m=None, *, device=None",
          "The rows and columns that tril keeps of an n by m matrix."),
      row("triu_indices", triu_indices, "n, k=0, m=None, *, device=None",
          "The rows and columns that triu keeps of an n by m matrix."),
      row("tril_indices_from", tril_indices_from, "arr, k=0", "tril_indices for the shape of a matrix."),
      row("triu_indices_from", triu_indices_from, "arr, k=0", "triu_indices for the shape of a matrix."),
  };
}

}  // namespace tenure::functions
