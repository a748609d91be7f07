"""Printed results are NumPy's, character for character; JSON results are whole and exact."""

import json

import numpy as np
import pytest

RNG = np.random.default_rng(1)
needs_numpy_2_3 = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.3.0", reason="older versions switch float32 to exponents later"
)


def assert_printed_as_numpy(tenure, arrays):
    """One process prints them all, as a tuple."""
    named = {f"x{number}": np.asarray(array) for number, array in enumerate(arrays)}
    assert tenure.printed(", ".join(named), **named) == "\n".join(map(str, named.values()))


def test_integers_and_bools(tenure):
    limits = [np.array([np.iinfo(code).min, 7, np.iinfo(code).max], code) for code in "bhilBHIL"]
    assert_printed_as_numpy(tenure, [*limits, -3, True, False, [True], [True, False], np.arange(-5, 100)])


@pytest.mark.parametrize("dtype", [pytest.param(np.float32, marks=needs_numpy_2_3), np.float64])
def test_floats(tenure, dtype):
    nan, inf = np.nan, np.inf
    scalars = [0.0, -0.0, 3.0, 0.1, 1 / 3, 1e-4, 9e-5, 1.5e-7, 999999.0, 1e6, 123456789.0, 1e15, 1e16, nan, -inf]
    rows = [[0.0, -0.0], [1, 2.5], [0.1, 1 / 3], [1e-4, 1e-3], [1, 1000], [1, 1001], [1e6], [1e8], [99999999.0]]
    rows += [[nan], [nan, inf], [-inf, 1], [nan, 1.25], [inf, 1e-9], [0.1, 1e-30, 1 / 3], [0.999999999, 0.5], [1e-44]]
    rows += [[np.finfo(dtype).max, 1], [np.finfo(dtype).smallest_subnormal, 1 / 3], [9.9999999999e9, 0]]
    rows += [RNG.standard_normal(20) * 10.0**exponent for exponent in range(-6, 11)]
    rows += [RNG.standard_normal(30).round(digits) for digits in range(4)]
    rows += [2.0 ** np.arange(start, start + 9) for start in range(-60, 60, 9)]
    assert_printed_as_numpy(tenure, [np.array(values, dtype) for values in scalars + rows])


def test_layout_and_abridging(tenure):
    shapes = [(0,), (2, 0), (1, 1), (3, 30), (2, 3, 4), (2, 1, 2, 25), (1000,), (1001,), (200, 6), (6, 200)]
    shapes += [(40, 40), (7, 5, 40), (11, 12, 13), (4,) * 5, (1,) * 31 + (9,)]
    assert_printed_as_numpy(tenure, [RNG.standard_normal(shape) for shape in shapes])


def test_hidden_elements_do_not_set_the_format(tenure):
    x = np.ones(2000)
    x[1000] = 1e30
    assert tenure.printed("x", x=x) == str(x)


def test_only_shown_elements_are_read(tenure):
    x = np.arange(1e6).reshape(1000, 1000)
    result = tenure.succeed("eval", "x.T + 1", *tenure.inputs(x=x), "--stats")
    assert result.stdout == f"{x.T + 1}\n"
    assert f"downloaded_bytes: {36 * 8}\n" in result.stderr


def test_values_that_are_not_tensors(host):
    assert host.printed("x.shape, x.dtype, x.ndim > 1, (0.5,), ()", x=np.ones((2, 3), "f4")) == (
        "((2, 3), float32, True, (0.5,), ())"
    )


def test_json_is_whole_and_exact(tenure):
    arrays = {
        "a": RNG.standard_normal((30, 50), dtype=np.float32),
        "b": np.array([1.0, -0.0, 1e300, 5e-324]),
        "c": np.array([2**64 - 1], np.uint64),
        "d": np.array([[-128, 65]], np.int8),
        "f": np.array(True),
        "g": np.ones((2, 0, 3)),
    }
    # Through text, so that 1 and 1.0 differ.
    assert json.dumps(tenure.json(", ".join(arrays), **arrays)) == json.dumps([x.tolist() for x in arrays.values()])


def test_json_of_a_large_view(tenure):
    assert tenure.json("arange(1500000).reshape(3, -1).T") == np.arange(1500000).reshape(3, -1).T.tolist()


def test_json_names_what_it_has_no_number_for(host):
    assert host.json("array([nan, inf, -inf]), nan, float32") == [["NaN", "Infinity", "-Infinity"], "NaN", "float32"]
