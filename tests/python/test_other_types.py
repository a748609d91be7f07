"""Tensors beside objects that mean more than their elements, or have none: NumPy's result, or an error."""

import fractions
from unittest import mock

import ml_dtypes
import numpy as np
import pytest
import tenure as tn

MASKED_USES = """
tn.mean(m)
x + m
x += m
x[:] = m
x[0] = np.ma.masked
x[m > 0]
tn.asarray(m)
tn.asarray(m, copy=False)
tn.asarray([m, m])
tn.asarray(Variable())
tn.from_dlpack(m)
tn.stack([x, m])
tn.save(path, m)
tn.save(path.with_suffix(".npz"), {"m": m})
""".strip().split("\n")


@pytest.mark.parametrize("use", MASKED_USES)
def test_a_mask_is_never_dropped(use, tmp_path):
    m = np.ma.masked_values([280, 281, 1e20], 1e20)

    class Variable:
        def __array__(self, dtype=None, copy=None):
            return m

    names = {"m": m, "x": tn.ones(3, device="cpu"), "Variable": Variable, "path": tmp_path / "m.npy"}
    with pytest.raises(TypeError, match=r"\.filled"):
        exec(use, {"tn": tn, "np": np, **names})


def test_a_masked_array_on_the_left_keeps_its_mask():
    assert (np.ma.masked_values([1.0, 9.0], 9) + tn.ones(2, device="cpu")).tolist() == [2, None]


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_matrix_is_not_multiplied_by_element():
    m, x = np.matrix([[1, 2], [3, 4]]), tn.ones((2, 2), device="cpu")
    for use in ("m * x", "x * m", "x *= m", "x ** m"):
        with pytest.raises(TypeError, match="matrix products"):
            exec(use, {"m": m, "x": x})
    assert ((x + m).tolist(), (x @ m).tolist()) == ([[2, 3], [4, 5]], [[4, 6], [4, 6]])


class Quantity(np.ndarray):
    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return f"its own {ufunc.__name__}"

    def __array_function__(self, function, types, args, options):
        return f"its own {function.__name__}"


class Plain(np.ndarray):
    pass


def test_a_subclass_with_rules_of_its_own_gets_the_call():
    q, x = np.ones(2).view(Quantity), tn.ones(2, device="cpu")
    assert [np.add(x, q), x + q, q + x, np.add(x, x, out=q)] == ["its own add"] * 4
    assert [x < q, x == q, np.concatenate([x, q])] == ["its own greater", "its own equal", "its own concatenate"]
    with pytest.raises(TypeError, match="rules of its own"):
        x += q
    assert np.add(x, q.view(Plain)).tolist() == (x + q.view(Plain)).tolist() == tn.add(x, q).tolist() == [2, 2]


def test_a_dtype_equals_and_hashes_as_numpys():
    others = ["f4", "<f4", ">f4", "f", "float32", "f8", "float", "i4", "?", np.dtype(">f4"), np.float32, float, bool]
    for name in ("float32", "float64", "int32", "bool"):
        ours, theirs = getattr(tn, name), np.dtype(name)
        assert [ours == other for other in others] == [theirs == other for other in others]
        assert [ours != other for other in others] == [theirs != other for other in others]
        assert ours in {theirs} and theirs in {ours}
        assert not any(ours == other for other in (np.floating, np.generic, np.integer, "nonsense", "f4,,", 3, None))
    assert tn.bfloat16 in {np.dtype(ml_dtypes.bfloat16)} and tn.koalabear in {tn.koalabear}


def test_a_dtypes_hash_does_not_change_when_numpy_is_imported(run_script):
    script = """
        import tenure as tn
        sizes = {tn.float32: 4}
        import numpy as np
        print(sizes[tn.float32], sizes[np.dtype("f4")], tn.float32 == "f4")
    """
    assert run_script(script) == "4 4 True"


def test_bytes(device):
    for a in (np.uint16([1, 2]), np.float32([[1, 2], [3, 4]]).T, np.array(1.5), np.array(3), np.zeros(0)):
        assert bytes(tn.asarray(a, device=device)) == bytes(a)


def test_an_integer_result_repeats_a_sequence(device):
    a = np.array([1, 2])
    for use in ("[0] * x.sum()", "x.sum() * (0, 1)", "b'ab' * x[1]", "'ab' * x[1]"):
        assert eval(use, {"x": tn.asarray(a, device=device)}) == eval(use, {"x": a})
    x = tn.asarray(a, device=device)
    assert ([3] * x).tolist() == [3, 6]
    assert ([3] * tn.asarray(2, device=device)).tolist() == ([3] * np.asarray(2)).tolist()


def test_no_element_equals_an_unrelated_object(device):
    a = np.arange(3)
    x = tn.asarray(a, device=device)
    for other in (None, "text", object(), Ellipsis, {}):
        assert x[x != other].tolist() == a[a != other].tolist()
        assert (other == x).tolist() == [False] * 3
    assert (x == mock.ANY) is True
    assert x == pytest.approx([0, 1, 2])
    with pytest.raises(TypeError, match="Fraction"):
        x.__eq__(fractions.Fraction(1))


@pytest.mark.parametrize(
    ("call", "shape"),
    [
        ("np.add.reduce(x, out=out)", (2, 3)),
        ("np.maximum.reduce(x, axis=None, out=out)", (3,)),
        ("np.add.accumulate(x, out=out)", (2, 2, 3)),
        ("np.add(x[:1], 1, out=out)", (3,)),
        ("np.matmul(x, x.T, out=out)", (2, 3)),
    ],
)
def test_out_must_have_the_results_shape(call, shape):
    for library in (np, tn):
        out = library.zeros(shape, device="cpu")
        with pytest.raises(ValueError):
            eval(call, {"np": np, "x": library.ones((2, 3), device="cpu"), "out": out})
        assert not out.any()


def test_out_may_be_wider():
    out = tn.zeros((2, 3), device="cpu")
    assert np.add(tn.ones(3, device="cpu"), 1, out=out).tolist() == [[2] * 3] * 2
    halves = tn.full((2, 3), 60000, dtype=tn.float16, device="cpu")
    assert np.add.reduce(halves, out=out[0]).tolist() == [120000] * 3
