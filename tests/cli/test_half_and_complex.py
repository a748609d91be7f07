"""Files, printing and JSON for the 16-bit floats and the complex dtypes."""

import itertools

import numpy as np
import pytest
from test_print import assert_printed_as_numpy, needs_numpy_2_3

RNG = np.random.default_rng(2)
SPECIAL = [0.0, -0.0, 1.0, -2.5, 1 / 3, 1e-5, 1e20, np.nan, np.inf, -np.inf]


def random_bits(shape, dtype):
    return np.frombuffer(RNG.bytes(np.prod(shape) * np.dtype(dtype).itemsize), dtype).reshape(shape)


@pytest.mark.parametrize("code", ["f2", "c8", "c16"])
@pytest.mark.parametrize("byte_order", "<>")
def test_files_keep_every_bit(tenure, code, byte_order):
    x = random_bits((7, 33), byte_order + code)
    result = tenure.saved("x", x=x)
    assert (result.dtype, result.shape) == (np.dtype(code), x.shape)
    assert result.tobytes() == (x if x.dtype.isnative else x.byteswap()).tobytes()


@pytest.mark.parametrize("code", ["f2", "c8", ">c16"])
def test_fortran_order(tenure, code):
    x = np.asfortranarray(np.arange(60.0).view(complex).reshape(5, 6) if "c" in code else np.eye(5, 6, 1), code)
    np.testing.assert_array_equal(tenure.saved("x", x=x), x)


def test_npy_has_no_float8(host):
    message = host.fail("eval", "astype(arange(3), float8_e5m2)", "-o", "x.npy")
    assert "x.npy" in message and ".npy has no name for float8_e5m2" in message
    assert host.files() == []


@needs_numpy_2_3
def test_float16_is_printed_as_numpy(host):
    powers = 2.0 ** np.arange(-24, 16)
    scalars = [*powers, 0.0, -0.0, 0.1, 999.5, 1000, 65504, 1e-4, np.nan, -np.inf, *random_bits(150, "f2")]
    rows = [[0.1, 1 / 3], [1, 999], [1, 1000], [0.5, 500.5], [1e-4, 1e-3], [np.nan, -1], *random_bits((20, 9), "f2")]
    rows += [RNG.standard_normal(20) * 10.0**exponent for exponent in range(-6, 5)]
    assert_printed_as_numpy(host, [np.array(values, np.float16) for values in scalars + rows])


@needs_numpy_2_3
def test_every_float16_has_numpys_digits(host):
    assert_printed_as_numpy(host, np.arange(2**15, dtype=np.uint16).view(np.float16).reshape(64, 512))


def test_bfloat16_is_printed_with_the_fewest_digits(host):
    program = "x = astype(x, bfloat16); x[:3], x[0], x[3], x[4]"
    assert (
        host.printed(program, x=np.array([0.1, 3.14159, -2, 3e38, 1e-40])) == "[ 0.1   3.14 -2.  ]\n0.1\n3e+38\n9e-41"
    )


@pytest.mark.parametrize("dtype", [pytest.param(np.complex64, marks=needs_numpy_2_3), np.complex128])
def test_complex_is_printed_as_numpy(tenure, dtype):
    scalars = [complex(*parts) for parts in itertools.product(SPECIAL, repeat=2)]
    rows = [[number, 1.25 - 30j] for number in scalars] + [[complex(np.nan, np.inf)], scalars]
    rows += [RNG.standard_normal(shape).view(complex).round(3) for shape in [(3, 40), (50, 100), (2, 0)]]
    assert_printed_as_numpy(tenure, [np.array(values, dtype) for values in scalars + rows])


def test_json(tenure):
    x = np.array([0.1, -65504, np.inf], np.float16)
    z = np.array([[0.1 - 2j], [complex(np.nan, -np.inf)]], np.complex64)
    assert tenure.json("x, astype(x[0], bfloat16), z, w", x=x, z=z, w=np.array(1e300 + 0.1j)) == [
        [float(x[0]), -65504.0, "Infinity"],
        0.10009765625,
        [[[float(np.float32(0.1)), -2.0]], [["NaN", "-Infinity"]]],
        [1e300, 0.1],
    ]
