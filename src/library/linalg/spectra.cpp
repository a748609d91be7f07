// Eigenvalues and singular values of large matrices.
#include "compiler/schedules/linalg/in_memory.hpp"
#include "library/linalg/large.hpp"
#include "library/linalg/vendor.hpp"
#include "tenure/evaluation.hpp"
#include "tenure/random.hpp"
#include "tenure/sorting.hpp"

namespace tenure::linalg {
namespace {

/// A routine that has not converged leaves NaNs.
Tensors unless_failed(Tensors results, const Tensor& info) {
  for (Tensor& result : results) result = or_nan(result, info == 0);
  return results;
}

Tensor whole_hermitian(const Tensor& a) { return tril(a) + adjoint(tril(a, {.k = -1})); }

Tensors eigh_by_routine(const Tensor& a, bool wants_vectors) {
  const Tensors results = run_routine(routine::syevd, wants_vectors ? routine::with_vectors : 0, a, {},
                                      {{part_dtype(a.dtype()), {rows_of(a)}}, {int32}});
  return unless_failed(wants_vectors ? Tensors{results[1], results[0]} : Tensors{results[1]}, results[2]);
}

/// cuSOLVER leaves close eigenvalues out of order. On matrices of low rank, such as one of all ones, it may not
/// converge, or lose half of the digits and not tell. So its result is tried on a few random vectors, and the call
/// waits for that.
std::optional<Tensors> verified_eigh(const Tensor& a) {
  if (engine::is_recording_only()) return std::nullopt;
  const Tensors found = eigh_by_routine(a, true);
  const Tensor order = argsort(found[0]);
  const Tensor values = take_elements(found[0], order);
  const Tensor vectors = copy_of(take_elements(found[1], as_row(order)));
  eval({values, vectors});

  constexpr std::int64_t probe_count = 4;
  const std::int64_t n = rows_of(a);
  const Tensor probes = random::normal({n, probe_count}, {.seed = 0, .dtype = values.dtype(), .device = a.device()});
  const Tensor images = matmul(vectors, probes);
  // The length of an error times the probes is about twice its Frobenius norm.
  const auto is_small = [&](const Tensor& error, const Tensor& scale) {
    return all(matrix_norm(error) <= multiply(8 * static_cast<double>(n) * epsilon_of(a.dtype()), scale));
  };
  const Tensor is_right = is_small(matmul(adjoint(vectors), images) - probes, ones({}, like(values))) &
                          is_small(matmul(whole_hermitian(a), images) - matmul(vectors, as_column(values) * probes),
                                   max(abs(values), {.axis = -1}));
  return is_right.item<bool>() ? std::optional(Tensors{values, vectors}) : std::nullopt;
}

/// The orthonormal columns that are nearest to those of `x`, where earlier columns have priority.
Tensor orthonormalized(const Tensor& x) {
  const Tensors packed = large_reflectors(x);
  const Tensor q = form_q(packed[0], packed[1], columns_of(x));
  return where(as_row(real(linalg::diagonal(packed[0])) < 0), -q, q);
}

}  // namespace

Tensors large_eigh(const Tensor& a, bool wants_vectors) {
  if (suits_routine(routine::syevd, a)) {
    if (core::context_of(a).properties().is_host) return eigh_by_routine(a, wants_vectors);
    if (std::optional<Tensors> results = verified_eigh(a))
      return wants_vectors ? *std::move(results) : Tensors{results->front()};
  }
  const std::int64_t n = rows_of(a);
  const Tensors reduced = run_packed(schedules::linalg::tridiagonalization(a.dtype(), a.shape()), {whole_hermitian(a)});
  const Slice all_but_last = slice(0, n - 1);
  Tensors results = tridiagonal_eigh(reduced[1], part(reduced[2], all_but_last), wants_vectors);
  if (!wants_vectors) return results;
  const Tensor vectors = astype(results[1], a.dtype());
  const Tensor reflectors = part(matrix_transpose(reduced[0]), from(1), all_but_last);
  const Tensor changed = multiply_by_q(reflectors, part(reduced[3], all_but_last), part(vectors, from(1), slice()));
  return {results[0], concat({part(vectors, slice(0, 1), slice()), changed}, {.axis = 1})};
}

// The matrix [[0, A^H], [A, 0]] has the singular values and their negatives as eigenvalues, with the eigenvectors (v,
// u) and (v, -u). Those of small values mix, which costs their halves orthogonality. But restoring that, from the
// largest value down, changes the product by no more than rounding does.
Tensors large_svd(const Tensor& a, std::int64_t width) {
  const std::int64_t n = columns_of(a);
  if (suits_routine(routine::gesdd, a)) {
    std::vector<schedules::Composite::Result> entries = {{part_dtype(a.dtype()), {n}}, {int32}};
    if (width != 0) entries.insert(entries.end(), {{a.dtype(), {rows_of(a), width}}, {a.dtype(), {n, n}}});
    const Tensors results = run_routine(routine::gesdd, width != 0 ? routine::with_vectors : 0, a, {}, entries);
    return unless_failed(width != 0 ? Tensors{results[1], results[3], adjoint(results[4])} : Tensors{results[1]},
                         results[2]);
  }
  const Tensors both = large_eigh(with_part(zeros({a.shape()[0], 2 * n, 2 * n}, like(a)), n, 0, a), width != 0);
  const Slice descending = slice(2 * n - 1, n - 1, -1);
  const Tensor values = maximum(part(both[0], descending), 0);
  if (width == 0) return {values};
  return {values, orthonormalized(part(both[1], from(n), descending)),
          orthonormalized(part(both[1], slice(0, n), descending))};
}

}  // namespace tenure::linalg
