"""Every function of NumPy's namespace, through tenure.numpy, against NumPy."""

import ast
import re
import warnings
from pathlib import Path

import numpy as np
import pytest
import tenure as tn
from hypothesis import strategies as st
from oracle import examples
from tenure._numpy import namespace

FUNCTIONS = {name: value for name, value in vars(np).items() if name[0] != "_" and namespace.is_function(value)}
UFUNCS = {name: value for name, value in FUNCTIONS.items() if isinstance(value, np.ufunc) and name != "isnat"}
DTYPES = {"b": ["bool"], "i": ["int64", "int32"], "u": ["uint32"], "f": ["float64", "float32"], "c": ["complex128"]}
DTYPES["n"] = DTYPES["f"]
QUANTILE_METHODS = "inverted_cdf averaged_inverted_cdf closest_observation interpolated_inverted_cdf hazen weibull"
QUANTILE_METHODS += " linear median_unbiased normal_unbiased lower higher midpoint nearest"


def read_calls():
    sections = {}
    for line in (Path(__file__).parent / "numpy_calls.txt").read_text().splitlines():
        if line.startswith("["):
            rows = sections[line.strip("[]")] = []
        elif line and not line.startswith("#"):
            rows.append(tuple(line.split(maxsplit=1)))
    return sections


CALLS = read_calls()


def draw_arrays(data, kinds, dtypes=DTYPES):
    """The names that numpy_calls.txt explains. Floats are multiples of 1/4, so that ties and edges are met."""
    kind = data.draw(st.sampled_from(kinds))
    dtype = data.draw(st.sampled_from(dtypes[kind]))
    generator = np.random.default_rng(data.draw(st.integers(0, 2**32)))

    def values(*shape):
        whole = generator.integers(0 if kind in "bu" else -4, 2 if kind == "b" else 5, shape)
        result = whole if kind in "biu" else whole + generator.integers(0, 4, shape) / 4
        if kind == "c":
            result = result + 1j * generator.integers(-2, 3, shape)
        if kind == "n":
            result[generator.random(shape) < 0.3] = np.nan
        return result.astype(dtype)

    def extents(count):
        return generator.integers(1, 6, count).tolist()

    shape, matrix, (length, other, side) = extents(generator.integers(1, 4)), extents(2), extents(3)
    arrays = {"a": values(*shape), "b": values(*shape), "v": values(length), "w": values(length), "u": values(other)}
    arrays |= {"m": values(*matrix), "n": values(*matrix), "s": values(side, side), "t": values(*extents(3))}
    arrays |= {"mask": generator.random(shape) < 0.6, "flags": generator.random(length) < 0.6}
    arrays |= {"p": generator.integers(-length, length, other), "q": generator.integers(0, 9, 3) / 8}
    arrays["x"] = np.cumsum(generator.integers(1, 5, length)) / 2 - 3
    numbers = {"k": (-len(shape), len(shape)), "j": (-3, 4), "c": (1, 5)}
    numbers = {name: int(generator.integers(*bounds)) for name, bounds in numbers.items()}
    return arrays, numbers | {"keep": bool(generator.integers(2)), "QUANTILE_METHODS": QUANTILE_METHODS.split()}


def run(code, names):
    """The value of the code's last expression, or its error."""
    *statements, last = ast.parse(code).body
    names["steps"] = lambda x: [stride for stride, extent in zip(x.strides, x.shape, strict=True) if extent > 1]
    is_expression = isinstance(last, ast.Expr)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            exec(compile(ast.Module(statements if is_expression else [*statements, last], []), code, "exec"), names)
            return eval(compile(ast.Expression(last.value), code, "eval"), names) if is_expression else None
        except (ValueError, TypeError, IndexError, ZeroDivisionError, OverflowError) as error:
            return error


def assert_alike(found, expected, device, precision, where="result"):
    if isinstance(expected, Exception) or isinstance(found, Exception):
        if isinstance(found, Exception) and not isinstance(expected, Exception):
            raise found
        kinds = [kind for kind in type(expected).__mro__[:-3] if kind.__module__ == "builtins"]
        assert isinstance(found, tuple(kinds)), (found, expected)
    elif isinstance(expected, (list, tuple, dict)):
        assert isinstance(found, list) == isinstance(expected, list) and len(found) == len(expected), where
        for key in expected if isinstance(expected, dict) else range(len(expected)):
            assert_alike(found[key], expected[key], device, precision, f"{where}[{key}]")
    elif isinstance(expected, (np.ndarray, np.generic)) and expected.dtype.kind in "biufc":
        if isinstance(found, tn.Tensor) or expected.ndim > 0:
            assert (type(found), found.device) == (tn.Tensor, device), where
        found = np.asarray(found)
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype), where
        if expected.dtype.kind in "fc":
            tolerance = 40 * max(precision, np.finfo(expected.dtype).eps)
            scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
            np.testing.assert_allclose(found, expected, tolerance, tolerance * scale, err_msg=where)
        else:
            np.testing.assert_array_equal(found, expected, err_msg=where)
    else:
        assert np.array_equal(found, expected), (where, found, expected)


def compare(code, arrays, numbers, tnp, device):
    """Runs the code both ways, and gives the number of fallbacks."""
    own = {name: tn.asarray(array, device=device) for name, array in arrays.items()}
    expected = run(code, {"np": np, **arrays, **numbers})
    before = tn.stats()["fallbacks"]
    found = run(code, {"np": tnp, **own, **numbers})
    fallbacks = tn.stats()["fallbacks"] - before
    precision = np.finfo(arrays["a"].dtype if arrays["a"].dtype.kind == "f" else float).eps
    assert_alike(found, expected, device, precision)
    if not isinstance(expected, Exception):
        used = set(re.findall(r"\w+", code)) & set(arrays)
        assert_alike({name: own[name] for name in used}, {name: arrays[name] for name in used}, device, precision, "")
    return None if isinstance(expected, Exception) else fallbacks


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """Some calls write files."""
    monkeypatch.chdir(tmp_path)


@pytest.mark.skipif(not np.__version__.startswith("2.4."), reason="the table has the names of NumPy 2.4")
def test_every_function_has_a_row():
    def named_in(section):
        return {name for _, code in CALLS[section] for name in re.findall(r"np\.(\w+)\(", code)}

    native = {name for name in FUNCTIONS if namespace.is_native(name)}
    assert native - set(UFUNCS) - named_in("native") == set()
    assert set(FUNCTIONS) - native - namespace.UNTOUCHED - named_in("falls back") == set()
    assert set(UFUNCS) <= native
    assert len(native) >= 330


@pytest.mark.parametrize(("kinds", "code"), CALLS["native"], ids=[code[:40] for _, code in CALLS["native"]])
@examples(12)
def test_native(data, kinds, code, tnp, default_device):
    assert not compare(code, *draw_arrays(data, kinds), tnp, default_device)


@pytest.mark.parametrize(("kinds", "code"), CALLS["falls back"], ids=[code[:40] for _, code in CALLS["falls back"]])
@examples(4)
def test_fallback(data, kinds, code, tnp, default_device):
    assert compare(code, *draw_arrays(data, kinds), tnp, default_device) > 0


NARROW = {"b": ["bool"], "i": ["int8", "int64"], "u": ["uint16", "uint64"], "f": ["float16", "float32", "float64"]}
NARROW["n"] = NARROW["f"]
# Where docs/operations.md says that Tenure differs.
UNDEFINED = {"conj": "b", "conjugate": "b", "reciprocal": "biu", "power": "i", "pow": "i"}


@pytest.mark.parametrize("name", UFUNCS)
@examples(10)
def test_ufunc(data, name, tnp, default_device):
    ufunc = UFUNCS[name]
    inputs = {"matmul": "m, n.T", "matvec": "m, n[0]", "vecmat": "n[:, 0], m", "ldexp": "a, mask * j"}
    inputs = inputs.get(name, ", ".join("ab"[: ufunc.nin]))
    forms = [f"np.{name}({inputs})"]
    if ufunc.nout == 1 and ufunc.signature is None:
        forms += [f"np.{name}({inputs}, out=np.ones(a.shape), where=mask)", f"np.{name}({inputs}, dtype=float)"]
        forms += [f"np.{name}({inputs}, b)", f"np.{name}({inputs}, out=b, casting='no')"]
        forms += [f"np.{name}(a, 2)", f"np.{name}.outer(v, u)"] if ufunc.nin == 2 else []
    kinds = [kind for kind in "biufn" if kind not in UNDEFINED.get(name, "")]
    arrays, numbers = draw_arrays(data, kinds, NARROW)
    # Narrow integers are computed in narrow floats.
    for code in (forms[0], data.draw(st.sampled_from(forms))):
        if arrays["a"].itemsize > 2 or arrays["a"].dtype.kind == "f" or "np.ones" not in code:
            assert not compare(code, {key: array.copy() for key, array in arrays.items()}, numbers, tnp, default_device)


ASSOCIATIVE = {"add": "biufc", "multiply": "bif", "minimum": "bifn", "maximum": "ufn", "fmin": "in", "fmax": "n"}
ASSOCIATIVE |= {"logical_and": "bf", "logical_or": "bi", "logical_xor": "b", "bitwise_and": "biu", "bitwise_or": "iu"}
ASSOCIATIVE |= {"bitwise_xor": "bi", "gcd": "u", "hypot": "f", "logaddexp": "f"}
METHODS = [
    "np.{0}.reduce(abs(a)), np.{0}.reduce(abs(a), k, keepdims=keep), np.{0}.reduce(abs(t), (0, 2))",
    "np.{0}.reduce(abs(a), None, initial=1, where=mask)",
    "np.{0}.accumulate(abs(a), k)",
    "np.{0}.reduceat(abs(v), p % len(v)), np.{0}.reduceat(abs(a), [0], k)",
    "np.{0}.reduceat(abs(np.resize(v, 9)), [0, 8, 0, 8, 0, 7, 1, 1, 0, 3])",
    "v = abs(v); np.{0}.at(v, p, abs(u)); v",
    "m = abs(m); np.{0}.at(m, ([0, 0, -1], slice(None)), abs(n[0])); m",
]


@pytest.mark.parametrize("code", METHODS)
@pytest.mark.parametrize("name", ASSOCIATIVE)
@examples(4)
def test_ufunc_method(data, name, code, tnp, default_device):
    arrays, numbers = draw_arrays(data, ASSOCIATIVE[name])
    is_of_its_kind = not name.startswith("logical") or arrays["a"].dtype == bool
    assert not compare(code.format(name), arrays, numbers, tnp, default_device) or not is_of_its_kind
