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


@pytest.mark.parametrize("bins", [3, 100_000, 300_000])
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
def test_scatter_add_keeps_subnormals(device, dtype, bins):
    if np.finfo(dtype).dtype.name in oracle.flushes:
        pytest.skip("the device flushes subnormals")
    random = np.random.default_rng(2)
    positions, units, start = random.integers(bins, size=200_003), random.integers(3, size=200_003), np.arange(bins)
    unit = np.finfo(dtype).smallest_subnormal
    x, updates = (tensor(each.astype(dtype) * unit, device) for each in (start, units))
    expected = (start + np.bincount(positions, units, bins)).astype(dtype) * unit
    assert_same(tn.scatter_add(x, tensor(positions, device), updates), expected)


@pytest.mark.parametrize("padding", [0, 2000])
def test_scatter_add_of_every_magnitude(device, padding):
    random = np.random.default_rng(3)
    exponents = np.arange(-126 if "float32" in oracle.flushes else -149, 120)
    # Each element and its updates are small multiples of one power of two, so every order of adding is exact.
    positions = random.integers(len(exponents), size=1000)
    start = np.pad(np.ldexp(random.integers(-8, 9, len(exponents)), exponents), (0, padding))
    updates = np.ldexp(random.integers(-8, 9, len(positions)), exponents[positions])
    expected = (start + np.bincount(positions, updates, len(start))).astype(np.float32)
    x, updates = (tensor(each.astype(np.float32), device) for each in (start, updates))
    assert_same(tn.scatter_add(x, tensor(positions, device), updates), expected)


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


@pytest.mark.parametrize("places", [100, 40_000, 200_000, 1_000_000])
@pytest.mark.parametrize("form", ["tensor", "array", "list"])
def test_the_last_of_many_repeated_indices_wins(device, places, form):
    random = np.random.default_rng(6)
    a, picks = np.zeros(places, np.int32), random.integers(-places, places, 40_003)
    values = random.integers(0, 1000, picks.size, np.int32)
    x = tn.asarray(a, device=device, copy=True)
    index = {"tensor": tn.asarray(picks, device=device), "array": picks.astype(np.int32), "list": picks.tolist()}[form]
    a[picks], x[index] = values, tn.asarray(values, device=device)
    a[picks] += 1
    x[index] += 1
    assert_same(x, a)


def test_values_that_only_seem_to_follow_repeated_indices(device):
    random = np.random.default_rng(8)
    start, (picks, others) = np.arange(20_000, dtype=np.int32), random.integers(0, 10_000, (2, 20_000))

    def steps(x, ix, jx, terms):
        x[ix] = x[ix] * 2 + x[::-1][ix] + x[3]
        x[ix] = x[jx] + 1
        x[ix] += terms
        x[ix] = x[ix][::-1] + 1
        square = x.reshape(200, 100)
        square[ix % 200, jx % 100] = square[ix % 200, 0] + square[0, jx % 100]
        return x

    expected = steps(start.copy(), picks, others, start)
    for index in (np.asarray, lambda a: tn.asarray(a, device=device)):
        x, terms = (tn.asarray(start, device=device, copy=True) for _ in range(2))
        assert_same(steps(x, index(picks), index(others), terms), expected)


def test_repeated_pairs_of_indices_into_a_view(device):
    random = np.random.default_rng(7)
    a, values = np.zeros((9, 3, 20), np.int32), random.integers(0, 1000, (30, 1), np.int32)
    rows, columns = random.integers(0, 4, (30, 7)), random.integers(0, 20, 7)
    x = tn.asarray(a, device=device, copy=True)
    a[1::2, 2, ::-1][rows, columns] = values
    x[1::2, 2, ::-1][rows, columns] = tn.asarray(values, device=device)
    assert_same(x, a)


@pytest.mark.parametrize("bad", [np.int64(50), np.int8(-51), np.uint64(2**64 - 1)])
def test_a_long_host_index_is_checked_at_the_call(device, bad):
    x, index = tn.zeros(50, dtype=tn.float32, device=device), np.zeros(10_000, bad.dtype)
    index[777] = bad
    with pytest.raises(IndexError, match="out of range"):
        x[index]
    with pytest.raises(IndexError, match="out of range"):
        x[index] = 1
    assert_same(x, np.zeros(50, np.float32))


@pytest.mark.parametrize("size", [2**19, 2**19 + 77])
@pytest.mark.parametrize("places", [[], [0], [-1], [5, 127, 128, -130, -100, -77, -2], range(1000, 9000)])
def test_sparse_masks(device, size, places):
    mask = np.zeros(size, bool)
    mask[list(places)] = True
    assert_same(tn.nonzero(tn.asarray(mask, device=device))[0], np.flatnonzero(mask))


def test_a_mask_that_changes_between_its_uses(device):
    a = np.arange(20_000, dtype=np.int32)
    mask = a % 3 > 0
    x, m = tn.asarray(a, device=device, copy=True), tn.asarray(mask, device=device, copy=True)
    held = []
    for step in range(4):
        held.append((x[m], a[mask]))
        x[m], a[mask] = x[m] * 2 + x[m], a[mask] * 3
        m[3 * step] = mask[3 * step] = True
    for found, expected in [*held, (x, a)]:
        assert_same(found, expected)
