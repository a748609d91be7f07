"""Each mistake in a PROGRAM names its cause and points at its place."""

import numpy as np
import pytest

ARRAYS = {"x": np.ones((3, 4), np.float32), "weights": np.ones(5, np.int8)}

# The program, the text that the carets underline (its last occurrence; empty for the end), and the cause.
MISTAKES = [
    ("", "", "the program is empty"),
    ("y = x", "", "ends with an assignment"),
    ("x + 1; x", "x + 1", "this value is not used"),
    ("x +", "", "expected an expression, found the end of the program"),
    ("x + * 2", "*", "expected an expression, found '*'"),
    ("x 2", "2", "expected an operator"),
    ("sum(x 1)", "1", "expected ',' or ')'"),
    ("[1 2]", "2", "expected ',' or ']'"),
    ("x[]", "]", "expected an expression"),
    ("x if 1", "", "expected 'else'"),
    ("sum(x", "(", "'(' is never closed"),
    ("x)", ")", "closes nothing"),
    ("(x]", "]", "']' does not close '('"),
    ("x $ 1", "$", "unexpected character '$'"),
    ("'é', x ÷ 2", "÷", "unexpected division sign U+00F7; write / instead"),
    ("x + é", "é", "unexpected character 'é' (U+00E9)"),
    ("x \u2212 1", "\u2212", "unexpected minus sign U+2212; write - instead"),
    ("x.astype(\u2018int8\u2019)", "\u2018", "unexpected curly quote U+2018; write ' instead"),
    ('x.astype("int8\u201d)', "\u201d", 'unexpected curly quote U+201D; write " instead'),
    ("x +\u00a01", "\u00a0", "unexpected no-break space U+00A0; write a plain space instead"),
    ("su\u200bm(x)", "\u200b", "unexpected invisible character U+200B; remove it"),
    ("import scipy; 1", "scipy", "'scipy' cannot be imported"),
    ("import numpy.linagl; 1", "linagl", "did you mean 'linalg'?"),
    ("from numpy import sqtr; 1", "sqtr", "did you mean 'sqrt'?"),
    ("import numpy np; 1", "np", "expected the end of the import"),
    ("np.linalg(x)", "linalg", "is a module"),
    ("x.astype('int8)", "'", "the string is never closed"),
    ("'a\\n'", "\\", "escapes"),
    ("2x", "2x", "not a valid number"),
    ("1e", "1e", "not a valid number"),
    ("010", "010", "not a valid number"),
    ("0b12", "0b12", "not a valid number"),
    ("3jj", "3jj", "not a valid number"),
    ("float(3j)", "float", "a complex number cannot become a real one"),
    ("x * wieghts", "wieghts", "unknown name 'wieghts'; did you mean 'weights'?"),
    ("inv(x)", "inv", "did you mean 'linalg.inv'?"),
    ("total = 1; totl", "totl", "did you mean 'total'?"),
    ("q", "q", "unknown name 'q'; the inputs are weights, x"),
    ("a = a; a ", "a;", "unknown name 'a'"),
    ("sum(x, keepdims=true)", "true", "did you mean 'True'?"),
    ("np.sqr(x)", "sqr", "unknown function 'sqr'; did you mean 'sqrt'?"),
    ("x.meen()", "meen", "unknown method 'meen'; did you mean 'mean'?"),
    ("x.shap", "shap", "unknown attribute 'shap'; did you mean 'shape'?"),
    ("sum(x, axsi=0)", "axsi", "sum has no argument 'axsi'; did you mean 'axis'?"),
    ("sum(x, out=x)", "out", "it takes x, axis, dtype, keepdims"),
    ("x.astype('flaot32')", "astype", "unknown dtype 'flaot32'; did you mean 'float32'?"),
    ("x.sum", "sum", "is a method; call it"),
    ("x.dtype()", "dtype", "is not a method"),
    ("x.zeros()", "zeros", "is not a method"),
    ("exp + 1", "exp", "is a function"),
    ("x(1)", "x", "is a value, not a function"),
    ("2(x)", "(", "is an operator missing?"),
    ("exp()", "exp", "argument 'x' is missing"),
    ("exp(x, 1)", "exp", "takes at most 1 positional argument, but 2 were given"),
    ("exp(*x.shape)", "exp", "takes at most 1"),
    ("sum(x, 0, axis=1)", "sum", "'axis' is given twice"),
    ("sum(axis=0, x)", "x", "cannot follow a keyword"),
    ("sum(x, axis=0.5)", "sum", "sum: axis must be an integer, not a float"),
    ("sum(x, keepdims='no')", "sum", "must be True or False"),
    ("exp('a')", "exp", "not the string 'a'"),
    ("x + None", "+", "not None"),
    ("x + weights", "+", "(3, 4) and (5,)"),
    ("x @ x", "@", "(3, 4) and (3, 4)"),
    ("x.sum(axis=2)", "sum", "axis 2 is out of range"),
    ("x.reshape(5, 5)", "reshape", "(5, 5)"),
    ("x[3]", "[", "out of range"),
    ("x[10**30]", "[", "does not fit 64 bits"),
    ("x[0.5]", "[", "must be an integer"),
    ("x[::0]", "::", "step cannot be zero"),
    ("x.shape[2]", "[", "index 2 is out of range for a tuple of length 2"),
    ("x.ndim[0]", "[", "an integer cannot be indexed"),
    ("x.ndim.T", "T", "an integer has no attribute 'T'"),
    ("x & 1", "&", "float32"),
    ("1.5 & 1", "&", "need integers"),
    ("1 << -1", "<<", "negative"),
    ("int(nan)", "int", "cannot be converted"),
    ("len(3)", "len", "must be a list or a tensor"),
    ("x.item()", "item", "one element"),
    ("weights + 300", "+", "int8"),
    ("array([300], uint8)", "array", "300 does not fit uint8"),
    ("weights + 2**64", "+", "does not fit 64 bits"),
    ("9**9**9", "**9*", "over the limit of 127 bits"),
    ("array([[1], [2, 3]])", "array", "not rectangular"),
    ("array([x, 1])", "array", "it lists the shapes (3, 4) and ()"),
    ("array([1, 'a'])", "array", "not the string 'a'"),
    ("[1, 2] / 2", "/", "asarray makes a tensor of a list"),
    ("zeros(-1)", "zeros", "negative"),
    ("zeros((1,) * 33)", "zeros", "rank limit of 32"),
    ("zeros(1, device='tpu')", "zeros", "tpu"),
    ("0 < x < 1", "< x", "ambiguous"),
    ("x and x", "and", "ambiguous"),
    ("a, b = x; a", "a,", "cannot unpack 3 values into 2 names"),
    ("a, b = 1; a", "a,", "an integer cannot be unpacked"),
    ("[*x]", "[", "must be a list or a tuple"),
    ("*x.shape", "*", "spreads only"),
    ("x + 1 = 2; x", "+", "only names"),
    ("x.T = 2; x", "=", "only names"),
    ("x.T += 2; x", "+=", "only names"),
    ("x + 1 += 2; x", "+ 1", "only a name or an indexed tensor"),
    ("x[0] = 1", "", "ends with an assignment"),
    ("q += 1; x", "q", "unknown name 'q'"),
    ("weights /= 2; x", "/=", "the result is float64, so it cannot be stored in place of int8"),
    ("x[0] += x; x", "+=", "cannot be stored in place of shape (4,)"),
    ("x[0] = weights; x", "[", "(5,)"),
    ("weights[0] = 300; x", "[", "int8"),
    ("a = [1]; a[0] = 2; a", "[0", "not those of a list"),
    ("broadcast_to(x, (2, 3, 4))[0] = 1; x", "[", "read-only"),
    ("z = x * 1; z.imag[0] = 1; z", "[", "read-only"),
    ("x[[0, 3]]", "[[", "out of range"),
    ("x[[0.5]]", "[[", "must be an integer"),
    ("x[weights > 0]", "[", "mask"),
    ("topk(x, 1).counts", "counts", "a tuple has no attribute 'counts'"),
    ("x.max", "max", "is a method; call it"),
    ("random.norml(3)", "norml", "did you mean 'random.normal'?"),
    ("random.normal", "normal", "is a function; call it"),
    ("random.uniform(3, seed=-1)", "uniform", "seed must be from 0"),
    ("y = {'a': x}; y", "{", "a dict can only be the whole of the last expression"),
    ("None", "None", "the result must be"),
]


@pytest.mark.parametrize(("program", "place", "cause"), MISTAKES)
def test_mistake(host, program, place, cause):
    message, line, carets = host.fail("eval", program, *host.inputs(**ARRAYS), lines=3).split("\n")
    assert cause in message
    assert line == f"  {program}"
    assert carets.index("^") == 2 + program.rindex(place)


@pytest.mark.parametrize("name", ["roots", "rand", "skew"])
def test_another_function_is_not_offered_for_one_that_is_missing(host, name):
    assert host.fail("eval", f"{name}(1)", lines=3).split("\n")[0] == f"unknown function '{name}'"


def test_mistake_in_one_of_several_lines(host):
    assert host.fail("eval", "alpha = 1\n\tb = alpah + 2\nb", lines=3).split("\n") == [
        "line 2: unknown name 'alpah'; did you mean 'alpha'?",
        "   b = alpah + 2",
        "       ^^^^^",
    ]


def test_long_line_is_cut_around_the_mistake(host):
    _, line, carets = host.fail("eval", "1+" * 500 + "?" + "+1" * 500, lines=3).split("\n")
    assert len(line) < 130
    assert line[carets.index("^")] == "?"


def test_control_characters_are_escaped(host):
    assert "\x1b" not in host.fail("eval", "1 \x1b[2J", lines=3)


def test_program_is_checked_before_any_input_is_read(host):
    assert "did you mean 'axis'" in host.fail("eval", "sum(x, axes=0)", "x=missing.npy", "--device", "cuda:99", lines=3)


NESTED = "nested past the limit of 100"
ENTRIES = "more list entries than the limit"
LIMITS = {
    "parentheses": ("(" * 20000 + "1" + ")" * 20000, NESTED),
    "lists": ("[" * 101 + "]" * 101, NESTED),
    "calls": ("abs(" * 10000 + "1" + ")" * 10000, NESTED),
    "conversions": ("int8(" * 10000 + "1" + ")" * 10000, NESTED),
    "indices": ("a = [0]; " + "a[" * 10000 + "0" + "]" * 10000, NESTED),
    "targets": ("(" * 20000 + "a" + ")" * 20000 + " = 1; a", NESTED),
    "signs": ("-" * 60000 + "1", NESTED),
    "nots": ("not " * 10000 + "1", NESTED),
    "powers": ("1**" * 20000 + "1", NESTED),
    "conditions": ("1 if 0 else " * 5000 + "1", NESTED),
    "wrapping": ("a = 1;" + "a = [a];" * 5000 + "a", NESTED),
    "doubling": ("a = 1;" + "a = [a, a];" * 60 + "array(a)", ENTRIES),
    "joining": ("a = [1];" + "a = a + a;" * 60 + "a", ENTRIES),
    "repeating": ("[1] * 10**30", ENTRIES),
    "string": ("'" + "a" * 257 + "'", "over the limit of 256 bytes"),
    "integer": ("9" * 60000, "over the limit of 127 bits"),
    "shift": ("1 << 10**30", "over the limit of 127 bits"),
    "name": ("a" * 30000 + " = 1; " + "a" * 29999, "unknown name"),
}


@pytest.mark.parametrize("case", LIMITS)
def test_limit(host, case):
    program, cause = LIMITS[case]
    assert cause in host.fail("eval", program, lines=3)


def test_length_limit(host):
    assert host.printed("1".ljust(65536)) == "1"
    assert host.fail("eval", "1".ljust(65537)) == "the program has 65537 bytes, over the limit of 65536"


def test_just_inside_the_limits(host):
    assert host.printed("(" * 100 + "1" + ")" * 100) == "1"
    assert host.printed("+".join(["1"] * 30000)) == "30000"
    assert host.printed("<=".join(["1"] * 20000)) == "True"
    assert host.printed("a=" * 30000 + "1; a") == "1"
    assert host.printed("[] * 10**30") == "()"


def test_tensor_too_large_for_the_device(tenure):
    assert "memory" in tenure.fail("eval", "cumsum(arange(2**50))")
