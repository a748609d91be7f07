"""NumPy's functions, called on tensors, run on the tensor's device."""

import json
import math

import numpy as np
import pytest
import tenure as tn

A = np.array([[0.5, -1.0, 4.0], [1.0, 4.0, -9.0]])

DISPATCHED = """
    np.exp(x); np.arctan2(x, 2); np.add(a, x); a * x; np.float32(2) - x; np.power(x, 2); np.rint(x); np.absolute(x)
    np.matmul(x, a.T); np.logical_not(x); np.add.reduce(x); np.maximum.reduce(x, axis=None); np.add.accumulate(x, 1)
    np.add(x, a, dtype=np.float32); np.divmod(a, x)[1]; np.negative(x, where=True); np.vecdot(x, a)
    np.sum(x, 0); np.mean(x, axis=1, keepdims=True, out=None); np.std(x, ddof=1, dtype=None); np.amax(x); np.cumsum(x)
    np.concatenate([x, a], axis=1); np.stack((x, x)); np.reshape(x, (3, 2), order="C"); np.transpose(x); np.ravel(x)
    np.where(x > 0, x, 0); np.where(x > 0)[1]; np.clip(x, a_min=0, a_max=1); np.round(x); np.dot(x, a.T); np.copy(x)
    np.sort(x, axis=None, kind="stable"); np.argsort(x); np.unique(x); np.take(x, [1, 0], 1); np.diff(x, 1, 0)
    np.unique(np.where(x > 0, x, np.nan)); np.pad(x, (1, 2), constant_values=7); np.isclose(x, 4.0); np.tril(x, -1)
    np.zeros_like(x); np.ones_like(x, dtype=int, shape=(4,)); np.full_like(x, 3, order="K"); np.ones(2, like=x)
    np.linalg.norm(x); np.linalg.norm(x, 1, axis=0); np.expand_dims(x, 1); np.tensordot(x, a.T, 1); np.isin(x, [4])
"""


@pytest.mark.parametrize("expression", [part.strip() for part in DISPATCHED.strip().replace("\n", ";").split(";")])
def test_result_is_a_tensor_on_the_device(device, expression):
    result = eval(expression, {"np": np, "a": A, "x": tn.asarray(A, device=device)})
    assert isinstance(result, tn.Tensor)
    assert result.device == device
    np.testing.assert_allclose(np.asarray(result), eval(expression, {"np": np, "a": A, "x": A}), 1e-14, strict=True)


def test_dispatch_is_lazy(device):
    x = tn.asarray(A, device=device)
    tn.reset_stats(device)
    np.sum(np.exp(x) * np.max(x))
    assert [tn.stats(device)[name] for name in ("launches", "readbacks")] == [0, 0]


def test_functions_that_give_no_array(device):
    x = tn.asarray(A, device=device)
    assert (np.shape(x), np.ndim(x), np.size(x), np.size(x, 1), np.iscomplexobj(x)) == ((2, 3), 2, 6, 3, False)
    assert isinstance(np.result_type(x, np.complex64), np.dtype)
    assert np.allclose(x, A + 1e-9) is np.array_equal(A, x) is True
    assert np.allclose(x, A + 1e-3) is np.array_equal(x, A[0]) is False


def test_out(device):
    x = tn.asarray(A, device=device)
    assert np.multiply(x, 2, out=x) is x
    np.sum(x, axis=0, out=x[0])
    assert x.tolist() == [(2 * A).sum(0).tolist(), (2 * A[1]).tolist()]


WRONG_CASTS = ["np.add(x, 1, out=x.astype(int))", "np.add(x, x, dtype=int)", "np.less(x, x, dtype=float)"]


@pytest.mark.parametrize("expression", WRONG_CASTS)
def test_a_cast_that_numpy_refuses_is_a_type_error(expression):
    with pytest.raises(TypeError):
        eval(expression, {"np": np, "a": A, "x": tn.asarray(A)})


def test_asarray_is_a_read_only_snapshot(device):
    x = tn.asarray(A, device=device)
    a = np.asarray(x)
    x[0] = 0
    np.testing.assert_array_equal(a, A, strict=True)
    with pytest.raises(ValueError, match="read-only"):
        a[0] = 1
    own = np.array(x, dtype=np.float32)
    own[1] = 1
    assert (own.dtype, x[1].tolist()) == (np.float32, A[1].tolist())


def test_asarray_without_a_copy(device):
    x = tn.asarray(A, device=device)
    if device == "cpu":
        assert np.shares_memory(np.asarray(x, copy=False), np.asarray(x, copy=False))
    with pytest.raises(ValueError, match="needs a copy"):
        np.asarray(x, dtype=np.float32 if device == "cpu" else None, copy=False)


def test_scipy_ufuncs(device, run_script):
    """With its array API support on, as in this process, SciPy itself takes their arguments to the host."""
    script = f"""
        import json, os
        del os.environ["SCIPY_ARRAY_API"]
        import scipy.special, tenure as tn
        result = scipy.special.erf(tn.asarray({A.tolist()}, device="{device}"))
        print(json.dumps([str(result.device), result.tolist()]))
    """
    found_on, values = json.loads(run_script(script))
    assert found_on == device
    np.testing.assert_allclose(values, np.vectorize(math.erf)(A), rtol=1e-14)


DASK = """
    (np.exp(d) * 2 - d).sum(axis=0); d.mean(); d.std(axis=1); d.max(axis=0); d @ d.T; d[1:5, ::2].T; d.astype("f4")
    da.concatenate([d, d]).rechunk(5); da.where(d > 0, d, 0); d.reshape(2, 3, 8); d.cumsum(axis=0); (d > 0).any()
"""


@pytest.mark.parametrize("expression", [part.strip() for part in DASK.strip().replace("\n", ";").split(";")])
def test_dask_stays_on_the_device(device, expression):
    da = pytest.importorskip("dask.array")
    a = np.random.default_rng(0).standard_normal((6, 8))
    chunks = da.from_array(tn.asarray(a, device=device), chunks=(3, 4), asarray=False)
    result = eval(expression, {"np": np, "da": da, "d": chunks}).compute()
    assert isinstance(result, tn.Tensor)
    assert result.device == device
    expected = eval(expression, {"np": np, "da": da, "d": da.from_array(a, chunks=(3, 4))}).compute()
    np.testing.assert_allclose(np.asarray(result), expected, atol=1e-12)


@pytest.mark.parametrize(
    "source",
    [
        "np.unique(x, return_counts=True)",
        "np.unique(np.where(x > 2, np.nan, x), return_index=True, return_inverse=True, return_counts=True)",
        "(x / 7).round(2), np.round(x * 37, -1), np.round(x * (0.123 + 0.456j), decimals=1), round(x.mean(), 2)",
        "np.vstack([x, x[0]]), np.hstack([x, x]), np.hstack([x[0], 2]), np.outer(x, x[1])",
        "x.argsort(kind='stable'), x.reshape(6, order='C')",
        "np.rint(x.astype('<i2')), x.astype('f4'), x.astype('u1')",
        "np.sum((x * 9000).astype('f2'), out=np.zeros_like(x, shape=())),",
    ],
)
def test_numpys_keywords(device, source):
    a = np.array([[3.0, 1, 4], [1, 5, 1]])
    mine, theirs = (eval(source, {"np": np, "x": x}) for x in (tn.asarray(a, device=device), a))
    for actual, expected in zip(mine, theirs, strict=True):
        np.testing.assert_allclose(np.asarray(actual), expected, rtol=1e-14, strict=True)


def test_a_reduction_is_not_broadcast_into_out(device):
    with pytest.raises(ValueError, match="shape"):
        np.sum(tn.ones(3, device=device), out=tn.ones(2, device=device))


def test_dask_multiplies_matrices(device):
    da = pytest.importorskip("dask.array")
    a = np.arange(24.0).reshape(4, 6)
    chunked = da.from_array(tn.asarray(a, device=device), chunks=(2, 3), asarray=False)
    np.testing.assert_array_equal(np.asarray(chunked.dot(chunked.T).compute()), a @ a.T)
