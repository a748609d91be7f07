"""Sums of products, with the work that is fused into and after them, against NumPy in float64."""

import itertools
import math
import re

import numpy as np
import pytest
import tenure as tn
from numpy.lib.stride_tricks import sliding_window_view
from products import EPSILON, FLOATS, assert_near, exact, kernels_of, normal, peak_of, same_bits

# Rows, depth and columns: odd, aligned, thin either way, and deep enough to be split.
SIZES = [(37, 53, 71), (136, 192, 264), (3, 300, 131), (8, 256, 128), (260, 72, 5), (20, 4200, 24), (130, 20, 12)]
TRANSPOSITIONS = list(itertools.product([False, True], repeat=2))


def matrix(rows, columns, dtype, device, transposed, seed):
    return (
        normal((columns, rows), dtype, device, seed).mT if transposed else normal((rows, columns), dtype, device, seed)
    )


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("sizes", SIZES, ids=str)
def test_bias_and_activation_in_every_transposition(device, dtype, sizes):
    m, k, n = sizes
    bias = normal((n,), dtype, device, 3)
    for turn_a, turn_b in TRANSPOSITIONS:
        a, b = matrix(m, k, dtype, device, turn_a, 1), matrix(k, n, dtype, device, turn_b, 2)
        result = tn.maximum(a @ b + bias, 0)
        assert result.dtype == a.dtype
        assert_near(result, np.maximum(exact(a) @ exact(b) + exact(bias), 0), dtype, scale=4 * k**0.5)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("sizes", [(70, 1000, 90), (256, 1024, 264)], ids=str)
def test_narrow_floats_are_summed_in_float32(device, dtype, sizes):
    m, k, n = sizes
    a, b = normal((m, k), dtype, device, 1), normal((k, n), dtype, device, 2)
    assert_near(tn.matmul(a, b, dtype=tn.float32), exact(a) @ exact(b), "float32", scale=40 * k**0.5)
    assert_near(a @ b, exact(a) @ exact(b), dtype, scale=2 * k**0.5)


@pytest.mark.parametrize("result", ["int8", "int32", "int64"])
@pytest.mark.parametrize("sizes", [(37, 53, 71), (136, 192, 272), (9, 40000, 10)], ids=str)
def test_products_of_int8_are_exact(device, result, sizes):
    m, k, n = sizes
    random = np.random.default_rng(0)
    a, b = random.integers(-128, 128, (m, k), np.int8), random.integers(-128, 128, (k, n), np.int8)
    for turn_a, turn_b in TRANSPOSITIONS:
        x = tn.asarray(a.T.copy(), device=device).T if turn_a else tn.asarray(a, device=device)
        y = tn.asarray(b.T.copy(), device=device).T if turn_b else tn.asarray(b, device=device)
        np.testing.assert_array_equal(tn.matmul(x, y, dtype=getattr(tn, result)), a.astype(result) @ b.astype(result))


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("rows", [4, 100])
def test_dequantising_costs_no_pass(native_device, dtype, rows):
    random = np.random.default_rng(0)
    codes = tn.asarray(random.integers(-128, 128, (200, 192), np.int8), device=native_device)
    scales, x = normal((200, 1), dtype, native_device, 1) / 64, normal((rows, 192), dtype, native_device, 2)
    tn.eval(scales)

    def weights():
        return codes.astype(x.dtype) * scales

    result = tn.tanh(x @ weights().T * 0.05)
    assert kernels_of(result) == 1
    assert_near(result, np.tanh(exact(x) @ exact(weights()).T * 0.05), dtype, scale=8)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("channels", [3, 16])
@pytest.mark.parametrize("spelling", ["channels last", "channels first", "tensordot"])
def test_a_convolution_copies_no_windows(device, dtype, channels, spelling):
    is_first = spelling == "channels first"
    images = normal((3, channels, 21, 26) if is_first else (3, 21, 26, channels), dtype, device, 1)
    weights = normal((24, channels, 3, 3) if is_first else (3, 3, channels, 24), dtype, device, 2)

    def convolve(xp, windows_of, x, w):
        windows = windows_of(x, (3, 3), axis=(2, 3) if is_first else (1, 2))
        if spelling == "tensordot":
            return xp.tensordot(windows, w, axes=((4, 5, 3), (0, 1, 2)))
        return xp.einsum("nchwij,ocij->nohw" if is_first else "nhwcij,ijco->nhwo", windows, w)

    result = tn.maximum(convolve(tn, tn.sliding_window_view, images, weights), 0)
    if not device.startswith("pjrt"):
        # The weights may first be stored in another order, but nothing else is written.
        extents = re.findall(r"^\d+\. .*? over (\d[\d x]*)", tn.explain(result), re.MULTILINE)
        assert len(extents) == kernels_of(result) >= 1
        assert all(math.prod(map(int, each.split("x"))) == weights.size for each in extents[:-1])
    assert_near(
        result, np.maximum(convolve(np, sliding_window_view, exact(images), exact(weights)), 0), dtype, scale=50
    )


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("sizes", [(2, 2, 2), (6, 6, 6), (3, 7, 5), (16, 32, 16), (9, 3, 13)], ids=str)
def test_many_small_matrices(device, dtype, sizes):
    m, k, n = sizes
    a, b = normal((1001, m, k), dtype, device, 1), normal((1001, n, k), dtype, device, 2)
    assert_near(a @ b.mT + 1, exact(a) @ exact(b).mT + 1, dtype, scale=30)
    assert_near(a.mT @ a, exact(a).mT @ exact(a), dtype, scale=30)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shape", [(5000, 33), (300, 700), (70000, 9)], ids=str)
def test_a_matrix_times_its_transpose_is_symmetric(device, dtype, shape):
    a = normal(shape, dtype, device, 1)
    gram = a.T @ a
    assert_near(gram / 2, exact(a).T @ exact(a) / 2, dtype, scale=8 * shape[0])
    assert device.startswith("pjrt") or same_bits(gram, gram.T)


def test_a_joined_operand_is_read_from_its_start(device):
    """Large enough for a vendor's routine, which takes addresses."""
    a = np.random.default_rng(0).integers(-3, 4, (2, 256, 256)).astype("float32")
    x = tn.asarray(a, device=device)
    joined = tn.concat([x[:, :100] + 1, x[:, 100:]], axis=1)
    np.testing.assert_array_equal(joined @ x, np.concat([a[:, :100] + 1, a[:, 100:]], axis=1) @ a)


def test_complex_products(device):
    a, b = normal((2, 45, 70), "float32", device, 1), normal((2, 70, 33), "float32", device, 2)
    z, w = a[0] + 1j * a[1], b[0] + 1j * b[1]
    for x, y in (z, w), (a[0], w), (z, b[0]):
        np.testing.assert_allclose(x @ y, np.asarray(x).astype(complex) @ np.asarray(y), atol=1e-4)


def test_a_tensor_network_of_many_axes(device):
    a, b = normal((2,) * 14, "float32", device, 1), normal((2,) * 12, "float32", device, 2)
    axes = ((1, 5, 9, 12), (0, 7, 3, 11))
    assert_near(tn.tensordot(a, b, axes=axes), np.tensordot(exact(a), exact(b), axes), "float32", scale=30)


def products(q, d):
    return q @ d.T


def distances(q, d):
    return ((q[:, None, :] - d[None, :, :]) ** 2).sum(axis=-1)


def expanded_distances(q, d):
    return (q * q).sum(axis=1)[:, None] - 2 * (q @ d.T) + (d * d).sum(axis=1)


def greatest_differences(q, d):
    return abs(q[:, None, :] - d).max(axis=2)


def logsumexp(x, axis):
    return tn.logsumexp(x, axis=axis) if isinstance(x, tn.Tensor) else np.logaddexp.reduce(x, axis=axis)


PAIRINGS = [products, distances, expanded_distances, greatest_differences]
REDUCTIONS = {
    "max": lambda x, axis: x.max(axis=axis),
    "argmin": lambda x, axis: x.argmin(axis=axis),
    "count": lambda x, axis: (x > 3).sum(axis=axis),
    "sum": lambda x, axis: x.sum(axis=axis),
    "logsumexp": logsumexp,
}


def small_integers(shape, dtype, device, seed):
    """Their sums are exact, and their extremes are often tied."""
    return tn.asarray(np.random.default_rng(seed).integers(-2, 3, shape).astype(dtype), device=device)


@pytest.mark.parametrize("pairing", PAIRINGS)
@pytest.mark.parametrize("name", REDUCTIONS)
@pytest.mark.parametrize("sizes", [(131, 17, 77), (40, 70, 1500), (700, 300, 60)], ids=str)
def test_reductions_along_each_axis(device, pairing, name, sizes):
    m, k, n = sizes
    q, d = small_integers((m, k), "float32", device, 1), small_integers((n, k), "float32", device, 2)
    for axis in 0, 1, None:
        found, wanted = (REDUCTIONS[name](pairing(*pair), axis) for pair in ((q, d), (exact(q), exact(d))))
        np.testing.assert_allclose(found, wanted, rtol=1e-5 if name in ("sum", "logsumexp") else 0, atol=1e-4)


@pytest.mark.parametrize("dtype", ["float16", "float64", "int8"])
def test_extremes_of_a_product_have_its_nans(device, dtype):
    q, d = (
        np.random.default_rng(seed).integers(-2, 3, (rows, 64)).astype(dtype) for seed, rows in ((1, 150), (2, 1100))
    )
    if dtype != "int8":
        q[3, 5], d[700, 1], d[900, 2] = np.nan, np.inf, np.nan
    x, y = tn.asarray(q, device=device), tn.asarray(d, device=device)
    with np.errstate(invalid="ignore"):
        wanted = q @ d.T
    for axis in 0, 1:
        np.testing.assert_array_equal((x @ y.T).argmax(axis=axis), wanted.argmax(axis=axis))
        np.testing.assert_array_equal((x @ y.T).min(axis=axis), wanted.min(axis=axis))


@pytest.mark.parametrize("pairing", [products, distances])
@pytest.mark.parametrize("name", [*REDUCTIONS, "topk"])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_large_product_that_is_reduced_is_not_stored(native_device, pairing, name, axis):
    q, d = normal((2900, 20), "float32", native_device, 1), normal((3000, 20), "float32", native_device, 2)
    reduce = REDUCTIONS.get(name, lambda x, axis: tn.topk(x, 3, axis=axis).indices)
    held = pairing(q, d)
    found, peak = peak_of(native_device, lambda: reduce(held, axis))
    assert peak < held.nbytes / 3
    tn.eval(held)
    assert same_bits(found, reduce(held, axis))


def softmax_of_negative(x):
    return tn.softmax(-x, axis=-1)


# Each has the shapes of the queries and of the documents, and what is made of their pairs.
LARGE_JOBS = {
    "few queries": ((70, 8), (120_000, 8), products, lambda x: tn.logsumexp(x, axis=1)),
    "topk of few queries": ((70, 8), (120_000, 8), products, lambda x: tn.topk(x, 3).indices),
    "topk of deep products": ((2100, 260), (2100, 260), products, lambda x: tn.topk(x, 3).indices),
    "topk in three dimensions": ((2900, 3), (3000, 3), distances, lambda x: tn.topk(x, 3, largest=False).indices),
    "weights in three dimensions": ((2900, 3), (3000, 3), distances, lambda x: softmax_of_negative(x).max(axis=1)),
    "both axes": ((2900, 20), (3000, 20), products, lambda x: tn.concat([x.min(axis=0), x.min(axis=1)])),
    "both axes in three dimensions": ((2900, 3), (3000, 3), distances, lambda x: x.min(axis=0)[:9] + x.sum(axis=1)[:9]),
    "a batch of one": ((1, 2900, 20), (1, 3000, 20), lambda q, d: q @ d.mT, lambda x: x.sum(axis=-1)),
    "a unit axis of rows": ((2900, 1, 20), (3000, 20), products, lambda x: x.sum(axis=-1)),
    "over the batch": ((32, 520, 9), (32, 530, 9), lambda q, d: q @ d.mT, lambda x: x.max(axis=0)),
}


@pytest.mark.parametrize("name", LARGE_JOBS)
def test_other_shapes_of_large_products_are_not_stored(native_device, name):
    *shapes, pairing, job = LARGE_JOBS[name]
    q, d = (normal(shape, "float32", native_device, seed) for seed, shape in enumerate(shapes))
    found, peak = peak_of(native_device, lambda: job(pairing(q, d)))
    stored = pairing(q, d)
    tn.eval(stored)
    assert peak < stored.nbytes / 2
    assert same_bits(found, job(stored))


@pytest.mark.parametrize("shape", [(-1, 2, 96), (-1, 48, 2), (8, 2, 9, 2, 96)], ids=str)
def test_pooling_does_not_shrink_the_tiles(native_device, shape):
    a, b = small_integers((288, 40), "float32", native_device, 1), small_integers((40, 96), "float32", native_device, 2)
    tn.eval(a, b)
    axes = tuple(axis for axis, extent in enumerate(shape) if extent == 2)
    pooled = (a @ b).reshape(shape).max(axis=axes)
    assert "tiles over 288 x 96," in tn.explain(pooled)
    np.testing.assert_array_equal(pooled, (exact(a) @ exact(b)).reshape(shape).max(axis=axes))


def test_the_sum_of_a_whole_product_is_not_stored(native_device):
    q, d = normal((2900, 20), "float32", native_device, 1), normal((3000, 20), "float32", native_device, 2)
    found, peak = peak_of(native_device, lambda: tn.sum(tn.abs(q @ d.T)))
    assert peak < 2900 * 3000 * 4 / 3
    np.testing.assert_allclose(found, np.abs(exact(q) @ exact(d).T).sum(), rtol=1e-5)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("sizes", [*SIZES, (300, 1030, 290)], ids=str)
@pytest.mark.parametrize("pairing", [products, distances])
def test_fusion_changes_no_bit(native_device, dtype, sizes, pairing):
    m, k, n = sizes
    q, d = normal((m, k), dtype, native_device, 1), normal((n, k), dtype, native_device, 2)
    stored = pairing(q, d)
    tn.eval(stored)
    for use in lambda x: x.max(axis=1), lambda x: x[1] * 2, lambda x: x[:, 2::3].T + 1, lambda x: x.sum(axis=0):
        assert same_bits(use(pairing(q, d)), use(stored))
    bias = normal((n,), dtype, native_device, 3)
    assert same_bits(tn.clip(pairing(q, d) + bias, 0, None), np.maximum(np.asarray(stored) + np.asarray(bias), 0))


def test_stored_terms_are_summed_in_the_same_order(native_device):
    q, d = normal((70, 40), "float32", native_device, 1), normal((90, 40), "float32", native_device, 2)
    terms = (q[:, None, :] - d) ** 2
    fused = np.asarray(terms.sum(axis=-1))
    tn.eval(terms)
    assert same_bits(terms.sum(axis=-1), fused)


def test_a_held_product_is_computed_once(native_device):
    a = normal((200, 200), "float32", native_device, 1)
    product = a @ a
    tn.eval(tn.maximum(product, 0))
    assert "matmul" not in tn.explain(product + 1)


def test_a_product_is_assigned_in_place(device):
    a, c = normal((150, 150), "float32", device, 1), normal((200, 150), "float32", device, 2)
    wanted = exact(c)
    wanted[20:170] = 2 * exact(a) @ wanted[:150] + wanted[20:170]
    c[20:170] = 2 * a @ c[:150] + c[20:170]
    assert_near(c, wanted, "float32", scale=200)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_streamed_operands(device, dtype, tmp_path):
    rows, weights = normal((30001, 40), dtype, "cpu", 1), normal((40, 50), dtype, device, 2)
    tn.save(tmp_path / "rows.npy", rows)
    x, plain = tn.load(tmp_path / "rows.npy", device=device, mode="stream"), exact(rows)
    assert_near(tn.maximum(x @ weights, 0).max(axis=1), (plain @ exact(weights)).max(axis=1), dtype, scale=30)
    assert_near(x.T @ x, plain.T @ plain, dtype, scale=4 * len(plain))
    np.testing.assert_allclose(
        exact(distances(x, weights.T).min(axis=1)),
        distances(plain, exact(weights).T).min(axis=1),
        rtol=8 * EPSILON[dtype],
    )
