"""The generator against the definition in docs/random.md, in Python's integers."""

import math

import numpy as np
import oracle
import pytest
import scipy.stats
import tenure as tn
from hypothesis import strategies as st
from oracle import FLOATS, INTEGERS, assert_close, assert_same, examples, read, widened

SEEDS = st.integers(0, 2**64 - 1)


def threefry(counter, key):
    size = 2**32
    schedule = [key % size, key // size, (key % size) ^ (key // size) ^ 0x1BD11BDA]
    left, right = counter % size, counter // size
    for group in range(6):
        left = (left + schedule[group % 3]) % size
        right = (right + schedule[(group + 1) % 3] + group) % size
        if group == 5:
            return left + right * size
        for rotation in (17, 29, 16, 24) if group % 2 else (13, 15, 26, 6):
            left = (left + right) % size
            right = left ^ sum(divmod(right * 2**rotation, size))


def words(seed, shape):
    return [(threefry(i, seed), threefry(i + 2**63, seed)) for i in range(math.prod(shape))]


def test_the_oracle_gives_the_published_answers():
    assert threefry(0, 0) == 0x99BA4EFE_6B200159
    assert threefry(0x85A308D3_243F6A88, 0x03707344_13198A2E) == 0x483DF7A0_C4923A9C


@examples(40)
def test_integers(device, data):
    draw = oracle.Draw(data, device)
    dtype, seed, shape = draw.choice("int64", "uint64", *INTEGERS), draw(SEEDS), draw.choice((70,), (3, 5), (), (0, 2))
    info = np.iinfo(dtype)
    bounds = st.integers(info.min, info.max) | st.sampled_from([info.min, info.max])
    low, most = sorted([draw(bounds), draw(bounds)])
    count, endpoint = most - low + 1, most == 2**64 - 1 or draw.flag()
    fractions = [first * 2**64 + (second if count >= 2**32 else 0) for first, second in words(seed, shape)]
    expected = np.array([low + fraction * count // 2**128 for fraction in fractions], dtype).reshape(shape)
    options = {"seed": seed, "endpoint": endpoint, "dtype": getattr(tn, dtype), "device": device}
    assert_same(tn.random.integers(low, most + (not endpoint), shape, **options), expected)


@pytest.mark.parametrize("count", [1, 2**32 - 1, 2**32, 2**32 + 1, 2**63 + 12345, 2**64 - 1, 2**64])
def test_integers_where_the_method_changes(device, count):
    expected = [(first * 2**64 + second * (count >= 2**32)) * count // 2**128 for first, second in words(5, (300,))]
    result = tn.random.integers(0, count - 1, (300,), seed=5, endpoint=True, dtype=tn.uint64, device=device)
    assert result.tolist() == expected


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("low", "high"), [(0, 1), (-2.5, 7), (1000, 1008)])
def test_uniform(device, dtype, low, high):
    computed, bits = (np.float64, 53) if dtype == "float64" else (np.float32, 24)
    fractions = np.array([(first >> (64 - bits)) / 2**bits for first, _ in words(7, (50, 41))], computed)
    below_high = np.nextafter(np.array(high, dtype), np.array(low, dtype))
    expected = np.minimum((fractions * (high - low) + low).astype(dtype), below_high).reshape(50, 41)
    result = tn.random.uniform((50, 41), low=low, high=high, seed=7, dtype=getattr(tn, dtype), device=device)
    assert_same(result, expected)


@pytest.mark.parametrize("dtype", FLOATS)
def test_uniform_stays_within_bounds_that_its_dtype_lacks(device, dtype):
    x = tn.random.uniform((100_000,), low=-0.7, high=-0.69, seed=1, dtype=getattr(tn, dtype), device=device)
    values = widened(read(x)).astype(np.float64)
    assert -0.7 <= values.min() < values.max() < -0.69


@pytest.mark.parametrize("dtype", FLOATS)
def test_normal(device, dtype):
    if dtype == "float64":
        pairs = [(1 - (first >> 11) / 2**53, (second >> 11) / 2**53) for first, second in words(3, (2000,))]
    else:
        pairs = [(np.float32(((first >> 24) + 1) / 2**40), first % 2**24 / 2**24) for first, _ in words(3, (2000,))]
    tail, turn = np.array(pairs, np.longdouble).T
    exact = 1 + 2 * np.sqrt(-2 * np.log(tail)) * np.cos(2 * np.arccos(np.longdouble(-1)) * turn)
    result = tn.random.normal((2000,), loc=1, scale=2, seed=3, dtype=getattr(tn, dtype), device=device)
    assert_close(result, exact, dtype, 0.51 if dtype in oracle.HALVES else 8, scale=8)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("name", "distribution"), [("uniform", "uniform"), ("normal", "norm")])
def test_distributions(device, dtype, name, distribution):
    generate = getattr(tn.random, name)
    a, b = (read(generate((400_000,), seed=seed, dtype=getattr(tn, dtype), device=device)) for seed in (0, 1))
    assert scipy.stats.kstest(a, distribution).pvalue > 0.001
    assert abs(np.corrcoef(a, b)[0, 1]) < 0.006
    assert abs(np.corrcoef(a[1:], a[:-1])[0, 1]) < 0.006


def test_an_element_depends_only_on_its_position(device):
    x = tn.random.integers(0, 2**64 - 1, (2**20, 2**20), seed=9, endpoint=True, dtype=tn.uint64, device=device)
    assert x[-1, -3:].tolist() == [threefry(2**40 - back, 9) for back in (3, 2, 1)]


def test_without_a_seed_each_call_differs_and_keeps_its_values(device):
    x, y = (tn.random.uniform((50,), device=device) for _ in range(2))
    assert (x + 0).tolist() == x.tolist() != y.tolist()


@pytest.mark.parametrize(
    ("name", "arguments", "options", "error", "message"),
    [
        ("uniform", [(2,)], {"dtype": tn.int8}, TypeError, "must be real and floating"),
        ("uniform", [(2,)], {"low": 1, "high": 1}, ValueError, "no float64 is at least 1 and below 1"),
        ("uniform", [(2,)], {"high": 1e5, "dtype": tn.float16}, ValueError, "must be finite in float16"),
        ("uniform", [(2,)], {"low": math.nan}, ValueError, "must be finite"),
        ("uniform", [(-2,)], {}, ValueError, "an extent is negative"),
        ("normal", [(2,)], {"scale": -1}, ValueError, "the scale must be at least 0"),
        ("integers", [3, 3, (2,)], {}, ValueError, "is empty"),
        ("integers", [0, 2.5, (2,)], {}, TypeError, "must be an integer"),
        ("integers", [0, 257, (2,)], {"dtype": tn.uint8}, OverflowError, "do not all fit uint8"),
        ("integers", [0, 2, (2,)], {"dtype": tn.float32}, TypeError, "must be an integer or bool"),
    ],
)
def test_mistakes_name_their_cause(device, name, arguments, options, error, message):
    with pytest.raises(error, match=f"{name}: .*{message}|{name}: {message}"):
        getattr(tn.random, name)(*arguments, **options, device=device)


def test_integers_take_their_bounds_and_shape_in_either_order(device):
    def draw(*arguments, **keywords):
        return tn.random.integers(*arguments, **keywords, seed=1, device=device).tolist()

    expected = draw(0, 256, (20,))
    assert draw((20,), 0, 256) == draw(20, low=0, high=256) == draw(256, size=20) == expected
    assert draw((20,), dtype=tn.uint8) == expected
