import numpy as np
import oracle
import pytest
import tenure as tn
from oracle import DTYPES, REALS, assert_same, examples, seeded, special_values, tensor, widened, wild_values

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def stable_order(a, axis=-1, descending=False):
    """Reversing the order of the values themselves leaves ties, and NaN, where they are."""
    a = widened(a)
    if descending:
        a = -a if a.dtype.kind in "fc" else ~a
    return np.argsort(a, axis=axis, kind="stable")


def check_sort(a, x, axis, descending):
    order = stable_order(a, axis, descending)
    assert_same(tn.argsort(x, axis=axis, descending=descending), order)
    assert_same(tn.sort(x, axis=axis, descending=descending), np.take_along_axis(a, order, axis))


def check_topk(a, x, k, axis, largest):
    order = np.take(stable_order(a, axis, largest), np.arange(k), axis)
    values, indices = tn.topk(x, k, axis=axis, largest=largest)
    assert_same(indices, order)
    assert_same(values, np.take_along_axis(a, order, axis))


@examples(60)
def test_sort(device, data):
    draw = oracle.Draw(data, device)
    a, x = draw.pair(draw.shape(min_rank=1))
    check_sort(a, x, draw.axis(a.ndim), draw.flag())


@pytest.mark.parametrize("dtype", DTYPES)
def test_long_sorts(device, dtype):
    a = seeded(wild_values, dtype, (200_003,))
    check_sort(a, tensor(a, device), 0, descending=False)
    check_sort(a, tensor(a, device), 0, descending=True)


@pytest.mark.parametrize(
    "shape", [(30_011, 3), (1001, 100), *((3, 2**power + more) for power in (8, 10, 11, 12, 16) for more in (0, 1))]
)
def test_sorts_of_many_lines(device, shape):
    a = seeded(wild_values, "float32", shape)
    for axis in (0, 1):
        check_sort(a, tensor(a, device), axis, descending=False)


@pytest.mark.parametrize("pattern", [np.zeros_like, np.positive, np.negative, lambda i: i % 2, lambda i: i << 40])
def test_long_sorts_of_regular_data(device, pattern):
    a = pattern(np.arange(150_001))
    check_sort(a, tensor(a, device), 0, descending=False)
    check_topk(a, tensor(a, device), 100, 0, largest=True)


def with_outliers(a, *outliers):
    a[1234 : 1234 + len(outliers)] = outliers
    return a


# Each takes a generator and a length.
SPREADS = {
    "few": lambda r, n: r.integers(-5, 5, n),
    "few of int32": lambda r, n: r.integers(-500, 500, n, np.int32),
    "few with outliers": lambda r, n: with_outliers(r.integers(0, 10, n), 2**63 - 1, 99, -(2**63), -99, 50, -50),
    "few at the bottom": lambda r, n: r.integers(0, 3, n) + np.iinfo(np.int64).min,
    "few at the top": lambda r, n: ~r.integers(0, 3, n, np.uint64),
    "few far apart": lambda r, n: r.integers(-5, 5, n) * (10**17 + 1),
    "most that are counted": lambda r, n: r.integers(0, 2048, n, np.int16),
    "too many to count": lambda r, n: r.integers(0, 2049, n, np.int16),
    "two clusters": lambda r, n: r.integers(0, n, n) + (r.integers(-1, 1, n) << 62),
    "every magnitude": lambda r, n: r.integers(-(2**63), 2**63, n) >> r.integers(0, 64, n),
    "small groups": lambda r, n: (r.integers(0, n // 16, n) << 30) + r.integers(0, 4, n),
    "zeros": lambda r, n: r.choice([-0.0, 0.0, 5e-324, -5e-324], n),
    "normal": lambda r, n: with_outliers(r.standard_normal(n), np.nan, 0.0, -np.inf, -0.0, 0.0),
}


@pytest.mark.parametrize("spread", SPREADS)
def test_sorts_of_every_spread(device, spread):
    a = SPREADS[spread](np.random.default_rng(4), 120_006)
    for shape in ((-1,), (2, -1), (18, -1)):
        check_sort(a.reshape(shape), tensor(a.reshape(shape), device), -1, descending=len(shape) == 1)


@pytest.mark.parametrize(
    ("dtype", "other", "least"),
    [
        ("int64", "int64", -100),
        ("int64", "int64", -(2**63)),
        ("int64", "int64", 2**63 - 255),
        ("uint64", "uint64", 2**64 - 255),
        ("int8", "int8", -128),
        ("int8", "uint8", 0),
        ("int64", "int16", -7),
        ("uint64", "int64", -7),
    ],
)
def test_isin_of_a_small_range(device, dtype, other, least):
    random, info = np.random.default_rng(5), np.iinfo(dtype)
    candidates = np.array([least, least + 254, *(least + int(k) for k in random.integers(0, 255, 99))], other)
    near = [min(max(least + k, info.min), info.max) for k in range(-3, 600)]
    a = random.choice(np.array([*near, info.min, info.max, 0], dtype), 40_000)
    wanted = set(candidates.tolist())
    assert_same(tn.isin(tensor(a, device), tensor(candidates, device)), np.array([v in wanted for v in a.tolist()]))


@pytest.mark.parametrize("count", [0, 16, 17, 35, 64, 65])
def test_isin_of_few_candidates(device, count):
    a = np.array([np.nan, -0.0, *range(1, 100)], np.float32)
    candidates = np.abs(a[:count])
    assert_same(tn.isin(tensor(a, device), tensor(candidates, device)), np.isin(a, candidates))


def test_isin_of_the_widest_range(device):
    a = np.array([-(2**63), 2**63 - 1, *range(40_000)])
    assert_same(tn.isin(tensor(a, device), tensor(a[:99], device)), np.arange(a.size) < 99)


@examples(50)
def test_topk(device, data):
    draw = oracle.Draw(data, device)
    a, x = draw.pair(draw.shape(min_rank=1), REALS)
    axis = draw.axis(a.ndim)
    check_topk(a, x, min(draw.choice(2, 1, 5, 0, 200), a.shape[axis]), axis, draw.flag())


@pytest.mark.parametrize("dtype", ["int8", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize(("shape", "k"), [((500_009,), 1), ((500_009,), 3000), ((7, 33_001), 32), ((2003, 130), 5)])
def test_topk_of_long_lines(device, dtype, shape, k):
    for values, largest in ((wild_values, False), (oracle.smooth_values, True)):
        a = seeded(values, dtype, shape)
        check_topk(a, tensor(a, device), k, -1, largest)


def check_unique(a, x):
    # NumPy does not say in which order it lists NaNs, so the runs come from its stable sort.
    flat = a.reshape(-1)
    order = stable_order(flat)
    is_start = np.ones(a.size, bool)
    is_start[1:] = widened(flat[order][1:]) != widened(flat[order][:-1])
    starts, inverse = np.flatnonzero(is_start), np.empty(a.size, np.int64)
    inverse[order] = np.cumsum(is_start) - 1
    result = tn.unique_all(x)
    assert_same(result.values, np.unique(widened(a), equal_nan=False).astype(a.dtype), zero_signs=False)
    assert_same(result.indices, order[starts])
    assert_same(result.inverse_indices, inverse.reshape(a.shape))
    assert_same(result.counts, np.diff(starts, append=a.size))
    assert_same(tn.unique_values(x), flat[order[starts]])


@examples(30)
def test_unique(device, data):
    draw = oracle.Draw(data, device)
    check_unique(*draw.pair(draw.shape()))


@pytest.mark.parametrize("dtype", ["uint8", "float32", "int64"])
def test_unique_of_many(device, dtype):
    a = seeded(wild_values, dtype, (501, 401))
    check_unique(a, tensor(a, device))


@examples(50)
def test_searchsorted(device, data):
    draw = oracle.Draw(data, device)
    a, x = draw.pair((draw.choice(7, 16, 100, 2, 1, 0),))
    b, needles = draw.pair(draw.shape(max_rank=2), [a.dtype.name])
    side, order = draw.choice("left", "right"), stable_order(a)
    if draw.flag():
        result = tn.searchsorted(x, needles, side=side, sorter=draw.tensor(order))
    else:
        result = tn.searchsorted(draw.tensor(a[order]), needles, side=side)
    assert_same(result, np.searchsorted(widened(a[order]), widened(b), side))


@pytest.mark.parametrize(("first", "second"), [("float32", "float32"), ("int64", "int8"), ("int16", "float64")])
def test_searches_among_many(device, first, second):
    a, b = np.sort(seeded(wild_values, first, (300_007,))), seeded(wild_values, second, (100_003,), seed=1)
    x, y = tensor(a, device), tensor(b, device)
    assert_same(tn.searchsorted(x, y, side="right"), np.searchsorted(a, b, "right"))
    assert_same(tn.isin(y, x), np.isin(b, a))


@examples(40)
def test_isin(device, data):
    draw = oracle.Draw(data, device)
    a, x = draw.pair(draw.shape(max_rank=2), values=special_values)
    b, y = draw.pair(draw.choice((40,), (3,), (4, 4), (17,), (0,), ()), [a.dtype.name, "int8"])
    invert = draw.flag()
    expected = (widened(a)[..., None] == widened(b).reshape(-1)).any(axis=-1) != invert
    assert_same(tn.isin(x, y, invert=invert), expected)


def test_searches_compare_integers_by_value(device):
    large = [2**63 - 1 - step for step in range(20, 0, -1)]
    x, y = tensor(np.array([-1, *large]), device), tensor(np.array([2**64 - 1, 2**63 - 3, 2**63], np.uint64), device)
    assert tn.isin(y, x).tolist() == [False, True, False]
    assert tn.searchsorted(x, y).tolist() == [21, 19, 21]
    small = tensor(np.array([1, 44], np.uint8), device)
    assert [tn.searchsorted(small, number).item() for number in (-1, 1.5, 300)] == [0, 1, 2]
    assert [tn.isin(number, small).item() for number in (44, 300, 44.5)] == [True, False, False]
