"""What the tests of chunked formats share: random arrays, chunks and slices."""

import numpy as np
import tenure as tn

DTYPES = ["bool", "i1", "u2", "i4", "i8", "u8", "f2", "f4", "f8", "c8"]


def random_array(generator, device, min_rank=0):
    """In a dtype that the device has."""
    shape = tuple(int(extent) for extent in generator.integers(1, 14, generator.integers(min_rank, 5)))
    offered = [name for name in DTYPES if np.dtype(name).name in tn._core._dtype_names(tn.Device(device))]
    dtype = np.dtype(generator.choice(offered))
    values = generator.integers(0, 2 if dtype.kind == "b" else 100, shape)
    return np.asarray(
        values + 1j * values[(..., *[slice(None, None, -1)] * bool(shape))] if dtype.kind == "c" else values, dtype
    )


def random_chunks(generator, shape):
    return tuple(int(generator.integers(1, extent + 1)) for extent in shape)


def random_slices(generator, shape):
    ends = [sorted(generator.integers(0, extent + 1, 2)) for extent in shape]
    return tuple(slice(int(start), int(stop), int(generator.choice([1, 1, 2, 5]))) for start, stop in ends)


def assert_same(x, expected):
    actual, expected = np.asarray(x), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype.newbyteorder("="), expected.shape)
    np.testing.assert_array_equal(actual, expected)


def check_all_ways(open_member, expected, generator):
    """`open_member` takes a mode."""
    assert_same(open_member("copy"), expected)
    assert_same(open_member("stream"), expected)
    for _ in range(3):
        index = random_slices(generator, expected.shape)
        assert_same(open_member("stream")[index], expected[index])
