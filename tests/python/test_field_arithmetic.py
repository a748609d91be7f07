"""Fields' elementwise arithmetic, sums and products, against Python's integers."""

import field_oracle
import numpy as np
import oracle
import pytest
import tenure as tn
from field_oracle import BASES, EXTENSIONS, FIELDS, Element, assert_equal, base_of, integers, pair

# Each dtype with itself, and each extension with its base in both orders.
PAIRS = [(each, each) for each in FIELDS] + [
    order for each in EXTENSIONS for order in ((each, base_of(each)), (base_of(each), each))
]


def test_known_answers(device):
    def of(values, dtype=tn.koalabear):
        return tn.asarray(values, dtype=dtype, device=device)

    assert int(1 / of(2)) == 1065353217
    assert (of([1, 2, 3, 4], tn.koalabear4) * of([5, 6, 7, 8], tn.koalabear4)).tolist() == [188, 172, 130, 60]
    assert (1 / of([0])).tolist() == [0] and (1 / of([0] * 4, tn.koalabear4)).tolist() == [0] * 4


@pytest.mark.parametrize(("left", "right"), PAIRS)
def test_arithmetic(device, left, right):
    (a, x), (b, y) = pair(left, (203,), device, 1), pair(right, (203,), device, 2)
    dtype = max(left, right, key=len)
    results = [x + y, x - y, x * y, -x * y + x * x, tn.where(x == y, 5, x + y), x[:40] / y[:40]]
    expected = [a + b, a - b, a * b, -a * b + a * a, np.where(a == b, 5, a + b), a[:40] / b[:40]]
    tn.eval(*results)
    for result, wanted in zip(results, expected, strict=True):
        assert_equal(result, wanted, dtype)
    assert (x != y).tolist() == (a != b).tolist() and bool(tn.all(x == x + 0 * y))


@pytest.mark.parametrize("dtype", BASES)
def test_every_pair_of_edges(device, dtype):
    p = FIELDS[dtype][0]
    near = [0, 2**16, 2**24, 2**31, 2**32, 2**33, 2**48, 2**63, p // 2, pow(2**32, -1, p), p - 2**32]
    values = np.array(sorted({(each + step) % p for each in near for step in (-2, -1, 0, 1)}), object)
    x = tn.asarray(values.tolist(), dtype=dtype, device=device)
    for result, expected in ((x[:, None] + x, values[:, None] + values), (x[:, None] - x, values[:, None] - values)):
        assert result.tolist() == (expected % p).tolist()
    assert (x[:, None] * x).tolist() == (values[:, None] * values % p).tolist()


@pytest.mark.parametrize("dtype", FIELDS)
def test_numbers_are_reduced_and_compile_nothing(device, dtype):
    a, x = pair(dtype, (37,), device)
    tn.eval(x)
    compiles = []
    for number in (3, -1, 0, FIELDS[dtype][0], 2**64 - 1, -(2**100)):
        assert_equal(number * x - number, number * a - number, dtype)
        compiles.append(tn.stats(device)["compiles"])
    assert len(set(compiles)) == 1
    assert bool(tn.all(x * 0 + 2**100 == 2**100))
    b, y = pair(dtype, (), device, 5)
    assert_equal(x * y + tn.asarray(-7, device=device), a * b + -7, dtype)
    assert_equal(x / 3 + True, a / 3 + 1, dtype)


@pytest.mark.parametrize("dtype", FIELDS)
def test_powers(device, dtype):
    a, x = pair(dtype, (19,), device)
    for exponent in (0, 1, 7, 17, 2**64 - 1, -1, -1000):
        assert_equal(x**exponent, a**exponent, dtype)
    exponents = np.array([0, 1, -2, 2**63 - 1, -(2**63), *range(14)])
    assert_equal(x ** tn.asarray(exponents, device=device), a ** exponents.astype(object), dtype)
    assert_equal(x[1] ** tn.arange(40, dtype=tn.uint8, device=device), [a[1] ** k for k in range(40)], dtype)
    assert_equal(tn.reciprocal(x) * tn.square(x), a, dtype)


@pytest.mark.parametrize("dtype", FIELDS)
@oracle.examples(5)
def test_reductions_and_scans(device, dtype, data):
    draw = oracle.Draw(data, device)
    a, x = pair(dtype, draw.shape(1, 3), device, draw.integer(0, 99))
    if draw.flag():
        a, x = a.T, x.T
    axes, axis = draw.axes(a.ndim), draw.axis(a.ndim)
    assert_equal(tn.sum(x, axis=axes), np.sum(a, axis=axes), dtype)
    assert_equal(tn.prod(x + 3, axis=axes), np.prod(a + 3, axis=axes), dtype)
    assert_equal(tn.cumulative_sum(x, axis=axis), np.cumsum(a, axis=axis), dtype)
    assert_equal(tn.cumulative_prod(x + 3, axis=axis), np.cumprod(a + 3, axis=axis), dtype)


@pytest.mark.parametrize("dtype", FIELDS)
@pytest.mark.parametrize(("shape", "axis"), [((300_007,), 0), ((40_001, 8), 0), ((40, 9000), 1)])
def test_long_sums_of_the_largest_element(device, dtype, shape, axis):
    p, degree, _ = FIELDS[dtype]
    # The second is the largest in Montgomery's form.
    for term in (p - 1, (p - 1) * pow(2**32, -1, p) % p):
        element, count = Element(dtype, [term] * degree), shape[axis]
        x = tn.contiguous(tn.broadcast_to(tn.asarray(integers(element, dtype), dtype=dtype, device=device), shape))
        tn.eval(x)
        results = [tn.sum(x, axis=axis), tn.vecdot(x, x, axis=axis), tn.cumulative_sum(x, axis=axis).ravel()[-1]]
        for result, expected in zip(
            results, [element * count, element * element * count, element * count], strict=True
        ):
            assert (np.asarray(result) == integers(expected, dtype)).all()


@pytest.mark.parametrize("dtype", ["babybear", "goldilocks2"])
def test_long_products(device, dtype):
    a, x = pair(dtype, (), device, 3)
    row = tn.broadcast_to(x + 3, (20_011,))
    assert_equal(tn.prod(row), (a + 3) ** 20_011, dtype)
    assert_equal(tn.cumulative_prod(row)[::5000], [(a + 3) ** (k + 1) for k in range(0, 20_011, 5000)], dtype)


@pytest.mark.parametrize(("matrix", "weights"), PAIRS)
@pytest.mark.parametrize("shape", [(5, 3), (67, 132), (33, 50)])
def test_dots_along_each_axis(device, matrix, weights, shape):
    a, x = pair(matrix, shape, device)
    (b, y), (c, z) = pair(weights, shape[1:], device, 1), pair(weights, (shape[0], 1), device, 2)
    tn.eval(x, y, z)
    dtype = max(matrix, weights, key=len)
    assert_equal(tn.vecdot(x, y), (a * b).sum(axis=1), dtype)
    assert_equal(tn.vecdot(x, z, axis=-2), (a * c).sum(axis=0), dtype)


@pytest.mark.parametrize("dtype", EXTENSIONS)
@pytest.mark.parametrize("shape", [(37, 9000), (9000, 36)])
def test_long_dots_with_extension_weights(device, dtype, shape):
    p, degree, _ = FIELDS[dtype]
    x = tn.random.uniform(shape, seed=1, dtype=base_of(dtype), device=device)
    for axis in (0, 1):
        y = tn.random.uniform(shape[axis], seed=2, dtype=dtype, device=device)
        tn.eval(x, y)
        a, b = np.asarray(x).astype(object), np.asarray(y).astype(object)
        result = tn.vecdot(x, y[:, None], axis=-2) if axis == 0 else tn.vecdot(x, y)
        assert result.tolist() == ((a.T if axis == 0 else a) @ b % p).tolist()
        assert b.shape == (shape[axis], degree)


@pytest.mark.parametrize(("left", "right"), PAIRS)
def test_matmul(device, left, right):
    for first, second in [((2, 9, 11), (11, 10)), ((8, 5), (2, 5, 9)), ((3, 4), (4,)), ((8, 0), (0, 8))]:
        (a, x), (b, y) = pair(left, first, device, 1), pair(right, second, device, 2)
        assert_equal(x @ y, a @ b, max(left, right, key=len))


@pytest.mark.parametrize("dtype", BASES)
def test_a_large_matmul(device, dtype):
    x, y = (tn.random.uniform(shape, seed=3, dtype=dtype, device=device) for shape in ((70, 601), (601, 66)))
    x[0], y[:, 0] = -1, -1
    assert (x @ y).tolist() == (np.asarray(x).astype(object) @ np.asarray(y).astype(object) % FIELDS[dtype][0]).tolist()


@pytest.mark.parametrize("dtype", FIELDS)
def test_scatter_add(device, dtype):
    (a, x), (b, y) = pair(dtype, (5, 2), device), pair(dtype, (300, 2), device, 1)
    indices = np.random.default_rng(0).integers(0, 4, 300)
    np.add.at(a, indices, b)
    assert_equal(tn.scatter_add(x, indices, y), a, dtype)


def test_an_expression_and_its_sum_are_one_kernel(native_device):
    _, x = field_oracle.pair("koalabear", (64, 32), native_device)
    _, y = field_oracle.pair("koalabear4", (32,), native_device)
    tn.eval(x, y)
    before = tn.stats(native_device)["launches"]
    tn.eval(tn.sum((x * x + 1) * y - 2, axis=1))
    assert tn.stats(native_device)["launches"] == before + 1


@pytest.mark.parametrize("dtype", FIELDS)
def test_exponents_of_any_size(device, dtype):
    a, x = pair(dtype, (7,), device)
    x[0], a[0] = 0, Element(dtype, [0])
    modulus, degree, _ = FIELDS[dtype]
    order = modulus**degree - 1
    for exponent in (2**64, -(2**64) - 3, order - 1, order, 5 * order, 2**127, -(2**127), 3**700):
        assert_equal(x**exponent, a**exponent, dtype)
    x[1:] **= 2**200
    assert_equal(x, [a[0], *a[1:] ** 2**200], dtype)


def test_integers_of_any_size_are_elements(device):
    modulus, numbers = FIELDS["goldilocks"][0], [2**127, -(3**700), 5]
    x = tn.asarray(numbers, dtype=tn.goldilocks, device=device)
    assert (x * 7**90 + numbers).tolist() == [(number * 7**90 + number) % modulus for number in numbers]
    with pytest.raises(OverflowError):
        tn.ones(3, device=device, dtype=tn.float32) * 3**700


@pytest.mark.parametrize(
    ("dtype", "exponent_dtype"), [("koalabear", "int64"), ("goldilocks", "uint64"), ("babybear4", "int16")]
)
def test_many_powers_of_a_few_elements(device, dtype, exponent_dtype):
    a, x = pair(dtype, (3, 1), device, seed=5)
    x[0], a[0] = 0, Element(dtype, [0])
    limits = np.iinfo(exponent_dtype)
    exponents = np.arange(5000).astype(exponent_dtype)
    exponents[1::50] = np.random.default_rng(0).integers(limits.min, limits.max, 100, exponent_dtype)
    exponents[[1, 51]] = limits.min, limits.max
    places = [*range(0, 5000, 450), *range(1, 500, 50), 4999]
    result = x ** tn.asarray(exponents, device=device)
    tn.eval(result)
    assert_equal(result[:, places], a ** exponents[places].astype(object), dtype)


@pytest.mark.parametrize("dtype", FIELDS)
def test_shared_inversions(device, dtype):
    """With zeros among the elements, in lines that fill no vector, and with one inversion after another."""
    x = tn.random.uniform((1301, 14), seed=1, dtype=dtype, device=device)
    x[::3, ::5] = 0
    x[600:1200] = 0
    x = x[:, 1:]
    first, second = 1 / x, 2 / (1 / (x + 1) + x[0])
    assert device.startswith("pjrt") or "inversions" in tn.explain(first, second)
    tn.eval(first, second)
    assert tn.all(tn.where(x == 0, first == 0, first * x == 1))
    a = np.asarray(x[::100]).astype(object).reshape(14, 13, -1)
    a = np.array([[Element(dtype, terms) for terms in row] for row in a.tolist()])
    assert_equal(first[::100, 10:], 1 / a[:, 10:], dtype)
    assert_equal(second[::100, 10:], 2 / (1 / (a[:, 10:] + 1) + a[0, 10:]), dtype)


def test_a_sum_of_fractions_shares_its_inversions(native_device):
    modulus, count = FIELDS["koalabear"][0], 20000
    k = tn.arange(count, dtype=tn.koalabear, device=native_device)
    total = tn.sum(k / (77 - k))
    assert "inversions" in tn.explain(total)
    assert int(total) == sum(j * pow(77 - j, modulus - 2, modulus) for j in range(count)) % modulus


@pytest.mark.parametrize("dtype", BASES)
def test_products_of_sums_and_of_products_in_vectors(device, dtype):
    """Such a factor is not fully reduced, and a number beside a vector has a method of its own."""
    modulus = FIELDS[dtype][0]
    x, y = (pair(dtype, (9001,), device, seed)[1] for seed in (1, 2))
    a, b = (np.asarray(each).astype(object) for each in (x, y))
    for number in (0, 1, modulus - 1, modulus // 3):
        results = [(x + y) * (x - y) * (y - x), (x - y) * number, (x + y) * number * y, x * y * y * number]
        expected = [(a + b) * (a - b) * (b - a), (a - b) * number, (a + b) * number * b, a * b * b * number]
        tn.eval(*results)
        assert [result.tolist() for result in results] == [(each % modulus).tolist() for each in expected]
