"""Results that a dtype can hold, although the steps towards them would overflow or underflow."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import oracle
import pytest
import tenure as tn
from limits import MIB, room_for

WIDE = ["float32", "float64"]


def assert_close(x, expected, ulps=8):
    found = oracle.read(x)
    info = ml_dtypes.finfo(found.dtype)
    with np.errstate(over="ignore"):
        expected = np.asarray(expected).astype(found.dtype)
    tolerance = {"rtol": ulps * float(info.eps), "atol": float(info.smallest_subnormal)}
    np.testing.assert_allclose(oracle.precise(found), oracle.precise(expected), **tolerance)


def test_the_plain_cases_of_products(device):
    assert float(tn.arange(1000.0, device=device).prod()) == 0
    x = tn.tile(tn.asarray(np.float32([2, 0.5]), device=device), 5000)
    assert float(x.prod()) == 1
    assert x.cumprod().tolist() == [2, 1] * 5000


@pytest.mark.parametrize("dtype", [*WIDE, "bfloat16", *oracle.COMPLEX])
def test_products_leave_the_range_and_come_back(device, dtype):
    """The factors are a unit times a power of two, so Python's integers give every product exactly."""
    generator = np.random.default_rng(0)
    info = ml_dtypes.finfo(dtype)
    exponents = generator.integers(info.minexp, -info.minexp, (10_000, 2))
    exponents = np.concatenate([exponents, -exponents[::-1], [[3, -5]]])
    quarter_turns = generator.integers(0, 4, exponents.shape) * (1 if dtype in oracle.COMPLEX else 2)

    def values(exponents, quarter_turns):
        with np.errstate(over="ignore", invalid="ignore"):
            sizes = np.ldexp(1.0, exponents)
            unit = np.array([1, 1j, -1, -1j])[quarter_turns % 4]
            parts = [np.where(part == 0, 0, part * sizes) for part in (unit.real, unit.imag)]
            return oracle.from_parts(dtype, *parts) if dtype in oracle.COMPLEX else parts[0].astype(dtype)

    x = oracle.tensor(values(exponents, quarter_turns), device)
    running = oracle.without_flushed(values(exponents.cumsum(0), quarter_turns.cumsum(0)))
    for view, axis in ((x, 0), (tn.contiguous(x.T), 1)):
        found = oracle.without_flushed(oracle.read(tn.cumulative_prod(view, axis=axis)))
        np.testing.assert_array_equal(oracle.widened(np.moveaxis(found, axis, 0)), oracle.widened(running))
        assert oracle.read(tn.prod(view, axis=axis)).tolist() == running[-1].tolist()


@pytest.mark.parametrize("dtype", WIDE)
def test_products_round_as_usual_and_keep_special_values(device, dtype):
    big, inf, nan = np.finfo(dtype).max / 3, np.inf, np.nan
    rows = [
        [big, big, 7 / big, 11 / big],
        [big, big, big, -0.0],
        [7 / big, 7 / big, 7 / big, -inf],
        [0, 2, 3, inf],
        [big, nan, 0, 1],
        [big, big, 1, -1],
        [7 / big, 7 / big, 7 / big, 1],
    ]
    a = np.array(rows, dtype)
    with np.errstate(invalid="ignore"):
        expected = oracle.precise(a).prod(axis=1)
    found = tn.prod(tn.asarray(a, device=device), axis=1)
    assert_close(found, expected)
    assert math.copysign(1, found[1]) == -1


def test_a_streamed_product(device, tmp_path):
    np.save(tmp_path / "x.npy", np.repeat(np.float32([4, 0.25]), 2**20))
    x = tn.load(tmp_path / "x.npy", device=device, mode="stream")
    with room_for(4 * MIB, device):
        assert float(tn.prod(x)) == 1
        assert tn.cumulative_prod(x)[-2:].tolist() == [4, 1]
        assert tn.stats(device)["segments"] > 2


@pytest.mark.parametrize("dtype", [*WIDE, "bfloat16", *oracle.COMPLEX])
def test_norms_means_and_deviations_at_every_size(device, dtype):
    info = ml_dtypes.finfo(dtype)
    generator = np.random.default_rng(1)
    parts = generator.uniform(-1, 1, (2, 40, 50))
    parts[:, :, :40] = np.abs(parts[:, :, :40])
    lowest = info.minexp + 30 if oracle.flushes else info.minexp - 4
    sizes = np.ldexp(np.longdouble(0.7), np.linspace(lowest, info.maxexp, 40).astype(int))[:, None]
    a = oracle.from_parts(dtype, *parts * sizes) if dtype in oracle.COMPLEX else (parts[0] * sizes).astype(float)
    a = oracle.without_flushed(a.astype(dtype))
    x, exact = oracle.tensor(a, device), oracle.precise(a)
    assert_close(tn.mean(x, axis=1), exact.mean(axis=1))
    assert_close(tn.std(x, axis=1), exact.std(axis=1))
    assert_close(tn.var(x[20:], axis=1), exact[20:].var(axis=1))
    for order in (2, 3, -2):
        with np.errstate(divide="ignore"):
            assert_close(tn.norm(x, order, axis=1), np.linalg.norm(exact, order, axis=1), ulps=16)


def test_the_plain_cases_of_norms(device):
    rows = np.float32([[3e20, 4e20], [3e-30, 4e-30], [0, 0], [np.inf, 1], [np.nan, np.inf], [3e38, 3e38]])
    for order in (2, 2.5):
        expected = np.linalg.norm(rows.astype(float), order, axis=1)
        assert_close(tn.norm(tn.asarray(rows, device=device), order, axis=1), expected)
    assert_close(tn.norm(tn.asarray([2**62] * 64, device=device), dtype=tn.float32), 2.0**65)


@pytest.mark.parametrize(
    ("dtype", "values", "decimals"),
    [
        ("float16", [700.5, 65504, 0.126, 6e-8], 2),
        ("float16", [700.5, 1.2e-4], 6),
        ("float16", [65504, 3], -6),
        ("float32", [3e38, 1.26, -1e37], 3),
        ("float32", [1.2345e-37, 1.5], 39),
        ("float32", [3e38, -1], -39),
        ("float64", [1e308, 2.5, 1.23456e-307], 309),
        ("float64", [1e308, 0, 1.23e-300], 2**40),
        ("float64", [1e308, 17], -400),
        ("int64", [2**62 + 1, -(2**62) - 1, 25, 35, -25, 26], -1),
        ("uint64", [2**64 - 2**62, 5], -19),
        ("int8", [100, -128], -30),
    ],
)
def test_rounding_to_decimals(device, dtype, values, decimals):
    a = np.array(values, dtype)
    found = tn.round(tn.asarray(a, device=device), decimals=decimals)
    expected = [round(Fraction(value), min(decimals, 2000)) for value in a.tolist()]
    if dtype in oracle.INTEGERS:
        assert found.tolist() == expected
    else:
        assert_close(found, [float(value) for value in expected], ulps=3)


def test_ranges_whose_length_overflows(device):
    assert tn.linspace(-1e308, 1e308, 3, device=device).tolist() == [-1e308, 0, 1e308]
    assert tn.linspace(1e308j, -1e308j, 2, endpoint=False, device=device).tolist() == [1e308j, 0]
    assert tn.arange(-(2.0**1023), 2.0**1023, 2.0**1022, device=device).tolist() == [
        step * 2.0**1022 for step in range(-2, 2)
    ]


def test_a_range_whose_step_is_subnormal(device):
    if "float64" in oracle.flushes:
        pytest.skip("the device takes subnormals as zero")
    tiniest = 5e-324
    assert tn.linspace(0, 30 * tiniest, 21, device=device)[::2].tolist() == [3 * k * tiniest for k in range(11)]
