"""A PROGRAM means what the same text means to Python and NumPy."""

import itertools
import math

import numpy as np
import pytest

RNG = np.random.default_rng(2)
ARRAYS = {
    "x": RNG.standard_normal((4, 6), dtype=np.float32),
    "y": RNG.uniform(0.5, 2, (4, 6)),
    "v": RNG.standard_normal(6, dtype=np.float32),
    "i": RNG.integers(-9, 9, (4, 6), dtype=np.int32),
    "j": RNG.integers(1, 5, (4, 6), dtype=np.int32),
    "t": RNG.standard_normal((2, 3, 4)),
    "m": RNG.random((4, 6)) > 0.5,
}
NUMPY = {name: getattr(np, name) for name in np.__all__ if name not in ("bool", "test")}


def by_numpy(program, arrays):
    *assignments, result = program.split(";")
    names = {**NUMPY, "np": np, "contiguous": np.ascontiguousarray}
    names.update({name: array.copy() for name, array in arrays.items()})
    with np.errstate(all="ignore"):
        exec(";".join(assignments), names)
        return eval(result, names)


def assert_as_numpy(tenure, expressions):
    """One process gives the value, dtype and shape of them all."""
    program = "".join(f"r{number} = {text}\n" for number, text in enumerate(expressions))
    program += ", ".join(f"(r{n}, r{n}.dtype, r{n}.shape)" for n in range(len(expressions))) + ","
    for text, (values, dtype, shape) in zip(expressions, tenure.json(program, **ARRAYS), strict=True):
        expected = by_numpy(text, ARRAYS)
        assert (dtype, tuple(shape)) == (expected.dtype.name, expected.shape), text
        tolerance = {"float32": 1e-5, "float64": 1e-13}.get(dtype, 0)
        actual = np.array(values, dtype).reshape(shape)
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, err_msg=text)


def calls(names, arguments):
    return [f"{name}({arguments})" for name in names.split()]


EXPRESSIONS = {
    "arithmetic": [f"x {op} y" for op in "+ - * / // %".split()] + ["y ** x", "-x", "+x", "2 - x", "x @ v", "i @ j.T"],
    "comparisons": [f"i {op} j" for op in "== != < <= > >=".split()] + ["(0 < x) & (x < 1)"],
    "bits": [f"i {op} j" for op in "& | ^ << >> // %".split()] + ["~i", "~m"],
    "precedence": ["-x ** 2", "2 ** -y", "y ** 2 ** -1", "x - y - 1", "x / y * 2", "i | j ^ 3 & i << 1 + j % 2 > 0"],
    "unary": calls("negative positive abs absolute square exp sin cos tanh floor ceil trunc", "x")
    + calls("sqrt log", "y")
    + calls("isnan isinf isfinite logical_not", "i / (j - 1)")
    + calls("bitwise_invert invert bitwise_not", "i"),
    "binary": calls("add subtract multiply divide true_divide floor_divide remainder mod pow power", "i, j")
    + calls("minimum maximum equal not_equal less less_equal greater greater_equal", "i, j")
    + calls("logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor", "i, j - 1")
    + calls("bitwise_left_shift left_shift bitwise_right_shift right_shift", "i, j")
    + ["where(m, x, 0)", "where(m, 1, 2.5)", "matmul(t, y)", "x * [1, 2, 3, 4, 5, 6]"],
    "signs": calls("sign signbit round around reciprocal", "x")
    + calls("sign signbit round reciprocal", "2 * j - 5")
    + calls("copysign nextafter", "x, v")
    + ["round(i / 2)", "x.round()", "copysign(j, -1)", "nextafter(x, inf) > x"],
    "clip": ["clip(x, -0.5, 1)", "clip(x, None, v)", "clip(i, min=j)", "clip(x, a_min=0, a_max=y)", "clip(i)"]
    + ["x.clip(0)", "clip(i, 0.5, 3)", "clip(i, -2**40, 2**40)", "clip(1, x, y)"],
    "functions": calls("expm1 tan sinh cosh atan arctan asinh arcsinh", "x")
    + calls("log1p log2 log10 acosh arccosh", "j")
    + calls("asin arcsin acos arccos atanh arctanh", "y / 2")
    + calls("atan2 arctan2 hypot logaddexp", "x, y")
    + calls("atan2 hypot logaddexp copysign nextafter", "i.astype(int16), j.astype(uint16)")
    + ["logaddexp(x * 1000, 0)", "hypot(2, i)"],
    "reductions": calls("sum prod mean var std min amin max amax argmin argmax", "x, 1")
    + calls("all any", "m, axis=0, keepdims=True")
    + ["sum(t, axis=(0, -1))", "sum(i, None, float32)", "var(y, ddof=1)", "std(y, axis=0, correction=1)"]
    + ["cumsum(i)", "cumsum(i, 1)", "cumulative_sum(v, include_initial=True)", "sum([[1, 2], [3, 4]], axis=0)"],
    "methods": ["x.sum(axis=0)", "x.max()", "(x + 1).mean(1).argmax()", "np.exp(x).T", "t.T", "t.mT", "i.cumsum()"]
    + ["x.astype(int)", "i.astype('float32')", "i.astype(np.uint8)", "i.astype(x.dtype)", "i.astype(bool)"],
    "views": ["x.reshape(3, -1)", "x.reshape((24,))", "reshape(x, [2, 12])", "t.reshape(*t.shape[:-1], 2, 2)"]
    + ["t.reshape(t.shape[:1] + (-1,))", "t.transpose(1, 0, 2)", "transpose(t)", "permute_dims(t, (2, 0, 1))"]
    + ["matrix_transpose(t)", "broadcast_to(v, (2, 6))", "expand_dims(v, 1)", "squeeze(x[:1])", "x[:1].squeeze(0)"]
    + ["flip(t)", "flip(t, axis=1)", "contiguous(x.T)", "ascontiguousarray(x)", "x.T.ravel()", "t.flatten()"],
    "indexing": ["x[1]", "x[-1, 2]", "x[1:3]", "x[:, ::-2]", "x[3:0:-1, 1:]", "t[..., 0]", "x[:, None]", "x[5:2]"]
    + ["x[newaxis, ..., np.newaxis]", "x[:10**30]", "x[::]", "x[1,]", "x[()]", "x[(1, 2)]", "v[argmax(v)]"]
    + ["x[:len(x) // 2][1]", "t[0][1][2]"],
    "creation": ["zeros(3)", "ones((2, 3), int8)", "empty((0, 2))", "full((2,), 7)", "full(2, 1.5, dtype=float32)"]
    + ["full((2, 2), x.max())", "zeros_like(i)", "ones_like(x, dtype=bool)", "empty_like(x[:0])", "full_like(x, 3)"]
    + ["arange(5)", "arange(2, 9, 3)", "arange(0, 1, 0.25)", "arange(6, step=2, dtype=uint8)", "linspace(0, 1)"]
    + ["linspace(-1, 1, 4, endpoint=False)", "eye(3)", "eye(2, 4, k=1, dtype=int)", "identity(2)", "tril(x)"]
    + ["triu(x, 1)", "meshgrid(v, arange(2.0, dtype=float32))[1]", "meshgrid(v, v[:2], indexing='ij')[0]"],
    "arrays": ["array([1, 2.5])", "asarray([[True], [False]])", "array([])", "array(3)", "array([1, -2], int8)"]
    + ["array([2**64 - 1])", "array([1.9, -1.9], dtype=int)", "array(x.shape)", "asarray(x, float64)", "float32(0.1)"],
    "advanced_indexing": ["x[m]", "x[x > 0]", "x[[0, -1]]", "x[:, j[0]]", "x[[0, 1], [2, 3]]", "x[True]", "x[[]]"]
    + ["t[[1, 0], :, j[0, :2] - 1]", "x[m[:, 0], ::2]", "x[[True, False, True, True]]", "take(x, [5, 0], axis=1)"]
    + ["take_along_axis(x, j, 1)", "nonzero(m)[1]"],
    "joining": ["concat([x, y])", "concatenate((x, y), axis=None)", "stack([v, v], 1)", "array([x, y])", "tile(v, 2)"]
    + ["roll(x, 1, 0)", "repeat(v, j[0])", "x.repeat(2, axis=0)", "pad(x, 1)", "pad(x, ((0, 1), (2, 0)), 'edge')"]
    + ["unstack(x, axis=1)[2]", "moveaxis(t, 0, -1)", "swapaxes(t, 0, 1)", "broadcast_arrays(x, v)[1]"],
    "ordering": ["sort(x)", "sort(x, axis=None)", "argsort(y, 0)", "searchsorted(sort(v), x)", "isin(i, [1, 2])"]
    + ["unique(i)", "unique_counts(i).counts", "bincount(j.ravel())", "count_nonzero(m, 0)", "diff(x, 2, 0)"],
    "products": [
        "tensordot(t, x, 1)",
        "vecdot(x, v)",
        "dot(x, v)",
        "x.T.dot(t.mT)",
        "cumprod(j, 0)",
        "isclose(x, 0.5, 1)",
    ],
    "fft": ["fft.fft(y).real", "abs(np.fft.rfft2(y, norm='ortho'))", "fft.fftshift(fft.irfft(y, 7, axis=0))"],
    "linalg": ["linalg.solve(y[:, :4], x)", "np.linalg.norm(y, 'nuc')", "linalg.eigh(y @ y.T).eigenvalues"]
    + ["linalg.svd(t, full_matrices=False)[1]", "linalg.lstsq(y.T, v)[0]", "linalg.multi_dot([y, y.T, y])"],
    "complex": ["(x * 2j).imag", "abs(y + 1 - 2.5J)", "conj(x + 1e-1j * v).imag", "real(exp(1j * pi * y))", "x.real"]
    + ["array([1, 2j]).imag", "i.astype(complex).real", "abs(x * complex(3, 4))"],
    "weak": ["x * 2.5", "i + 1", "i * 0.5", "m + 1", "x / x.shape[0]", "x * pi", "x * 10**20", "x * float64(2)"],
}


@pytest.mark.parametrize("family", EXPRESSIONS)
def test_expressions(tenure, family):
    assert_as_numpy(tenure, EXPRESSIONS[family])


@pytest.mark.parametrize(
    "program",
    [
        "e = exp(x - max(x, axis=1, keepdims=True)); e / sum(e, axis=1, keepdims=True)",
        "d = x - mean(x, axis=0); d / sqrt(mean(d*d, axis=0))",
        ".25*(y[:-2,1:-1] + y[2:,1:-1] + y[1:-1,:-2] + y[1:-1,2:])",
        "argmin(sum((x[:,None,:] - y[None])**2, axis=2), axis=1)",
        "rows, columns = x.shape; x.reshape(columns, rows)",
        "a, b = x, y; a, b = b, a; a - b",
        "a = b = x + 1; (c, [d]), f, = (a, [b]), 2; c * d * f",
        "first, second = t; first - second",
        "x = x + 1; x = x * x; x",
        "x[0] = 1; x[1:, ::2] = v[:3]; x[m] = 0; x[[0, 2], [1, 1]] = 5, 6; x",
        "a = x; b = x.copy(); c = x + 0; a += 1; x *= y; x[0] -= v; stack([a, b, c])",
        "row = t[1]; row[2][1:] = 7; t.T[0, 0] = -1; t.reshape(-1)[::5] **= 2; flip(t)[0, 0, 0] = 3; t + row",
        "before = x * 2; x[1:] = x[:-1]; x[0], x[1] = x[3], x[2]; x + before",
        "picked = x[[0]]; picked[0] = 9; element = x[0, 0]; x[0, 0] = 4; x * element",
        "n = 1; n += 2; n <<= 1; i //= n; i[j > 2] %= 2; i @= eye(6, dtype=int32); i",
        "values, counts = unique_counts(i); values * counts",
        "put(x, [0, 7], 9); fill_diagonal(x.T, v); x.put(1, 2); z = x * 1j; z.real[0] = 3; abs(z)",
        "size = 4; counts, edges = histogram(y, size); counts * edges[1:] + median(y, 1) + einsum('ij,j', y, v)",
        "x if x.ndim == 2 and not x.size < 3 else y",
        "y if 0 < x.max() < 0.001 else x",
    ],
)
def test_programs(tenure, program):
    expected = by_numpy(program, ARRAYS)
    np.testing.assert_allclose(tenure.saved(program, **ARRAYS), expected, rtol=1e-5, atol=1e-6, strict=True)


def test_functions_that_numpy_lacks(tenure):
    y = ARRAYS["y"]
    expected = [np.vectorize(function)(y) for function in (math.erf, math.erfc, lambda value: value**-0.5)]
    np.testing.assert_allclose(tenure.json("erf(y), erfc(y), rsqrt(y)", y=y), expected, rtol=2e-15)
    assert tenure.json("erf(0.5), erfc(2), rsqrt(4)") == pytest.approx([math.erf(0.5), math.erfc(2), 0.5], rel=1e-15)


def test_tuple_results(tenure):
    v = ARRAYS["v"]
    order = np.argsort(-v)[:2]
    expected = [v[order].tolist(), order.tolist()]
    assert tenure.json("values, indices = topk(v, 2); values, indices", v=v) == expected
    assert tenure.json("best = topk(v, k=2); best.values, best[1]", v=v) == expected
    assert tenure.json("finfo(v).eps, iinfo(int8).min", v=v) == [np.finfo(np.float32).eps, -128]


def test_random(tenure):
    first, again, other, dice = tenure.json(
        "random.uniform(50, seed=1), np.random.uniform((50,), seed=1), random.uniform(50, seed=2), "
        "random.integers(1, 7, 200, seed=0)"
    )
    assert first == again != other
    assert 0 <= min(first) < max(first) < 1
    assert set(dice) == {1, 2, 3, 4, 5, 6}
    assert tenure.json("random.size", random=np.ones(3)) == 3


def test_promotion_is_that_of_numpy_2(tenure):
    arrays = {
        f"x_{code}": np.ones(1, code) for code in ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"]
    }
    pairs = [*itertools.product(arrays, arrays), *itertools.product(arrays, ["True", "1", "1.0"])]
    texts = [f"({a} {op} {b}).dtype" for a, b in pairs for op in "+/"]
    texts += [f"{function}({a}).dtype" for a in arrays for function in ("sum", "mean", "max", "cumsum")]
    texts += ["result_type(int8, x_u1, float32)"]
    dtypes = tenure.json(", ".join(texts), **arrays)
    assert dict(zip(texts, dtypes, strict=True)) == {text: by_numpy(text, arrays).name for text in texts}


def test_functions_of_weak_numbers_are_weak(tenure):
    weak = ["sqrt(64)", "exp(1)", "maximum(x.size, 2.5)", "prod(x.shape)", "mean(x.shape)", "where(True, 1, 2.0)"]
    weak += ["float(y.sum())", "y[0, 0].item()", "min(len(x), 3)", "rsqrt(64)", "clip(5, 0, 2.5)", "hypot(3, 4)"]
    assert tenure.json(", ".join(f"(x / {text}).dtype" for text in weak), **ARRAYS) == ["float32"] * len(weak)


def test_a_weak_number_is_rounded_to_decimals(host):
    assert host.json("round(2.567, 2), round(1234, -2), round(2.5), around(-0.26, decimals=1)") == [2.57, 1200, 2, -0.3]


def test_host_arithmetic_is_pythons(host):
    numbers = ["7", "-7", "2", "-3", "7.5", "-0.1", "True"]
    texts = [f"({a}) {op} ({b})" for a in numbers for b in numbers for op in "+ - * / // % < <= == != > >=".split()]
    texts += [f"({a}) {op} {b}" for a in ("13", "-13", "0") for b in ("0", "3") for op in "& | ^ << >> **".split()]
    texts += ["2**64 - 1", "-2**63", "2**100 // 2**98", "2**-2", "2**3**2"]
    texts += ["1 // 0.1", "~5", "-1 >> 500", "True & False"]
    texts += ["0x1F", "0b101", "0o17", "1_000", "00", "1.", ".5", "1e3", "1E-7", "1.5e+300", "1e999", "1e-999", "0xe+1"]
    texts += ["1 < 2 < 3", "3 > 2 > 2", "2 < 1 < [][0]", "0 or 5", "0 and [][0]", "1 and 2 or 3", "not 0", "not 1 == 2"]
    texts += ["1 if 0 else 2 if 0 else 3", "(1 if 1 else [][0]) if (0 or 1) else 4", "abs(-2)"]
    texts += ["abs(-0.0)", "int(-2.7)"]
    texts += ["(1, 2) + (3,)", "(0, 1) * 2", "2 * (1,)", "(1,) * -1"]
    texts += ["(1, 2, 3)[::-1]", "(1, 2, 3)[-2:9]", "(1, 2)[-1]"]
    texts += ["(1, (2,)) == (1, (2.0,))", "[1] == (1,)", "(*(1, 2), 3)", "len([1, 2])", "max(3, 4)", "sum((1, 2.5))"]
    texts += ["2j", "1 - 2.5j", "-1e3J", "(1 + 2j) * (3 - 1j)", "4j / 2", "abs(3 + 4j)", "(1 + 2j).imag", "1j == 1j"]
    texts += ["bool(())", "float(3)", "None == None", "'a' != 'b'"]
    assert host.printed(", ".join(texts)) == str(tuple(map(eval, texts)))


def test_host_functions(host):
    texts = calls("sqrt exp log sin cos tanh floor ceil trunc square isnan isinf isfinite logical_not", "2.5")
    texts += calls("minimum maximum logical_and logical_or logical_xor", "0, 2.5")
    texts += calls("sign signbit round reciprocal expm1 log1p log2 log10 tan atan sinh cosh asinh acosh", "2.5")
    texts += calls("asin acos atanh sign signbit round", "-0.75") + calls("sign reciprocal round", "-3")
    texts += calls("copysign nextafter atan2 hypot logaddexp", "2, -2.5")
    texts += ["logaddexp(900, 900)", "clip(5, 0, 2.5)", "clip(-1, min=0)", "clip(1, max=3)", "sign(0)"]
    texts += ["floor(3)", "prod((2, 3))", "max([1, 5, 2])", "argmax([1, 5, 2])", "where(False, 1.0, 2)", "pi", "e"]
    assert host.json(", ".join(texts)) == pytest.approx([float(by_numpy(text, {})) for text in texts], rel=1e-15)


def test_host_division_by_zero_follows_tensors(host):
    assert host.printed("1 / 0, 0 / 0, 1 // 0, 1 % 0, -1.0 // 0, 1.0 % 0, minimum(1, nan), maximum(nan, 1), ~True") == (
        "(inf, nan, 0, 0, -inf, nan, nan, nan, False)"
    )


def test_layout_of_the_text(host):
    program = "# größe\r\n  a = (1 +  # open brackets join lines\n 2);\n\n\tb = a \\\n * 2\nb;  # done\n"
    assert host.printed(program) == "6"


def test_variables_hide_constants_but_not_functions(host):
    assert host.json("pi = 3; sum = sum([pi, 1]); e, pi, np.pi, sum([sum, 1])", e=np.array(5)) == [5, 3, math.pi, 5]
    assert host.json("np.size", np=np.ones(3)) == 3


def test_created_tensors_go_to_the_chosen_device(host, device):
    created = ["x", "zeros(1)", "arange(2)", "array([1])", "eye(1)", "linspace(0, 1)", "exp([1])", "(x + [1])"]
    program = ", ".join(f"{text}.device == '{device}'" for text in created)
    assert host.printed(f"all([{program}])", "--device", device, x=np.ones(1)) == "True"


def test_moving_between_devices(tenure):
    assert tenure.json("(x.to_device('cpu') + ones(2, device='cpu')).to_device(x.device) * x", x=np.arange(2)) == [0, 2]


def test_long_chains(tenure):
    a = np.arange(3)
    assert tenure.json("+".join(["a"] * 10000), a=a) == (a * 10000).tolist()
    assert tenure.json("a" + "[::-1].T" * 8001, a=a) == a[::-1].tolist()
