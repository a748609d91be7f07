"""Memory shared with NumPy, through DLPack and through the buffer protocol."""

import array
import gc
import weakref

import numpy as np
import pytest
import tenure as tn

DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64 complex128".split()
VIEWS = ["x", "x.T", "x[1:, ::2]", "x[::-1, ::-1]", "x[1, 2, ...]", "x[None, :, 1]", "x[:0]"]


class Unversioned:
    """A producer from before DLPack had versions."""

    def __init__(self, source):
        self.source = source

    def __dlpack__(self, stream=None):
        return self.source.__dlpack__(stream=stream)

    def __dlpack_device__(self):
        return self.source.__dlpack_device__()


class Forwarding(Unversioned):
    def __dlpack__(self, **options):
        return self.source.__dlpack__(**options)


def address(a):
    return a.__array_interface__["data"][0]


def on_cpu(values):
    return tn.asarray(values, device="cpu")


@pytest.mark.parametrize("producer", [Forwarding, Unversioned])
@pytest.mark.parametrize("dtype", DTYPES)
def test_dtypes_both_ways(dtype, producer):
    a = np.arange(6).astype(dtype)
    np.testing.assert_array_equal(np.from_dlpack(producer(on_cpu(a))), a, strict=True)
    np.testing.assert_array_equal(np.asarray(tn.from_dlpack(producer(a))), a, strict=True)


@pytest.mark.parametrize("view", VIEWS)
def test_views_both_ways_without_a_copy(view):
    a = np.arange(12.0).reshape(3, 4)
    expected = eval(view, {"x": a})
    x = on_cpu(a)
    whole, part = np.from_dlpack(x), np.from_dlpack(eval(view, {"x": x}), copy=False)
    np.testing.assert_array_equal(part, expected, strict=True)
    borrowed = tn.from_dlpack(expected)
    np.testing.assert_array_equal(np.asarray(borrowed * 2), expected * 2, strict=True)
    if expected.size:
        assert address(part) - address(whole) == address(expected) - address(a)
        assert address(np.from_dlpack(borrowed, copy=False)) == address(expected)


@pytest.mark.parametrize("producer", [Forwarding, Unversioned])
@pytest.mark.parametrize("dtype", [tn.bfloat16, tn.int16], ids=str)
@pytest.mark.usefixtures("native_device")
def test_through_a_capsule_and_back(device, dtype, producer):
    x = tn.arange(6, device=device).reshape(2, 3).astype(dtype).T
    y = tn.from_dlpack(producer(x))
    assert (y.device, y.dtype, (y + 1).tolist()) == (device, dtype, [[1, 4], [2, 5], [3, 6]])


def test_the_host_borrows_memory_that_it_can_read(device):
    x = tn.arange(6, device=device)[::-2] * 2
    try:
        a = np.from_dlpack(x[1:], device="cpu", copy=False)
    except BufferError as error:
        assert not device.startswith("cpu") and "copy is False" in str(error)
        pytest.skip("the host cannot read this device's memory")
    earlier = x + 1
    a[0] = 7
    assert (x.tolist(), earlier.tolist()) == ([10, 7, 2], [11, 7, 3])
    del x
    assert a.tolist() == [7, 2]


SHARING = {"dlpack": tn.from_dlpack, "asarray": lambda a: tn.asarray(a, copy=False)}


@pytest.mark.parametrize("share", SHARING)
def test_a_borrowed_tensor_follows_writes_but_its_operations_do_not(share):
    a = np.arange(4.0)
    x = SHARING[share](a)
    tail, doubled, copied, total = x[1:], x * 2, x.copy(), x.sum()
    assert x.tolist() == [0, 1, 2, 3]
    a += 10
    assert (x.tolist(), tail.tolist()) == ([10, 11, 12, 13], [11, 12, 13])
    assert (doubled.tolist(), copied.tolist(), total.item()) == ([0, 2, 4, 6], [0, 1, 2, 3], 6)
    x[0] = -1
    assert (x.tolist(), a.tolist()) == ([-1, 11, 12, 13], [-1, 11, 12, 13])


def test_any_buffer_can_be_shared():
    numbers = array.array("i", [1, 2, 3])
    x = tn.asarray(numbers, copy=False)
    numbers[0] = 7
    assert x.tolist() == [7, 2, 3]
    del x
    numbers.append(4)  # It would raise if the buffer were still held.


@pytest.mark.parametrize("a", [np.arange(3, dtype=">i4"), np.frombuffer(bytes(9), np.int32, offset=1)])
def test_memory_that_cannot_be_shared(a):
    with pytest.raises(ValueError, match="copy is False|multiple of 4"):
        tn.asarray(a, copy=False)


def test_a_lent_tensor_follows_writes_but_earlier_operations_do_not():
    x = on_cpu([1.0, 2.0])
    earlier, copied = x + 1, x.copy()
    a = np.from_dlpack(x)
    later = x * 2
    a[0] = 5
    assert (x.tolist(), earlier.tolist(), copied.tolist(), later.tolist()) == ([5, 2], [2, 3], [1, 2], [2, 4])


def test_frozen_memory_fuses():
    a = np.arange(4.0)
    for frozen, launches in ((True, 1), (False, 2)):
        x = tn.from_dlpack(a, frozen=frozen)
        tn.reset_stats("cpu")
        assert (x * 2 + 1).tolist() == [1, 3, 5, 7]
        assert tn.stats("cpu")["launches"] == launches


def test_copies(device):
    a = np.arange(3)
    copies = [tn.from_dlpack(a, device=device, copy=True), tn.asarray(Forwarding(a), device=device)]
    a[:] = 0
    for x in copies:
        assert x.device == device
        np.from_dlpack(x, device="cpu", copy=True)[:] = 9
        assert x.tolist() == [0, 1, 2]


def test_lent_memory_is_neither_reused_nor_freed_early():
    gc.collect()
    before = tn.stats("cpu")["live_bytes"]
    x = tn.arange(4096, device="cpu") * 2
    a = np.from_dlpack(x)
    x[0] = -1
    x += 1
    tn.eval(x)
    del x
    for fill in range(4):
        tn.eval(tn.arange(4096, device="cpu") + fill)
    assert a.tolist() == [0, *range(3, 8192, 2)]
    del a
    assert tn.stats("cpu")["live_bytes"] == before


@pytest.mark.parametrize("version", [None, (1, 0)])
@pytest.mark.usefixtures("native_device")
def test_an_unused_capsule_frees_its_memory(device, version):
    gc.collect()
    before = tn.stats(device)["live_bytes"]
    capsule = tn.arange(4096, device=device).__dlpack__(max_version=version)
    assert ("dltensor_versioned" in repr(capsule)) == (version is not None)
    assert tn.stats(device)["live_bytes"] > before
    del capsule
    assert tn.stats(device)["live_bytes"] == before


@pytest.mark.parametrize("share", [*SHARING, "frozen", "lent on"])
def test_borrowed_memory_lives_as_long_as_it_is_needed(share):
    ways = {
        "frozen": lambda a: tn.from_dlpack(a, frozen=True) + 0,
        "lent on": lambda a: np.from_dlpack(tn.from_dlpack(a)),
    }
    a = np.arange(3.0)
    is_alive = weakref.ref(a)
    x = {**SHARING, **ways}[share](a)
    del a
    assert is_alive() is not None
    assert x.tolist() == [0, 1, 2]
    del x
    assert is_alive() is None


@pytest.mark.parametrize("share", SHARING)
def test_read_only_memory_stays_read_only(share):
    a = np.arange(3.0)
    a.flags.writeable = False
    x = SHARING[share](a)
    assert not np.from_dlpack(x).flags.writeable
    with pytest.raises(ValueError, match="read-only"):
        x[0] = 1
    with pytest.raises(BufferError, match="read-only"):
        x.__dlpack__()


def test_a_broadcast_view_is_lent_read_only():
    a = np.from_dlpack(tn.broadcast_to(on_cpu([1, 2]), (3, 2)))
    assert (a.tolist(), a.strides, a.flags.writeable) == ([[1, 2]] * 3, (0, 8), False)


def test_mistakes():
    x = on_cpu([1, 2])
    assert x.__dlpack_device__() == (1, 0)
    with pytest.raises(ValueError, match="no streams"):
        x.__dlpack__(stream=1)
    with pytest.raises(BufferError, match="not supported"):
        x.__dlpack__(dl_device=(10, 0))
    with pytest.raises(BufferError, match="copy is False"):
        x.__dlpack__(dl_device=(2, 0), copy=False)
    with pytest.raises(IndexError):
        x[x * 5].__dlpack__()
    with pytest.raises(AttributeError, match="list"):
        tn.from_dlpack([1])
    with pytest.raises(BufferError, match="rank 33"):
        tn.from_dlpack(np.ones((1,) * 33))

    class Reusing(Unversioned):
        capsule = np.arange(2).__dlpack__()

        def __dlpack__(self):
            return self.capsule

    assert tn.from_dlpack(Reusing(x)).tolist() == [0, 1]
    with pytest.raises(BufferError, match="used before"):
        tn.from_dlpack(Reusing(x))
