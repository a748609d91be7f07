import math
import operator

import numpy as np
import oracle
import pytest
import tenure as tn
from oracle import (
    COMPLEX,
    DTYPES,
    FLOATS,
    HALVES,
    INTEGERS,
    NUMPY_DTYPES,
    REALS,
    SIGNED,
    assert_close,
    assert_quotient,
    assert_same,
    examples,
    precise,
    seeded,
    tensor,
    widened,
    wild_values,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

COUNT = 3001
NUMBERS = FLOATS + INTEGERS
BITS = [*INTEGERS, "bool"]


def cases(table):
    return [(name, dtype) for names, dtypes in table for name in names.split() for dtype in dtypes]


def rounded_once(name, *arrays):
    """NumPy's result, with 16-bit floats computed in float32."""
    result = getattr(np, name)(*(widened(a) for a in arrays))
    return result.astype(arrays[0].dtype) if arrays[0].dtype.name in HALVES and result.dtype != bool else result


EXACT_UNARY = [
    ("abs square sign floor ceil trunc round", NUMBERS),
    ("negative", NUMBERS + COMPLEX),
    ("sqrt reciprocal signbit", FLOATS),
    ("isnan isinf isfinite logical_not", [*FLOATS, *COMPLEX, "int8", "bool"]),
    ("real imag conj round", COMPLEX),
    ("bitwise_invert", BITS),
]

EXACT_BINARY = [
    ("add subtract", NUMBERS + COMPLEX),
    ("multiply floor_divide remainder", NUMBERS),
    ("minimum maximum less less_equal", REALS),
    ("equal not_equal", DTYPES),
    ("greater greater_equal logical_and logical_or logical_xor", ["bool", "uint64", "float16", "float32"]),
    ("divide copysign", FLOATS),
    ("bitwise_and bitwise_or bitwise_xor", BITS),
    ("bitwise_left_shift bitwise_right_shift", INTEGERS),
]


@pytest.mark.parametrize(("name", "dtype"), cases(EXACT_UNARY))
def test_exact_functions_of_one_operand(device, name, dtype):
    a = seeded(wild_values, dtype, (COUNT,))
    result, expected = getattr(tn, name)(tensor(a, device)), rounded_once(name, a)
    if name in ("sqrt", "reciprocal"):
        assert_quotient(result, expected)
    else:
        assert_same(result, expected, zero_signs=name != "sign")


@pytest.mark.parametrize(("name", "dtype"), cases(EXACT_BINARY))
def test_exact_functions_of_two_operands(device, name, dtype):
    a, b = seeded(wild_values, dtype, (2, COUNT))
    if name in ("remainder", "floor_divide") and device.startswith("pjrt"):
        # These go by the sign of `fmod`, which a plugin may flush.
        b = np.where(oracle.is_flushed(rounded_once("fmod", a, b)), a, b)
    result, expected = getattr(tn, name)(tensor(a, device), tensor(b, device)), rounded_once(name, a, b)
    if name == "floor_divide" and dtype in FLOATS:
        # With an infinite operand the standard takes the plain quotient, unlike NumPy.
        expected = np.where(np.isinf(widened(a)) | np.isinf(widened(b)), rounded_once("divide", a, b), expected)
    if name in ("divide", "floor_divide"):
        assert_quotient(result, expected)
    else:
        assert_same(result, expected, zero_signs=name not in ("minimum", "maximum"))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_division_is_exact_next_to_the_largest_multiples(device, dtype):
    """There a quotient comes closest to the integer that it must not round to."""
    limits = np.iinfo(dtype)
    divisors = [int(each) for each in seeded(wild_values, dtype, (500,)) if abs(int(each)) > 1]
    pairs = [(int(end / b) * b + step, b) for b in divisors for end in (limits.min, limits.max) for step in (-1, 0, 1)]
    pairs = [(a, b) for a, b in pairs if limits.min <= a <= limits.max]
    a, b = (tensor(np.array(column, dtype), device) for column in zip(*pairs, strict=True))
    assert list(zip((a // b).tolist(), (a % b).tolist(), strict=True)) == [divmod(*pair) for pair in pairs]


@pytest.mark.parametrize("dtype", FLOATS)
def test_nextafter(device, dtype):
    a, b = seeded(wild_values, dtype, (2, COUNT))
    assert_same(tn.nextafter(tensor(a, device), tensor(b, device)), np.where(a == b, b, np.nextafter(a, b)))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_powers_wrap(device, dtype):
    a, b = seeded(wild_values, dtype, (2, 300))
    b = np.maximum(b, 0)
    expected = [pow(int(base), int(exponent), 2**64) for base, exponent in zip(a, b, strict=True)]
    assert_same(tensor(a, device) ** tensor(b, device), np.array(expected, np.uint64).astype(dtype))


CIRCULAR_AND_HYPERBOLIC = "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
REFERENCES = {
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "erf": lambda a: np.array([math.erf(value) for value in a]),
    "erfc": lambda a: np.array([math.erfc(value) for value in a]),
}


def allowed_ulps(name, dtype, device):
    if dtype in HALVES:
        return 0.51
    # The references of these two have only 53 bits themselves.
    return oracle.function_ulps(device) + (2 if name in ("erf", "erfc") and dtype == "float64" else 0)


@pytest.mark.parametrize(
    ("name", "dtype"), cases([(f"exp expm1 log log1p log2 log10 rsqrt erf erfc {CIRCULAR_AND_HYPERBOLIC}", FLOATS)])
)
def test_real_functions_are_accurate(device, name, dtype):
    # A 16-bit dtype has few enough values to try them all.
    a = np.arange(2**16, dtype=np.uint16).view(dtype) if dtype in HALVES else seeded(wild_values, dtype, (COUNT,))
    a = oracle.without_flushed(a)
    exact = (REFERENCES.get(name) or getattr(np, name))(precise(a))
    assert_close(getattr(tn, name)(tensor(a, device)), exact, dtype, allowed_ulps(name, dtype, device))


@pytest.mark.parametrize(("name", "dtype"), cases([("atan2 hypot pow logaddexp", FLOATS)]))
def test_real_functions_of_two_operands_are_accurate(device, name, dtype):
    a, b = seeded(wild_values, dtype, (2, COUNT))
    result, exact = getattr(tn, name)(tensor(a, device), tensor(b, device)), getattr(np, name)(precise(a), precise(b))
    # The oracle itself cancels; see test_faults.py.
    scale = np.abs(precise(np.maximum(a, b))) if name == "logaddexp" else None
    assert_close(result, exact, dtype, allowed_ulps(name, dtype, device), scale)


@pytest.mark.parametrize(
    ("name", "dtype"),
    cases([(f"sqrt square reciprocal sign exp expm1 log log1p log2 log10 {CIRCULAR_AND_HYPERBOLIC}", COMPLEX)]),
)
def test_complex_functions_are_accurate(device, name, dtype):
    a = seeded(oracle.smooth_values, dtype, (COUNT,)) * 2
    assert_close(getattr(tn, name)(tensor(a, device)), getattr(np, name)(precise(a)), dtype, 12)


@pytest.mark.parametrize("dtype", COMPLEX)
def test_complex_arithmetic_is_accurate(device, dtype):
    a, b = seeded(oracle.smooth_values, dtype, (2, COUNT))
    x, y = tensor(a, device), tensor(b, device)
    assert_close(x * y, precise(a) * b, dtype, 3)
    assert_close(x / y, precise(a) / b, dtype, 6)
    assert_close(x**y, precise(a) ** b, dtype, 64)
    assert_close(x**3, precise(a) ** 3, dtype, 6)
    assert_close(x**-0.5, precise(a) ** -0.5, dtype, 8)
    extreme = seeded(wild_values, dtype, (COUNT,))
    exact = np.hypot(precise(extreme.real + 0), precise(extreme.imag + 0))
    assert_close(abs(tensor(extreme, device)), exact, a.real.dtype.name, oracle.function_ulps(device))


def nearest(value, dtype):
    """A Python number rounded once. NumPy reaches bfloat16 through float32, which rounds twice."""
    if not math.isfinite(value) or value == 0:
        return value
    fraction_bits, lowest_exponent = {"float16": (10, -14), "bfloat16": (7, -126)}[dtype]
    exponent = abs(value).bit_length() - 1 if isinstance(value, int) else math.frexp(value)[1] - 1
    unit = np.longdouble(2) ** (max(exponent, lowest_exponent) - fraction_bits)
    return np.rint(np.array(value).astype(np.longdouble) / unit) * unit


def converted(a, dtype):
    if dtype in HALVES:
        return np.array([nearest(value, dtype) for value in widened(a).tolist()], np.float64).astype(dtype)
    if dtype in INTEGERS and a.dtype.name in FLOATS:
        info = np.iinfo(dtype)
        values = [0 if math.isnan(value) else int(min(max(value, info.min), info.max)) for value in widened(a).tolist()]
        return np.array(values, dtype)
    return widened(a).astype(dtype)


@pytest.mark.parametrize("source", DTYPES)
def test_casts(device, source):
    a = seeded(wild_values, source, (600,))
    x, targets = tensor(a, device), [*COMPLEX, "bool"] if source in COMPLEX else DTYPES
    results = [tn.astype(x, getattr(tn, target)) for target in targets]
    tn.eval(*results)
    for target, result in zip(targets, results, strict=True):
        assert_same(result, converted(a, target))


@pytest.mark.parametrize("first", NUMPY_DTYPES)
def test_promotion(device, first):
    a = np.ones(2, first)
    x = tensor(a, device)
    for b in [np.ones(2, second) for second in NUMPY_DTYPES] + [True, 1, 1.0, 1j]:
        y = tensor(b, device) if isinstance(b, np.ndarray) else b
        for function in (operator.add, operator.truediv, operator.eq):
            assert np.dtype(function(x, y).dtype) == function(a, b).dtype, (b, function)
            assert np.dtype(function(y, x).dtype) == function(b, a).dtype, (b, function)


@examples(100)
def test_operands_of_any_dtypes_and_layouts_broadcast(device, data):
    draw = oracle.Draw(data, device)
    shape = draw.shape()
    name = draw.choice("add", "equal", "multiply", "less", "maximum", "remainder")
    dtypes = [dtype for dtype in NUMPY_DTYPES if dtype not in COMPLEX or name in ("add", "equal")]
    (a, x), (b, y) = (draw.pair(draw.narrowed(shape), dtypes) for _ in range(2))
    assert_same(getattr(tn, name)(x, y), getattr(np, name)(a, b), zero_signs=name != "maximum")


@examples(30)
def test_where_and_clip(device, data):
    draw = oracle.Draw(data, device)
    shape, dtype = draw.shape(), draw.choice(*NUMBERS)
    (a, x), (b, y), (c, z) = (draw.pair(own, [dtype]) for own in (shape, draw.narrowed(shape), draw.narrowed(shape)))
    assert_same(tn.where(x < y, y, z), np.where(a < b, b, c))
    expected = np.minimum(np.maximum(widened(a), widened(b)), widened(c)).astype(dtype)
    assert_same(tn.clip(x, y, z), expected, zero_signs=False)


@examples(60)
def test_fused_chains_round_every_step(device, data):
    draw = oracle.Draw(data, device)
    dtypes = draw.choice(["float16"], ["bfloat16"], ["float16", "float32", "float64"], [*SIGNED, "uint8", "uint16"])
    values = oracle.smooth_values if dtypes[0] in FLOATS else wild_values
    pairs = [draw.pair((67,), dtypes, values) for _ in range(3)]
    functions = [operator.mul, operator.add, operator.sub]
    if dtypes[0] not in FLOATS:
        functions.append(operator.mod)
    elif oracle.division_ulps == 0:
        functions.append(operator.truediv)
    for _ in range(draw.integer(2, 8)):
        (a, x), (b, y), function = pairs[-1], draw.choice(*pairs[:3]), draw.choice(*functions)
        dtype = draw.choice(*dtypes)
        pairs.append((function(a, b).astype(dtype), tn.astype(function(x, y), getattr(tn, dtype))))
    assert_same(pairs[-1][1], pairs[-1][0])


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_choice_between_a_value_and_a_mix_of_its_bits(device, dtype):
    """With AVX-512, LLVM before version 23 can give the one instruction for this a wrong truth table."""
    a = seeded(oracle.smooth_values, dtype, (2**17,))
    x = tensor(a, device)
    x = tn.astype(x, tn.float32) if dtype in HALVES else x
    result = tn.where(tn.isfinite(x) & (x != 0), tn.copysign(x * x, x), x)
    wide = widened(a)
    assert_same(tn.astype(result, getattr(tn, dtype)), np.copysign(wide * wide, wide).astype(a.dtype))
