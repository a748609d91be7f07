// Factorisations at sizes that reach each kernel. `tools/check_gpu.sh` runs these under compute-sanitizer. Residuals
// are computed in `complex128` on the CPU. The hard matrices are in the tests of Python.
#include <complex>

#include "conformance/harness/device_test.hpp"

namespace tenure::test {
namespace {

struct Matrices {
  const char* name;
  Shape shape;
  DType dtype;
};

const std::vector<Matrices> batches = {
    {"in_registers", {131, 3, 3}, float32},
    {"in_shared_memory", {11, 7, 7}, complex64},
    {"largest_on_chip", {3, 32, 32}, float64},
    {"in_blocks", {3, 75, 75}, float32},
};

Tensor widened(const Tensor& x) {
  const Tensor wide = astype(x.to_device(Device("cpu")), complex128);
  eval(wide);
  return wide;
}

Tensor adjoint(const Tensor& x) { return conj(matrix_transpose(x)); }

void expect_near(const Tensor& found, const Tensor& wanted, DType dtype) {
  const double tolerance = dtype == float64 ? 1e-12 : 1e-4;
  EXPECT_LE(max(abs(found - wanted)).item<double>(), tolerance * max(abs(wanted)).item<double>());
}

Tensor positive_definite(const Matrices& batch) {
  const Device cpu("cpu");
  Tensor root = astype(random::normal(batch.shape, {.seed = 0, .device = cpu}), complex128);
  if (batch.dtype == complex64)
    root = root + random::normal(batch.shape, {.seed = 1, .device = cpu}) * std::complex(0.0, 1.0);
  const Tensor a = matmul(root, adjoint(root)) + eye(batch.shape[1], std::nullopt, {.device = cpu});
  return astype(batch.dtype == complex64 ? a : real(a), batch.dtype);
}

TENURE_DEVICE_TABLE_SUITE(Factorisation, names_of(batches));

TEST_P(Factorisation, SolvesSystems) {
  const Tensor a = positive_definite(batches[row()]).to_device(device());
  const Tensor lower = widened(linalg::cholesky(a));
  expect_near(matmul(lower, adjoint(lower)), widened(a), a.dtype());
  expect_near(matmul(widened(a), widened(linalg::solve(a, a + 1))), widened(a + 1), a.dtype());
}

TEST_P(Factorisation, GivesOrthogonalFactors) {
  const Tensor a = positive_definite(batches[row()]).to_device(device());
  const auto [q, r] = linalg::qr(a);
  eval({q, r});
  expect_near(matmul(adjoint(widened(q)), widened(a)), widened(r), a.dtype());
  const auto [values, vectors] = linalg::eigh(a);
  eval({values, vectors});
  expect_near(matmul(widened(vectors) * expand_dims(widened(values), 1), adjoint(widened(vectors))), widened(a),
              a.dtype());
  const auto [u, s, vh] = linalg::svd(a);
  eval({u, s, vh});
  expect_near(matmul(widened(u) * expand_dims(widened(s), 1), widened(vh)), widened(a), a.dtype());
}

TENURE_DEVICE_SUITE(Linalg);

TEST_P(Linalg, ASingularMatrixThrowsWhenItsResultIsRead) {
  const Tensor identity = eye(2, std::nullopt, {.device = device()});
  const Tensor inverses = linalg::inv(stack({identity, identity * 0}));
  EXPECT_THROW(inverses.to_vector<double>(), LinAlgError);
}

}  // namespace
}  // namespace tenure::test
