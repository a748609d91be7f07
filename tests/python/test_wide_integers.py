"""Sums, products and shifts of 64-bit integers, in sequences that a GPU's compiler has been seen to get wrong."""

import random

import numpy as np
import pytest
import tenure as tn
import tenure.lang as tl

# Many products of these are 0 or 1 in their low 32 bits.
FACTORS = (3, 255, 640, 641, 65535, 65536, 6700416, 6700417, 2**24, 2**31, 2**32 - 1, 2**32 + 1)
SHIFTS = (1, 8, 16, 24, 31, 32, 33, 63)


def words(dtype, seed):
    limits = np.iinfo(dtype)
    return np.random.default_rng(seed).integers(limits.min, limits.max, 300, dtype=dtype, endpoint=True)


def assert_exact(function, device, x, y):
    """The function gives a 64-bit result, and is also run on Python's integers."""
    actual = np.asarray(function(tn.asarray(x, device=device), tn.asarray(y, device=device)))
    expected = [function(a, b) % 2**64 for a, b in zip(x.tolist(), y.tolist(), strict=True)]
    assert actual.view(np.uint64).tolist() == expected


def repeated(step, count):
    def function(x, y):
        total = x
        for _ in range(count):
            total = step(total, y)
        return total + x + 5

    return function


SEQUENCES = {
    "two shifts": lambda x, y: (((x << 16) + x) << 16) + 65536,
    "factors of 2**32 + 1": lambda x, y: (x * 640 + x) * 6700416 + (x * 640 + x),
    "times four": repeated(lambda total, y: total * 3 + total, 20),
    "doubled": repeated(lambda total, y: total + total, 33),
    "doubled in two sums": repeated(lambda total, y: (total + y) + total, 32),
}


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
@pytest.mark.parametrize("name", SEQUENCES)
def test_coefficients_that_pass_32_bits(device, name, dtype):
    assert_exact(SEQUENCES[name], device, words(dtype, 0), words(dtype, 1))


def random_combination(seed):
    def function(x, y):
        rng = random.Random(seed)
        values = [y, x]
        for _ in range(rng.randint(3, 8)):
            last, other = values[-1], rng.choice(values)
            scaled = last * rng.choice(FACTORS) if rng.random() < 0.4 else last << rng.choice(SHIFTS)
            values.append(rng.choice([scaled, scaled + other, scaled - other, last + rng.choice(FACTORS)]))
        return values[-1] ^ rng.choice(values[:-1])

    return function


@pytest.mark.parametrize("seed", range(20))
def test_random_linear_combinations(device, seed):
    assert_exact(random_combination(seed), device, words("int64", 0), words("int64", 1))


@pytest.mark.usefixtures("native_device")
def test_a_loop_that_multiplies_a_variable(device):
    @tn.kernel
    def scale(x, out: tl.Output):
        total = tl.Var(x[tl.global_id()])
        for _ in tl.range(20):
            total.set(total * 3 + total)
        out[tl.global_id()] = total

    x = words("uint64", 0)[:64]
    actual = scale(tn.asarray(x, device=device), tn.zeros(64, dtype=tn.uint64, device=device), groups=1, items=64)
    assert np.asarray(actual).tolist() == [a * 4**20 % 2**64 for a in x.tolist()]


@pytest.mark.parametrize(("narrow", "wide"), [("uint32", "int64"), ("int32", "uint64"), ("int16", "uint64")])
def test_widening_to_the_other_signedness_before_a_shift(device, narrow, wide):
    def widened(x):
        return x % 2**64 if isinstance(x, int) else tn.astype(x, getattr(tn, wide))

    for function in (lambda x, y: (widened(x + 0) << 5) + y, lambda x, y: (widened(x ^ 1) << 30) - y):
        assert_exact(function, device, words(narrow, 0), words(wide, 1))
