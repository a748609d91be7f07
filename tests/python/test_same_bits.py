"""Elementwise results have the same bits on `cuda` as on `cpu`. All NaNs count as alike."""

import itertools

import numpy as np
import oracle
import pytest
import tenure as tn
from oracle import DTYPES, assert_same, seeded, tensor, wild_values

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

UNARY = """abs acos acosh asin asinh atan atanh bitwise_invert cbrt ceil conj cos cosh erf erfc exp exp2 expm1 floor
    isfinite isinf isnan log log10 log1p log2 logical_not negative reciprocal round rsqrt sign sin sinc sinh sqrt square
    tan tanh trunc"""
BINARY = """add atan2 bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor divide equal
    floor_divide fmod gcd hypot less less_equal logaddexp maximum minimum multiply nextafter not_equal pow remainder
    subtract"""
# The first is interpreted on cpu, and the second compiled.
COUNTS = (999, 2**17 + 3)


def assert_same_on_both(cuda, function, *arrays):
    """Returns whether the function takes such operands."""
    try:
        expected = oracle.read(function(*(tensor(a, "cpu") for a in arrays)))
    except TypeError:
        return False
    assert_same(function(*(tensor(a, cuda) for a in arrays)), expected)
    return True


@pytest.mark.parametrize("name", UNARY.split() + BINARY.split())
def test_functions(cuda, name):
    function, operand_count = getattr(tn, name), 1 + (name in BINARY.split())
    taken = 0
    for dtype, count in itertools.product(DTYPES, COUNTS):
        arrays = seeded(wild_values, dtype, (operand_count, count))
        if name == "pow" and dtype in oracle.INTEGERS:
            arrays[1] = arrays[1].clip(0)
        taken += assert_same_on_both(cuda, function, *arrays)
    assert taken >= 4


def test_all_quotients_of_float16(cuda):
    every = tensor(np.arange(2**16, dtype=np.uint16).view(np.float16), cuda)
    for part in tn.split(every, 8):
        # A float32 has over twice the digits, so rounding its quotient again gives the nearest float16.
        wanted = tn.astype(tn.astype(part, tn.float32)[:, None] / tn.astype(every, tn.float32), tn.float16)
        given = part[:, None] / every
        assert tn.all((given.view(tn.uint16) == wanted.view(tn.uint16)) | (tn.isnan(given) & tn.isnan(wanted)))


@pytest.mark.parametrize("name", ["log", "log2", "tanh", "erfc"])
def test_all_of_float32_where_the_gpu_divides_in_its_own_way(cuda, name):
    def checksum(device, start):
        bits = tn.astype(tn.arange(start, start + 2**28, device=device), tn.uint32)
        result = getattr(tn, name)(bits.view(tn.float32))
        return int(tn.sum(tn.where(tn.isnan(result), 0, result).view(tn.uint32) * (bits | 1), dtype=tn.uint64))

    for start in range(0, 2**31, 2**28):
        assert checksum(cuda, start) == checksum("cpu", start)


@pytest.mark.parametrize("dtype", DTYPES)
def test_conversions(cuda, dtype):
    a = seeded(wild_values, dtype, (COUNTS[1],))
    taken = [assert_same_on_both(cuda, lambda x, to=to: tn.astype(x, getattr(tn, to)), a) for to in DTYPES]
    assert sum(taken) >= 2


@pytest.mark.parametrize("dtype", oracle.FLOATS + oracle.COMPLEX)
def test_a_fused_expression(cuda, dtype):
    def expression(a, b, c):
        return tn.tanh(a * b + c) * tn.exp(-a * a) + tn.sin(b) / (c * c + 1) - tn.log1p(tn.abs(a)) ** 1.5

    assert assert_same_on_both(cuda, expression, *seeded(oracle.smooth_values, dtype, (3, COUNTS[1])))


@pytest.mark.parametrize("dtype", [tn.float32, tn.float64])
def test_normal_random_numbers(cuda, dtype):
    drawn = [tn.random.normal(COUNTS[1:], seed=5, dtype=dtype, device=device) for device in (cuda, "cpu")]
    assert_same(drawn[0], oracle.read(drawn[1]))
