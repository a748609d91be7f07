"""Each factorisation by LAPACK's ratios: in registers, in shared memory and blocked, on easy and on hard matrices."""

import matrices as m
import numpy as np
import pytest
import tenure as tn
from tenure import linalg as la

# Each has a batch, whose size suits no vector or group, and the side of its matrices.
SIZES = [((5,), 1), ((131,), 2), ((3, 7), 3), ((9,), 4), ((11,), 7), ((3,), 32), ((3,), 33), ((), 75)]
# With one dtype each, since every pair is another kernel.
RECTANGLES = [
    ((9, 4, 2), "float32"),
    ((9, 2, 3), "complex128"),
    ((5, 13, 6), "complex64"),
    ((5, 6, 13), "float64"),
    ((3, 200, 3), "float32"),
    ((70, 37), "complex128"),
    ((3, 37, 70), "float32"),
]
# One size for each method.
METHODS = [((6,), 3), ((3,), 32), ((), 75)]

sizes = pytest.mark.parametrize(("batch", "n"), SIZES, ids=str)
dtypes = pytest.mark.parametrize("dtype", m.DTYPES)
methods = pytest.mark.parametrize(("batch", "n"), METHODS, ids=str)
rectangles = pytest.mark.parametrize(("shape", "dtype"), RECTANGLES, ids=str)


def conditions(dtype):
    return [2, m.epsilon(dtype) ** -0.5, 0.01 / m.epsilon(dtype)]


def general(batch, n, dtype):
    return [m.with_singular_values((*batch, n, n), m.graded(n, condition), dtype) for condition in conditions(dtype)]


@sizes
@dtypes
def test_cholesky(device, dtype, batch, n):
    for condition in conditions(dtype):
        m.check_cholesky(m.with_eigenvalues(batch, m.graded(n, condition), dtype), device)


@sizes
@dtypes
def test_solve(device, dtype, batch, n):
    for a in general(batch, n, dtype):
        m.check_solve(a, device)


@sizes
@dtypes
def test_qr(device, dtype, batch, n):
    for a in general(batch, n, dtype):
        m.check_qr(a, device)


@sizes
@dtypes
def test_eigh(device, dtype, batch, n):
    for condition in conditions(dtype):
        m.check_eigh(m.with_eigenvalues(batch, m.graded(n, condition) * (-1) ** np.arange(n), dtype), device)


@sizes
@dtypes
def test_svd(device, dtype, batch, n):
    for a in general(batch, n, dtype):
        m.check_svd(a, device)


@rectangles
def test_lu_of_rectangles(device, shape, dtype):
    m.check_lu(m.gaussian(shape, dtype), device)


@rectangles
@pytest.mark.parametrize("mode", ["reduced", "complete"])
def test_qr_of_rectangles(device, shape, dtype, mode):
    m.check_qr(m.gaussian(shape, dtype), device, mode)


@rectangles
@pytest.mark.parametrize("full_matrices", [False, True])
def test_svd_of_rectangles(device, shape, dtype, full_matrices):
    m.check_svd(m.gaussian(shape, dtype), device, full_matrices)


@rectangles
def test_r_and_the_reflectors_are_lapacks(device, shape, dtype):
    a = m.gaussian(shape, dtype)
    x, tolerance = tn.asarray(a, device=device), 2000 * m.epsilon(dtype)
    np.testing.assert_allclose(m.wide(la.qr(x, mode="r")), np.linalg.qr(m.wide(a), "r"), atol=tolerance)
    for found, wanted in zip(la.qr(x, mode="raw"), np.linalg.qr(m.wide(a), "raw"), strict=True):
        np.testing.assert_allclose(m.wide(found), wanted, atol=tolerance)


@pytest.mark.long
@pytest.mark.parametrize(("shape", "dtype"), [((5003, 7), "float32"), ((2, 4200, 40), "complex128")], ids=str)
def test_very_tall_matrices(device, shape, dtype):
    a = m.with_singular_values(shape, np.r_[m.graded(shape[-1] - 2, 1e4), 0, 0], dtype)
    m.check_qr(a, device)
    m.check_svd(a, device)


@pytest.mark.long
@pytest.mark.parametrize("check", [m.check_cholesky, m.check_solve, m.check_qr, m.check_eigh, m.check_svd])
def test_matrices_of_many_blocks(device, check):
    check(m.with_eigenvalues((), m.graded(300, 1e5), "float32"), device)


@methods
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_values_without_vectors(device, dtype, batch, n):
    values = m.graded(n, 1e3)
    a = tn.asarray(m.with_eigenvalues(batch, values - 0.5, dtype), device=device)
    m.assert_values(la.eigvalsh(a), np.broadcast_to(values[::-1] - 0.5, (*batch, n)), dtype)
    a = tn.asarray(m.with_singular_values((*batch, n, n), values, dtype), device=device)
    m.assert_values(la.svdvals(a), np.broadcast_to(values, (*batch, n)), dtype)


@methods
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_inverses_and_determinants(device, dtype, batch, n):
    a = m.with_singular_values((*batch, n, n), 2 * m.graded(n, 5), dtype)
    x = tn.asarray(a, device=device)
    m.assert_solves(a, la.inv(x), np.eye(n))
    tolerance = 20 * n * m.epsilon(dtype)
    np.testing.assert_allclose(m.wide(la.det(x)), np.linalg.det(m.wide(a)), rtol=tolerance)
    for found, wanted in zip(la.slogdet(x), np.linalg.slogdet(m.wide(a)), strict=True):
        np.testing.assert_allclose(m.wide(found), wanted, atol=tolerance)


@methods
@pytest.mark.parametrize("columns", [1, 32, 70])
def test_many_right_sides(device, batch, n, columns):
    m.check_solve(m.gaussian((*batch, n, n), "float64"), device, columns)


@methods
def test_pivots_are_chosen(device, batch, n):
    """Without swaps, these divide by zero or lose every digit."""
    reversal = np.broadcast_to(np.eye(n, dtype="float32")[::-1], (*batch, n, n))
    m.check_solve(reversal, device)
    m.check_solve(reversal + np.float32(1e-20) * np.eye(n, dtype="float32"), device)
    m.check_lu(m.gaussian((*batch, n, n), "float32") * (1 - np.eye(n, dtype="float32")), device)


def structured(n):
    ramp = np.arange(n)
    wilkinson = np.diag(np.abs(ramp % 21 - 10.0)) + np.diag(np.where(ramp[1:] % 21, 1, 1e-7), 1)
    yield from (np.zeros((n, n)), np.eye(n), np.ones((n, n)), np.diag(ramp[::-1] // 2), np.outer(ramp, ramp))
    yield from (1 / (1.0 + ramp + ramp[:, None]), wilkinson + np.triu(wilkinson, 1).T, np.eye(n)[::-1])
    yield 2 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)


@pytest.mark.parametrize(("batch", "n"), [*METHODS, ((), 40)], ids=str)
@dtypes
def test_low_ranks_and_clusters(device, dtype, batch, n):
    ramp, eps = np.arange(n), m.epsilon(dtype)
    spectra = [1 + eps * ramp, np.where(ramp == 0, 1, eps), ramp % 2, ramp // 3 + 10 * eps * ramp, m.graded(n, eps**-2)]
    hard = [m.with_eigenvalues(batch, values, dtype) for values in spectra]
    for a in hard + [np.broadcast_to(a, (*batch, n, n)).astype(dtype) for a in structured(n)]:
        m.check_eigh(a, device)
        m.check_svd(a, device)
        m.check_qr(a, device)


@methods
@pytest.mark.parametrize(("dtype", "scale"), [("float32", 1e30), ("complex64", 1e30), ("float64", 1e280)])
def test_extreme_scales(device, dtype, scale, batch, n):
    for factor in (scale, 1 / scale):
        a = m.with_eigenvalues(batch, factor * m.graded(n, 10), dtype)
        for check in (m.check_cholesky, m.check_solve, m.check_qr, m.check_eigh, m.check_svd):
            check(a, device)
        sign, logarithm = la.slogdet(tn.asarray(a, device=device))
        np.testing.assert_allclose(m.wide(sign), 1, atol=1e-4)
        np.testing.assert_allclose(m.wide(logarithm), np.log(factor * m.graded(n, 10)).sum(), rtol=1e-5)


@methods
def test_qr_keeps_columns_of_very_different_scales(device, batch, n):
    scales = np.float32(1e30) ** np.resize([1, -1, 0], n).astype("float32")
    a = m.gaussian((*batch, n, n), "float32")
    q, r = map(m.wide, la.qr(tn.asarray(a * scales, device=device)))
    m.assert_product(a, q @ r / scales)


@methods
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_only_one_triangle_is_read(device, dtype, batch, n):
    a = m.with_eigenvalues(batch, m.graded(n, 10), dtype)
    below = np.tri(n, dtype=bool)
    whole, lower, upper = (tn.asarray(np.where(keep, a, np.nan), device=device) for keep in (True, below, below.T))
    np.testing.assert_array_equal(m.wide(la.cholesky(lower)), m.wide(la.cholesky(whole)))
    np.testing.assert_array_equal(m.wide(la.cholesky(upper, upper=True)), m.adjoint(m.wide(la.cholesky(whole))))
    for found in (la.eigh(lower), la.eigh(upper, UPLO="U")):
        for own, wanted in zip(found, la.eigh(whole), strict=True):
            np.testing.assert_array_equal(m.wide(own), m.wide(wanted))


@methods
@pytest.mark.parametrize("trans", [0, "T", 2])
def test_triangular_systems_and_stored_factors(device, batch, n, trans):
    dtype = "complex64" if trans == 2 else "float64"
    a, b = m.gaussian((*batch, n, n), dtype), m.gaussian((*batch, n, 2), dtype)
    change = {0: np.asarray, "T": np.matrix_transpose, 2: m.adjoint}[trans]
    right = tn.asarray(b, device=device)
    m.assert_solves(change(a), la.lu_solve(la.lu_factor(tn.asarray(a, device=device)), right, trans), b)
    for lower, unit in [(True, False), (False, True)]:
        is_read = np.tri(n, k=-unit, dtype=bool) if lower else np.tri(n, k=-unit, dtype=bool).T
        triangle = (np.where(is_read, a / n, 0) + np.eye(n)).astype(dtype)
        given = tn.asarray(np.where(is_read, triangle, np.nan), device=device)
        m.assert_solves(change(triangle), la.solve_triangular(given, right, trans, lower, unit), b)


@pytest.mark.parametrize("n", [3, 32, 75])
@pytest.mark.parametrize(("dtype", "bad"), [("float32", np.nan), ("float32", np.inf), ("complex128", -np.inf)])
def test_a_matrix_that_is_not_finite_gives_nans_and_leaves_the_others(device, n, dtype, bad):
    clean = m.with_eigenvalues((3,), m.graded(n, 10), dtype)
    spoilt = clean.copy()
    spoilt[1, -1, -1] = bad

    def results(a):
        x = tn.asarray(a, device=device)
        return [la.cholesky(x)[:, :, 0], la.inv(x), la.det(x), la.qr(x).Q, *la.eigh(x), *la.svd(x), la.pinv(x)]

    for found, wanted in zip(map(m.wide, results(spoilt)), map(m.wide, results(clean)), strict=True):
        assert np.isnan(found[1]).all()
        np.testing.assert_array_equal(found[::2], wanted[::2])


@pytest.mark.parametrize("n", [3, 32, 75])
def test_a_failure_is_raised_at_the_read_with_its_position(device, n):
    a = m.with_eigenvalues((2, 3), m.graded(n, 10), "float32")
    a[1, 1, -1] = a[1, 1, :, -1] = a[1, 2] = 0
    x = tn.asarray(a, device=device)
    calls = {
        "cholesky: Matrix is not positive definite": la.cholesky,
        "inv: Singular matrix": la.inv,
        "solve: Singular matrix": lambda x: la.solve(x, x[..., :3]),
        "solve_triangular: Singular matrix": lambda x: la.solve_triangular(x, x[..., :3]),
        "lu_solve: Singular matrix": lambda x: la.lu_solve(la.lu_factor(x), x[..., :3]),
    }
    for message, call in calls.items():
        result = call(x)[0, 0].sum() + 1
        with pytest.raises(np.linalg.LinAlgError, match=rf"{message} at position \(1, 1\) of the batch"):
            float(result)
    assert np.array_equal(m.wide(la.det(x))[1, 1:], [0, 0]) and np.isneginf(m.wide(la.slogdet(x).logabsdet)[1, 2])


def test_the_cpu_needs_no_lapack(run_script):
    script = """
        import sys
        sys.path.insert(0, sys.argv[1])
        import matrices as m, tenure as tn
        for dtype in "float32", "complex128":
            a = m.with_eigenvalues((), m.graded(70, 1e4), dtype)
            assert "library" not in tn.explain(tn.linalg.inv(tn.asarray([a, a], device="cpu")))
            for check in m.check_cholesky, m.check_solve, m.check_qr, m.check_eigh, m.check_svd:
                check(a, "cpu")
    """
    run_script(script, m.__file__.rpartition("/")[0], TENURE_LAPACK="0")
