import numpy as np
import oracle
import pytest
import scipy.special
import tenure as tn
from oracle import COMPLEX, FLOATS, HALVES, assert_close, assert_same, examples, precise, smooth_values, tensor

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def result_dtype(a):
    return a.real.dtype.name if a.dtype.name in FLOATS + COMPLEX else "float64"


def ulps_for(a):
    return 0.51 if a.dtype.name in HALVES else 32


@examples(40)
def test_softmax(device, data):
    draw = oracle.Draw(data, device)
    a, x = draw.pair(draw.shape(min_side=1), [*FLOATS, "int8"], smooth_values)
    axis = draw.axes(a.ndim)
    assert_close(tn.softmax(x, axis=axis), scipy.special.softmax(precise(a), axis), result_dtype(a), ulps_for(a))


@examples(40)
def test_logsumexp(device, data):
    draw = oracle.Draw(data, device)
    a, x = draw.pair(draw.shape(), [*FLOATS, "int8"], draw.choice(smooth_values, oracle.special_values))
    options = {"axis": draw.axes(a.ndim), "keepdims": draw.flag()}
    exact = np.logaddexp.reduce(precise(a), **options)
    assert_close(tn.logsumexp(x, **options), exact, result_dtype(a), ulps_for(a), scale=1)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_softmax_and_logsumexp_at_the_extremes(device, dtype):
    a = np.array([[1e4, 1e4 - 1], [-1e4, -1e4], [0, -40], [-np.inf, 3], [-np.inf, -np.inf], [np.inf, 1]], dtype)
    x = tensor(a, device)
    assert_close(tn.logsumexp(x, axis=1), np.logaddexp(*precise(a).T), dtype, 8)
    assert_close(tn.softmax(x, axis=1), scipy.special.softmax(precise(a), 1), dtype, 8)
    assert_same(tn.softmax(x[:, :0], axis=1), a[:, :0])


@pytest.mark.parametrize(
    "expression",
    [
        "xp.dot(a, a.T), xp.dot(a[0], a[1]), xp.dot(a.reshape(2, 2, 3), a.reshape(2, 3, 2)), xp.dot(a[0, 0], a)",
        "xp.outer(a, a[1]), xp.vstack([a[0], a]), xp.hstack([a, a]), xp.hstack([a[0], a[1]]), xp.ravel(a.T)",
        "xp.cumsum(a), xp.cumprod(a, 1), xp.swapaxes(a, 0, -1), xp.array(a), xp.copy(a), xp.rint(a / 4)",
        "xp.unique(a), *xp.unique(a, return_index=True, return_inverse=True, return_counts=True)",
        "xp.vstack(a), xp.hstack(a), xp.dot(a=a, b=a.T)",
        "xp.isclose(z := a + complex(xp.inf, 1), complex(xp.inf, 1)), xp.isclose(z, z)",
        "xp.isclose(0.1, a.astype('f4') * 0 + 0.1, rtol=0, atol=0), xp.isclose(2, a), xp.isclose(a > 0, True)",
        "xp.isclose(a, 2.01, atol=0.1), xp.allclose(a, a + 1e-9), xp.array_equal(a, a.T), xp.array_equal(a, a)",
    ],
)
def test_numpys_own_functions(device, expression):
    a = np.array([[3, 2, 2, -6], [0, 5, 3, 1], [2, 10, -1, 7]])
    results = eval(f"[{expression}]", {"xp": tn, "a": tensor(a, device)})
    for result, expected in zip(results, eval(f"[{expression}]", {"xp": np, "a": a}), strict=True):
        np.testing.assert_array_equal(np.asarray(result), np.asarray(expected), strict=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("dot(m, m)", r"dot: the last axis of shape \(2, 3\) must match the last but one axis"),
        ("isclose(m, m.T)", "isclose: "),
        ("allclose(m, m.T)", "allclose: "),
        ("vstack([])", "vstack: needs at least one"),
        ("hstack([m[0], m])", r"hstack: shapes \(3,\) and \(2, 3\) have different ranks"),
        ("identity(-1)", "identity: "),
    ],
)
def test_errors_name_the_function_that_was_called(call, message):
    with pytest.raises(ValueError, match=f"^{message}"):
        eval(f"tn.{call}", {"tn": tn, "m": tn.ones((2, 3), device="cpu")})


@examples(60)
def test_norm(device, data):
    draw = oracle.Draw(data, device)
    order = draw.choice(2, 1, np.inf, 3, 0, -np.inf, -1, 0.5)
    a, x = draw.pair(draw.shape(min_rank=1, min_side=1), [*FLOATS, *COMPLEX, "int8"], smooth_values)
    options = {"ord": order, "axis": draw.axes(a.ndim), "keepdims": draw.flag()}
    if options["axis"] == ():
        options["axis"] = None
    assert_close(tn.norm(x, **options), np.linalg.vector_norm(precise(a), **options), result_dtype(a), ulps_for(a))


@pytest.mark.parametrize("order", [0, 1, 2, 3, np.inf])
def test_the_norm_of_nothing_is_0(device, order):
    assert_same(tn.norm(tn.zeros((2, 0), device=device), ord=order, axis=1), np.zeros(2))


@examples(50)
def test_diff(device, data):
    draw = oracle.Draw(data, device)
    a, x = draw.pair(draw.shape(min_rank=1))
    axis, n = draw.axis(a.ndim), draw.choice(1, 2, 3, 6)
    arrays, tensors = {}, {}
    for name in draw.choice([], ["prepend"], ["append"], ["prepend", "append"]):
        shape = list(a.shape)
        shape[axis] = draw.choice(1, 3, 0)
        arrays[name], tensors[name] = draw.pair(draw.choice(tuple(shape), ()), [a.dtype.name])
    assert_same(tn.diff(x, axis=axis, n=n, **tensors), np.diff(a, axis=axis, n=n, **arrays))


MISTAKES = [
    (lambda x: tn.moveaxis(x, (0, 1), (0,)), ValueError, "moveaxis: .* differ in length"),
    (lambda x: tn.moveaxis(x, (0, 1), (0, -2)), ValueError, "moveaxis: axis 0 is repeated"),
    (lambda x: tn.broadcast_arrays(x, x.T), ValueError, "broadcast_arrays: shapes do not broadcast"),
    (lambda x: tn.stack([]), ValueError, "stack: needs at least one"),
    (lambda x: tn.stack([x, x.T]), ValueError, "stack: shapes differ"),
    (lambda x: tn.unstack(x[0, 0]), ValueError, "unstack: axis 0 is out of range"),
    (lambda x: tn.roll(x, (1, 2, 3), axis=(0, 1)), ValueError, "roll: shifts .* do not match"),
    (lambda x: tn.tile(x, (-1,)), ValueError, "tile: a count is negative"),
    (lambda x: tn.tile(x, (2**62,)), ValueError, "tile: .* too many"),
    (lambda x: tn.repeat(x, x[0], axis=1), TypeError, "repeat: the counts must be integers"),
    (lambda x: tn.repeat(x, tn.astype(x[0], tn.int8), axis=0), ValueError, "repeat: needs one count"),
    (lambda x: tn.repeat(x, tn.astype(x[0] - 1, tn.int8), axis=1), ValueError, "repeat: a count is negative"),
    (lambda x: tn.repeat(x, tn.astype(x[1] + 2.0**63, tn.int64), axis=1), ValueError, "repeat: .* fit 64 bits"),
    (lambda x: tn.pad(x, -1), ValueError, "pad: a width is negative"),
    (lambda x: tn.pad(x, 2**62), ValueError, "pad: .* too large"),
    (lambda x: tn.pad(x, [(1, 1)] * 3), ValueError, "pad: pad_width needs one pair"),
    (lambda x: tn.pad(x, 1, mode="mean"), ValueError, "pad: the mode must be"),
    (lambda x: tn.pad(x, 1, mode="edge", constant_values=1), ValueError, "pad: .* takes no constant_values"),
    (lambda x: tn.pad(x[:0], 1, mode="wrap"), ValueError, "pad: .* the empty axis 0"),
    (lambda x: tn.searchsorted(x, 1), ValueError, "searchsorted: the haystack needs one axis"),
    (lambda x: tn.searchsorted(x[0], 1, side="up"), ValueError, "searchsorted: side must be"),
    (lambda x: tn.searchsorted(x[0], 1, sorter=x[0]), TypeError, "searchsorted: the sorter must hold integers"),
    (lambda x: tn.searchsorted(x[0], 1, sorter=tn.argsort(x)), ValueError, "searchsorted: the sorter has shape"),
    (lambda x: tn.searchsorted(x[0], 1, sorter=tn.argsort(x[0]) + 3).item(), IndexError, "out of range"),
    (lambda x: tn.tensordot(x, x, axes=3), ValueError, "tensordot: cannot sum over 3 axes"),
    (lambda x: tn.tensordot(x, x, axes=1), ValueError, "tensordot: summed sizes differ"),
    (lambda x: tn.tensordot(x, x, axes=([0], [0, 1])), ValueError, "tensordot: the axes must come in pairs"),
    (lambda x: tn.vecdot(x, x[:, :1]), ValueError, "vecdot: the sizes along axis -1 differ"),
    (lambda x: tn.diff(x, n=-1), ValueError, "diff: n must not be negative"),
    (lambda x: tn.diff(x, prepend=x.T), ValueError, "diff: shape .* cannot extend"),
    (lambda x: tn.softmax(x, axis=2), ValueError, "softmax: axis 2 is out of range"),
    (lambda x: tn.logsumexp(x * 1j), TypeError, "logsumexp: not defined for complex128"),
    (lambda x: tn.norm(x, ord=np.nan), ValueError, "norm: ord must not be NaN"),
    (lambda x: tn.norm(x, dtype=tn.int32), TypeError, "norm: the dtype must be real and floating"),
    (lambda x: tn.norm(x[:0], ord=-np.inf), ValueError, "norm: there is no smallest element"),
]


@pytest.mark.parametrize(("call", "error", "message"), MISTAKES, ids=[message for _, _, message in MISTAKES])
def test_mistakes_name_their_cause(device, call, error, message):
    with pytest.raises(error, match=message):
        call(tensor(np.arange(6.0).reshape(2, 3), device))
