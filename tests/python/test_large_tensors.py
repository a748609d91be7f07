"""Sizes at which other schedules take over: past the caches, or past one block, task or tile."""

import numpy as np
import pytest
import tenure as tn
from numpy.testing import assert_allclose, assert_array_equal

LARGE_BYTES = 25 << 20


def small_integers(shape, dtype, seed=0):
    """Their sums and products are exact in every dtype."""
    return np.random.default_rng(seed).integers(0, 8, shape, dtype=np.uint8).astype(dtype)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "complex128"])
def test_results_past_the_caches_are_whole_at_every_alignment(device, dtype):
    a = small_integers((LARGE_BYTES // np.dtype(dtype).itemsize // 1021, 1027), dtype)
    x = tn.asarray(a, device=device)
    inner, is_equal = x[1:, 3:-3] + x[:-1, :-6], x[1:, 3:-3] == x[:-1, :-6]
    tn.eval(inner, is_equal)
    assert_array_equal(inner, a[1:, 3:-3] + a[:-1, :-6])
    assert_array_equal(is_equal, a[1:, 3:-3] == a[:-1, :-6])
    assert_array_equal(tn.contiguous(x.T), a.T)
    x[:, 1:-2] = x[:, 3:] * 2
    a[:, 1:-2] = a[:, 3:] * 2
    assert_array_equal(x, a)


def test_rows_past_the_caches_have_the_bits_of_a_few(native_device):
    a = np.random.default_rng(0).standard_normal((LARGE_BYTES // 4 // 1021, 1021), dtype=np.float32)
    x = tn.asarray(a, device=native_device)
    whole = np.asarray(tn.softmax(x, axis=1))
    assert_array_equal(whole[-33:], tn.softmax(tn.asarray(a[-33:], device=native_device), axis=1))
    powers = np.exp(a.astype(np.float64))
    assert_allclose(whole, powers / powers.sum(axis=1, keepdims=True), rtol=1e-5)
    assert_array_equal(tn.cumulative_sum((x > 0).astype(tn.int32), axis=1, dtype=tn.int32), np.cumsum(a > 0, axis=1))


@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "complex128"])
def test_thin_transposes(device, dtype):
    for shape in [(1, 2, 1031), (1, 1031, 2), (3, 7, 13), (2, 129, 257), (2, 257, 129), (1, 9, 300)]:
        a, b = small_integers(shape, dtype), small_integers(shape, dtype, seed=1)
        x, y = tn.asarray(a, device=device), tn.asarray(b, device=device)
        assert_array_equal(x.mT * y[..., ::-1].mT, a.mT * b[..., ::-1].mT)


@pytest.mark.parametrize(
    ("dtype", "width"), [("uint8", 31), ("int64", 2), ("float16", 17), ("float32", 3), ("complex64", 4), ("bool", 13)]
)
def test_many_short_lines(device, dtype, width):
    a = small_integers((7, 3001, width), dtype)
    x = tn.asarray(a, device=device)
    scaled, is_first = x * x[..., :1], x[::-1, :, ::-1] == x[0, 0]
    tn.eval(scaled, is_first)
    assert_array_equal(scaled, a * a[..., :1])
    assert_array_equal(is_first, a[::-1, :, ::-1] == a[0, 0])
    assert_array_equal(tn.contiguous(tn.permute_dims(x, (1, 0, 2))), a.transpose(1, 0, 2))
    planes = tn.contiguous(tn.permute_dims(x, (2, 0, 1)))
    assert_array_equal(planes, a.transpose(2, 0, 1))
    assert_array_equal(tn.contiguous(tn.permute_dims(planes, (1, 2, 0))), a)
    assert_array_equal(tn.count_nonzero(x, axis=1), np.count_nonzero(a, axis=1))
    x[1:, :, 1:], a[1:, :, 1:] = x[:-1, :, :-1], a[:-1, :, :-1].copy()
    assert_array_equal(x, a)


@pytest.mark.parametrize("columns", [2, 4, 5, 16, 17, 1025])
def test_tall_columns(device, columns):
    a = small_integers((100_003 // columns, columns), "float32")
    a[-1, 0], a[len(a) // 2, 1] = -1, 9
    x = tn.asarray(a, device=device)
    for name in ("sum", "max", "argmin", "argmax", "cumsum"):
        assert_array_equal(getattr(x, name)(axis=0), getattr(a, name)(axis=0))


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "uint32", "float64"])
@pytest.mark.parametrize("shape", [(40, 2), (40, 17), (9, 250), (3, 8191), (2, 8193), (1, 5 * 8192 + 3)], ids=str)
def test_sorting_is_stable_at_every_length(device, dtype, shape):
    generator = np.random.default_rng(0)
    is_float = np.dtype(dtype).kind == "f"
    special = [0.0, -0.0, np.nan, np.inf, -np.inf] if is_float else [np.iinfo(dtype).min, np.iinfo(dtype).max]
    a = (
        (generator.standard_normal(shape) * 100).astype(dtype)
        if is_float
        else generator.integers(*special, shape, dtype)
    )
    is_special = generator.random(shape) < 0.3
    a[is_special] = generator.choice(np.array(special, dtype), is_special.sum())
    x = tn.asarray(a, device=device)
    for descending in (False, True):
        order = np.argsort(-a.astype(np.float64) if descending else a, kind="stable")
        expected, values = np.take_along_axis(a, order, 1), np.asarray(tn.sort(x, descending=descending))
        assert_array_equal(tn.argsort(x, descending=descending), order)
        assert_array_equal(values, expected)
        assert_array_equal(np.signbit(values[expected == 0]), np.signbit(expected[expected == 0]))


@pytest.mark.parametrize("step", [1, -1])
def test_sorting_runs_that_do_not_interleave(device, step):
    a = np.arange(3 * 8192 + 100, dtype=np.int32)
    assert_array_equal(tn.sort(tn.asarray(a[::step], device=device)), a)


@pytest.mark.parametrize("dtype", ["int8", "float32", "int64", "complex64"])
@pytest.mark.parametrize("row", [(), (3,), (37,)], ids=str)
@pytest.mark.parametrize("places", [7, 30_011])
def test_many_additions_at_chosen_places(device, dtype, row, places):
    indices = np.random.default_rng(0).integers(-places, places, 70_001 // (row or (1,))[0])
    a, updates = small_integers((places, *row), dtype), small_integers((len(indices), *row), dtype, seed=1)
    result = tn.scatter_add(tn.asarray(a, device=device), indices, updates)
    across = tn.scatter_add(tn.asarray(a.T, device=device), indices, updates.T, axis=-1)
    np.add.at(a, indices, updates)
    assert_array_equal(result, a)
    assert_array_equal(across, a.T)


@pytest.mark.parametrize(
    ("dtype", "width"), [("bool", 7), ("int16", 2), ("float16", 5), ("float32", 3), ("float64", 8), ("complex128", 6)]
)
def test_many_short_rows_are_picked_and_assigned(device, dtype, width):
    a = small_integers((40_009, width), dtype)
    indices = np.random.default_rng(0).integers(-len(a), len(a), 33_331)
    x, positions = tn.asarray(a, device=device), tn.asarray(indices, device=device)
    assert_array_equal(x[positions], a[indices])
    assert_array_equal(x[:, ::-1][positions] * x[:33_331] == x[0], a[:, ::-1][indices] * a[:33_331] == a[0])
    assert_array_equal(tn.contiguous(x.T)[:, positions].T, a[indices])
    columns = indices[:, None] * np.arange(width) % width
    assert_array_equal(x[positions[:, None], columns], a[indices[:, None], columns])
    with pytest.raises(IndexError, match="40009 is out of range"):
        np.asarray(x[tn.where(tn.arange(33_331, device=device) == 33_330, len(a), positions)])

    updates = small_integers((len(indices), width), dtype, seed=1)
    x[positions], a[indices] = updates, updates
    assert_array_equal(x, a)


def test_places_that_get_nothing_keep_their_zeros(device):
    result = tn.scatter_add(tn.asarray([-0.0, 0.0, 1.0], dtype=tn.float32, device=device), np.full(70_001, 2), 1)
    assert_array_equal(result, [0, 0, 70_002])
    assert_array_equal(np.signbit(np.asarray(result)), [True, False, False])


COUNT_ONES = """
import tenure as tn
places = tn.arange(100_000_000, device="cpu") & 0
print(float(tn.scatter_add(tn.zeros(4, dtype=tn.float32, device="cpu"), places, 1)[0]))
"""


def test_one_thread_counts_past_the_precision_of_float32(run_script):
    assert float(run_script(COUNT_ONES, TENURE_THREADS="1")) == pytest.approx(1e8, rel=1e-5)


def test_a_long_streamed_row_sorts_in_little_more_than_its_copies(tmp_path):
    a = np.random.default_rng(0).standard_normal(1 << 20, dtype=np.float32)
    np.save(tmp_path / "a.npy", a)
    tn.set_memory_limit(tn.stats("cpu")["live_bytes"] + 7 * a.nbytes, device="cpu")
    try:
        tn.save(tmp_path / "sorted.npy", tn.sort(tn.load(tmp_path / "a.npy", device="cpu", mode="stream")))
    finally:
        tn.set_memory_limit(None, device="cpu")
    assert_array_equal(np.load(tmp_path / "sorted.npy"), np.sort(a))


@pytest.mark.parametrize("places", [7, 50_021])
def test_the_last_of_many_assignments_wins(device, places):
    indices = np.random.default_rng(0).integers(places, size=70_001)
    a, x = np.zeros(places, np.int32), tn.zeros(places, dtype=tn.int32, device=device)
    np.maximum.at(a, indices, np.arange(70_001, dtype=np.int32))
    x[indices] = np.arange(70_001, dtype=np.int32)
    assert_array_equal(x, a)


@pytest.mark.parametrize(
    ("dtype", "flips"), [("float32", (False, False)), ("float32", (True, True)), ("float64", (False, True))], ids=str
)
def test_large_products_with_ragged_edges(device, dtype, flips):
    a, b = small_integers((1031, 1027), dtype), small_integers((1027, 531), dtype, seed=1)
    x, y = (
        tn.asarray(each.T.copy(), device=device).T if is_flipped else tn.asarray(each, device=device)
        for each, is_flipped in zip((a, b), flips, strict=True)
    )
    assert_array_equal(x @ y, a.astype(np.float64) @ b)


@pytest.mark.parametrize("shape", [(300_007,), (521, 523), (67, 69, 71)], ids=str)
def test_a_step_in_place_keeps_the_border(device, shape):
    a = small_integers(shape, "int32")
    x = tn.asarray(a, device=device)
    inner, shifted = (slice(1, -2),) * len(shape), (slice(3, None),) * len(shape)
    before = a.copy(), x.copy()
    for _ in range(3):
        x[inner] += x[shifted]
        a[inner] += a[shifted].copy()
    assert_array_equal(x, a)
    assert_array_equal(*before)


@pytest.mark.parametrize("dtype", ["float32", "int64"])
@pytest.mark.parametrize(("shape", "axis"), [((2_000_003,), 0), ((3, 300_007), 1), ((300_007, 3), 0)])
def test_scans_of_long_rows_are_exact(device, dtype, shape, axis):
    a = small_integers(shape, dtype)
    assert_array_equal(tn.cumsum(tn.asarray(a, device=device), axis=axis), a.cumsum(axis=axis))


def test_a_long_scan_has_the_same_bits_in_every_run(native_device):
    a = np.random.default_rng(0).standard_normal(1_000_003, dtype=np.float32)
    first, *others = (np.asarray(tn.cumsum(tn.asarray(a, device=native_device))) for _ in range(5))
    assert_allclose(first, a.cumsum(dtype=np.float64), atol=0.01)
    for other in others:
        assert_array_equal(other, first)


@pytest.mark.parametrize("bad", [1000, -1001, 2**40])
def test_one_bad_index_among_many_is_named_and_then_forgotten(device, bad):
    a, good = small_integers(1000, "float32"), np.random.default_rng(0).integers(-1000, 1000, 300_001)
    x, ones = tn.asarray(a, device=device), tn.ones(len(good), dtype=tn.float32, device=device)
    indices = tn.asarray(np.where(np.arange(len(good)) == 299_999, bad, good), device=device)
    for result in (x[indices], tn.scatter_add(x, indices, ones)):
        with pytest.raises(IndexError, match=f"{bad} is out of range"):
            np.asarray(result)
    indices = tn.asarray(good, device=device)
    assert_array_equal(x[indices], a[good])
    assert_array_equal(tn.scatter_add(x, indices, ones), a + np.bincount(good % 1000, minlength=1000))
