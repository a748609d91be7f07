"""Attention in plain array code is one kernel, with the values, NaNs and infinities of the code as it is written."""

import numpy as np
import pytest
import tenure as tn
from products import EPSILON, FLOATS, exact, kernels_of, normal, peak_of


def weights_of(xp, scores):
    return xp.exp(scores - xp.max(scores, axis=-1, keepdims=True))


def written_out(xp, scores, v):
    weights = weights_of(xp, scores)
    return weights / xp.sum(weights, axis=-1, keepdims=True) @ v


def divided_last(xp, scores, v):
    weights = weights_of(xp, scores)
    return weights @ v / xp.sum(weights, axis=-1, keepdims=True)


SPELLINGS = {
    "softmax": lambda scores, v: tn.softmax(scores, axis=-1) @ v,
    "written out": lambda scores, v: written_out(tn, scores, v),
    "divided last": lambda scores, v: divided_last(tn, scores, v),
    "einsum": lambda scores, v: tn.einsum("...qk,...ke->...qe", tn.softmax(scores, axis=-1), v),
    "in float32": lambda scores, v: tn.softmax(scores.astype(tn.float32), axis=-1).astype(v.dtype) @ v,
}


def is_past(xp, queries, keys, **where):
    return xp.arange(queries, **where)[:, None] + (keys - queries) >= xp.arange(keys, **where)


def masked(xp, scores, mask):
    where = {"device": scores.device} if xp is tn else {}
    queries, keys = scores.shape[-2:]
    stored = is_past(np, queries, keys)
    if mask == "causal":
        return xp.where(is_past(xp, queries, keys, **where), scores, -np.inf)
    if mask == "window":
        return xp.where(xp.asarray(stored & ~is_past(np, queries + 70, keys)[:queries], **where), scores, -1e4)
    if mask == "added":
        return scores + xp.asarray(np.where(stored, 0, -np.inf), dtype=scores.dtype, **where)
    if mask == "bias":
        return scores + xp.asarray(np.arange(keys) % 5 / 4, dtype=scores.dtype, **where)
    return scores


def operands(sizes, dtype, device):
    queries, keys, depth, width = sizes
    shapes = (2, queries, depth), (2, keys, depth), (2, keys, width)
    return [normal(shape, dtype, device, seed) for seed, shape in enumerate(shapes)]


def check(q, k, v, dtype, mask=None, spelling="softmax"):
    scale = q.shape[-1] ** -0.5
    result = SPELLINGS[spelling](masked(tn, q @ k.mT * scale, mask), v)
    assert result.device.kind == "pjrt" or kernels_of(result) == 1
    wanted = written_out(np, masked(np, exact(q) @ exact(k).mT * scale, mask), exact(v))
    np.testing.assert_allclose(exact(result), wanted, rtol=0, atol=(8 if "16" in dtype else 40) * EPSILON[dtype])


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "sizes", [(97, 131, 23, 37), (256, 320, 64, 64), (70, 600, 128, 128), (130, 130, 80, 8)], ids=str
)
@pytest.mark.parametrize("mask", [None, "causal"])
def test_sizes_and_dtypes(device, dtype, sizes, mask):
    check(*operands(sizes, dtype, device), dtype, mask)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("mask", ["window", "added", "bias"])
def test_masks(device, dtype, mask):
    check(*operands((520, 600, 32, 32), dtype, device), dtype, mask)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings(device, dtype, spelling):
    check(*operands((100, 150, 32, 24), dtype, device), dtype, "causal", spelling)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_transposed_operands_and_shared_heads(device, dtype):
    q = normal((96, 2, 3, 32), dtype, device, 1).transpose(1, 2, 0, 3)
    k, v = normal((2, 1, 32, 144), dtype, device, 2).mT, normal((2, 1, 40, 144), dtype, device, 3).mT
    check(q, k, v, dtype, "causal")
    check(normal((2, 32, 96), dtype, device, 4).mT, k[:, 0], v[:, 0], dtype)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_it_is_as_accurate_as_the_unfused_code(native_device, dtype):
    q, k, v = operands((200, 900, 64, 64), dtype, native_device)
    fused = exact(tn.softmax(q @ k.mT / 8, axis=-1) @ v)
    weights = tn.softmax(q @ k.mT / 8, axis=-1)
    tn.eval(weights)
    wanted = written_out(np, exact(q) @ exact(k).mT / 8, exact(v))
    assert np.linalg.norm(fused - wanted) <= 1.01 * np.linalg.norm(exact(weights @ v) - wanted)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("mask", [None, "causal", "added", "window"])
@pytest.mark.parametrize("fault", ["q", "k", "v", "infinite v", "huge k"])
def test_it_has_the_nans_of_the_unfused_code(native_device, dtype, mask, fault):
    q, k, v = operands((400, 400, 32, 16), dtype, native_device)
    if fault == "huge k":
        k[0, 390] = 60000
    else:
        {"q": q, "k": k, "v": v}[fault[-1]][0, 390, 3] = np.inf if fault == "infinite v" else np.nan
    tn.eval(q, k, v)
    fused = exact(tn.softmax(masked(tn, q @ k.mT / 4, mask), axis=-1) @ v)
    weights = tn.softmax(masked(tn, q @ k.mT / 4, mask), axis=-1)
    tn.eval(weights)
    np.testing.assert_allclose(fused, exact(weights @ v), rtol=0, atol=40 * EPSILON[dtype])


@pytest.mark.parametrize("fill", [-np.inf, -1e9])
def test_queries_that_see_no_key(native_device, fill):
    q, k, v = operands((300, 300, 16, 16), "float32", native_device)
    keep = is_past(np, 300, 300)
    keep[[5, 299]] = False
    found = tn.softmax(tn.where(tn.asarray(keep, device=native_device), q @ k.mT, fill), axis=-1) @ v
    with np.errstate(invalid="ignore"):
        wanted = written_out(np, np.where(keep, exact(q) @ exact(k).mT, fill), exact(v))
    np.testing.assert_allclose(found, wanted, atol=1e-4)


@pytest.mark.parametrize("width", [32, 160])
def test_scores_and_weights_that_are_held_are_not_stored(native_device, width):
    q, k, v = operands((2100, 2100, 16, width), "float32", native_device)
    scores = q @ k.mT / 4
    weights = tn.softmax(scores, axis=-1)
    found, peak = peak_of(native_device, lambda: weights @ v)
    assert peak < scores.nbytes / 2
    np.testing.assert_allclose(found, exact(weights) @ exact(v), atol=1e-5)


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_large_values_do_not_overflow(device, dtype):
    q, k = tn.zeros((40, 16), dtype=getattr(tn, dtype), device=device), normal((300, 16), dtype, device, 1)
    v = tn.full((300, 16), 1e38, dtype=q.dtype, device=device)
    np.testing.assert_allclose(exact(tn.softmax(q @ k.T, axis=-1) @ v), exact(v)[:40], rtol=100 * EPSILON[dtype])


def test_a_softmax_along_another_axis_is_no_attention(device):
    q, k, v = operands((128, 128, 16, 16), "float32", device)
    wanted = written_out(np, (exact(q) @ exact(k).mT).mT, np.eye(128)).mT @ exact(v)
    np.testing.assert_allclose(tn.softmax(q @ k.mT, axis=-2) @ v, wanted, atol=1e-4)
