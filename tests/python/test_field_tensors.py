"""Making, reading, rearranging and saving tensors of fields, and what they refuse."""

import pickle

import numpy as np
import oracle
import pytest
import tenure as tn
from field_oracle import BASES, EXTENSIONS, FIELDS, Element, assert_equal, base_of, integers, pair


@pytest.mark.parametrize(
    ("dtype", "generator", "two_adicity", "factors"),
    [("koalabear", 3, 24, [2, 127]), ("babybear", 31, 27, [2, 3, 5]), ("goldilocks", 7, 32, [2, 3, 5, 17, 257, 65537])],
)
def test_a_field_is_described(dtype, generator, two_adicity, factors):
    info = tn.field_info(dtype)
    p, degree, nonresidue = FIELDS[info.extension.name]
    assert info == (p, generator, two_adicity, 1, nonresidue, dtype, info.extension)
    assert tn.field_info(info.extension) == info._replace(degree=degree)
    assert all(pow(generator, (p - 1) // factor, p) != 1 for factor in factors)
    assert tn.isdtype(dtype, "field") and not tn.isdtype(dtype, "numeric")


@pytest.mark.parametrize("dtype", BASES)
def test_integers_of_every_dtype_are_reduced(device, dtype):
    p = FIELDS[dtype][0]
    arrays = [oracle.seeded(oracle.wild_values, source, (99,)) for source in (*oracle.INTEGERS, "bool")]
    tensors = [tn.asarray(a, dtype=dtype, device=device) for a in arrays]
    tn.eval(*tensors)
    assert [x.tolist() for x in tensors] == [[number % p for number in a.tolist()] for a in arrays]
    numbers = [-1, p, p + 1, 2**64, -(2**126), True]
    assert tn.asarray(numbers, dtype=dtype, device=device).tolist() == [number % p for number in numbers]
    assert tn.arange(-2, 2, dtype=dtype, device=device).tolist() == [p - 2, p - 1, 0, 1]
    assert tn.full(2, -1, dtype=dtype, device=device).astype(tn.uint64).tolist() == [p - 1] * 2


@pytest.mark.parametrize("dtype", EXTENSIONS)
def test_coefficients(device, dtype):
    a, x = pair(dtype, (3, 21), device)
    terms = tn.coefficients(x)
    assert (terms.dtype, terms.tolist()) == (base_of(dtype), integers(a, dtype).tolist())
    assert_equal(tn.from_coefficients(terms), a, dtype)
    assert_equal(x.astype(tn.uint64).astype(dtype), a, dtype)
    b, y = pair(base_of(dtype), (3, 4), device)
    assert_equal(y.astype(dtype), b, dtype)
    assert_equal(
        tn.arange(4, dtype=dtype, device=device) + tn.eye(4, dtype=dtype, device=device),
        np.arange(4) + np.eye(4, dtype=int),
        dtype,
    )
    assert x.astype(bool).tolist() == (a != 0).tolist()
    with pytest.raises(ValueError, match=r"from a last axis of \d, but the shape is \(2, 3\)"):
        tn.asarray([[1, 2, 3]] * 2, dtype=dtype, device=device)


@pytest.mark.parametrize("dtype", ["koalabear", "babybear4", "goldilocks2"])
@oracle.examples(25)
def test_indexing_and_assigning(device, dtype, data):
    draw = oracle.Draw(data, device)
    a, x = pair(dtype, draw.shape(1, 3), device)
    index = draw.index(a.shape, advanced=draw.flag())
    assert_equal(x[draw.translated(index)], a[index], dtype)
    b, y = pair(draw.choice(dtype, base_of(dtype)), np.shape(a[index]), device, 1)
    a[index], x[draw.translated(index)] = b[()], y
    assert_equal(x, a, dtype)


@pytest.mark.parametrize("dtype", FIELDS)
def test_packed_transposes_and_joins(device, dtype):
    for shape, axes in [((70, 33), (1, 0)), ((2, 40, 17), (0, 2, 1)), ((18, 20, 8), (1, 0, 2))]:
        a, x = pair(dtype, shape, device)
        tn.eval(x)
        packed = tn.contiguous(tn.permute_dims(x, axes))
        tn.eval(packed)
        assert_equal(packed, a.transpose(axes), dtype)
    a, x = pair(dtype, (4, 3), device)
    assert_equal(
        tn.concat([tn.roll(x, 1, axis=0), tn.pad(x[:, :1], 1)[1:]]),
        np.concat([np.roll(a, 1, 0), np.pad(a[:, :1], 1)[1:]]),
        dtype,
    )


def test_lists_at_the_edges(device):
    p = FIELDS["goldilocks"][0]
    x = tn.ones(2, dtype=tn.goldilocks, device=device)
    assert (x * [p - 1, 1]).tolist() == [p - 1, 1] and (x == [p + 1, 2**100]).tolist() == [True, False]
    assert tn.asarray([True, False], dtype=tn.goldilocks2, device=device).tolist() == [[1, 0], [0, 0]]
    assert tn.asarray([], dtype=tn.goldilocks2, device=device).shape == (0,)


def test_an_extension_is_assigned_numbers_and_coefficients(device):
    x = tn.zeros(4, dtype=tn.koalabear4, device=device)
    x[0], x[1], x[2] = 2**70, [1, 2, 3, 4], np.array([5, 6, 7, 8])
    x[3] += x[1]
    assert x.tolist() == [Element("koalabear4", [2**70]).terms, [1, 2, 3, 4], [5, 6, 7, 8], [1, 2, 3, 4]]


@pytest.mark.parametrize("dtype", FIELDS)
def test_what_leaves_is_canonical(device, dtype, tmp_path):
    a, x = pair(dtype, (2, 3), device)
    expected = integers(a, dtype)
    assert (str(x), str(x[0, 0]), x.tolist()) == (str(expected), str(expected[0, 0]), expected.tolist())
    assert f"dtype={dtype}" in repr(x)
    assert_equal(pickle.loads(pickle.dumps(x)), a, dtype)
    assert_equal(x.to_device("cpu").to_device(device).to_memory_space("host") + 0, a, dtype)
    tn.save(tmp_path / "x.npy", x)
    np.testing.assert_array_equal(np.load(tmp_path / "x.npy"), expected, strict=True)
    for name in ("x.npz", "x.safetensors"):
        tn.save(tmp_path / name, {"x": x})
        assert_equal(tn.load(tmp_path / name, device=device)["x"].astype(dtype), a, dtype)
    with pytest.raises(BufferError):
        np.from_dlpack(x, device="cpu")


def test_a_long_tensor_is_abridged(device):
    text = str(tn.arange(2000, dtype=tn.goldilocks2, device=device))
    assert text.split() == str(np.stack([np.arange(2000), np.zeros(2000, int)], axis=1)).split()


@pytest.mark.parametrize("dtype", FIELDS)
def test_random_elements(device, dtype):
    p, degree, _ = FIELDS[dtype]
    x = tn.random.uniform(20_000, seed=7, dtype=dtype, device=device)
    expected = tn.random.integers(0, p, (20_000, *[degree] * (degree > 1)), seed=7, dtype=tn.uint64, device="cpu")
    assert x.shape == (20_000,) and x.tolist() == expected.tolist()
    assert bool(tn.all(x == tn.random.integers((20_000,), seed=7, dtype=dtype, device=device)))
    assert np.all(np.abs(np.histogram(np.asarray(x) / p, 10, (0, 1))[0] / (2000 * degree) - 1) < 0.1)


REFUSED = """
    x + other; x * 0.5; x + x.astype(tn.float32); x.astype(other.dtype); x < x; x // x; x % 2; x & x; x << 1; x ** x
    x ** 0.5; 2 ** x; abs(x); tn.exp(x); tn.sqrt(x); tn.rsqrt(x); tn.sign(x); tn.signbit(x); tn.floor(x); tn.round(x)
    tn.hypot(x, x); tn.maximum(x, 1); tn.clip(x, 0, 1); x.max(); x.argmin(); x.mean(); x.var(); tn.sort(x)
    tn.topk(x, 1); tn.unique_values(x); tn.searchsorted(x, x); tn.softmax(x); tn.logsumexp(x); tn.norm(x)
    tn.concat([x, other]); x @ other; tn.vecdot(x, other); tn.where(x == x, x, other); tn.asarray([0.5], dtype=x.dtype)
    tn.ones(4).astype(x.dtype); tn.full(2, 0.5, dtype=x.dtype); tn.random.normal(2, dtype=x.dtype); tn.repeat(x, x)
    tn.result_type(x, 0.5); tn.scatter_add(x, [0], 0.5); x.__setitem__(0, 0.5); tn.argsort(x); tn.bincount(x)
    tn.pad(x, 1, constant_values=x[0]); tn.linspace(x[0], x[1], 3); tn.arange(x[0])
"""


@pytest.mark.parametrize("dtype", ["koalabear", "koalabear4"])
def test_type_errors(dtype):
    names = {"tn": tn, "x": tn.ones(4, dtype=dtype), "other": tn.ones(4, dtype=tn.babybear)}
    for expression in REFUSED.strip().replace("\n", ";").split(";"):
        with pytest.raises(TypeError, match="koalabear"):
            eval(expression.strip(), names)
            pytest.fail(expression)


def test_what_an_extension_refuses():
    x = tn.ones(4, dtype=tn.koalabear4)
    with pytest.raises(TypeError, match="could be elements or coefficients"):
        x * np.arange(4)
    with pytest.raises(TypeError, match="not one number"):
        x[0].item()
    with pytest.raises(TypeError, match="koalabear4 cannot become koalabear"):
        x.astype(tn.koalabear)
    with pytest.raises(TypeError, match="cannot be stored in place"):
        tn.ones(4, dtype=tn.koalabear).__imul__(x)
    with pytest.raises(IndexError, match="koalabear"):
        x[tn.zeros(1, dtype=tn.koalabear)]
    assert x[0] and not (x - 1)[0]
    assert tn.can_cast(tn.koalabear, tn.koalabear4) and not tn.can_cast(tn.koalabear, tn.babybear)
