"""What Python and NumPy objects become as arguments, and what bad ones raise."""

import array
import collections
import ctypes
import enum

import numpy as np
import pytest
import tenure as tn

NUMPY_DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64 complex128"


def assert_equal(x, expected):
    assert isinstance(x, tn.Tensor)
    np.testing.assert_array_equal(np.asarray(x), expected, strict=True)


class Level(enum.IntEnum):
    HIGH = 3


SOURCES = [
    3,
    2.5,
    True,
    1 - 2j,
    2**64 - 1,
    Level.HIGH,
    [],
    [[], []],
    [[1, 2.5], (True, 4)],
    [1, 2j],
    range(4),
    collections.deque([1, 2]),
    np.float32(2.5),
    [np.int8(1), np.int16(2)],
    [np.float32(1), 2.5],
    [np.arange(2), [2.5, 3]],
    np.array(7, np.uint8),
    np.arange(12).reshape(3, 4).T[::-1, ::2],
    np.arange(6, dtype=">f4").reshape(2, 3),
    np.frombuffer(bytes(range(17)), np.int32, offset=1),
    np.empty((0, 3), np.float16),
    array.array("h", [1, -2]),
    bytearray(b"ab"),
    memoryview(array.array("d", range(6)))[::2],
    (ctypes.c_int32 * 3)(1, 2, 3),
]


@pytest.mark.parametrize("source", SOURCES, ids=range(len(SOURCES)))
def test_asarray_infers_what_numpy_does(device, source):
    x = tn.asarray(source, device=device)
    expected = np.asarray(source)
    assert x.device == device
    assert_equal(x, expected.astype(expected.dtype.newbyteorder("=")))


@pytest.mark.parametrize("name", NUMPY_DTYPES.split())
def test_dtypes(device, name):
    dtype, theirs = getattr(tn, name), np.dtype(name)
    for spelling in (dtype, name, theirs, theirs.type):
        x = tn.asarray([0, 1], dtype=spelling, device=device)
        assert x.dtype is dtype
        assert dtype == spelling
        assert_equal(x, np.array([0, 1], name))
    assert np.dtype(dtype) == theirs == dtype
    assert (dtype.name, dtype.kind, dtype.itemsize, str(dtype)) == (name, theirs.kind, theirs.itemsize, name)
    assert dtype not in (tn.bfloat16, None, "text", np.dtype("U3"))


def test_python_types_name_dtypes():
    assert [tn.zeros(1, dtype=kind).dtype for kind in (bool, int, float, complex)] == [bool, int, float, complex]


def test_bfloat16_meets_numpy_through_ml_dtypes(device):
    ml_dtypes = pytest.importorskip("ml_dtypes")
    a = np.array([[1.5, -3e38], [0.1, np.inf]], ml_dtypes.bfloat16).T
    x = tn.asarray(a, device=device)
    assert x.dtype == tn.bfloat16
    assert x.tolist() == a.astype(float).tolist()
    assert_equal(x, a)


def test_asarray_takes_a_snapshot_and_keeps_a_tensor(device):
    a = np.arange(3.0)
    x = tn.asarray(a, device=device)
    doubled = x * a
    a[:] = 9
    assert (x.tolist(), doubled.tolist()) == ([0, 1, 2], [0, 1, 4])
    for same in (tn.asarray(x), tn.asarray(x, copy=False), x.astype(float, copy=False)):
        assert same is x
    copies = [tn.asarray(x, copy=True), x.astype(float), x.copy(), x.to_device(device), x.flatten()]
    for other in (*copies, +x, tn.clip(x), tn.contiguous(x)):
        other[0] = 5
    assert x.tolist() == [0, 1, 2]


def test_objects_with_only_an_array_method(device):
    class Column:
        def __array__(self, dtype=None, copy=None):
            return np.array([1, 2], np.int16)

    assert_equal(tn.asarray(Column(), device=device), np.array([1, 2], np.int16))


def test_lists_of_tensors_are_stacked(device):
    x = tn.arange(2, device=device)
    assert_equal(tn.asarray([[x, x + 2], [[4, 5], np.array([6, 7])]]), np.arange(8).reshape(2, 2, 2))
    assert_equal(tn.asarray([x[1], 2.5]), np.array([1, 2.5]))


def test_python_numbers_are_weak_and_numpy_scalars_are_not(device):
    a = np.array([1, 2], np.float32)
    x = tn.asarray(a, device=device)
    for other in (2, 2.5, True, 1j, 10**20, 10**38 * 2, np.float64(2), np.int8(2), np.array(2), [1, 2], a[::-1]):
        assert_equal(x + other, a + other)
        assert_equal(other - x, other - a)
        assert_equal(tn.subtract(other, x), np.subtract(other, a))
        assert (x * other).device == device


def test_integers_of_any_size(device):
    x = tn.asarray([0, 2**64 - 1], dtype=tn.uint64, device=device)
    assert x.tolist() == [0, 2**64 - 1]
    assert (x < 2**64).tolist() == (x > -(10**50)).tolist() == [True, True]
    assert tn.asarray([10**50], dtype=float, device=device).tolist() == [1e50]
    assert tn.clip(x, -(10**50), 2**64).tolist() == x.tolist()
    assert tn.eye(1, k=2**63, device=device).tolist() == [[0]]
    assert x[-(10**50) : 10**50].shape == (2,)


def test_numpy_integers_and_tensors_as_axes_shapes_and_indices(device):
    a = np.arange(24).reshape(2, 3, 4)
    x = tn.asarray(a, device=device)
    one = tn.asarray(1, device=device)
    assert_equal(x.sum(np.int32(1), keepdims=np.True_), a.sum(1, keepdims=True))
    assert_equal(x.reshape(np.array([4, 6])), a.reshape(4, 6))
    assert_equal(x[np.int64(1), one:, np.array([0, 3], np.uint8)], a[1, 1:, [0, 3]])
    widths = np.array([[1, 0], [0, 0], [2, 1]])
    assert_equal(tn.pad(x, widths), np.pad(a, widths))
    assert_equal(x[a > 20], a[a > 20])
    assert "ab"[one] == "b"


def test_devices(device):
    x = tn.ones(2, device=device)
    assert x.device == device == str(x.device)
    assert x.device in tn.devices()
    assert x.device != "no such device"
    assert {x.device: 1}[tn.Device(device)] == 1
    assert tn.zeros(2, device=x.device).device == tn.zeros_like(x).device == x.device


def test_mixing_devices_is_an_error(cuda):
    here, there = tn.ones(2, device="cpu"), tn.ones(2, device=cuda)
    for mix in (lambda: here + there, lambda: tn.asarray([here, there]), lambda: here.__setitem__(..., there)):
        with pytest.raises(RuntimeError, match="different devices"):
            mix()
    assert tn.asarray([here, there], device=cuda).tolist() == [[1, 1], [1, 1]]


def self_containing_list():
    items = []
    items.append(items)
    return items


MISTAKES = [
    ("x + x.T", ValueError, r"\(2, 3\) and \(3, 2\)"),
    ("x.sum(axis=2)", ValueError, "axis 2 is out of range"),
    ("x.sum(axsi=0)", TypeError, "did you mean 'axis'"),
    ("x.sum(0, axis=0)", TypeError, "given twice"),
    ("x.sum(axis=1.5)", TypeError, "sum: axis must be an integer, not a float"),
    ("tn.exp()", TypeError, "'x' is missing"),
    ("tn.exp(x, x)", TypeError, "at most 1"),
    ("tn.exp({})", TypeError, "exp cannot take an object of type dict"),
    ("tn.eval(3)", TypeError, "expected a tensor, not int"),
    ("x + 'a'", TypeError, "unsupported operand"),
    ("x < None", TypeError, "not supported"),
    ("pow(x, 2, 3)", TypeError, "unsupported operand"),
    ("x + 300", OverflowError, "int8"),
    ("x + 10**50", OverflowError, "127 bits"),
    ("x * 1.0 + 10**400", OverflowError, "too large"),
    ("x[2]", IndexError, "out of range"),
    ("x[[0, 2]]", IndexError, "out of range"),
    ("x[np.array([2**63], np.uint64)]", IndexError, "out of range"),
    ("x[x + 5].tolist()", IndexError, "out of range"),
    ("x[10**30]", IndexError, "64 bits"),
    ("x[0, 0, 0]", IndexError, "."),
    ("x[0.5]", IndexError, "not a float"),
    ("x[{}]", IndexError, "dict"),
    ("x[0.5:]", TypeError, "integer"),
    ("x[::0]", ValueError, "step"),
    ("del x[0]", TypeError, "cannot be deleted"),
    ("x[0] = [1, 2]", ValueError, r"\(2,\)"),
    ("x[0] = [1, 2, 300]", OverflowError, "int8"),
    ("x[0] = None", TypeError, "not None"),
    ("x /= 2", TypeError, "float64"),
    ("x += x[None]", ValueError, "shape"),
    ("x @= 2", ValueError, "number"),
    ("tn.broadcast_to(x, (2, 3))[0] = 1", ValueError, "read-only"),
    ("x.imag[0] = 1", ValueError, "read-only"),
    ("x.T.shape = (6,)", AttributeError, "shape"),
    ("x.T.reshape(6, copy=False)", ValueError, "copy is False"),
    ("tn.asarray(x, dtype=int, copy=False)", ValueError, "copy is False"),
    ("tn.asarray([1], copy=False)", ValueError, "copy is False"),
    ("tn.asarray([[1], [2, 3]])", ValueError, "not rectangular"),
    ("tn.asarray([1, {}])", TypeError, "dict"),
    ("tn.asarray([1j], dtype=float)", TypeError, "complex"),
    ("tn.asarray([tn.nan], dtype=int)", ValueError, "nan"),
    ("tn.asarray(self_containing_list())", ValueError, "nested past the limit"),
    ("tn.asarray('text')", TypeError, "the string 'text'"),
    ("tn.asarray(np.array(['a']))", TypeError, "no dtype str"),
    ("tn.asarray(np.array([None]))", TypeError, "no dtype object"),
    ("tn.asarray(np.datetime64('2020'))", TypeError, "no dtype datetime64"),
    ("tn.asarray(np.ones((1,) * 33))", ValueError, "32"),
    ("tn.zeros(1, dtype=np.longdouble)", TypeError, "no dtype float128"),
    ("tn.zeros(1, device='tpu')", ValueError, "unknown device"),
    ("tn.zeros(1, device='cuda:99')", RuntimeError, "cuda"),
    ("tn.eval(tn.arange(2**50, device=x.device) * 2)", MemoryError, "."),
    ("tn.isdtype(tn.int8, 'whole')", ValueError, "unknown kind"),
    ("tn.Tensor()", TypeError, "asarray"),
    ("tn.Tensor.__new__(tn.Tensor)", TypeError, "asarray"),
    ("tn.Tensor.sum(3)", TypeError, "int"),
    ("hash(x)", TypeError, "unhashable"),
    ("bool(x)", ValueError, "ambiguous"),
    ("int(x)", TypeError, "one element"),
    ("float(x[0, 0] * 1j)", TypeError, "complex"),
    ("[1][x[0, 0] * 1.0]", TypeError, "integer"),
    ("len(x[0, 0])", TypeError, "rank 0"),
    ("list(x[0, 0])", TypeError, "rank 0"),
    ("x.item()", ValueError, "one element"),
    ("x.__array_namespace__(api_version='1999.01')", ValueError, "1999.01"),
]


@pytest.mark.parametrize(("statement", "error", "cause"), MISTAKES)
def test_mistake(device, statement, error, cause):
    x = tn.ones((2, 3), dtype=tn.int8, device=device)
    with pytest.raises(error, match=cause):
        exec(statement, {**globals(), "x": x})
    assert x.tolist() == [[1, 1, 1]] * 2
