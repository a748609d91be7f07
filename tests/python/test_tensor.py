"""A tensor behaves as a NumPy array does under Python's operators and protocols."""

import copy
import operator
import pickle
import weakref

import numpy as np
import pytest
import tenure as tn

A = np.array([[3, -1, 4], [1, 5, -9]])
B = np.array([[2, 1, 3], [4, 2, 1]])
ARITHMETIC = "add sub mul truediv floordiv mod pow and or xor lshift rshift".split()


def assert_same(actual, expected):
    if isinstance(expected, tuple):
        for mine, theirs in zip(actual, expected, strict=True):
            assert_same(mine, theirs)
    else:
        assert isinstance(actual, tn.Tensor)
        np.testing.assert_allclose(np.asarray(actual), expected, rtol=1e-14, strict=True)


@pytest.mark.parametrize("name", [*ARITHMETIC, "lt", "le", "eq", "ne", "gt", "ge", "divmod"])
def test_binary_operators(device, name):
    apply = divmod if name == "divmod" else getattr(operator, f"__{name}__")
    x, y = tn.asarray(A, device=device), tn.asarray(B, device=device)
    for left, right in ((x, y), (x, B), (A, y), (A.tolist(), y)):
        assert_same(apply(left, right), apply(A, B))
    assert_same(apply(x, 2), apply(A, 2))
    assert_same(apply(2, y), apply(2, B))


@pytest.mark.parametrize("name", [*ARITHMETIC, "matmul"])
def test_in_place_operators_write_through(device, name):
    apply = getattr(operator, f"__i{name}__")
    a = A.astype(np.float32 if name == "truediv" else np.int32)
    other = B[:, :2] if name == "matmul" else B[:, 1:]
    x = tn.asarray(a, device=device)
    view, earlier = x[:, 1:], x + 0
    assert apply(view, other) is view
    assert_same(earlier, a)
    apply(a[:, 1:], other)
    assert_same(x, a)


EXPRESSIONS = """
    -x; +x; ~x; abs(x); x @ x.T; x.mT; x.real; x.imag; (x * 2j).imag; (x + 1j).conj(); x.conjugate()
    x.sum(); x.sum(0); x.prod(axis=1, keepdims=True); x.mean(1, np.float64); x.var(ddof=1); x.std(0)
    x.min(1); x.max(); x.argmin(); x.argmax(0); x.all(); x.any(1); x.cumsum(); x.cumprod(1)
    x.reshape(3, 2); x.reshape((-1,)); x.transpose(); x.transpose(1, 0); x.swapaxes(0, 1); x[:1].squeeze()
    x.T.ravel(); x.flatten(); x.copy(); x.astype(np.float32); x.astype("uint8"); x.clip(0, 3); (x / 2).round()
    x.argsort(); x.nonzero(); x.take([0, 4]); x.repeat(2, 0); x.dot(x.T); x[1, :2].searchsorted(3)
"""


@pytest.mark.parametrize("expression", [part.strip() for part in EXPRESSIONS.strip().replace("\n", ";").split(";")])
def test_methods(device, expression):
    assert_same(eval(expression, {"np": np, "x": tn.asarray(A, device=device)}), eval(expression, {"np": np, "x": A}))


def test_sort_method_is_in_place(device):
    x = tn.asarray(A, device=device)
    assert x.T.sort() is None
    assert_same(x, np.sort(A, axis=0))


def test_attributes_and_iteration(device):
    x = tn.asarray(A, device=device)
    for name in ("shape", "ndim", "size", "itemsize", "nbytes", "dtype"):
        assert getattr(x, name) == getattr(A, name)
    assert len(x) == 2
    assert [row.tolist() for row in reversed(x)] == A.tolist()[::-1]
    assert (5 in x, 6 in x, "a" in x) == (True, False, False)
    for row in x:
        row[0] = 0
    assert x[:, 0].tolist() == [0, 0]
    assert weakref.ref(x)() is x


@pytest.mark.parametrize("value", [True, -3, 2**64 - 1, 2.75, 1 - 2j])
def test_conversions_to_python_numbers(device, value):
    x = tn.asarray(value, device=device)
    for result in (x.item(), x.tolist(), x[None].tolist()[0]):
        assert (type(result), result) == (type(value), value)
    for convert in (bool, complex) if isinstance(value, complex) else (bool, int, float, complex):
        assert (type(convert(x)), convert(x)) == (convert, convert(value))
    assert f"{x:.1f}" == f"{value:.1f}"


def test_another_library_gets_its_turn_at_an_operator():
    class Other:
        def __radd__(self, left):
            return "theirs"

    x = tn.ones(2)
    assert x + Other() == "theirs"
    assert (x == None).tolist() == [False, False]  # noqa: E711


PRINTED = [
    np.array(2.5),
    np.array([True, False]),
    np.arange(40) * 1000,
    np.linspace(-1, 1, 24, dtype=np.float32).reshape(2, 3, 4),
    np.arange(2000).reshape(40, 50),
    np.array([1 + 2j, -0.5j]),
    np.empty((0, 3)),
]


@pytest.mark.parametrize("a", PRINTED, ids=range(len(PRINTED)))
def test_text(device, a):
    x = tn.asarray(a, device=device)
    assert str(x) == f"{x}" == str(a)
    values = np.array2string(a, separator=", ", prefix="Tensor(", suffix=",")
    assert repr(x).startswith(f"Tensor({values},")
    shape = f"shape={a.shape}, " if a.size in (0, 2000) else ""
    assert repr(x).removeprefix(f"Tensor({values},").lstrip() == f"{shape}dtype={a.dtype}, device='{device}')"


@pytest.mark.parametrize("dtype", [tn.bool, tn.uint8, tn.bfloat16, tn.float64, tn.complex64], ids=str)
@pytest.mark.parametrize("protocol", [0, 2, pickle.HIGHEST_PROTOCOL])
def test_pickle(device, dtype, protocol):
    x = tn.asarray(B - 1, device=device).astype(dtype)
    for original in (x, x.T[::-1], x[0, 0], x[:0]):
        restored = pickle.loads(pickle.dumps(original, protocol))
        assert (restored.shape, restored.device) == (original.shape, device)
        assert restored.dtype is dtype
        assert restored.tolist() == original.tolist()


def test_pickles_of_the_first_format_stay_readable():
    def stored(version):
        return b"ctenure._methods\nrestore\n(I%d\nVint16\n(I2\ntVcpu\nC\x04\x01\x00\xff\xfftR." % version

    assert pickle.loads(stored(1)).tolist() == [1, -1]
    with pytest.raises(ValueError, match="format 2"):
        pickle.loads(stored(2))
    with pytest.raises(ValueError, match="bytes"):
        pickle.loads(stored(1).replace(b"I2", b"I3"))


def test_functions_dtypes_devices_and_results_pickle():
    for value in (tn.sum, tn.random.normal, tn.load, tn.Tensor.sum, tn.bool, tn.Device("cuda:3"), tn.iinfo(tn.int8)):
        assert pickle.loads(pickle.dumps(value)) == value
    assert pickle.loads(pickle.dumps(tn.topk(tn.arange(3), 1))).indices.tolist() == [2]


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_copies_alias_nothing(device, duplicate):
    x = tn.asarray(A, device=device)
    y = duplicate(x)
    y[0] = 0
    x[1] = 0
    assert_same(x + y, A)
