"""A kernel's random numbers are those of `tn.random`, which test_oracle_random.py checks against its definition."""

import numpy as np
import pytest
import tenure as tn
from tenure import lang as tl

pytestmark = pytest.mark.usefixtures("native_device")
COUNT = 1000


@tn.kernel
def fill(seed, low, high, out: tl.Output, *, draw):
    i = tl.global_id()
    with tl.if_(i < out.shape[0]):
        out[i] = draw(seed, i, low, high)


def drawn(draw, dtype, device, seed, low=0, high=0):
    out = tl.uninitialized(COUNT, dtype=dtype, device=device)
    return np.asarray(fill(seed, low, high, out, draw=draw, groups=tl.ceil_div(COUNT, 64), items=64))


@pytest.mark.parametrize("dtype", [tn.float32, tn.float64])
@pytest.mark.parametrize("name", ["uniform", "normal"])
def test_floats(device, name, dtype):
    function = getattr(tl, f"random_{name}")
    for seed in (7, 2**64 - 1):
        found = drawn(lambda seed, i, *_: function(seed, i, dtype), dtype, device, seed)
        np.testing.assert_array_equal(found, getattr(tn.random, name)((COUNT,), seed=seed, dtype=dtype, device=device))


def test_bits(device):
    found = drawn(lambda seed, i, *_: tl.random_bits(seed, i), tn.uint64, device, 3)
    expected = tn.random.integers(0, 2**64 - 1, (COUNT,), endpoint=True, seed=3, dtype=tn.uint64, device=device)
    np.testing.assert_array_equal(found, expected)


def test_integers(device):
    for low, high in [(-3, 4), (0, 2**32 - 1), (5, 2**32 + 5), (-(2**63), 2**63 - 1)]:
        found = drawn(tl.random_integer, tn.int64, device, 5, low, high)
        np.testing.assert_array_equal(found, tn.random.integers(low, high, (COUNT,), seed=5, device=device))
    assert set(drawn(tl.random_integer, tn.int64, device, 5, 9, 2)) == {9}


def test_mistakes(device):
    with pytest.raises(TypeError, match="random_uniform: the seed must be an integer, not float64"):
        drawn(lambda seed, i, *_: tl.random_uniform(seed, i), tn.float64, device, 0.5)
    with pytest.raises(TypeError, match="random_normal: the dtype must be float32 or float64, not int32"):
        drawn(lambda seed, i, *_: tl.random_normal(seed, i, tn.int32), tn.int32, device, 1)
