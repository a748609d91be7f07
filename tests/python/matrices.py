"""Matrices with set singular values or eigenvalues, and LAPACK's test ratios. A ratio is an error over the size of the
matrix times the precision, computed in double precision. LAPACK's own tests accept ratios up to 30."""

import numpy as np
import tenure as tn

DTYPES = ["float32", "float64", "complex64", "complex128"]
THRESHOLD = 15


def epsilon(dtype):
    return float(np.finfo(dtype).eps)


def wide(x):
    x = np.asarray(x.to_device("cpu") if isinstance(x, tn.Tensor) else x)
    return x.astype(np.complex128 if x.dtype.kind == "c" else np.float64)


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def gaussian(shape, dtype, seed=0):
    random = np.random.default_rng([seed, *shape])
    values = random.normal(size=shape)
    return (values + 1j * random.normal(size=shape) if "complex" in dtype else values).astype(dtype)


def orthonormal(shape, dtype, seed):
    return np.linalg.qr(wide(gaussian(shape, dtype, seed)))[0]


def graded(count, condition):
    return np.geomspace(1, 1 / condition, count)


def with_singular_values(shape, values, dtype):
    *batch, m, n = shape
    u, v = orthonormal((*batch, m, len(values)), dtype, 1), orthonormal((*batch, n, len(values)), dtype, 2)
    return ((u * values) @ adjoint(v)).astype(dtype)


def with_eigenvalues(batch, values, dtype):
    q = orthonormal((*batch, len(values), len(values)), dtype, 3)
    a = (q * values) @ adjoint(q)
    return ((a + adjoint(a)) / 2).astype(dtype)


def norm(a):
    return np.abs(a).sum(axis=-2).max(axis=-1, initial=0)


def assert_small(error, scale, dtype):
    """For each matrix of the batch."""
    allowed = THRESHOLD * max(error.shape[-2:]) * epsilon(dtype) * scale
    assert np.all(norm(error) <= allowed), f"ratio {np.max(THRESHOLD * norm(error) / allowed)}"


def assert_product(a, product):
    assert product.shape == a.shape
    assert_small(wide(a) - product, norm(wide(a)), a.dtype)


def assert_orthonormal(q, dtype):
    scale = max(q.shape[-2] / max(q.shape[-1], 1), 1)
    assert_small(adjoint(q) @ q - np.eye(q.shape[-1]), scale, dtype)


def assert_solves(a, x, b):
    assert str(x.dtype) == str(a.dtype)
    assert_small((wide(a) @ wide(x) - wide(b)), norm(wide(a)) * norm(wide(x)), a.dtype)


def check_cholesky(a, device):
    lower = wide(tn.linalg.cholesky(tn.asarray(a, device=device)))
    assert np.array_equal(lower, np.tril(lower)) and np.all(np.linalg.diagonal(lower).real > 0)
    assert_product(a, lower @ adjoint(lower))


def check_solve(a, device, columns=3):
    b = (a @ gaussian((*a.shape[:-1], columns), str(a.dtype), 4)).astype(a.dtype)
    assert_solves(a, tn.linalg.solve(tn.asarray(a, device=device), tn.asarray(b, device=device)), b)


def check_lu(a, device):
    packed, pivots = tn.linalg.lu_factor(tn.asarray(a, device=device))
    packed, pivots = wide(packed), np.asarray(pivots)
    (m, n), steps = a.shape[-2:], min(a.shape[-2:])
    lower = np.tril(packed[..., :steps], -1) + np.eye(m, steps)
    assert np.abs(lower).max() <= (1.42 if a.dtype.kind == "c" else 1)
    swapped = a.copy()
    for matrix, swaps in zip(swapped.reshape(-1, m, n), pivots.reshape(-1, steps), strict=True):
        for row, other in enumerate(swaps):
            matrix[[row, other]] = matrix[[other, row]]
    assert_product(swapped, lower @ np.triu(packed[..., :steps, :]))


def check_qr(a, device, mode="reduced"):
    q, r = map(wide, tn.linalg.qr(tn.asarray(a, device=device), mode=mode))
    assert q.shape[-1] == (a.shape[-2] if mode == "complete" else min(a.shape[-2:])) and np.array_equal(r, np.triu(r))
    assert_orthonormal(q, a.dtype)
    assert_product(a, q @ r)


def check_eigh(a, device):
    values, vectors = map(wide, tn.linalg.eigh(tn.asarray(a, device=device)))
    assert np.all(np.diff(values) >= 0)
    assert_orthonormal(vectors, a.dtype)
    assert_product(a, (vectors * values[..., None, :]) @ adjoint(vectors))


def check_svd(a, device, full_matrices=False):
    u, s, vh = map(wide, tn.linalg.svd(tn.asarray(a, device=device), full_matrices=full_matrices))
    (m, n), r = a.shape[-2:], min(a.shape[-2:])
    assert (u.shape[-1], vh.shape[-2]) == ((m, n) if full_matrices else (r, r))
    assert np.all(np.diff(s) <= 0) and np.all(s >= 0)
    assert_orthonormal(u, a.dtype)
    assert_orthonormal(adjoint(vh), a.dtype)
    assert_product(a, (u[..., :r] * s[..., None, :]) @ vh[..., :r, :])


def assert_values(found, wanted, dtype):
    """Eigenvalues or singular values, to the precision of the largest."""
    assert found.shape == wanted.shape
    assert_small((wide(found) - wanted)[..., None, :], np.abs(wanted).max(axis=-1), dtype)
