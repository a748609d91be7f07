// The decompositions that users ask for by name.
#include <algorithm>

#include "base/error.hpp"
#include "library/linalg/large.hpp"
#include "library/linalg/streamed.hpp"
#include "library/linalg/vendor.hpp"
#include "tenure/sorting.hpp"

namespace tenure::linalg {
namespace {

Tensor no_values(const Tensor& a) {
  return zeros(joined_axes(batch_of(a), {std::min(rows_of(a), columns_of(a))}), {part_dtype(a.dtype()), a.device()});
}

Tensors hermitian_spectrum(std::string_view name, const Tensor& x, const std::string& triangle, bool wants_vectors) {
  const bool is_upper = triangle == "U" || triangle == "u";
  if (!is_upper && triangle != "L" && triangle != "l")
    fail<ValueError>("{}: UPLO must be 'L' or 'U', not '{}'", name, triangle);
  const Tensor a = as_square(name, x);
  if (a.size() == 0) return {no_values(a), a};
  return compute(Problem::Kind::Eigh, {is_upper ? adjoint(a) : a}, wants_vectors ? rows_of(a) : 0);
}

QrResult raw_qr(const Tensor& a) {
  const Shape taus = joined_axes(batch_of(a), {std::min(rows_of(a), columns_of(a))});
  if (a.size() == 0) return {matrix_transpose(a), zeros(taus, like(a))};
  hold("qr", {a});
  const Tensors packed = guarded_reflectors(reshape(a, {element_count(batch_of(a)), rows_of(a), columns_of(a)}));
  return {matrix_transpose(reshape(packed[0], a.shape())), reshape(packed[1], taus)};
}

SvdResult hermitian_svd(const Tensor& x) {
  const Tensors spectrum = hermitian_spectrum("svd", x, "L", true);
  const Tensor order = argsort(abs(spectrum[0]), {.descending = true});
  const Tensor values = take_elements(spectrum[0], order);
  const Tensor u = take_elements(spectrum[1], as_row(order));
  return {u, abs(values), adjoint(where(as_row(values < 0), -u, u))};
}

/// The eigenvalues, whether each matrix failed, and perhaps the eigenvectors, for matrices on the host.
Tensors host_spectrum(const Tensor& a, const std::vector<schedules::Composite::Result>& entries) {
  const Shape batch = batch_of(a);
  const Tensor flat = reshape(a, {element_count(batch), rows_of(a), rows_of(a)});
  const Tensor is_finite = all(isfinite(flat), {.axis = {1, 2}, .keepdims = true});
  Tensors results = run_routine(routine::geev, entries.size() > 2 ? routine::with_vectors : 0,
                                where(is_finite, flat, 0), {}, entries);
  results.erase(results.begin());
  results[1] = where(ravel(is_finite), results[1], 1);
  for (std::size_t at = 0; at < results.size(); ++at)
    results[at] = reshape(results[at], joined_axes(batch, entries[at].shape));
  return results;
}

Tensors general_spectrum(std::string_view name, const Tensor& x, bool wants_vectors) {
  const Tensor a = as_square(name, x);
  const DType dtype = part_dtype(a.dtype()) == float32 ? complex64 : complex128;
  if (a.size() == 0) return {astype(no_values(a), dtype), astype(a, dtype)};
  const Device host("cpu");
  if (!core::context_for(host).backend().has_routine(routine::geev, a.dtype()))
    fail<DeviceError>(
        "{}: runs in LAPACK on the host, but none is installed; install NumPy, or the package libopenblas0", name);
  const std::int64_t n = rows_of(a);
  std::vector<schedules::Composite::Result> entries = {{dtype, {n}}, {int32}};
  if (wants_vectors) entries.push_back({dtype, {n, n}});
  const Tensor given = a.to_device(host);
  const auto spectrum = [entries](const Tensors& some) { return host_spectrum(some[0], entries); };
  Tensors results = is_streamed(given) ? matrix_by_matrix(name, {given}, entries, spectrum) : spectrum({given});
  const Tensor failed = results[1];
  results.erase(results.begin() + 1);
  for (Tensor& result : results)
    result = checked(name, result, failed, "Matrix has infs or NaNs, or its eigenvalues did not converge")
                 .to_device(a.device());
  return results;
}

}  // namespace

Tensor cholesky(const Tensor& x, const CholeskyOptions& options) {
  const Tensor a = as_square("cholesky", x);
  if (a.size() == 0) return a;
  const Tensors results = compute(Problem::Kind::Cholesky, {options.upper ? adjoint(a) : a});
  return checked("cholesky", options.upper ? adjoint(results[0]) : results[0], results[1],
                 "Matrix is not positive definite");
}

QrResult qr(const Tensor& x, const QrOptions& options) {
  const std::string& mode = options.mode;
  if (mode != "reduced" && mode != "complete" && mode != "r" && mode != "raw")
    fail<ValueError>("qr: mode must be 'reduced', 'complete', 'r' or 'raw', not '{}'", mode);
  const Tensor a = as_matrices("qr", x);
  if (mode == "raw") return raw_qr(a);
  const Shape batch = batch_of(a);
  const std::int64_t m = rows_of(a);
  const std::int64_t r_rows = mode == "complete" ? m : std::min(m, columns_of(a));
  const std::int64_t width = mode == "r" ? 0 : r_rows;
  const Tensor blank = zeros(joined_axes(batch, {r_rows, columns_of(a)}), like(a));
  if (a.size() == 0) return {identities(batch, m, width, a), blank};
  const Tensors factors = compute(Problem::Kind::Qr, {a}, width);
  return {width == 0 ? identities(batch, m, 0, a) : factors[1],
          concat({factors[0], part(blank, from(rows_of(factors[0])), slice())}, {.axis = -2})};
}

EighResult eigh(const Tensor& x, const EighOptions& options) {
  const Tensors results = hermitian_spectrum("eigh", x, options.UPLO, true);
  return {results[0], results[1]};
}

Tensor eigvalsh(const Tensor& x, const EighOptions& options) {
  return hermitian_spectrum("eigvalsh", x, options.UPLO, false)[0];
}

EigResult eig(const Tensor& x) {
  const Tensors results = general_spectrum("eig", x, true);
  return {results[0], results[1]};
}

Tensor eigvals(const Tensor& x) { return general_spectrum("eigvals", x, false)[0]; }

SvdResult svd(const Tensor& x, const SvdOptions& options) {
  if (options.hermitian) return hermitian_svd(x);
  const Tensor a = as_matrices("svd", x);
  const std::int64_t m = rows_of(a);
  const std::int64_t n = columns_of(a);
  const std::int64_t r = std::min(m, n);
  if (a.size() == 0) {
    return {identities(batch_of(a), m, options.full_matrices ? m : r, a), no_values(a),
            identities(batch_of(a), options.full_matrices ? n : r, n, a)};
  }
  const Tensors results =
      compute(Problem::Kind::Svd, {m >= n ? a : adjoint(a)}, options.full_matrices ? std::max(m, n) : r);
  return {results[m >= n ? 1 : 2], results[0], adjoint(results[m >= n ? 2 : 1])};
}

Tensor svdvals(const Tensor& x, const SvdvalsOptions& options) {
  if (options.hermitian) return sort(abs(hermitian_spectrum("svdvals", x, "L", false)[0]), {.descending = true});
  const Tensor a = as_matrices("svdvals", x);
  if (a.size() == 0) return no_values(a);
  return compute(Problem::Kind::Svd, {rows_of(a) >= columns_of(a) ? a : matrix_transpose(a)})[0];
}

}  // namespace tenure::linalg
