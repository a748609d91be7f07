"""`convolve` and `correlate`, by both methods."""

import numpy as np
import pytest
import scipy.signal
import tenure as tn
from signals import assert_close, random_signal

functions = pytest.mark.parametrize("name", ["convolve", "correlate"])
modes = pytest.mark.parametrize("mode", ["full", "same", "valid"])
methods = pytest.mark.parametrize("method", ["direct", "fft"])


def computed(name, device, a, v, *arguments, **options):
    return getattr(tn, name)(tn.asarray(a, device=device), tn.asarray(v, device=device), *arguments, **options)


@functions
@modes
@methods
@pytest.mark.parametrize(
    ("sizes", "dtype"), [((1, 1), "float64"), ((4, 9), "complex128"), ((9001, 30), "float32")], ids=str
)
def test_vectors_follow_numpy(device, name, mode, method, sizes, dtype):
    a, v = random_signal(sizes[0], dtype), random_signal(sizes[1], dtype, seed=1)
    result = computed(name, device, a, v, mode, method=method)
    assert result.dtype.name == dtype
    assert_close(result, getattr(np, name)(a.astype(np.result_type(a, float)), v, mode))


@functions
@modes
@methods
@pytest.mark.parametrize("shapes", [((20, 31), (4, 5)), ((3, 2, 4), (6, 7, 5))], ids=str)
def test_more_axes_follow_scipy(device, name, mode, method, shapes):
    a, v = random_signal(shapes[0], "float64"), random_signal(shapes[1], "complex128")
    expected = getattr(scipy.signal, name)(a, v, mode, method="direct")
    assert_close(computed(name, device, a, v, mode, method=method), expected)


@methods
@pytest.mark.parametrize(
    ("shapes", "axes", "mode"),
    [
        (((5, 40), (1, 7)), 1, "same"),
        (((5000, 1), (20, 3)), 0, "full"),
        (((2, 8), (2, 9000)), -1, "same"),
        (((9, 3, 8), (2, 3, 4)), (2, 0), "valid"),
    ],
    ids=str,
)
def test_the_other_axes_broadcast(device, method, shapes, axes, mode):
    a, v = random_signal(shapes[0], "float64"), random_signal(shapes[1], "float64", seed=1)
    expected = scipy.signal.fftconvolve(a, v, mode, axes=axes)
    assert_close(computed("convolve", device, a, v, mode, axes=axes, method=method), expected, roundings=16)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int32", "int64", "uint64"])
@pytest.mark.parametrize("sizes", [(700, 600), (6000, 40)], ids=str)
def test_integers_are_exact(device, dtype, sizes):
    generator = np.random.default_rng(0)
    a, v = (generator.integers(0, 2**64, size, dtype=np.uint64) for size in sizes)
    a, v = (x % 31 == 0 if dtype == "bool" else x.astype(dtype) for x in (a, v))
    result = np.asarray(computed("convolve", device, a, v, method="fft"))
    np.testing.assert_array_equal(result, np.convolve(a, v), strict=True)


@pytest.mark.long
def test_the_largest_limbs_are_exact(device):
    n = 2**18
    ones = np.full(n, -1, dtype=np.int32)
    expected = np.minimum(np.arange(1, 2 * n), np.arange(2 * n - 1, 0, -1))
    np.testing.assert_array_equal(np.asarray(computed("convolve", device, ones, ones)), expected)


def test_the_cheaper_method_is_chosen(native_device):
    signal = tn.random.normal((2**20,), seed=0, dtype=tn.float32, device=native_device)
    assert "fft" not in tn.explain(tn.convolve(signal, signal[:3]))
    assert "fft" in tn.explain(tn.convolve(signal, signal[:5000]))


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_one_element_does_not_spoil_the_others(device, value):
    a, v = np.ones(500, np.float32), np.full(100, 0.5, np.float32)
    a[3] = value
    np.testing.assert_allclose(np.asarray(computed("convolve", device, a, v, method="fft")), np.convolve(a, v), 1e-6)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_nothing_overflows_on_the_way(device, dtype):
    a, v = np.full(500, np.finfo(dtype).max / 100, dtype), np.full(100, 0.5, dtype)
    np.testing.assert_allclose(np.asarray(computed("convolve", device, a, v, method="fft")), np.convolve(a, v), 1e-5)


def test_a_moving_sum_of_squares_is_never_negative(device):
    squares = random_signal(3000, "float32") ** 2 * np.where(np.arange(3000) < 100, 1, 1e-30).astype(np.float32)
    assert float(tn.min(computed("convolve", device, squares, np.ones(50, np.float32), method="fft"))) >= 0


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_whole_numbers_give_whole_numbers(device, dtype):
    counts = np.random.default_rng(0).integers(1, 9, 9000).astype(dtype)
    result = computed("convolve", device, counts, np.ones(101, dtype), method="fft")
    np.testing.assert_array_equal(np.asarray(result), np.convolve(counts, np.ones(101)))


@pytest.mark.parametrize(("shape", "taps"), [((9000,), (101,)), ((60, 70), (7, 10))], ids=str)
@modes
def test_silence_stays_zero(device, shape, taps, mode):
    events = np.random.default_rng(0).random(shape) * (np.random.default_rng(1).random(shape) < 0.002)
    result = np.asarray(computed("convolve", device, events, np.full(taps, 0.3), mode, method="fft"))
    np.testing.assert_allclose(result, scipy.signal.convolve(events, np.full(taps, 0.3), mode, "direct"), rtol=1e-10)


@pytest.mark.parametrize(("dtype", "outlier"), [("float32", 1e9), ("float32", 1e20), ("float64", 9.97e36)])
def test_an_outlier_does_not_drown_the_rest(device, dtype, outlier):
    signal, kernel = 5 + random_signal(2**18 + 7, dtype), np.full(900, 1 / 900, dtype)
    signal[-3] = outlier
    expected = np.convolve(signal.astype(float), kernel)
    np.testing.assert_allclose(np.asarray(computed("convolve", device, signal, kernel)), expected, rtol=1e-5)


def test_numpy_takes_only_vectors(tnp):
    with pytest.raises(ValueError, match="convolve: needs vectors"):
        tnp.convolve(tnp.ones((3, 3)), tnp.ones((2, 2)))


def test_polynomials_keep_their_small_coefficients():
    coefficients = 0.9 ** np.arange(3000)
    result = tn.polymul(tn.asarray(coefficients), tn.asarray(coefficients))
    np.testing.assert_allclose(np.asarray(result), np.polymul(coefficients, coefficients), rtol=1e-12)


@pytest.mark.parametrize(
    ("shapes", "options", "message"),
    [
        (((3,), (0,)), {}, "needs axes that are not empty"),
        (((3,), (2, 2)), {}, r"needs tensors of one rank, but the shapes are \(3,\) and \(2, 2\)"),
        (((3, 4), (4, 3)), {"mode": "valid"}, "one tensor must be at least as large along every axis"),
        (((3, 4), (2, 3)), {"axes": 1}, "the other axes must broadcast"),
        (((3,), (2,)), {"axes": ()}, "needs at least one axis"),
        (((3,), (2,)), {"mode": "wrap"}, "the mode must be"),
        (((3,), (2,)), {"method": "best"}, "the method must be"),
    ],
)
@functions
def test_mistakes(name, shapes, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(tn, name)(*map(tn.ones, shapes), **options)
