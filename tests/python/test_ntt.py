"""Number-theoretic transforms and low-degree extensions, against Python's integers."""

import numpy as np
import proof_oracle
import pytest
import tenure as tn
from field_oracle import BASES, EXTENSIONS, FIELDS, Element, assert_equal, base_of, integers, pair
from limits import room_for
from proof_oracle import GENERATORS, reversed_positions, root_of_unity, running_products


def random_words(dtype, shape):
    modulus, degree, _ = FIELDS[dtype]
    generator = np.random.default_rng(len(shape))
    words = generator.integers(modulus, size=shape + (degree,) * (degree > 1), dtype=np.uint64)
    edges = generator.choice(np.array([0, 1, modulus - 1], np.uint64), words.shape)
    return np.where(generator.random(words.shape) < 0.2, edges, words).astype("u4" if modulus < 2**32 else "u8")


def check_both_ways(device, dtype, shape, axis, **options):
    coefficients = random_words(dtype, shape)
    values = proof_oracle.ntt(coefficients, dtype, axis, **options)
    for given, expected, inverse in ((coefficients, values, False), (values, coefficients, True)):
        result = tn.ntt(tn.asarray(given, dtype=dtype, device=device), axis, inverse=inverse, **options)
        assert result.dtype == dtype
        np.testing.assert_array_equal(np.asarray(result), expected, strict=True)


@pytest.mark.parametrize(
    ("dtype", "root"), [("koalabear", 0x6AC49F88), ("babybear", 0x1A427A41), ("goldilocks", 0x185629DCDA58878C)]
)
def test_the_roots_are_those_that_plonky3_publishes(dtype, root):
    info = tn.field_info(dtype)
    assert info.two_adic_root == tn.field_info(info.extension).two_adic_root == root
    assert root_of_unity(dtype, 2**info.two_adicity) == root


@pytest.mark.parametrize("dtype", BASES)
def test_a_transform_evaluates_the_polynomial(device, dtype):
    modulus, coefficients = FIELDS[dtype][0], [3, 1, 4, 1, 5, 9, 2, -6]
    points = [5 * root_of_unity(dtype, 8) ** k for k in range(8)]
    expected = [sum(c * point**j for j, c in enumerate(coefficients)) % modulus for point in points]
    assert tn.ntt(tn.asarray(coefficients, dtype=dtype, device=device), shift=5).tolist() == expected
    assert proof_oracle.ntt(np.array(coefficients, object), dtype, 0, shift=5).tolist() == expected


# The lines along memory and across it, alone and in ragged batches.
BATCHES = [((), ()), ((3,), ()), ((), (5,)), ((37,), ()), ((), (40,)), ((2,), (3, 2))]


@pytest.mark.parametrize("bits", range(17))
def test_every_length(device, bits, samples_tables):
    batches = [(before, after) for before, after in BATCHES if np.prod(before + after) * 2**bits <= 2**19]
    forms = [(dtype, batch, order) for dtype in FIELDS for batch in batches for order in (False, True)]
    generator = np.random.default_rng(bits)
    count = 12 if not samples_tables else 2 if device == "cpu" else 1
    for number in generator.choice(len(forms), count, replace=False):
        dtype, (before, after), bit_reversed = forms[number]
        shift = int(generator.choice([1, 1, 11]))
        check_both_ways(device, dtype, (*before, 2**bits, *after), len(before), shift=shift, bit_reversed=bit_reversed)


@pytest.mark.long
@pytest.mark.parametrize(("dtype", "bits"), [("koalabear", 24), ("goldilocks", 21), ("babybear", 20)])
def test_huge_lines_of_a_sparse_polynomial(device, dtype, bits):
    n, modulus = 2**bits, FIELDS[dtype][0]
    generator = np.random.default_rng(bits)
    terms = {int(j): int(c) for j, c in generator.integers(n, size=(50, 2))}
    words = np.zeros(n, np.uint64)
    words[list(terms)] = list(terms.values())
    x = tn.asarray(words, dtype=dtype, device=device)
    places = generator.integers(n, size=50).tolist()
    root = root_of_unity(dtype, n)
    expected = [sum(c * pow(root, j * k, modulus) for j, c in terms.items()) % modulus for k in places]
    assert tn.ntt(x)[places].tolist() == expected
    values = tn.ntt(x, bit_reversed=True)
    assert values[[int(f"{k:0{bits}b}"[::-1], 2) for k in places]].tolist() == expected
    assert tn.all(tn.ntt(values, inverse=True, bit_reversed=True) == x)


EXTENDED = [
    ("koalabear", (64, 9), 0, 2, None, True),
    ("koalabear4", (3, 32), 1, 4, 5, False),
    ("babybear", (2**13,), 0, 8, None, True),
    ("babybear4", (1, 4), 0, 4, None, False),
    ("goldilocks", (2**12, 3), 0, 2, 1, False),
    ("goldilocks2", (2, 16, 2), 1, 1, None, True),
]


@pytest.mark.parametrize(("dtype", "shape", "axis", "blowup", "shift", "bit_reversed"), EXTENDED)
def test_low_degree_extensions(device, dtype, shape, axis, blowup, shift, bit_reversed):
    coefficients = random_words(dtype, shape)
    x = tn.asarray(proof_oracle.ntt(coefficients, dtype, axis), dtype=dtype, device=device)
    padded = np.concatenate([coefficients] + [np.zeros_like(coefficients)] * (blowup - 1), axis)
    expected = proof_oracle.ntt(padded, dtype, axis, shift or GENERATORS[base_of(dtype)], bit_reversed)
    result = tn.low_degree_extension(x, blowup, axis, shift=shift, bit_reversed=bit_reversed)
    np.testing.assert_array_equal(np.asarray(result), expected, strict=True)


@pytest.mark.parametrize("dtype", EXTENSIONS)
def test_a_shift_in_the_extension(device, dtype):
    a, x = pair(base_of(dtype), (4,), device)
    shift = Element(dtype, [2, 3])
    points = [shift * root_of_unity(dtype, 4) ** k for k in range(4)]
    given = tn.asarray(integers(shift, dtype), dtype=dtype, device=device)
    values = tn.ntt(x, shift=given)
    assert_equal(values, [sum(a[j] * point**j for j in range(4)) for point in points], dtype)
    assert_equal(tn.ntt(values, inverse=True, shift=given), a, dtype)


@pytest.mark.parametrize("bit_reversed", [False, True])
def test_a_product_of_polynomials_has_both_transforms_in_one_kernel(device, bit_reversed):
    modulus = FIELDS["babybear"][0]
    a, b = random_words("babybear", (70, 100)), random_words("babybear", (128,))
    x = tn.asarray(a, dtype=tn.babybear, device=device)
    spectrum = tn.ntt(tn.pad(tn.asarray(b, dtype=tn.babybear, device=device), (0, 128)), bit_reversed=bit_reversed)
    tn.eval(x, spectrum)
    values = tn.ntt(tn.pad(x, ((0, 0), (0, 156))), bit_reversed=bit_reversed) * spectrum
    product = tn.ntt(values, inverse=True, bit_reversed=bit_reversed)[:, :227] + 1
    del values
    assert device.startswith("pjrt") or "ntt 256, intt 256 of 70 lines" in tn.explain(product)
    assert product.tolist() == [
        ((np.convolve(row, b.astype(object)) + 1) % modulus).tolist() for row in a.astype(object)
    ]


def test_views_and_empty_batches(device):
    words = random_words("koalabear", (6, 32))
    x = tn.asarray(words, dtype=tn.koalabear, device=device)
    assert tn.ntt(x.T[::-2, 1:], 0).tolist() == proof_oracle.ntt(words.T[::-2, 1:], "koalabear", 0).tolist()
    assert tn.ntt(x[:0]).shape == (0, 32)
    assert tn.low_degree_extension(x[:0], 2).shape == (0, 64)
    values = tn.ntt(x[:, :1])
    values[0] = 5
    assert x.tolist() == words.tolist()


def test_the_rows_of_a_file_are_streamed(device, tmp_path):
    words = random_words("koalabear", (2**15, 64))
    np.save(tmp_path / "x.npy", words)
    with room_for(4 * 2**20, device):
        x = tn.astype(tn.load(tmp_path / "x.npy", device=device, mode="stream"), tn.koalabear)
        tn.save(tmp_path / "y.npy", tn.ntt(x, shift=3, bit_reversed=True))
    expected = proof_oracle.ntt(words[::99], "koalabear", 1, shift=3, bit_reversed=True)
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy")[::99], expected)


def test_a_transform_and_a_hash_are_exported(pjrt):
    placeholder = tn.zeros((8, 16), dtype=tn.uint32, device="cpu") + tn.arange(16, dtype=tn.uint32, device="cpu")
    result = tn.poseidon2(tn.ntt(tn.astype(placeholder, tn.koalabear), 0, bit_reversed=True)).astype(tn.uint32)
    program = tn.pjrt.Executable.compile(tn.pjrt.to_stablehlo(result, placeholder), device=pjrt)
    words, constants = random_words("koalabear", (8, 16)), tn.poseidon2_constants(tn.koalabear, 16)
    values = proof_oracle.ntt(words, "koalabear", 0, bit_reversed=True).tolist()
    expected = [proof_oracle.permuted(row, constants, FIELDS["koalabear"][0]) for row in values]
    assert program(tn.asarray(words, device=pjrt))[0].tolist() == expected


@pytest.mark.parametrize("bits", [0, 1, 5, 17])
def test_bit_reversal(device, bits):
    a = np.arange(3 * 2**bits, dtype=np.float32).reshape(-1, 3)
    x = tn.asarray(a, device=device)
    np.testing.assert_array_equal(tn.bit_reverse(x, 0), a[reversed_positions(2**bits)], strict=True)
    np.testing.assert_array_equal(tn.bit_reverse(x.T), a[reversed_positions(2**bits)].T, strict=True)


@pytest.mark.parametrize("count", [0, 1, 30, 5000])
def test_powers(device, count):
    modulus = FIELDS["goldilocks"][0]
    bases = [0, 7, modulus - 2]
    result = tn.powers(bases, count, dtype=tn.goldilocks, device=device)
    assert result.tolist() == [running_products(base, count, modulus)[:count].tolist() for base in bases]
    a, x = pair("koalabear4", (), device)
    assert_equal(tn.powers(x, count)[::701], [a[()] ** k for k in range(0, count, 701)], "koalabear4")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("tn.ntt(x)", ValueError, "ntt: the length along axis 1 must be a power of two, not 6"),
        ("tn.ntt(x[:0], 0)", ValueError, "power of two, not 0"),
        ("tn.ntt(tn.arange(8))", TypeError, "needs a field, not int64"),
        ("tn.ntt(x, 2)", ValueError, "axis 2"),
        ("tn.ntt(x, 0, shift=0.5)", TypeError, "koalabear"),
        ("tn.ntt(x, 0, shift=x[0])", ValueError, "the shift must be one element"),
        ("tn.ntt(x, 0, shift=tn.asarray(2, dtype=tn.babybear))", TypeError, "babybear"),
        ("tn.ntt(x, 0, inverse=True, shift=2130706433)", ValueError, "shift 0 has no inverse"),
        ("tn.low_degree_extension(x, 3, 0)", ValueError, "the blowup must be a power of two, not 3"),
        ("tn.low_degree_extension(x, 2**23, 0)", ValueError, "2\\^25 points are too many for koalabear"),
        ("tn.bit_reverse(x)", ValueError, "power of two, not 6"),
        ("tn.powers(2, 3)", TypeError, "int64 is not a field"),
        ("tn.powers(x, -1)", ValueError, "powers"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        eval(call, {"tn": tn, "x": tn.ones((4, 6), dtype=tn.koalabear)})
