"""What a kernel's items compute: dtypes, operators, the math library, vectors, subgroups and atomics."""

import operator

import numpy as np
import oracle
import pytest
import scipy.special
import tenure as tn
from tenure import lang as tl

pytestmark = pytest.mark.usefixtures("native_device")

COUNT = 256
RANDOM = np.random.default_rng


def mapped(function, device, *arrays, dtype=None):
    """Each of the function's results for each element, as the rows of a matrix."""
    inputs = oracle.tensor(np.stack(arrays), device)
    dtypes = []

    def body(x, out: tl.Output):
        i = tl.global_id()
        results = function(*[x[row, i] for row in range(len(arrays))])
        dtypes[:] = [result.dtype for result in results]
        for row, result in enumerate(results):
            out[row, i] = result.astype(out.dtype)

    def call(rows, dtype):
        return tn.kernel(body)(
            inputs, tl.uninitialized((rows, COUNT), dtype=dtype, device=device), groups=2, items=COUNT // 2
        )

    call(1, tn.complex128)
    return oracle.read(call(len(dtypes), dtype or dtypes[0]))


def samples(name, seed):
    random = RANDOM(seed)
    if name in oracle.INTEGERS:
        info = np.iinfo(name)
        edges = np.array([info.min, info.max, 0, 1, 2, 7, -1 if info.min else 3], name)
        return np.where(
            random.random(COUNT) < 0.5, random.choice(edges, COUNT), random.integers(info.min, info.max, COUNT, name)
        )
    values = random.integers(-16, 17, COUNT) / 4
    return (values + 1j * values[::-1] if "complex" in name else values).astype(name)


@pytest.mark.parametrize("name", oracle.DTYPES)
def test_every_dtype_goes_through_every_kind_of_memory(device, name):
    @tn.kernel
    def reverse(x, number, out: tl.Output):
        i = tl.item_id()
        tile, own, kept = tl.shared(COUNT, x.dtype), tl.local(3, x.dtype), tl.Var(number, x.dtype)
        own[i % 3] = x[i]
        tile[i] = tl.subgroup_shuffle(own[i % 3], tl.subgroup_lane() ^ 1)
        tl.barrier()
        with tl.if_(i > 0):
            kept.set(tile[COUNT - 1 - (i ^ 1)])
        out[i] = kept

    a = samples(name, 0)
    x = oracle.tensor(a, device)
    found = oracle.read(reverse(x, True, tn.zeros_like(x), groups=1, items=COUNT))
    np.testing.assert_array_equal(found, np.concatenate([np.ones(1, a.dtype), a[-2::-1]]), strict=True)


@pytest.mark.parametrize("name", oracle.INTEGERS)
def test_integer_operators_are_numpys(device, name):
    names = ["add", "sub", "mul", "floordiv", "mod", "and_", "or_", "xor", "lshift", "rshift", "lt", "ge", "eq", "ne"]

    def both(a, b):
        with_numbers = [a // 8, a % 8, a // 7, a % 7, (a & 63) // 7, (a & 63) % ((b & 7) + 1), a >> 3, a << 2, a**3]
        return (
            [getattr(operator, each)(a, b) for each in names]
            + with_numbers
            + [-a, ~a, abs(a), a < 300, a > (0 if name == "uint64" else -200)]
        )

    a, b = samples(name, 1), samples(name, 2)
    with np.errstate(all="ignore"):
        wanted = [*both(a, b), np.fmod(a, b), np.minimum(a, b), np.bitwise_count(a.view(f"u{a.itemsize}"))]
    found = mapped(lambda a, b: [*both(a, b), tl.fmod(a, b), tl.minimum(a, b), tl.bit_count(a)], device, a, b)
    np.testing.assert_array_equal(found, [row.astype(name) for row in wanted])


UNARY = "abs sqrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh"
UNARY += " asinh acosh atanh floor ceil trunc round isnan isinf isfinite real imag conj"
BINARY = "add multiply divide floor_divide remainder fmod pow minimum maximum atan2 hypot logaddexp copysign"
REFERENCES = {"erf": scipy.special.erf, "erfc": scipy.special.erfc, "rsqrt": lambda x: 1 / np.sqrt(x)}


@pytest.mark.parametrize("name", ["float16", "float32", "float64"])
def test_the_math_library(device, name):
    unary, binary = [*UNARY.split(), *REFERENCES], BINARY.split()
    a, b = (RANDOM(seed).uniform(-1, 3, COUNT).astype(name) for seed in (1, 2))
    a[:5] = [0, -0.0, np.nan, 1, -1]

    def everything(find, a, b):
        return [find(each)(a) for each in unary] + [find(each)(a, b) for each in binary]

    found = mapped(lambda a, b: everything(lambda each: getattr(tl, each), a, b), device, a, b)
    with np.errstate(all="ignore"):
        wanted = everything(lambda each: REFERENCES.get(each) or getattr(np, each), a.astype(float), b.astype(float))
        for function, mine, theirs in zip(unary + binary, found, wanted, strict=True):
            eps = np.finfo(name).eps
            np.testing.assert_allclose(mine, theirs.astype(name), rtol=8 * eps, atol=eps, err_msg=function)


@pytest.mark.parametrize("name", oracle.COMPLEX)
def test_complex_arithmetic(device, name):
    def both(space, a, b):
        return [a * b + 2j, a / (b + 9), space.exp(a), space.conj(a), abs(a), space.real(a) - space.imag(b), a == b]

    a, b = samples(name, 1), samples(name, 2)
    found = mapped(lambda a, b: [*both(tl, a, b), tl.complex_from_parts(tl.imag(a), 1)], device, a, b)
    np.testing.assert_allclose(found, [*both(np, a, b), a.imag + 1j], rtol=8 * np.finfo(name).eps)


def test_a_product_is_rounded_unless_fma_is_written(device):
    a = RANDOM(0).uniform(1, 2, COUNT).astype(np.float32)
    plain, fused = mapped(lambda a, b: [a * a - b, tl.fma(a, a, -b)], device, a, a * a)
    assert not plain.any()
    # A device without the instruction rounds twice.
    assert (fused == a.astype(float) ** 2 - a * a).all() or (device.startswith("vulkan") and not fused.any())


def test_promotion(device):
    @tn.kernel
    def probe(half, byte, big, weak, whole, strong, out: tl.Output):
        h, b, u, i = half[0], byte[0], big[0], tl.global_id()
        cases = {
            tn.float16: [h * 2.5, h * weak, h * i, h * (i + 0.5), h + tl.sqrt(i), h * (weak * weak), tl.exp(h)],
            tn.uint8: [b + 1, b * whole, b >> 1, tl.where(i > 0, b, 0)],
            tn.int32: [(b > 0) + (b > 1), tl.Var(0, np.int32).get()],
            tn.int64: [i, b + i, half.shape[0], tl.Var(0).get(), whole + 1],
            tn.uint64: [u + i, u * 3],
            tn.float32: [h * strong, h * np.float32(2), np.float32(2) * h],
            tn.float64: [b / b, i * 0.5, tl.Var(0.0).get()],
            tn.complex64: [h * 1j],
        }
        for dtype, values in cases.items():
            assert [value.dtype for value in values] == [dtype] * len(values)
        out[0] = (b * whole + (b < 1000 * whole)).astype(tn.float32) + h * weak + strong

    one = [tn.full(1, 100, dtype=dtype, device=device) for dtype in (tn.float16, tn.uint8, tn.uint64)]
    out = probe(*one, 0.5, 3, np.float32(0.25), tn.zeros(1, dtype=tn.float32, device=device), groups=1, items=1)
    assert out.tolist() == [300 % 256 + 1 + 50 + 0.25]


@pytest.mark.parametrize("lanes", [2, 3, 4, 8])
@pytest.mark.parametrize("view", [np.s_[:, :48], np.s_[:, 1:49], np.s_[::-1, ::2], np.s_[:, 4:52]], ids=str)
@pytest.mark.parametrize("name", ["uint8", "float32", "float64"])
def test_vectors_are_loaded_and_stored_at_any_alignment(device, lanes, view, name):
    @tn.kernel
    def twist(x, out: tl.Output, *, lanes):
        row, start = tl.group_id(), tl.item_id() * lanes
        tile = tl.shared(48, x.dtype)
        tile[start] = x.load((row, start), lanes) * 2
        tl.barrier()
        v = tl.Var(tile.load(48 - lanes - start, lanes))
        v += tl.sum(v)
        out[row, start] = tl.vector(list(v)[::-1])

    a = RANDOM(0).integers(0, 9, (5, 96)).astype(name)
    x = tn.asarray(a, device=device)[view]
    found = twist(x, tn.zeros_like(x), lanes=lanes, groups=5, items=48 // lanes)
    doubled = 2 * a[view][:, ::-1].reshape(5, -1, lanes)
    np.testing.assert_array_equal(np.asarray(found), (doubled + doubled.sum(axis=2, keepdims=True)).reshape(5, 48))


def subgroup_size(device):
    return int(mapped(lambda a: [tl.astype(tl.subgroup_size(), tn.int32)], device, np.zeros(COUNT, np.int32))[0, 0])


@pytest.mark.parametrize("name", ["int8", "uint32", "int64", "float32", "float64"])
def test_subgroup_operations(device, name):
    def exchanges(a):
        lane = tl.subgroup_lane()
        moved = [tl.subgroup_broadcast(a), tl.subgroup_broadcast(a, 3), tl.subgroup_shuffle(a, lane * 3 + 1)]
        combined = [tl.subgroup_reduce(a), tl.subgroup_reduce(a, tl.maximum), tl.subgroup_scan(a, tl.minimum)]
        # These two tell whether the order is kept.
        ordered = [tl.subgroup_reduce(a, lambda _, last: last), tl.subgroup_scan(a, lambda first, _: first)]
        votes = [tl.subgroup_any(a == 3), tl.subgroup_all(a > 0), tl.bit_count(tl.subgroup_ballot(a > 1))]
        return [*moved, *combined, *ordered, *votes, tl.subgroup_scan(a), tl.subgroup_id(), lane]

    size = subgroup_size(device)
    a = RANDOM(0).integers(0, 4, COUNT).astype(name)
    a[:size] = 1
    rows, lane = a.reshape(-1, size), np.arange(size)
    whole = [rows[:, 0], rows[:, 3], rows.sum(1), rows.max(1), rows[:, -1], (rows == 3).any(1), (rows > 0).all(1)]
    first, fourth, total, largest, last, some, every = (np.repeat(each, size) for each in whole)
    wanted = [
        first,
        fourth,
        rows[:, (lane * 3 + 1) % size],
        total,
        largest,
        np.minimum.accumulate(rows, 1),
        last,
        first,
    ]
    wanted += [some, every, np.repeat((rows > 1).sum(1), size), rows.cumsum(1)]
    wanted += [np.arange(COUNT) % (COUNT // 2) // size, np.arange(COUNT) % size]
    np.testing.assert_array_equal(mapped(exchanges, device, a), [each.ravel().astype(name) for each in wanted])


ATOMICS = {
    "add": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


@pytest.mark.parametrize("is_shared", [False, True], ids=["global", "shared"])
@pytest.mark.parametrize("name", ["int32", "uint32", "int64", "uint64", "float32", "float64", "complex64"])
def test_atomics_combine_every_item(device, name, is_shared):
    operations = list(ATOMICS)[: {"f": 3, "c": 1}.get(name[0], 6)]

    @tn.kernel
    def combine(x, out: tl.Output):
        i, group = tl.item_id(), tl.group_id()
        for row, operation in enumerate(operations):
            update = getattr(tl, f"atomic_{operation}")
            if not is_shared:
                update(out, (row, i % 8), x[tl.global_id()])
                continue
            bins = tl.shared(8, x.dtype)
            with tl.if_(i < 8):
                bins[i] = x[tl.global_id()]
            tl.barrier()
            with tl.if_(i >= 8):
                update(bins, i % 8, x[group * 64 + i])
            tl.barrier()
            with tl.if_(i < 8):
                update(out, (row, i), bins[i])

    a, start = samples(name, 1), np.tile(samples(name, 2)[:8], (len(operations), 1))
    found = combine(a, tn.asarray(start, device=device), groups=COUNT // 64, items=64)
    wanted = [ATOMICS[each].reduce([start[0], *a.reshape(-1, 8)], dtype=name) for each in operations]
    np.testing.assert_array_equal(np.asarray(found), wanted)


@pytest.mark.parametrize("is_shared", [False, True], ids=["global", "shared"])
@pytest.mark.parametrize("name", ["int32", "uint64", "float32", "float64"])
def test_atomics_give_the_old_value(device, name, is_shared):
    @tn.kernel
    def take_turns(cells: tl.Output, olds: tl.Output):
        i = tl.item_id()
        own = tl.shared(3, cells.dtype) if is_shared else cells
        with tl.if_(i < 3):
            own[i] = 0
        tl.barrier()
        olds[0, i] = tl.atomic_add(own, 0, 1)
        olds[1, i] = tl.atomic_exchange(own, 1, i + 1)
        olds[2, i] = tl.atomic_compare_exchange(own, 2, 0, i + 1)
        tl.barrier()
        with tl.if_(i < 3):
            cells[i] = own[i]

    zeros = [tn.zeros(shape, dtype=name, device=device) for shape in (3, (3, 100))]
    cells, (tickets, swapped, seen) = (each.tolist() for each in take_turns(*zeros, groups=1, items=100))
    assert (cells[0], sorted(tickets)) == (100, list(range(100)))
    assert sorted([*swapped, cells[1]]) == list(range(101))
    assert seen == [0 if item + 1 == cells[2] else cells[2] for item in range(100)]


@pytest.mark.parametrize("name", ["int32", "int64", "float32"])
@pytest.mark.parametrize(("atomic", "wanted"), [("add", 9), ("min", 2), ("max", 7), ("exchange", 7)])
def test_a_read_after_an_atomic_sees_it(device, name, atomic, wanted):
    @tn.kernel
    def look(cells: tl.Output, seen: tl.Output):
        i = tl.item_id()
        seen[0, i] = cells[i]
        getattr(tl, f"atomic_{atomic}")(cells, i, 2 if atomic == "min" else 7)
        seen[1, i] = cells[i]

    start = 5 if atomic == "min" else 2
    cells, seen = (tn.full(shape, start, dtype=name, device=device) for shape in (3, (2, 3)))
    assert look(cells, seen, groups=1, items=3)[1].tolist() == [[start] * 3, [wanted] * 3]


@pytest.mark.parametrize("is_shared", [False, True], ids=["global", "shared"])
@pytest.mark.parametrize("name", ["float32", "float64"])
def test_a_compare_exchange_of_computed_floats(device, name, is_shared):
    @tn.kernel
    def swap(cells: tl.Output, olds: tl.Output, guesses):
        i = tl.item_id()
        own = tl.shared(3, cells.dtype) if is_shared else cells
        own[i] = cells[i]
        olds[i] = tl.atomic_compare_exchange(own, i, guesses[i] / 2, guesses[i] * 10)
        cells[i] = own[i]

    cells, olds, guesses = tn.asarray([[1.5, 2, 3], [0, 0, 0], [3, 5, 6]], dtype=name, device=device)
    cells, olds = swap(cells.copy(), olds.copy(), guesses, groups=1, items=3)
    assert (cells.tolist(), olds.tolist()) == ([30, 2, 60], [1.5, 2, 3])


def test_a_floating_atomic_maximum_keeps_nan(device):
    @tn.kernel
    def largest(x, out: tl.Output):
        tl.atomic_max(out, tl.group_id(), x[tl.group_id(), tl.item_id()])

    found = largest(
        np.float32([[-3, np.nan, 2], [-3, -1, -2]]),
        tn.full(2, -np.inf, dtype=tn.float32, device=device),
        groups=2,
        items=3,
    )
    np.testing.assert_array_equal(np.asarray(found), [np.nan, -1])


@pytest.mark.parametrize("name", oracle.INTEGERS)
def test_division_by_constants(device, name):
    info = np.iinfo(name)
    divisors = [
        d for d in (2, 3, 7, 10, 64, 127, 641, 2**16 + 1, info.max // 2 + 1, info.max - 1, -4, -7) if d <= info.max
    ]
    divisors = [d for d in divisors if d >= info.min and d < 2**63]
    a = samples(name, 3)
    results = mapped(lambda x: [each for d in divisors for each in (x // d, x % d)], device, a)
    assert results.tolist() == [
        [op(x, d) for x in a.tolist()] for d in divisors for op in (operator.floordiv, operator.mod)
    ]


@pytest.mark.parametrize(
    "bounds",
    [
        (0, 256, 1),
        (3, 103, 1),
        (200, -200, -5),
        (0, 99, 1),
        (2**31 - 40, 2**31, 1),
        (-(2**31) + 40, -(2**31), -1),
        (5, 5, 1),
    ],
)
def test_counted_loops_make_each_trip_once(device, bounds):
    @tn.kernel
    def fold(table, out: tl.Output):
        i = tl.global_id()
        total = tl.local((1,), tn.uint64)
        for step in tl.range(*bounds):
            total[0] = total[0] * 3 + (table[i] + step).astype(tn.uint64)
        out[i] = total[0]

    wanted = [0] * 64
    for i in range(64):
        for step in range(*bounds):
            wanted[i] = (wanted[i] * 3 + i + step) % 2**64
    result = fold(
        tn.arange(64, device=device), tl.uninitialized((64,), dtype=tn.uint64, device=device), groups=1, items=64
    )
    assert result.tolist() == wanted
