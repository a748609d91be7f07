"""What the tests against NumPy share: values, tensors in every layout, indices, and comparisons.

The examples are the same on every run. TENURE_TEST_EFFORT multiplies their number.
"""

import functools
import inspect
import math
import os

import hypothesis
import ml_dtypes
import numpy as np
import tenure as tn
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

SIGNED = ["int8", "int16", "int32", "int64"]
UNSIGNED = ["uint8", "uint16", "uint32", "uint64"]
INTEGERS = SIGNED + UNSIGNED
HALVES = ["float16", "bfloat16"]
FLOATS = ["float32", "float64", *HALVES]
COMPLEX = ["complex64", "complex128"]
REALS = [*FLOATS, *INTEGERS, "bool"]
DTYPES = REALS + COMPLEX
# NumPy does not define how bfloat16 promotes.
NUMPY_DTYPES = [name for name in DTYPES if name != "bfloat16"]


# conftest.py sets these for the device under test: the dtypes whose subnormals it takes as zero, and how far its
# quotients and square roots of float32 may be from the correctly rounded ones.
flushes = ()
division_ulps = 0
# It also sets this: the share of its examples that the running test tries.
share = 1


def is_flushed(a):
    if a.dtype.name not in flushes:
        return np.zeros(a.shape, bool)
    return (np.abs(widened(a)) < ml_dtypes.finfo(a.dtype).smallest_normal) & (widened(a) != 0)


def without_flushed(a):
    if a.dtype.kind == "c":
        return from_parts(a.dtype, without_flushed(a.real), without_flushed(a.imag))
    return np.where(is_flushed(a), np.zeros((), a.dtype), a)


def settings(count, **more):
    return hypothesis.settings(
        max_examples=math.ceil(count * share * float(os.environ.get("TENURE_TEST_EFFORT", 1))),
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
        **more,
    )


def examples(count):
    """For a test that takes Hypothesis's `data`."""

    def decorate(test):
        # The number of examples depends on the device, so Hypothesis gets the test only when it is called.
        @functools.wraps(test)
        def run(**fixtures):
            settings(count)(hypothesis.given(data=st.data())(test))(**fixtures)

        parameters = inspect.signature(test).parameters
        run.__signature__ = inspect.Signature([each for name, each in parameters.items() if name != "data"])
        return run

    return decorate


def widened(a):
    """In a dtype that all of NumPy's functions take."""
    return a.astype(np.float32) if a.dtype.name in HALVES else a


def precise(a):
    return a.astype(np.clongdouble) if a.dtype.kind == "c" else widened(a).astype(np.longdouble)


def tensor(a, device):
    a = np.asarray(a)
    if a.dtype.name == "bfloat16":
        # A GPU's conversion need not keep the sign of a NaN.
        return tn.astype(tn.asarray(widened(a), device="cpu"), tn.bfloat16).to_device(device)
    return tn.asarray(a, device=device)


def read(x):
    if x.dtype == tn.bfloat16:
        return np.asarray(tn.astype(x, tn.float32)).astype(ml_dtypes.bfloat16)
    return np.asarray(x)


def from_parts(dtype, real, imag):
    values = np.empty(np.shape(real), dtype)
    values.real, values.imag = real, imag
    return values


def small_values(generator, dtype, shape):
    """Whole numbers whose sums and products are exact."""
    if dtype in COMPLEX:
        return from_parts(dtype, *generator.integers(-3, 4, (2, *shape)))
    return np.asarray(generator.integers(0 if dtype in UNSIGNED else -3, 4, shape)).astype(dtype)


def smooth_values(generator, dtype, shape):
    if dtype in COMPLEX:
        return from_parts(dtype, *generator.standard_normal((2, *shape)))
    if dtype in FLOATS:
        return np.asarray(generator.standard_normal(shape)).astype(dtype)
    return small_values(generator, dtype, shape)


def special_values(generator, dtype, shape):
    """Few different values, and those the ones where things go wrong."""
    if dtype in COMPLEX:
        return from_parts(dtype, *special_values(generator, np.finfo(dtype).dtype.name, (2, *shape)))
    if dtype in FLOATS:
        info = ml_dtypes.finfo(dtype)
        sizes = np.array([0, 0.5, 1, 2, 2.5, 3, info.smallest_subnormal, info.max, np.inf, np.nan], np.float64)
        choices = np.concatenate([sizes, -sizes]).astype(dtype)
    elif dtype in INTEGERS:
        info = np.iinfo(dtype)
        near_zero = range(max(-3, info.min), 4)
        choices = np.array([*near_zero, info.bits - 1, info.bits, info.min, info.min + 1, info.max], dtype)
    else:
        choices = np.array([False, True])
    return without_flushed(np.asarray(choices[generator.integers(len(choices), size=shape)]))


def wild_values(generator, dtype, shape):
    """A mixture of any bits, ordinary numbers and special values."""
    if dtype == "bool":
        return special_values(generator, dtype, shape)
    bits = np.frombuffer(generator.bytes(int(np.prod(shape)) * np.dtype(dtype).itemsize), dtype).reshape(shape)
    with np.errstate(all="ignore"):
        # Arithmetic quiets the signalling NaNs, which the C library treats apart.
        bits = np.asarray(bits * np.ones((), dtype)) if dtype in FLOATS else bits
    values, kind = bits.copy(), generator.integers(3, size=shape)
    np.copyto(values, smooth_values(generator, dtype, shape), where=kind == 1)
    np.copyto(values, special_values(generator, dtype, shape), where=kind == 2)
    return without_flushed(values)


def seeded(values, dtype, shape, seed=0):
    return values(np.random.default_rng(seed), dtype, shape)


def laid_out(a, device, layout):
    """A tensor with the values of `a`, reached in one of several ways."""
    if layout == "packed" or a.ndim == 0:
        return tensor(a, device)
    if layout == "reversed":
        return tn.flip(tensor(np.flip(a).copy(), device))
    if layout == "transposed":
        return tn.permute_dims(tensor(a.T.copy(), device), tuple(reversed(range(a.ndim))))
    if layout == "strided":
        spread = np.ones((*a.shape[:-1], 2 * a.shape[-1] + 1), a.dtype)
        spread[..., 1::2] = a
        return tensor(spread, device)[..., 1::2]
    return tn.where(tensor(np.ones(a.shape[-1], bool), device), tensor(a, device), tensor(np.zeros_like(a), device))


LAYOUTS = ["packed", "reversed", "transposed", "strided", "pending"]


class Draw:
    """Hypothesis chooses the structure and a seed, and the seed the elements."""

    def __init__(self, data, device):
        self.data, self.device = data, device

    def __call__(self, strategy):
        return self.data.draw(strategy)

    def choice(self, *options):
        return self(st.sampled_from(options))

    def integer(self, low, high):
        return self(st.integers(low, high))

    def flag(self):
        return self(st.booleans())

    def generator(self):
        return np.random.default_rng(self.integer(0, 2**16))

    def shape(self, min_rank=0, max_rank=4, min_side=0):
        sides = [side for side in (3, 2, 5, 1, 4, 7, 0) if side >= min_side]
        ranks = [rank for rank in (2, 1, 3, 0, 4) if min_rank <= rank <= max_rank]
        shape = [self.choice(*sides) for _ in range(self.choice(*ranks))]
        if shape and self.flag():
            shape[self.integer(0, len(shape) - 1)] = self.choice(17, 33, 64, 130)
        return tuple(shape)

    def narrowed(self, shape):
        """A shape that broadcasts to this one."""
        return tuple(self.choice(side, side, 1) for side in shape[self.choice(0, self.integer(0, len(shape))) :])

    def axis(self, rank):
        return self.integer(-rank, rank - 1)

    def axes(self, rank):
        if rank == 0:
            return None
        return self(st.integers(-rank, rank - 1) | hnp.valid_tuple_axes(rank) | st.none())

    def tensor(self, a):
        return laid_out(a, self.device, self.choice(*LAYOUTS))

    def pair(self, shape, dtypes=DTYPES, values=wild_values):
        """An array, and a tensor that equals it."""
        a = values(self.generator(), self.choice(*dtypes), shape)
        hypothesis.note(repr(a))
        return a, self.tensor(a)

    def slice(self, side):
        bounds = st.none() | st.integers(-side - 1, side + 1)
        return slice(self(bounds), self(bounds), self.choice(None, -1, 2, -2, 3)) if self.flag() else slice(None)

    def positions(self, side, shape):
        return np.asarray(self.generator().integers(-side, side, shape)).astype(self.choice("int64", "int32", "int16"))

    def index(self, shape, advanced):
        """A valid index, whose arrays are NumPy's."""
        kinds = ["slice", "integer", "reversed"] + ["positions", "positions", "mask"] * advanced
        entries, common, axis = [], None, 0
        skipped = self.integer(0, len(shape)) if self.flag() else None
        while axis < len(shape):
            side, kind = shape[axis], self.choice(*kinds)
            if axis == skipped:
                entries.append(...)
                axis, skipped = self.integer(axis, len(shape)), None
                continue
            if kind == "mask" and common is None:
                mask = self.generator().random(shape[axis : axis + self.integer(1, 2)]) < self.choice(0.5, 0, 1)
                entries.append(mask)
                common, axis = (int(mask.sum()),), axis + mask.ndim
                continue
            if kind == "positions" and side > 0:
                own = self.choice((4,), (2, 3), (9,), (1,), (0,)) if common is None else self.narrowed(common)
                common = own if common is None else common
                entries.append(self.positions(side, own))
            elif kind == "integer" and side > 0:
                entries.append(self.axis(side))
            else:
                entries.append(slice(None, None, -1) if kind == "reversed" else self.slice(side))
            axis += 1
        if self.choice(False, False, True):
            entries.insert(self.integer(0, len(entries)), None)
        while entries and isinstance(entries[-1], slice) and not any(entry is ... for entry in entries) and self.flag():
            entries.pop()
        return tuple(entries)

    def translated(self, index):
        """The same index with its arrays as tensors, NumPy arrays or lists."""

        def translate(entry):
            form = self.choice("tensor", "tensor", "array", "list") if isinstance(entry, np.ndarray) else "array"
            if form == "list" and entry.size > 0 and entry.ndim > 0:
                return entry.tolist()
            return self.tensor(entry) if form == "tensor" else entry

        return tuple(translate(entry) for entry in index)


def parts(a):
    return np.stack([a.real, a.imag]) if a.dtype.kind == "c" else widened(a)


def assert_same(x, expected, zero_signs=True):
    """The same shape, dtype and values. All NaNs are alike."""
    actual, expected = read(x), np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    actual, expected = parts(actual), parts(expected)
    if expected.dtype.name in flushes:
        is_tiny = np.abs(actual) <= np.finfo(expected.dtype).smallest_normal
        actual = np.where(is_flushed(expected) & is_tiny, expected, actual)
    np.testing.assert_array_equal(actual, expected)
    if zero_signs and actual.dtype.kind == "f":
        np.testing.assert_array_equal(np.signbit(actual[expected == 0]), np.signbit(expected[expected == 0]))


def assert_quotient(x, expected):
    """The same, for what ends in a division or a square root."""
    expected = np.asarray(expected)
    if division_ulps == 0 or expected.dtype.name not in ("float32", "complex64", *HALVES):
        assert_same(x, expected)
    else:
        assert_close(x, expected, expected.dtype.name, 1 if expected.dtype.name in HALVES else division_ulps)


def assert_close(x, exact, dtype, ulps, scale=None):
    """Within so many of the dtype's last places of `exact`, or of `scale` where the terms of a result can cancel."""
    actual, exact, info = read(x), np.asarray(exact), ml_dtypes.finfo(dtype)
    assert (actual.shape, actual.dtype) == (exact.shape, np.dtype(dtype))
    with np.errstate(all="ignore"):
        actual, exact = precise(actual), precise(exact)
        size = np.abs(exact) if scale is None else np.maximum(np.abs(exact), scale)
        binade = np.ldexp(np.longdouble(0.5), np.frexp(size)[1])
        unit = np.where(size > float(info.smallest_normal), binade, float(info.smallest_normal)) * float(info.eps)
        is_right = (np.abs(actual - exact) <= ulps * unit) | (actual == exact) | (np.isnan(actual) & np.isnan(exact))
        if info.dtype.name in flushes:
            is_right |= np.abs(actual - exact) <= ulps * unit + 2 * float(info.smallest_normal)
        if actual.dtype.kind == "f":
            overflows = np.abs(exact) + ulps * unit > float(info.max)
            is_right |= overflows & (actual == np.copysign(np.inf, exact))
    wrong = ~np.asarray(is_right)
    assert not wrong.any(), f"at {np.argwhere(wrong)[:4].tolist()}: {actual[wrong][:4]} for {exact[wrong][:4]}"


def function_ulps(device):
    """docs/pjrt.md says what XLA's functions reach."""
    return (8 if tn.Device(device).kind == "pjrt" else 4) + division_ulps
