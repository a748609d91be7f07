"""The functions of linalg around the factorisations: NumPy's forms, odd shapes, mistakes, fusion and streaming."""

import warnings

import matrices as m
import numpy as np
import pytest
import scipy.linalg
import tenure as tn
from limits import MIB, room_for
from products import kernels_of, same_bits
from tenure import linalg as la

ARRAYS = {
    "a": m.gaussian((5, 3, 3), "float64"),
    "c": m.gaussian((2, 3, 3), "complex128"),
    "h": m.with_eigenvalues((5,), np.array([-3.0, 1, 2]), "float64"),
    "i": np.array([[2, 1, 0], [1, 3, 1], [0, 1, 4]]),
    "v": np.array([1.0, -2, 3]),
    "t": m.gaussian((9, 3), "float64"),
    "low": m.with_singular_values((9, 4), np.array([5.0, 1]), "float64"),
    "y": m.gaussian((9, 5), "float64"),
    "big": m.gaussian((40, 40), "float64"),
    "many": m.gaussian((2, 3, 40, 2), "float64"),
    "e": np.zeros((2, 0, 0)),
    "none": np.zeros((0, 3, 3)),
    "flat": np.zeros((3, 0)),
}
CALLS = """
    solve(a, v), solve(a, i), solve(i, a), solve(a[:2, None], c), solve(a.astype('float32'), v), solve(i > 0, v)
    solve(big, many), solve(big[None], many[:, 0]), solve(big.T, big[0]), solve(big[::-1], many[0, 0])
    inv(i), inv(a.mT), det(i), det(c), *slogdet(i), *slogdet(c), det(i[:1, :1]), cholesky(i), cholesky(i, upper=True)
    *lstsq(t, y), *lstsq(t, y[:, 0]), *lstsq(t.T, v), *lstsq(i, v), *lstsq(t, y[:, :2], rcond=0.9)
    *lstsq(low, y[:, :2])[:3], *lstsq(low.T, y[:4])[:3], *lstsq(c[0, :, :2], v, rcond=-1)
    pinv(t), pinv(t.T), pinv(low, 1e-9), pinv(c), pinv(h, hermitian=True), pinv(a, rtol=abs(a[:, 0, 0]) / 3)
    matrix_rank(low), matrix_rank(a, 1.0), matrix_rank(h, rtol=0.5, hermitian=True), matrix_rank(v), matrix_rank(0 * i)
    svd(t, compute_uv=False), svd(h, hermitian=True).S, svdvals(c), eigvalsh(i, 'U'), eigh(c).eigenvalues
    *(norm(a, p, (2, 0), True) for p in (None, 'fro', 'nuc', 1, -1, 2, -2, inf, -inf))
    norm(a), norm(v, 3), norm(i, 2), norm(a, 0, 1), vector_norm(a, axis=(0, 2), ord=1), matrix_norm(c, keepdims=True)
    *(cond(a, p) for p in (None, -2, 1, inf, 'fro')), cond(t), cond(0 * i), cond(i * i[0], 1)
    *(matrix_power(i, n) for n in (0, 1, 5, -2)), matrix_power(a, 6)
    multi_dot([v, t.T, y, y.T, t, i]), multi_dot([t, i, v]), multi_dot([t, i])
    tensorinv(big[:6, :6].reshape(2, 3, 6)), tensorsolve(big[:6, :6].reshape(2, 6, 3), big[0, :6], (0, 2))
    outer(v, v), cross(a, v), diagonal(a, offset=1), trace(a, offset=-1), matmul(a, v), vecdot(c, v), tensordot(a, i)
    inv(e), det(e), *slogdet(e), cholesky(e), *eigh(e), *svd(e), *qr(e), solve(e, e), pinv(e), matrix_power(e, 2)
    inv(none), det(none), cholesky(none), *eigh(none), *svd(none), *qr(none), solve(none, v), solve(i, flat), cond(none)
    *svd(flat), *svd(flat.T, False), *qr(flat, 'complete'), *qr(flat.T), qr(flat, 'r'), pinv(flat), *lstsq(flat, v)
""".strip().splitlines()


def evaluated(code, module, convert):
    return eval(f"[{code}]", {**vars(module), "inf": np.inf, **{name: convert(a) for name, a in ARRAYS.items()}})


@pytest.mark.parametrize("code", CALLS, ids=lambda code: code.strip()[:24])
def test_results_are_numpys(tnp, device, code, monkeypatch):
    monkeypatch.setenv("TENURE_FALLBACK", "error")
    wanted = evaluated(code, np.linalg, np.asarray)
    found = evaluated(code, tnp.linalg, lambda a: tn.asarray(a, device=device))
    for x, reference in zip(found, map(np.asarray, wanted), strict=True):
        assert (x.device, x.shape, x.dtype.kind) == (device, reference.shape, reference.dtype.kind)
        assert reference.dtype.kind == "i" or str(x.dtype) == str(reference.dtype)
        np.testing.assert_allclose(np.asarray(x), reference, rtol=1e-9, atol=1e-11)


def test_stored_factors_are_scipys(device):
    a, b = ARRAYS["big"], ARRAYS["many"]
    factors = la.lu_factor(tn.asarray(a, device=device))
    for found, wanted in zip(factors, scipy.linalg.lu_factor(a), strict=True):
        np.testing.assert_allclose(np.asarray(found), wanted, atol=1e-11)
    np.testing.assert_allclose(np.asarray(la.lu_solve(factors, tn.asarray(b, device=device))), np.linalg.solve(a, b))
    with pytest.raises(IndexError, match="lu_solve: 40 is out of range"):
        la.lu_solve((factors.lu, factors.piv + 1), factors.lu).tolist()


def test_least_squares_of_a_batch_and_of_columns_with_nans(device):
    a, b = m.gaussian((4, 9, 3), "float64"), m.gaussian((9, 2), "float64")
    b[4, 1] = np.nan
    x, residuals, rank, _ = map(np.asarray, la.lstsq(tn.asarray(a, device=device), tn.asarray(b, device=device)))
    for entry in range(4):
        wanted = np.linalg.lstsq(a[entry], b[:, 0])
        np.testing.assert_allclose([*x[entry, :, 0], residuals[entry, 0], rank[entry]], [*wanted[0], *wanted[1], 3])
    assert np.isnan(x[..., 1]).all() and np.isnan(residuals[:, 1]).all()


@pytest.mark.parametrize("dtype", m.DTYPES)
def test_eig_runs_on_the_host_and_says_so(device, dtype):
    a = m.gaussian((3, 6, 6), dtype)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        values, vectors = la.eig(tn.asarray(a, device=device))
        alone = la.eigvals(tn.asarray(a, device=device))
        with pytest.raises(la.LinAlgError, match="infs or NaNs.* at position 2 "):
            la.eigvals(tn.asarray(a * np.array([1, 1, np.nan], dtype)[:, None, None], device=device)).tolist()
    assert ["in LAPACK on the host" in str(each.message) for each in caught] == [True] * 3 * (device != "cpu")
    assert values.device == vectors.device == device and values.dtype == tn.result_type(a.dtype, tn.complex64)
    m.assert_small(m.wide(a) @ m.wide(vectors) - m.wide(vectors) * m.wide(values)[:, None], m.norm(a), dtype)
    np.testing.assert_allclose(np.linalg.norm(m.wide(vectors), axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(m.wide(alone), m.wide(values), atol=1e-4)


def test_a_fit_to_many_rows_of_float32_drops_only_dependent_columns(tnp, default_device):
    x = np.linspace(30, 70, 100_000)
    a = np.c_[np.ones_like(x), x, x > 50, x <= 50].astype("float32")
    y = a @ np.float32([100, 2, 1, -1])
    wanted = np.linalg.lstsq(a, y)
    found = tn.linalg.lstsq(tn.asarray(a), tn.asarray(y))
    assert found.rank == wanted[2] == 3
    for solution in (found.x, tnp.linalg.pinv(tn.asarray(a)) @ tn.asarray(y)):
        np.testing.assert_allclose(solution, wanted[0], atol=0.05)


@pytest.mark.parametrize("rows", [[[1, 2], [3, 6]], [[1, 1], [3, 3]]], ids=str)
def test_small_singular_matrices_of_integers_raise(tnp, default_device, rows):
    with pytest.raises(np.linalg.LinAlgError, match="Singular"):
        tnp.linalg.inv(tnp.array(rows))


def test_numpys_eig_is_real_where_it_can_be(tnp):
    turn = tnp.asarray([[0.0, -1], [1, 0]], device="cpu")
    assert tnp.linalg.eigvals(turn).tolist() == [1j, -1j]
    assert [x.dtype for x in tnp.linalg.eig(abs(turn))] == [tn.float64] * 2


def test_numpys_functions_raise_at_the_call(tnp, device):
    """That is how programs ask whether a matrix is positive definite."""
    x = tn.asarray([[1.0, 2], [2, 4]], device=device)
    for function in (tnp.linalg.cholesky, np.linalg.cholesky, tnp.linalg.inv, lambda x: np.linalg.solve(x, x)):
        with pytest.raises(np.linalg.LinAlgError, match="Singular matrix|Matrix is not positive definite"):
            function(x)
    result = la.inv(x)
    with pytest.raises(la.LinAlgError, match="inv: Singular matrix"):
        la.check(result)


def test_failures_in_a_long_loop_are_not_lost(device):
    x = tn.asarray(ARRAYS["a"], device=device)
    for step in range(30):
        x = la.inv(x * (step != 3))
    with pytest.raises(la.LinAlgError):
        x.tolist()


MISTAKES = [
    ("inv(v)", la.LinAlgError, r"inv: needs at least two axes, but the shape is \(3,\)"),
    ("cholesky(t)", la.LinAlgError, r"cholesky: the last two axes must be square, but the shape is \(9, 3\)"),
    ("solve(a, a[:, 0])", ValueError, r"solve: .* needs a b with 3 rows.*pass b\[..., None\]"),
    ("solve(a, c)", ValueError, "solve: .*broadcast"),
    ("det(a.astype('float16'))", TypeError, "det: float16 is too narrow"),
    ("svd(i.astype('koalabear'))", TypeError, "svd: is not defined for koalabear"),
    ("qr(a, 'full')", ValueError, "qr: mode must be"),
    ("eigh(a, 'X')", ValueError, "eigh: UPLO must be 'L' or 'U', not 'X'"),
    ("solve_triangular(a, v, 3)", ValueError, "trans must be 0, 1 or 2, not 3"),
    ("lu_solve((i, v[:2]), v)", ValueError, "lu_solve: .* need a pivot for each row"),
    ("matrix_norm(a, ord=3)", ValueError, "matrix_norm: the order .* not 3"),
    ("norm(v, 'nuc')", ValueError, "norm: the order of a vector norm is a number, not 'nuc'"),
    ("norm(a, 1)", ValueError, "norm: takes one axis or two, not 3"),
    ("matrix_rank(a * inf).tolist()", la.LinAlgError, "matrix_rank: Matrix has infs or NaNs at position 0"),
    ("tensorsolve(a, v)", la.LinAlgError, "tensorsolve: shapes .* do not make a square system"),
    ("multi_dot([i, a, i])", la.LinAlgError, "multi_dot: takes matrices"),
]


@pytest.mark.parametrize(("code", "error", "message"), MISTAKES, ids=[row[0] for row in MISTAKES])
def test_mistakes_are_named(code, error, message):
    with pytest.raises(error, match=message):
        evaluated(code, la, lambda a: tn.asarray(a, device="cpu"))


def nearest_rotation(a, v, keep):
    u, _, vh = map(keep, la.svd(keep(a * 2 + 1)))
    return u @ vh


def smallest_axis(a, v, keep):
    return keep(la.eigh(keep(a @ a.mT)).eigenvectors)[..., 0] * v[..., 0]


# Each takes matrices, columns, and a function that it applies wherever a kernel could end.
FUSED = {
    "determinant": lambda a, v, keep: tn.log(abs(keep(la.det(keep(a.mT - v))))),
    "nearest rotation": nearest_rotation,
    "smallest axis": smallest_axis,
    "largest eigenvalue": lambda a, v, keep: tn.sqrt(keep(la.eigvalsh(keep(a.mT @ a)))[..., -1]),
    "damped step": lambda a, v, keep: v - keep(la.solve(keep(a * a + 9), keep(v * v))) / 2,
    "quadratic form": lambda a, v, keep: tn.sum(keep(la.inv(keep(a * a))) @ v * v, axis=(1, 2)),
}


@pytest.mark.parametrize("name", FUSED)
@pytest.mark.parametrize("n", [2, 3, 4])
def test_the_work_around_tiny_matrices_is_fused_with_the_same_bits(native_device, name, n):
    a, v = (tn.asarray(m.gaussian((20011, n, columns), "float32"), device=native_device) for columns in (n, 1))

    def stored(x):
        tn.eval(x)
        return x

    fused = FUSED[name](a, v, lambda x: x)
    # Any further kernels look for the first matrix that failed.
    checks = kernels_of(la.inv(a)) - 1 if name in ("damped step", "quadratic form") else 0
    assert kernels_of(fused) == 1 + checks, tn.explain(fused)
    assert same_bits(fused, FUSED[name](a, v, stored))


@pytest.mark.parametrize("n", [3, 9])
def test_consumers_that_cross_the_batch_get_the_same_values(device, n):
    a = m.with_eigenvalues((30, 101), m.graded(n, 5), "float64")
    uses = [
        lambda y: y[1:] - y[:-1],
        lambda y: y.swapaxes(0, 1) * 2,
        lambda y: y - y.mean(axis=0),
        lambda y: y[::-1] + y,
        lambda y: y[3, 7] * 2,
        lambda y: y.reshape(-1) + 1,
        lambda y: y[..., ::-1, 1:] * y[..., :1, :1],
        lambda y: y / y.sum(axis=-1, keepdims=True),
    ]
    for use in uses:
        found = use(la.inv(tn.asarray(a, device=device).swapaxes(0, 1).mT * 2))
        np.testing.assert_allclose(np.asarray(found), use(np.linalg.inv(a.swapaxes(0, 1) * 2)), rtol=1e-7, atol=1e-10)


def streamed(tmp_path, name, array, device):
    np.save(tmp_path / name, array)
    return tn.load(tmp_path / name, device=device, mode="stream")


STREAMED_BATCHES = {
    "solve": ((100, 999, 4, 4), lambda xp, a: xp.solve(a, a[..., :2] ** 2)),
    "eigvalsh": ((20011, 9, 9), lambda xp, a: xp.eigvalsh(a)),
    "slogdet": ((1001, 40, 40), lambda xp, a: xp.slogdet(a).logabsdet),
    "pinv": ((60001, 3, 3), lambda xp, a: xp.pinv(a)),
}


@pytest.mark.parametrize("name", STREAMED_BATCHES)
def test_a_streamed_batch_is_cut(device, tmp_path, name):
    shape, compute = STREAMED_BATCHES[name]
    a = m.gaussian(shape, "float64") + 9 * np.eye(shape[-1])
    with room_for(2 * MIB, device):
        tn.save(tmp_path / "result.npy", compute(la, streamed(tmp_path, "a.npy", a, device)))
    np.testing.assert_allclose(np.load(tmp_path / "result.npy"), compute(np.linalg, a), rtol=1e-9, atol=1e-11)


def test_a_streamed_failure_has_its_position_and_saves_nothing(device, tmp_path):
    a = m.gaussian((60001, 3, 3), "float64")
    a[54321, 1] = 0
    with room_for(2 * MIB, device), pytest.raises(la.LinAlgError, match="at position 54321 "):
        tn.save(tmp_path / "result.npy", la.inv(streamed(tmp_path, "a.npy", a, device)))
    assert not (tmp_path / "result.npy").exists()


ONE_PASS = {
    "r": lambda xp, a, b: abs(xp.qr(a, mode="r")),
    "r beside q": lambda xp, a, b: abs(xp.qr(a).R),
    "svdvals": lambda xp, a, b: xp.svdvals(a - 1),
    "svdvals of the transpose": lambda xp, a, b: xp.svdvals(a.T),
    "lstsq": lambda xp, a, b: xp.lstsq(a, b)[0],
    "residuals": lambda xp, a, b: xp.lstsq(a[:, :-2], a[:, -2:])[1],
}


@pytest.mark.parametrize("name", ONE_PASS)
def test_a_tall_streamed_matrix_takes_one_pass(device, tmp_path, name):
    a, b = m.gaussian((100003, 10), "float64"), m.gaussian((100003,), "float64")
    with room_for(2 * MIB, device):
        found = ONE_PASS[name](la, streamed(tmp_path, "a.npy", a, device), streamed(tmp_path, "b.npy", b, device))
        np.testing.assert_allclose(np.asarray(found), ONE_PASS[name](np.linalg, a, b), rtol=1e-9, atol=1e-10)
        read_bytes = tn.stats(device)["file_read_bytes"]
    assert read_bytes == pytest.approx(a.nbytes + b.nbytes * (name == "lstsq"), rel=0.02)


def test_the_vectors_of_a_tall_streamed_matrix_are_streamed(device, tmp_path):
    a = m.with_singular_values((100003, 10), np.r_[m.graded(9, 1e9), 0], "float64")
    with room_for(2 * MIB, device):
        u, s, vh = la.svd(streamed(tmp_path, "a.npy", a, device), full_matrices=False)
        tn.save(tmp_path / "u.npy", u)
    u = np.load(tmp_path / "u.npy")
    np.testing.assert_allclose(u.T @ u, np.eye(10), atol=1e-13)
    np.testing.assert_allclose(u * m.wide(s) @ m.wide(vh), a, atol=1e-15)


def test_lu_on_a_thread_with_a_small_stack(run_script):
    script = """
        import threading, numpy as np, tenure as tn
        a = np.random.default_rng(0).standard_normal((600, 600))
        threading.stack_size(256 << 10)
        invert = lambda: print(np.allclose(np.asarray(tn.linalg.inv(tn.asarray(a, device="cpu"))) @ a, np.eye(600)))
        thread = threading.Thread(target=invert)
        thread.start()
        thread.join()
    """
    assert run_script(script) == "True"
