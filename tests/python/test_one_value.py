"""A tensor has one value, whichever part of it is read first and whatever was evaluated before."""

import random

import numpy as np
import oracle
import pytest
import tenure as tn

# Small and large, short and long rows, odd and aligned: each schedule, with and without chunks.
SHAPES = [(7, 5), (3, 40), (40, 36), (300, 20), (20, 300), (130, 131), (64, 260), (700, 24), (5, 9000), (70000, 3)]
SHAPES += [(6, 20, 12), (18, 33, 20), (40001,), (3000,)]
DTYPES = [np.float32, np.float64]


def any_axes(choose, x):
    return choose.choice([None, *range(x.ndim), tuple(range(1, x.ndim)) or None])


def misaligned(x):
    """The same values, read from an odd offset within wider rows."""
    return tn.concat([x[..., :1], x], axis=-1)[..., 1:]


def reduced(function):
    def step(choose, x, y):
        return function(x, axis=any_axes(choose, x), keepdims=True) + y

    return step


STEPS = [
    lambda choose, x, y: x * y + 0.3,
    lambda choose, x, y: tn.tanh(x) - y,
    lambda choose, x, y: tn.where(x > y, x * 0, -y * 0),
    lambda choose, x, y: (x.astype(tn.float64) / 3).astype(x.dtype),
    lambda choose, x, y: misaligned(x) * y,
    lambda choose, x, y: x[::-1] + y,
    lambda choose, x, y: (x.T * 1.1).T,
    lambda choose, x, y: (x.T * y.T).sum(axis=any_axes(choose, x), keepdims=True).T + y,
    lambda choose, x, y: (x * y)[..., 1:].sum(axis=any_axes(choose, x), keepdims=True).max() + y,
    lambda choose, x, y: (x * y[..., :1]).sum(axis=any_axes(choose, x), keepdims=True) / 64 + y,
    lambda choose, x, y: tn.softmax(x, axis=choose.randrange(x.ndim)),
    lambda choose, x, y: tn.cumsum(x * y, axis=choose.randrange(x.ndim)) / 64,
    lambda choose, x, y: tn.prod(1 + x / 1024, axis=any_axes(choose, x), keepdims=True) * y,
    lambda choose, x, y: (x @ y.reshape(-1, y.shape[-1])[0])[..., None] * y / 16,
    *map(reduced, [tn.sum, tn.sum, tn.mean, tn.std, tn.max, tn.min]),
]


def disturb(choose, values):
    """Reads or evaluates some of the values, or a part of one."""
    x = choose.choice(values)
    action = choose.randrange(6)
    if action == 0:
        tn.eval(*choose.sample(values, min(len(values), 2)))
    elif action == 1:
        float(x[tuple(choose.randrange(extent) for extent in x.shape)])
    elif action == 2:
        tn.eval(tn.contiguous(x[choose.randrange(x.shape[0]) :][:2]))
    elif action == 3:
        repr(x)
    elif action == 4:
        np.asarray(x)


def run_program(seed, device, disturbance=None):
    """The values of every step, as NumPy's arrays. `disturbance` seeds what is read on the way."""
    choose = random.Random(seed)
    shape, dtype = choose.choice(SHAPES), choose.choice(DTYPES)
    data = np.random.default_rng(seed)
    values = [tn.asarray(data.standard_normal(shape).astype(dtype), device=device) for _ in range(2)]
    reads = random.Random(disturbance)
    for _ in range(4):
        values.append(choose.choice(STEPS)(choose, values[-1], choose.choice(values)))
        if disturbance == "every step":
            tn.eval(values[-1])
        elif disturbance is not None:
            disturb(reads, values[1:])
    # The last one first, so that an undisturbed program is fused as far as it can be.
    return [np.asarray(value) for value in reversed(values[2:])]


def bits(arrays):
    return [np.where(np.isnan(array), 0, array).tobytes() for array in arrays]


@pytest.mark.parametrize("seed", range(36))
def test_a_random_program_has_the_same_bits_whatever_is_read_on_the_way(native_device, seed):
    expected = bits(run_program(seed, native_device))
    for disturbance in ("every step", seed):
        assert bits(run_program(seed, native_device, disturbance)) == expected, disturbance


@pytest.mark.parametrize("shape", [(300, 40), (1000, 1000), (40000, 6)])
@pytest.mark.parametrize("axis", [0, 1])
def test_an_element_that_was_read_first_is_found_in_the_whole(device, shape, axis):
    for seed in range(max(2, int(12 * oracle.share))):
        a = tn.asarray(np.random.default_rng(seed).standard_normal(shape, dtype=np.float32), device=device)
        s = a.sum(axis=axis)
        assert (s == float(s[3])).any()


@pytest.mark.parametrize("shape", [(300, 37), (37, 300), (12, 2000), (9, 31, 33), (5000, 4), (70, 50, 41)])
@pytest.mark.parametrize("function", [tn.sum, tn.mean, tn.cumsum])
def test_a_sum_has_the_same_bits_whether_its_terms_are_stored_or_not(native_device, shape, function):
    a = tn.asarray(np.random.default_rng(0).standard_normal(shape, dtype=np.float32), device=native_device)
    for terms in (lambda: a[1:, ..., 1:] * 3, lambda: a.T * 3, lambda: a * a[..., :1]):
        for axis in (None, 0, -1) if function is tn.cumsum else (None, 0, -1, (0, -1), (-2, -1)):
            fused = np.asarray(function(terms(), axis=axis))
            stored = terms()
            tn.eval(stored)
            assert np.asarray(function(stored, axis=axis)).tobytes() == fused.tobytes()
