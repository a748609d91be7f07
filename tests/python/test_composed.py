"""NumPy's composed functions over whole dtypes, and at sizes that take kernels and selection."""

import math

import numpy as np
import pytest
import scipy.special
import tenure as tn
from oracle import assert_close, function_ulps, precise, without_flushed


def any_floats(dtype, count=4000):
    """Random bits, and the special values."""
    bits = np.random.default_rng(0).integers(0, 256, count * np.dtype(dtype).itemsize, np.uint8)
    info = np.finfo(dtype)
    special = np.array(
        [0, -0.0, 1, -8, 27, np.inf, -np.inf, np.nan, info.max, info.tiny, info.smallest_subnormal], dtype
    )
    return without_flushed(np.concatenate([bits.view(dtype), special]))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_accuracy(device, dtype):
    a = any_floats(dtype)
    limit = np.finfo(dtype).maxexp * 1.2
    exponents = np.concatenate([np.linspace(-limit, limit, 4001).astype(dtype), a[-11:]])
    assert_close(tn.cbrt(tn.asarray(a, device=device)), np.cbrt(precise(a)), dtype, 2)
    assert_close(
        tn.exp2(tn.asarray(exponents, device=device)), np.exp2(precise(exponents)), dtype, function_ulps(device)
    )
    sizes = np.linspace(0, limit / 1.2 * math.log(2), 1001).astype(dtype)
    exact = scipy.special.i0e(sizes.astype(float)) * np.exp(precise(sizes))
    assert_close(tn.i0(tn.asarray(-sizes, device=device)), exact, dtype, 16)


def test_whole_results_are_exact(device):
    whole = np.arange(-100.0, 100)
    x = tn.asarray(whole, device=device)
    assert tn.cbrt(x * x * x).tolist() == whole.tolist()
    assert tn.exp2(x).tolist() == [2.0**power for power in whole]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_the_parts_of_floats(device, dtype):
    a = any_floats(dtype)
    x, shifts = tn.asarray(a, device=device), np.random.default_rng(1).integers(-1, 2, a.size) * np.arange(a.size) // 2
    finite = np.isfinite(a)
    np.testing.assert_array_equal(np.asarray(tn.frexp(x)[0]), np.frexp(a)[0], strict=True)
    np.testing.assert_array_equal(np.asarray(tn.frexp(x)[1])[finite], np.frexp(a)[1][finite], strict=True)
    np.testing.assert_array_equal(
        without_flushed(np.asarray(tn.ldexp(x, shifts))), without_flushed(np.ldexp(a, shifts))
    )
    for found, expected in zip(tn.modf(x), np.modf(a), strict=True):
        np.testing.assert_array_equal(np.asarray(found), expected, strict=True)


@pytest.mark.parametrize("dtype", ["int8", "uint32", "int64", "uint64"])
def test_integers_against_pythons(device, dtype):
    info = np.iinfo(dtype)
    a, b = np.random.default_rng(2).integers(info.min, info.max, (2, 3000), dtype, endpoint=True)
    a[:4], b[:4] = [0, 0, info.min, info.max], [0, 5, 6, info.max]
    x, y = tn.asarray(a, device=device), tn.asarray(b, device=device)
    assert tn.gcd(x, y).tolist() == list(map(math.gcd, a.tolist(), b.tolist()))
    assert tn.bitwise_count(x).tolist() == [value.bit_count() for value in a.tolist()]
    assert x.byteswap().tobytes() == a.byteswap().tobytes()


LARGE = [
    "np.median(a), np.median(a, 1), np.median(a.astype('f4'), 0), np.median(i)",
    "np.median(np.tile(a, 5)), np.nanquantile(np.tile(n, 5), [0.3, 1]), np.median(np.tile(i, 5).astype('i2'))",
    "np.nanmedian(n, 1), np.nanquantile(n, [0.01, 0.5]), np.median(n[:3], 1)",
    "np.percentile(a, [0, 37.5, 100], 1), np.quantile(i, 0.3, method='nearest')",
    "np.nanmean(n, 0), np.nanstd(n, 1), np.nanmax(n), np.nanargmin(n, 1), np.nancumsum(n, 1)[:, -1]",
    "np.histogram(a, 100), np.histogram(a.astype('f4'), 1000, (-2, 2)), np.histogram(i, 7)",
    "np.histogram(a, [-1, 0, 0.1, 3], weights=a), np.histogram2d(a[0], a[1], (9, 5))[:1]",
    "np.maximum.accumulate(a, 1), np.minimum.accumulate(n.ravel()[5:]), np.maximum.accumulate(i, 0)",
    "np.add.reduceat(a, np.arange(0, 20000, 7), 1), np.bitwise_xor.reduce(i, 1)",
    "np.add.reduceat(a[0], np.arange(140) ** 2), np.maximum.reduceat(i, [0, 1, 2, 3, 4, 5, 5, 9], 1)",
    "np.einsum('ij,kj,kl->il', a, a, a[:, :9], optimize=True), np.cov(a), np.kron(a[:3, :50], a[:4, :60])",
    "np.interp(a, np.arange(-5, 5, 0.01), a[0, :1000]), np.gradient(a, axis=1), np.convolve(a[0], a[1, :33], 'same')",
    "np.lexsort(i[:3]), np.unique(i[:2].T, axis=0), np.digitize(a, [-1, 0, 1]), np.packbits(i > 0, 1)",
]


@pytest.mark.parametrize("code", LARGE, ids=[code[:30] for code in LARGE])
def test_large_arrays(tnp, default_device, code):
    generator = np.random.default_rng(3)
    a = generator.normal(size=(12, 20000))
    arrays = {
        "a": a,
        "i": generator.integers(-50, 50, a.shape),
        "n": np.where(generator.random(a.shape) < 0.1, np.nan, a),
    }
    before = tn.stats()["fallbacks"]
    found = eval(code, {"np": tnp, **{name: tn.asarray(array) for name, array in arrays.items()}})
    assert tn.stats()["fallbacks"] == before
    for results in zip(found, eval(code, {"np": np, **arrays}), strict=True):
        for own, expected in zip(*results, strict=True) if isinstance(results[1], tuple) else [results]:
            tolerance = 1e-6 if expected.dtype == np.float32 else 1e-9
            np.testing.assert_allclose(np.asarray(own), expected, tolerance, tolerance, strict=True)


def test_a_long_function_is_cut_in_the_same_place_at_each_call(device, run_script):
    # In a process of its own, where nothing else is pending.
    script = """
        import tenure as tn
        x = tn.random.normal((2**20,), seed=0)
        tn.eval(x)
        tn.eval(tn.median(x))
        tn.reset_stats()
        for _ in range(3):
            tn.eval(tn.median(x))
        print(tn.stats()["plans"])
    """
    assert run_script(script, TENURE_DEVICE=device) == "0"


def test_they_are_lazy_and_stay_on_the_device(device):
    x = tn.random.normal((300, 400), seed=0, device=device)
    tn.eval(x)
    tn.reset_stats(device)
    results = [tn.median(x, 1), tn.nanquantile(x, 0.2), tn.cov(x), tn.einsum("ij,kj", x, x), tn.partition(x, 3)]
    results += [*tn.gradient(x), tn.interp(x, x[0], x[1]), tn.nanstd(x), tn.lexsort(x[:2]), tn.kron(x[:2], x[:3])]
    assert tn.stats(device)["readbacks"] == 0 and {result.device for result in results} == {x.device}
