import numpy as np
import oracle
import pytest
import tenure as tn
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from oracle import COMPLEX, DTYPES, FLOATS, NUMPY_DTYPES, assert_same, examples, seeded, tensor, wild_values

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def rearrangement(draw, a):
    """The name and the arguments of a function that gives a view."""
    order = draw(st.permutations(range(a.ndim)))
    count = draw.integer(0, a.ndim)
    places = tuple(axis - a.ndim for axis in draw(st.permutations(range(a.ndim))))
    return draw.choice(
        ("permute_dims", tuple(order)),
        ("moveaxis", tuple(order[:count]), places[:count]),
        ("reshape", tuple(a.shape[axis] for axis in order)),
        ("reshape", (a.size,)),
        ("broadcast_to", (2, *(3 if side == 1 else side for side in a.shape))),
        ("squeeze", tuple(axis for axis in order[:count] if a.shape[axis] == 1)),
        ("expand_dims", draw.axis(a.ndim + 1)),
    )


@examples(80)
def test_chains_of_views(device, data):
    draw = oracle.Draw(data, device)
    a, x = draw.pair(draw.shape())
    for _ in range(draw.integer(1, 3)):
        name, *arguments = rearrangement(draw, a)
        a, x = getattr(np, name)(a, *arguments), getattr(tn, name)(x, *arguments)
        if draw.flag():
            axis = draw.axes(a.ndim)
            a, x = np.asarray(np.flip(a, axis)), tn.flip(x, axis=axis)
    assert_same(x, a)


@examples(20)
def test_broadcasting(device, data):
    draw = oracle.Draw(data, device)
    shapes = draw(hnp.mutually_broadcastable_shapes(num_shapes=3, min_side=0))
    assert tn.broadcast_shapes(*shapes.input_shapes) == shapes.result_shape
    arrays, tensors = zip(*(draw.pair(shape, ["int16", "complex64"]) for shape in shapes.input_shapes), strict=True)
    for x, a in zip(tn.broadcast_arrays(*tensors), np.broadcast_arrays(*arrays), strict=True):
        assert_same(x, a)


@examples(50)
def test_concat(device, data):
    draw = oracle.Draw(data, device)
    shape = draw.shape(min_rank=1)
    axis = draw.integer(0, len(shape) - 1)
    dtypes = draw.choice([draw.choice(*DTYPES)], ["int8", "uint8", "float32", "complex64"])
    shapes = [(*shape[:axis], draw.choice(2, 1, 0, 19), *shape[axis + 1 :]) for _ in range(draw.choice(2, 3, 1, 5))]
    arrays, tensors = zip(*(draw.pair(own, dtypes) for own in shapes), strict=True)
    axis = draw.choice(axis, axis - len(shape), None)
    assert_same(tn.concat(tensors, axis=axis), np.concat(arrays, axis=axis))


@examples(30)
def test_stack_and_unstack(device, data):
    draw = oracle.Draw(data, device)
    shape, dtype = draw.shape(max_rank=3), draw.choice(*DTYPES)
    arrays, tensors = zip(*(draw.pair(shape, [dtype]) for _ in range(draw.choice(2, 1, 4))), strict=True)
    axis = draw.axis(len(shape) + 1)
    stacked = tn.stack(tensors, axis=axis)
    assert_same(stacked, np.stack(arrays, axis=axis))
    for x, a in zip(tn.unstack(stacked, axis=axis), arrays, strict=True):
        assert_same(x, a)


def test_stacking_thousands_of_tensors(device):
    a = seeded(wild_values, "int32", (2000, 3))
    assert_same(tn.stack(tn.unstack(tensor(a, device)), axis=1), a.T)


@examples(40)
def test_roll(device, data):
    draw = oracle.Draw(data, device)
    a, x = draw.pair(draw.shape())
    shifts = st.integers(-9, 9) | st.sampled_from([2**62 - 1, -(2**62)])
    axis = draw.choice(tuple(draw.axis(a.ndim) for _ in range(2)), draw.axis(a.ndim), None) if a.ndim else None
    shift = draw(st.tuples(shifts, shifts) | shifts if isinstance(axis, tuple) else shifts)
    assert_same(tn.roll(x, shift, axis=axis), np.roll(a, shift, axis))


@examples(30)
def test_tile(device, data):
    draw = oracle.Draw(data, device)
    a, x = draw.pair(draw.shape(max_rank=3))
    repetitions = tuple(draw.choice(2, 1, 3, 0) for _ in range(draw.choice(2, 1, 4, 0)))
    assert_same(tn.tile(x, repetitions), np.tile(a, repetitions))


@examples(50)
def test_repeat(device, data):
    draw = oracle.Draw(data, device)
    a, x = draw.pair(draw.shape())
    axis = draw.choice(draw.axis(a.ndim), None) if a.ndim else None
    slices = a.size if axis is None else a.shape[axis]
    counts = np.asarray(draw.generator().integers(0, draw.choice(4, 2, 1), draw.choice((slices,), (1,), ())))
    repeats = int(counts) if counts.ndim == 0 else draw.tensor(counts.astype(draw.choice("int64", "uint8", "uint64")))
    assert_same(tn.repeat(x, repeats, axis=axis), np.repeat(a, counts, axis))


def test_repeat_with_long_and_empty_runs(device):
    counts = np.random.default_rng(0).integers(0, 3, 200_003)
    counts[:5000], counts[77_777], counts[-5000:] = 0, 300_000, 0
    a = np.arange(len(counts), dtype=np.int32)
    assert_same(tn.repeat(tensor(a, device), tensor(counts, device)), np.repeat(a, counts))


@examples(70)
def test_pad(device, data):
    draw = oracle.Draw(data, device)
    mode = draw.choice("constant", "reflect", "symmetric", "wrap", "edge", "constant")
    a, x = draw.pair(draw.shape(min_rank=1, max_rank=3, min_side=0 if mode == "constant" else 1))

    def pairs(numbers):
        pair = st.tuples(numbers, numbers)
        return draw(st.tuples(*[pair] * a.ndim) | pair | numbers)

    options = {"constant_values": pairs(st.integers(0, 100))} if mode == "constant" and draw.flag() else {}
    widths = pairs(st.sampled_from([2, 0, 1, 11]))
    assert_same(tn.pad(x, widths, mode=mode, **options), np.pad(a, widths, mode=mode, **options))


@examples(25)
def test_triangles(device, data):
    draw = oracle.Draw(data, device)
    a, x = draw.pair(draw.shape(min_rank=2))
    name, k = draw.choice("tril", "triu"), draw.integer(-4, 4)
    assert_same(getattr(tn, name)(x, k=k), getattr(np, name)(a, k))


@pytest.mark.parametrize("dtype", DTYPES)
def test_creation_in_every_dtype(device, dtype):
    options = {"dtype": getattr(tn, dtype), "device": device}
    fill = 0.1 - 2j if dtype in COMPLEX else 0.1 if dtype in FLOATS else 1
    assert_same(tn.full((2, 3), fill, **options), np.full((2, 3), fill, dtype))
    assert_same(tn.zeros_like(tn.ones(5, **options)), np.zeros(5, dtype))
    assert_same(tn.eye(3, 4, k=1, **options), np.eye(3, 4, 1, dtype))
    assert_same(tn.arange(0, 120, 7, **options), np.arange(0, 120, 7).astype(dtype))
    assert_same(tn.linspace(0, 100 * fill, 9, **options), np.linspace(0, 100 * fill, 9).astype(dtype))


@pytest.mark.parametrize("indexing", ["xy", "ij"])
def test_meshgrid(device, indexing):
    arrays = [seeded(wild_values, dtype, (side,)) for side, dtype in zip((2, 3, 4), NUMPY_DTYPES, strict=False)]
    grids = tn.meshgrid(*(tensor(a, device) for a in arrays), indexing=indexing)
    for x, a in zip(grids, np.meshgrid(*arrays, indexing=indexing), strict=True):
        assert_same(x, a)


@pytest.mark.parametrize("shape", [(257, 131), (3, 70_001)])
@pytest.mark.parametrize("dtype", ["bool", "float16", "complex64", "complex128"])
def test_transposes_across_tiles(device, dtype, shape):
    a = seeded(wild_values, dtype, shape)
    assert_same(tn.contiguous(tensor(a, device).T), a.T)
