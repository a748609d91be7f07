"""The 8-bit floats against ml_dtypes. test_dtype_table.py has what they share with the other narrow floats."""

import ml_dtypes
import numpy as np
import pytest
import safetensors
import tenure as tn

pytestmark = [
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
    pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2"]),
]


def assert_equal(x, expected):
    actual = np.asarray(x)
    assert actual.dtype == expected.dtype
    actual, expected = actual.astype("f4"), expected.astype("f4")
    np.testing.assert_array_equal(actual, expected)
    np.testing.assert_array_equal(np.signbit(actual) | np.isnan(actual), np.signbit(expected) | np.isnan(expected))


@pytest.mark.parametrize("copies", [1, 300])
def test_all_codes(device, name, copies):
    codes = np.tile(np.arange(256, dtype=np.uint8), copies)
    x = tn.asarray(codes, device=device).view(name)
    for wide in ("float16", "bfloat16", "float32"):
        assert_equal(x.astype(wide), codes.view(name).astype("f4").astype(wide))
    np.testing.assert_array_equal(x.tolist()[:256], codes.view(name).astype("f8")[:256])
    assert bytes(x.view(tn.uint8)) == codes.tobytes()


@pytest.mark.parametrize("source", ["float16", "bfloat16", "int16"])
def test_every_16_bit_value_rounds_as_in_ml_dtypes(device, name, source):
    a = np.arange(2**16, dtype=np.uint16).view(source)
    assert_equal(tn.asarray(a, device=device).astype(name), a.astype("f4").astype(name))


def test_numbers_round_and_overflow(name):
    values = [0.0, -0.0, 2.0**-10, 1.0625, 448.0, 464.0, 465.0, 57344.0, 61440.0, -1e30, np.inf, np.nan]
    assert_equal(tn.asarray(values, dtype=name, device="cpu"), np.array(values, "f4").astype(name))


OPERATIONS = {
    "max": lambda x: (-abs(x) - 1).max(axis=1),
    "min": lambda x: (abs(x) + 1).min(axis=0),
    "argmin": lambda x: x.argmin(axis=1),
    "nanmax": lambda x: tn.nanmax(tn.where(x > 0, np.nan, x), axis=1),
    "nanargmin": lambda x: tn.nanargmin(tn.where(x < 0, np.nan, x), axis=1),
    "clip": lambda x: tn.clip(x, -1e6, 0.5),
    "large numbers": lambda x: tn.where((x < np.inf) & (x > -1e6), x * 256 / 512, 7),
    "nan_to_num": tn.nan_to_num,
    "isinf": lambda x: tn.isposinf(x) | tn.isinf(x) | ~tn.isfinite(x),
    "maximum": lambda x: tn.maximum(x, x[0]),
    "topk": lambda x: tn.topk(x, 3)[0],
    "unique": tn.unique_values,
    "sum": lambda x: x.sum(axis=1),
    "mean": lambda x: x.mean(),
    "std": lambda x: x.std(axis=1),
    "cumsum": lambda x: tn.cumsum(x, axis=1),
    "product": lambda x: (x / 4) @ (x / 4).T,
    "sqrt": lambda x: tn.sqrt(abs(x)),
    "exp": tn.exp,
    "isclose": lambda x: tn.isclose(x, x[0]),
    "logaddexp": lambda x: tn.logaddexp(x, x[0]),
    "searchsorted": lambda x: tn.searchsorted(tn.sort(x[0]), x[1]),
    "pad": lambda x: tn.pad(x, 1),
}


@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_result_is_the_rounded_one_of_float32(device, name, operation):
    a = (np.random.default_rng(0).integers(-2, 3, (260, 300)) / 2).astype(name)
    expected = np.asarray(OPERATIONS[operation](tn.asarray(a.astype("f4"), device=device)))
    assert_equal(
        OPERATIONS[operation](tn.asarray(a, device=device)),
        expected.astype(name) if expected.dtype == "f4" else expected,
    )


def test_safetensors_has_their_names(tmp_path, name):
    a = np.arange(256, dtype=np.uint8).view(getattr(ml_dtypes, name))
    tn.save(tmp_path / "a.safetensors", {"a": tn.asarray(a, device="cpu")})
    ((_, stored),) = safetensors.deserialize((tmp_path / "a.safetensors").read_bytes())
    assert (stored["dtype"], bytes(stored["data"])) == ("F8_" + name[7:11].upper(), a.tobytes())


def test_single_elements_meet_those_of_other_dtypes(name):
    x = tn.asarray([3], dtype=name, device="cpu")
    others = [tn.asarray([2], dtype=kind, device="cpu") for kind in ("i1", "i2", "i4", "u1", "f2", "f4", "f8", name)]
    for y in others:
        for a, b in [(x, y), (y, x), *((y, z) for z in others)]:
            difference = a[0] - b[0]
            assert (float(difference), difference.dtype) == (float(a[0]) - float(b[0]), (a - b).dtype)
