import numpy as np
import oracle
import pytest
import tenure as tn
from oracle import (
    COMPLEX,
    FLOATS,
    INTEGERS,
    assert_close,
    assert_same,
    examples,
    seeded,
    small_values,
    tensor,
    widened,
    wild_values,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.mark.parametrize("advanced", [False, True])
@examples(100)
def test_reading(device, advanced, data):
    draw = oracle.Draw(data, device)
    a, x = draw.pair(draw.shape())
    index = draw.index(a.shape, advanced)
    assert_same(x[draw.translated(index)], a[index])


@pytest.mark.parametrize("advanced", [False, True])
@examples(100)
def test_assigning(device, advanced, data):
    draw = oracle.Draw(data, device)
    a, x = draw.pair(draw.shape())
    index = draw.index(a.shape, advanced)
    if draw.choice(False, False, True):
        value = y = True
    else:
        value, y = draw.pair(draw.narrowed(np.shape(a[index])), [a.dtype.name, a.dtype.name, "bool"])
    x[draw.translated(index)] = y
    a[index] = value
    assert_same(x, a)


@pytest.mark.parametrize("flag", [False, True])
def test_a_bool_of_rank_0_adds_an_axis(device, flag):
    a = np.arange(6).reshape(2, 3)
    x = tensor(a, device)
    assert_same(x[tensor(flag, device)], a[flag])
    assert_same(x[1, tensor(flag, device)], a[1, flag])
    x[tensor(flag, device)] = 7
    a[flag] = 7
    assert_same(x, a)


@examples(30)
def test_take(device, data):
    draw = oracle.Draw(data, device)
    a, x = draw.pair(draw.shape(min_rank=1, min_side=1))
    axis = draw.axis(a.ndim)
    positions = draw.positions(a.shape[axis], draw.shape(max_rank=2))
    assert_same(tn.take(x, draw.tensor(positions), axis=axis), np.take(a, positions, axis))


@examples(30)
def test_take_along_axis(device, data):
    draw = oracle.Draw(data, device)
    a, x = draw.pair(draw.shape(min_rank=1, min_side=1))
    axis = draw.axis(a.ndim)
    shape = [draw.choice(side, 1) if side > 1 else draw.choice(1, 3) for side in a.shape]
    shape[axis] = draw.choice(4, 1, 0, 20)
    positions = draw.positions(a.shape[axis], shape)
    assert_same(tn.take_along_axis(x, draw.tensor(positions), axis=axis), np.take_along_axis(a, positions, axis))


@examples(30)
def test_nonzero(device, data):
    draw = oracle.Draw(data, device)
    a, x = draw.pair(draw.shape(min_rank=1), values=oracle.special_values)
    for result, expected in zip(tn.nonzero(x), np.nonzero(a != 0), strict=True):
        assert_same(result, expected)


@examples(50)
def test_scatter_add(device, data):
    draw = oracle.Draw(data, device)
    dtype = draw.choice(*FLOATS, *INTEGERS, *COMPLEX)
    values = wild_values if dtype in INTEGERS else small_values
    a, x = draw.pair(draw.shape(min_rank=1, max_rank=3, min_side=1), [dtype], values)
    axis = draw.axis(a.ndim)
    positions = draw.positions(a.shape[axis], draw.choice((9,), (2, 3), (0,), ()))
    shape = np.take(a, positions, axis).shape
    b, y = draw.pair(draw.narrowed(shape), [dtype], values)
    expected = widened(a).copy()
    # NumPy 2.4 reads past the end of updates that it must broadcast itself.
    np.add.at(expected, (*[slice(None)] * (axis % a.ndim), positions), np.broadcast_to(widened(b), shape).copy())
    assert_same(tn.scatter_add(x, draw.tensor(positions), y, axis=axis), expected.astype(dtype), zero_signs=False)
    assert_same(x, a)


@pytest.mark.parametrize(("count", "bins"), [(0, 1), (50, 9), (300_007, 3), (300_007, 100_000)])
def test_bincount(device, count, bins):
    generator = np.random.default_rng(0)
    a, weights = generator.integers(bins, size=count, dtype=np.int32), generator.random(count, np.float32)
    x = tensor(a, device)
    assert_same(tn.bincount(x), np.bincount(a))
    assert_same(tn.bincount(x, minlength=12), np.bincount(a, minlength=12))
    assert_close(tn.bincount(x, weights=tensor(weights, device)), np.bincount(a, weights), "float64", 1000)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "complex128"])
@pytest.mark.parametrize("share", [0, 0.001, 0.5, 1])
def test_large_masks(device, dtype, share):
    a = seeded(wild_values, dtype, (701, 433))
    mask = np.random.default_rng(1).random(a.shape) < share
    x, chosen = tensor(a, device), tensor(mask, device)
    assert_same(x[chosen], a[mask])
    x[chosen] = tn.flip(x[chosen])
    a[mask] = np.flip(a[mask])
    assert_same(x, a)


@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "complex128"])
@pytest.mark.parametrize("places", [5, 100_003])
def test_the_last_of_many_duplicates_counts(device, dtype, places):
    values = seeded(wild_values, dtype, (400_009,))
    positions = np.random.default_rng(1).integers(-places, places, len(values))
    a = np.zeros(places, dtype)
    x = tensor(a, device)
    x[tensor(positions, device)] = tensor(values, device)
    a[positions] = values
    assert_same(x, a)
    assert_same(x[tensor(positions, device)], a[positions])


@pytest.mark.parametrize("dtype", ["int8", "uint64", "float16", "float32", "complex64"])
def test_contended_scatter_add_loses_no_update(device, dtype):
    updates = seeded(small_values, dtype, (300_007,))
    positions = np.random.default_rng(1).integers(3, size=len(updates))
    expected = widened(np.zeros(3, dtype))
    np.add.at(expected, positions, widened(updates))
    result = tn.scatter_add(tensor(np.zeros(3, dtype), device), tensor(positions, device), tensor(updates, device))
    assert_same(result, expected.astype(dtype))


@pytest.mark.parametrize(
    ("target", "source"),
    [
        (np.s_[1:], np.s_[:-1]),
        (np.s_[:-1], np.s_[1:]),
        (np.s_[:, 1:], np.s_[:, :-1]),
        (np.s_[::-1, ::-1], np.s_[:]),
        (np.s_[:], np.s_[300]),
        (np.s_[::2], np.s_[:351]),
    ],
)
def test_large_overlapping_assignments(device, target, source):
    a = seeded(wild_values, "int32", (701, 701))
    x = tensor(a, device)
    x[target] = x[source]
    x[target] += x.T[source]
    a[target] = a[source].copy()
    a[target] += a.T[source].copy()
    assert_same(x, a)
