"""`partition` and `argpartition` against NumPy's sort."""

import numpy as np
import oracle
import pytest
import tenure as tn
from oracle import DTYPES, assert_same, examples, seeded, tensor, widened, wild_values

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def assert_partitioned(result, a, kth, axis):
    """Sorting the pieces between the ranks must give what sorting the whole does."""
    expected = np.sort(widened(a), axis)
    ranks = {k % a.shape[axis] for k in np.ravel(kth)} if a.size else set()
    pieces = np.split(widened(result), sorted(ranks | {k + 1 for k in ranks}), axis)
    assert result.dtype == a.dtype
    np.testing.assert_array_equal(np.concatenate([np.sort(piece, axis) for piece in pieces], axis), expected)


def check_partition(a, x, kth, axis=-1):
    values = np.asarray(tn.partition(x, kth, axis).to_device("cpu"))
    assert_partitioned(values, a, kth, axis)
    if a.dtype.kind == "f":
        assert np.array_equal(*(np.sum(np.signbit(v) & (v == 0), axis) for v in (values, a)))
    positions = np.asarray(tn.argpartition(x, kth, axis).to_device("cpu"))
    assert positions.dtype == np.int64
    assert np.array_equal(np.sort(positions, axis), np.indices(a.shape)[axis])
    assert_partitioned(np.take_along_axis(a, positions, axis), a, kth, axis)


@examples(30)
def test_small_partitions(device, data):
    draw = oracle.Draw(data, device)
    a, x = draw.pair(draw.shape(min_rank=1))
    axis = draw.axis(a.ndim)
    check_partition(a, x, draw.choice(0, -1, a.shape[axis] // 2, (0, -1)), axis)


@pytest.mark.parametrize("dtype", DTYPES)
def test_long_partitions(device, dtype):
    a = seeded(wild_values, dtype, (70_001,))
    check_partition(a, tensor(a, device), (35_000, -1, 7))


@pytest.mark.parametrize("shape", [(9, 1001), (3, 16_384), (3, 16_385), (2, 40_000), (1, 2**20 + 3)])
def test_partitions_of_rows(device, shape):
    a = np.random.default_rng(1).standard_normal(shape).astype(np.float32)
    check_partition(a, tensor(a, device), shape[1] * 3 // 4)
    check_partition(a.T, tensor(a.T, device), [0, shape[1] // 2], axis=0)


PATTERNS = {
    "equal": lambda r, n: np.full(n, 2.5),
    "nans": lambda r, n: np.full(n, np.nan),
    "zeros": lambda r, n: r.choice([-0.0, 0.0, np.nan, -1.0], n, p=[0.4, 0.4, 0.1, 0.1]),
    "extremes": lambda r, n: r.choice([-(2**63), -(2**63) + 1, 0, 2**63 - 2, 2**63 - 1], n),
    "few": lambda r, n: r.integers(-3, 4, n),
    "falling": lambda r, n: -np.arange(n),
}


@pytest.mark.parametrize("pattern", PATTERNS)
def test_partitions_of_regular_data(device, pattern):
    a = PATTERNS[pattern](np.random.default_rng(2), 50_000)
    check_partition(a, tensor(a, device), (0, 25_000, 25_001, -1))
    check_partition(a.reshape(10, -1), tensor(a.reshape(10, -1), device), 2500)


@pytest.mark.parametrize("count", [0, 5, 32])
def test_many_ranks(device, count):
    random = np.random.default_rng(3)
    a = random.standard_normal(40_000)
    check_partition(a, tensor(a, device), [int(k) for k in random.permutation(a.size)[:count]])


def test_no_axis_flattens(device):
    x = tn.asarray([[5, 1], [4, 2]], device=device)
    assert_same(tn.partition(x, (1, 2), axis=None), np.array([1, 2, 4, 5]))
    assert_same(tn.argpartition(x, (1, 2), axis=None), np.array([1, 3, 2, 0]))


@pytest.mark.parametrize("function", [tn.partition, tn.argpartition])
def test_bad_arguments(function):
    for kth in (3, -4, (0, 3)):
        with pytest.raises(ValueError, match="kth must be from -3 to 2"):
            function(tn.arange(3), kth)
    with pytest.raises(TypeError):
        function(tn.arange(3), 1.0)
    with pytest.raises(ValueError, match="axis"):
        function(tn.arange(3), 0, axis=1)
