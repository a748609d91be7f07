"""What NumPy programs rely on besides functions: layouts, views, classes, errors, printing and random numbers."""

import copy
import fractions
import math
import pickle

import numpy as np
import pytest
import tenure as tn
from hypothesis import strategies as st
from oracle import examples


def transcript(code, namespace):
    """What the code appends to `seen`, as NumPy's arrays."""
    names = {"np": namespace, "seen": [], "copy": copy, "math": math, "pickle": pickle}
    exec(code, names)
    return [(np.asarray(value).dtype, np.asarray(value).tolist()) for value in names["seen"]]


HABITS = [
    # Views as other dtypes, and of the parts of complex numbers.
    "z = np.arange(6) * (1 + 2j); z.real[1:3] = 7; z.imag *= 2; z.real[z.imag > 9] = -1; seen += [z, z.real.strides]",
    "z = np.zeros((2, 3), 'c8'); r = z.real; z += 1j + 2; z.imag = [1, 2, 3]; r.T[0] = 5; seen += [z, r, r.base is z]",
    "x = np.arange(4, dtype='f4'); b = x.view(np.uint32); b |= 1 << 31; x[0] = 2; seen += [x, b, b.view('f4')[1]]",
    "x = np.arange(8, dtype='u1').reshape(2, 4); w = x.view('u2'); w[1, 0] = 258; seen += [x, w, x[:, 2:].view('i2')]",
    "z = np.array([1 + 2j, 3]); f = z.view(float); f[3] = 9; "
    "seen += [z, f, f.view(complex), z.view('i4'), z.byteswap()]",
    "x = np.arange(7, dtype='i2'); x[:6].view('i4')[1] = -1; "
    "seen += [x, x.view(), (x > 2).view('i1'), x[1].view('f2')]",
    "z = np.ones(2, 'c8'); z.setfield(7, 'f4', 4); seen += [z, z.getfield('f4', 4), pickle.loads(z.dumps())]",
    # Attributes.
    "x = np.zeros((3, 4)); x.flat[::5] = 1, 2; x.T.flat[1] = 7; seen += [x, x.flat[5], x.T.flat[2:6], list(x[0].flat)]",
    "x = np.arange(6); y = x[:]; y.shape = 2, 3; y[1] = 0; x.flat = 9, 8; seen += [x, y, x.shape, len(y.flat)]",
    "x = np.arange(6); y = x[1:][::2]; seen += [y.base is x, x.base is None, y.flags.owndata, y.flags['C'], y.strides]",
    "x = np.ones(3); x.flags.writeable = False; seen += [x[1:].flags.writeable]; x.setflags(write=1); x += 1; "
    "seen += [x]",
    "x = np.arange(4); x.resize(2, 3, refcheck=False); seen += [x, x.item(4), x.item(0, 1), list(x.tobytes('F'))]",
    "x = np.array([3, 1, 2]); x.partition(1); seen += [x.copy()]; x.sort(kind='stable'); x.fill(x[2]); seen += [x]",
    "x = np.ones((2, 3), order='F'); seen += [copy.deepcopy(x).strides, (x * 2).flags.fnc, x.dtype.char, x.dtype.str]",
    # Scalars.
    "x = np.array([1.5, 2]); seen += [{2: 7}[x[1]], len({x[0], 1.5}), f'{x[0]:.3f} {x.sum()} {x[1]!s}', '%d' % x[1]]",
    "s = np.ones(3).sum() / 2; seen += [math.trunc(s), math.floor(s), math.ceil(s), s.is_integer(), round(s), s.real]",
    "seen += [np.float32(1.5), np.int8([1, 2]), np.float32(np.arange(2)), np.uint8(np.ones(2).sum()), np.sqrt(2)]",
    # Classes.
    "x = np.ones(2, np.float32); seen += [isinstance(v, np.ndarray) for v in (x, x[0], x[0, ...], [1])]",
    "s = np.ones(2)[0]; seen += [isinstance(s, kind) for kind in (np.float64, np.floating, np.integer, np.generic)]",
    "d = np.ones(1, 'i2').dtype; "
    "seen += [d == np.int16, d.type == np.int16, isinstance(d, np.dtype), d in {np.dtype('i2')}]",
    "d = np.ones(1, 'f4').dtype; seen += [np.issubdtype(d, np.floating), np.finfo(d).eps, np.iinfo(np.uint8).max]",
    "seen += [np.ndarray((2, 0), np.int8), isinstance(np.add, np.ufunc), np.add.nin, np.multiply.identity, np.pi]",
    "class A(np.ndarray): pass\n"
    "seen += [type(np.ones(2).view(A)) is A, isinstance(np.ones(2), A), np.ones(2).view(A) + 1]",
    "f = pickle.loads(pickle.dumps([np.add, np.sum, np.int8, np.linalg.norm])); "
    "seen += [f[0](f[1]([1]), f[3](f[2]([3])))]",
    "x = np.asfortranarray(np.arange(6).reshape(2, 3)); x.resize((2, 2), refcheck=False); seen += [x, x.flat > 1]",
    "x = np.array([0.0, 1, 2, 0]); np.trim_zeros(x)[0] = 5; np.real_if_close(x)[0] = 6; np.asarray_chkfinite(x)[3] = 7;"
    "seen += [x]",
    # Callbacks.
    "b = np.zeros(1)\ndef f(r): b[:] = r[0]; return b\nseen += [np.apply_along_axis(f, 1, np.eye(2))]",
    "x = np.eye(2)\ndef f(r): r += 1; return 'a'\nseen += [np.apply_along_axis(f, 1, x), x]",
    "def f(i): seen.append(1); raise TypeError\ntry: np.fromfunction(f, [2])\nexcept TypeError: seen += [2]",
    "x = np.zeros(3)\ndef f(e): x[0] = 9; return 1\nseen += [np.vectorize(f)(x), x]",
    # Assignments that convert.
    "x = np.zeros(3); x[0] = None; x[1] = '2.5'; seen += [np.isnan(x), x[1]]",
    # Ufuncs.
    "x = np.ones(3); y = np.add(x, 1, out=x); q, r = np.divmod(x, 3, out=(None, x)); seen += [y is x, r is x, q, x]",
    "x = np.zeros(4); np.add.at(x, [0, 0, 3], 1); np.subtract.at(x, np.array([1, 1]), [2, 3]); np.negative.at(x, "
    "0); seen += [x]",
    "x = np.array([100], 'u1'); np.minimum.at(x, [0], np.array([300])); seen += [x]",
    "x = np.arange(3.0)\nwith np.errstate(all='raise'): seen += [np.divide(1, x, out=np.zeros(3), where=x != 0)]",
    "x = np.array([0, 1e-300]); np.multiply.at(x, [0, 0, 1, 1], 1e200); seen += [x]",
    "x = np.array([1e300]); np.multiply.at(x, [0, 0], 1e-200); seen += [x]",
    # Random numbers.
    "np.random.seed(3); "
    "seen += [np.random.rand(2), np.random.randint(9), np.random.normal(np.arange(2)), np.random.randn()]",
    "np.random.seed(4); x = np.arange(9.0); np.random.shuffle(x); "
    "seen += [x, np.random.choice(x, 2), np.random.permutation(x)]",
    "r = np.random.default_rng(5); x = r.random((3, 2), np.float32); r.shuffle(x, 1); "
    "seen += [x, r.choice(x, 2, False)]",
    "r = np.random.default_rng(6); x = np.zeros(2); r.random(out=x); "
    "seen += [x, r.choice(3, 4, p=np.array([0.5, 0, 0.5]))]",
    "r = np.random.RandomState(7); r.randn(1); "
    "seen += [copy.deepcopy(r).randn(2), r.choice(np.arange(5)), r.permutation(3)]",
    "r = np.random.Generator(np.random.PCG64(8)); "
    "seen += [r.spawn(1)[0].integers(9, size=2), r.multivariate_normal([0], [[1]])]",
]


@pytest.mark.parametrize("code", HABITS, ids=[code[:50] for code in HABITS])
def test_a_habit(tnp, default_device, code):
    assert transcript(code, tnp) == transcript(code, np)


STEPS = ["x.T", "x + 1", "-x", "x.astype('f4')", "x.copy()", "np.copy(x)", "x[::-1]", "x[..., ::2]", "x * x.copy()"]
STEPS += ["np.where(x > 5, x, 0)", "np.ones_like(x)", "np.swapaxes(x, 0, -1)", "x + x[0]", "np.sqrt(abs(x))"]
STEPS += ["np.asfortranarray(x)", "np.moveaxis(x, 0, -1)", "np.sort(x)", "x.__iadd__(1)", "np.array(x)"]


@examples(60)
def test_a_reshape_is_a_view_where_numpys_is(data, tnp, default_device):
    steps = data.draw(st.lists(st.sampled_from(STEPS), min_size=1, max_size=4))
    last = data.draw(st.sampled_from(["x.reshape(-1)", "x.T.reshape(-1)", "x.reshape(len(x), -1)", "x.ravel('F')"]))
    code = "x = np.arange(120.0).reshape(4, 5, 6); " + "".join(f"x = {step}; " for step in steps)
    code += (
        f"y = {last}; y[0] = -7; x[-1] = 3; seen += [x.astype(int), y.astype(int), np.shares_memory(x, y), x.flags.fnc]"
    )
    assert transcript(code, tnp) == transcript(code, np)


def test_samples_are_tensors_but_a_library_gets_arrays(tnp, default_device):
    stats = pytest.importorskip("scipy.stats")
    generator = tnp.random.default_rng(0)
    before = tn.stats()["fallbacks"]
    assert generator.normal(size=2).device == tnp.random.rand(2).device == default_device
    assert tn.stats()["fallbacks"] == before
    assert type(stats.norm.rvs(size=2, random_state=generator)) is np.ndarray


def test_strides_stay_in_bounds(tnp, default_device):
    as_strided = tnp.lib.stride_tricks.as_strided
    x = tnp.arange(6)
    assert as_strided(x[3:], (2, 2), (-16, 8)).tolist() == [[3, 4], [1, 2]]
    for shape, strides in [((7,), (8,)), ((2,), (-8,)), ((2, 2), (2**62, 2**62))]:
        with pytest.raises(ValueError, match="reaches outside"):
            as_strided(x, shape, strides)
    windows = as_strided(x, (5, 2), (8, 8))
    x[1] = 9
    assert windows[:2].tolist() == [[0, 9], [9, 2]]
    with pytest.raises(ValueError, match="read-only"):
        windows[0] = 0


ERRORS = {
    "divide": [
        "1 / x",
        "np.log(x)",
        "x.__itruediv__(0)",
        "x.astype(int) // 0",
        "x[1] / x[0]",
        "np.log(x, x, where=x < 2)",
    ],
    "invalid": ["x / x", "np.sqrt(x - 1)", "(x + np.inf).astype(int)", "np.std(x + np.inf)"],
    "over": ["np.exp(x * 1000)", "(x * 1e300).astype('f4')", "(x * 0 + 1e308).sum()", "x * 1e308 * 9"],
    "under": ["np.exp(-x * 1000)"],
}


@pytest.mark.parametrize(("kind", "code"), [(kind, code) for kind, codes in ERRORS.items() for code in codes])
def test_errstate_raises(tnp, default_device, kind, code):
    def run():
        return eval(code, {"np": tnp, "x": tnp.arange(3.0)})

    with tnp.errstate(**{kind: "raise"}), pytest.raises(FloatingPointError, match=kind):
        run()
    with tnp.errstate(all="raise", **{kind: "ignore"}, **({} if kind == "invalid" else {"invalid": "ignore"})):
        run()
    before = tnp.seterr(**{kind: "raise"})
    try:
        with pytest.raises(FloatingPointError):
            run()
    finally:
        tnp.seterr(**before)
    run()


def test_errstate_lets_a_nan_through_and_is_lazy_again_afterwards(tnp, default_device):
    x = tnp.array([np.nan, np.inf, 1])
    with tnp.errstate(all="raise"):
        assert np.isnan((x * 2).sum())
    assert not (tnp.arange(1 << 20) / 0).buffer_info().is_resident


@pytest.mark.parametrize("shape", [(), (4,), (2, 3), (40, 50), (3000,)])
@pytest.mark.parametrize("options", [{"precision": 2, "suppress": True}, {"threshold": 5, "edgeitems": 1, "sign": "+"}])
def test_print_options(tnp, default_device, shape, options):
    a = np.asarray(np.random.default_rng(0).normal(size=shape))
    x = tn.asarray(a)
    before = tn.stats()["downloaded_bytes"]
    with tnp.printoptions(**options):
        assert (str(x), tnp.array_repr(x)) == (str(a), repr(a))
        assert repr(x).startswith("Tensor(" + np.array2string(a, separator=", ")[:4])
    assert tn.stats()["downloaded_bytes"] - before < 2000


def test_a_complex_tensor_becomes_real_with_numpys_warning(tnp, default_device):
    x, z = tnp.zeros(2), tnp.array([1 + 2j, 3])
    with pytest.warns(np.exceptions.ComplexWarning) as caught:
        x[:] = z
        assert z.astype(int).tolist() == x.tolist() == [1, 3]
    assert [warning.filename for warning in caught] == [__file__] * 2


def test_testing_tells_arrays_from_scalars(tnp, default_device):
    from tenure.numpy.testing import assert_equal

    assert_equal({"a": tnp.arange(2), "b": tnp.ones(2).sum() * np.nan}, {"a": [0, 1], "b": np.nan})
    with pytest.raises(AssertionError):
        tnp.testing.assert_almost_equal(tnp.arange(2), [0, 2])


def test_numpys_other_modules_can_be_imported(tnp):
    import tenure.numpy.polynomial
    from tenure.numpy.lib.stride_tricks import sliding_window_view
    from tenure.numpy.typing import NDArray

    assert (tenure.numpy.polynomial, NDArray) == (np.polynomial, np.typing.NDArray)
    assert isinstance(sliding_window_view([1, 2], 1), tn.Tensor)
    assert set(np.__all__) <= set(dir(tnp))
    with pytest.raises(ModuleNotFoundError):
        import tenure.numpy.nothing


def test_tenure_has_numpys_names_and_keywords(device):
    x = tn.asarray([[1.0, 2], [3, 4]], device=device)
    assert tn.einsum("ij,jk", x, x, optimize=True).tolist() == [[7, 10], [15, 22]]
    assert tn.apply_along_axis(tn.median, 0, x).tolist() == tn.nanmean(x, 0, out=None).tolist() == [2, 3]
    assert tn.concatenate is tn.concat and not hasattr(tn, "loadtxt")
    assert tn.linalg.det(x).item() == pytest.approx(-2)


def test_a_scalar_is_a_key_but_an_array_is_not(device):
    x = tn.asarray([0.5, 2], device=device)
    assert hash(x[0]) == hash(fractions.Fraction(1, 2)) and hash(x.sum() * 1j) == hash(2.5j)
    for array in (x, x[0, ...]):
        with pytest.raises(TypeError, match="unhashable"):
            hash(array)
