"""What follows from the table of dtypes. These tests find the dtypes themselves, so a new row is tested unasked.

The oracle for a float of under 32 bits is the dtype of that name in NumPy or ml_dtypes.
"""

import itertools
import pickle

import ml_dtypes
import numpy as np
import oracle
import pytest
import tenure as tn

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

NUMBERS = [value for value in vars(tn).values() if isinstance(value, type(tn.int8)) and not tn.isdtype(value, "field")]
NARROW = [dtype.name for dtype in NUMBERS if dtype.kind == "f" and dtype.itemsize < 4]


def every_value(name):
    size = np.dtype(name).itemsize
    return np.arange(256**size).astype(f"u{size}").view(name)


def ordinary_values(name):
    """Those that are neither subnormal in float32, which some devices flush, nor NaN."""
    a = every_value(name)
    magnitude = np.abs(a.astype("f4"))
    return a[(magnitude == 0) | (magnitude >= 2.0**-100)]


def assert_equal(x, expected):
    assert x.dtype.name == expected.dtype.name
    np.testing.assert_array_equal(np.asarray(x).astype("f4"), expected.astype("f4"))


def test_the_tests_find_the_dtypes():
    assert {"float16", "bfloat16"} <= set(NARROW)
    assert set(oracle.DTYPES) <= {dtype.name for dtype in NUMBERS}


def test_promotion_is_numpys():
    for a, b in itertools.product(oracle.NUMPY_DTYPES, repeat=2):
        assert tn.result_type(a, b) == np.result_type(a, b), (a, b)


@pytest.mark.parametrize("name", NARROW)
def test_a_narrow_float_promotes_to_a_dtype_that_holds_both(name):
    for other in [*NARROW, "bool", "int8", "uint8", "int16", "uint16"]:
        common = tn.result_type(name, other).name
        assert common == tn.result_type(other, name).name
        values = [every_value(each).astype("f8") for each in (name, other)]
        holders = [each for each in (name, other) if each in NARROW and all(is_held(a, each) for a in values)]
        assert all(is_held(a, common) for a in values), other
        assert common in holders or not holders, other


def is_held(values, name):
    return np.array_equal(values.astype(name).astype("f8"), values, equal_nan=True)


@pytest.mark.parametrize("name", NARROW)
def test_limits(name):
    mine, theirs = tn.finfo(name), ml_dtypes.finfo(name)
    for field in ("bits", "eps", "max", "min", "smallest_normal"):
        assert getattr(mine, field) == float(getattr(theirs, field)), field


@pytest.mark.parametrize("name", NARROW)
def test_conversions(device, name):
    a = ordinary_values(name)
    assert_equal(tn.asarray(a, device=device).astype(tn.float32), a.astype("f4"))
    steps = np.sort(a.astype("f4"))
    middles = steps[:-1] / 2 + steps[1:] / 2
    between = np.concatenate(
        [middles, np.nextafter(middles, np.inf), np.nextafter(middles, -np.inf), [np.nan]], dtype="f4"
    )
    between = between[~(np.abs(between) < 2.0**-100)]
    assert_equal(tn.asarray(between, device=device).astype(name), between.astype(name))


@pytest.mark.parametrize("name", NARROW)
def test_operations(device, name):
    generator = np.random.default_rng(0)
    a, b = (generator.standard_normal((50, 300)).astype(name) for _ in range(2))
    x, y, wide_a, wide_b = tn.asarray(a, device=device), tn.asarray(b, device=device), a.astype("f4"), b.astype("f4")
    assert_equal(x + y, (wide_a + wide_b).astype(name))
    assert_equal(-abs(x * y), (-abs(wide_a * wide_b)).astype(name))
    assert_equal(x < y, wide_a < wide_b)
    assert_equal(tn.nextafter(x + 4, y), np.nextafter((wide_a + 4).astype(name), b))
    assert_equal(tn.max(x, axis=1), wide_a.max(axis=1).astype(name))
    assert_equal(tn.sort(x, axis=1), np.sort(wide_a, axis=1).astype(name))
    assert_equal(tn.sum(tn.round(x), axis=0), np.round(wide_a).sum(axis=0).astype(name))


@pytest.mark.parametrize("name", NARROW)
def test_bits_survive_pickles_files_and_dlpack(name, tmp_path):
    a = every_value(name)
    x = tn.asarray(a, device="cpu")
    copies = [pickle.loads(pickle.dumps(x))]
    columns = x.dtype._describe()
    if columns["has_dlpack"]:
        copies.append(tn.from_dlpack(x))
    if columns["safetensors"]:
        tn.save(tmp_path / "x.safetensors", {"x": x})
        copies.append(tn.load(tmp_path / "x.safetensors", device="cpu")["x"])
    for copy in copies:
        assert (copy.dtype, bytes(copy)) == (x.dtype, a.tobytes())


@pytest.mark.parametrize("name", NARROW)
def test_printed_digits_give_the_same_value(name):
    a = ordinary_values(name)[::7]
    for value in a[:: max(1, len(a) // 200)]:
        assert np.float64(str(tn.asarray(value[None].copy(), device="cpu")[0])).astype(name) == value
