"""Memory that is shared stays shared: a write by either side reaches the other, and no third tensor."""

import ctypes

import numpy as np
import pytest
import tenure as tn


def borrowed(a):
    return tn.from_dlpack(a), a


def adopted(a):
    return tn.asarray(a, copy=False), a


def lent(a):
    x = tn.asarray(a, device="cpu")
    return x, np.from_dlpack(x)


def viewed(a):
    x = tn.asarray(a, device="cpu")
    return x, np.asarray(x, copy=False)


def borrowed_with_strides(a):
    room = np.zeros((a.shape[1] * 2, a.shape[0] + 1), a.dtype)
    view = room[::-2, 1:].T
    view[...] = a
    return borrowed(view)


WRITES = """
x += 1
x[0] = -1
x[...] = x[::-1]
x[1:] += x[:-1]
x.T[1, ::2] *= 3
x[x > 4] = 0
x[[2, 0, 2], [1, 1, 1]] = [7, 8, 9]
x[x[:, 0].argmax()][1:] = 5
x[:, :3] @= x[:, 1:]
x *= -1; x.sort(axis=0)
x.fill(2)
np.add(x, x, out=x)
""".strip().split("\n")


@pytest.mark.parametrize("share", [borrowed, adopted, lent, viewed, borrowed_with_strides])
def test_a_write_reaches_the_other_side(share):
    for write in WRITES:
        expected = np.arange(12.0).reshape(3, 4)
        x, a = share(expected.copy())
        earlier = [x.copy(), x * 1, x[:, None] + tn.zeros(4, device="cpu")]
        exec(write, {"x": x, "np": np})
        exec(write, {"x": expected, "np": np})
        assert a.tolist() == x.tolist() == expected.tolist(), write
        a[0, 0] = 99
        assert x[0, 0] == 99, write
        assert [value.ravel().tolist() for value in earlier] == [list(range(12))] * 3, write


class Capsule:
    def __init__(self, x):
        self.__dlpack__, self.__dlpack_device__ = x.__dlpack__, x.__dlpack_device__


@pytest.mark.usefixtures("native_device")
def test_on_every_device(device):
    x = tn.arange(6, device=device) * 1
    other = tn.from_dlpack(Capsule(x[::-1]), copy=False)
    x[:2] += 10
    other[0] = -1
    assert (x.tolist(), other.tolist()) == ([10, 11, 2, 3, 4, -1], [-1, 4, 3, 2, 11, 10])


@pytest.mark.parametrize("side", [4, 100])
@pytest.mark.parametrize("rearrange", [np.transpose, np.flip, np.asarray])
def test_two_tensors_on_the_same_memory_are_assigned_as_if_copied_first(side, rearrange):
    memory = np.arange(side * side, dtype=np.float64).reshape(side, side)
    expected = rearrange(memory)[::-1].copy()
    tn.from_dlpack(memory)[::-1] = tn.from_dlpack(rearrange(memory))
    np.testing.assert_array_equal(memory, expected)


def test_a_bad_index_writes_nothing():
    a = np.arange(3)
    x = tn.from_dlpack(a)
    with pytest.raises(IndexError):
        x[tn.asarray([0, 7], device="cpu")] = 5
    with pytest.raises(IndexError):
        x[:2] = x[tn.asarray([1, 7], device="cpu")]
    assert a.tolist() == [0, 1, 2]


@pytest.mark.parametrize("strides", [(0, 8), (8, 8), (16, 8)])
def test_memory_whose_elements_overlap_is_read_only(strides):
    x = tn.from_dlpack(np.lib.stride_tricks.as_strided(np.arange(9), (2, 3), strides))
    with pytest.raises(ValueError, match="read-only"):
        x += 1


def test_a_reshape_is_a_view_where_the_memorys_own_strides_allow():
    a = np.zeros((3, 3), order="F")
    x = tn.from_dlpack(a)
    x.T.reshape(-1)[::4] = 1
    x.reshape(-1)[1] = 5
    assert a.tolist() == np.eye(3).tolist()


def test_a_capsule_that_cannot_say_whether_it_is_read_only_is_not_written():
    class Unversioned:
        def __dlpack__(self):
            return a.__dlpack__()

        def __dlpack_device__(self):
            return a.__dlpack_device__()

    a = np.arange(3)
    with pytest.raises(ValueError, match="read-only"):
        tn.from_dlpack(Unversioned())[0] = 7
    for options in ({"frozen": True}, {"copy": True}):
        tn.from_dlpack(Unversioned(), **options)[0] = 7
    assert a.tolist() == [0, 1, 2]


def test_frozen_memory_stays_unchanged():
    a = np.arange(3)
    x = tn.from_dlpack(a, frozen=True)
    pending = x * 2
    x[0] = 7
    assert (x.tolist(), a.tolist(), pending.tolist()) == ([7, 1, 2], [0, 1, 2], [0, 2, 4])


def write_despite_the_flag(a, value):
    assert not a.flags.writeable
    ctypes.c_int64.from_address(a.ctypes.data).value = value


def test_a_borrower_that_ignores_the_read_only_flag_changes_no_other_tensor():
    y = tn.asarray([1, 2], device="cpu")
    earlier = [y.copy(), y + 0]
    a = np.from_dlpack(tn.broadcast_to(y, (3, 2)))
    later = [y.copy(), y + 0]
    write_despite_the_flag(a, 9)
    assert [x.tolist() for x in earlier + later] == [[1, 2]] * 4
    y[1] = 5
    assert a.tolist() == [y.tolist()] * 3 == [[9, 5]] * 3


@pytest.mark.parametrize("share", [lambda a: tn.asarray(a, device="cpu"), tn.from_dlpack])
def test_a_reversed_view_is_lent_packed_unless_no_copy_is_allowed(share):
    x = share(np.arange(6).reshape(2, 3))
    packed, shared = np.from_dlpack(tn.flip(x, axis=1)), np.from_dlpack(tn.flip(x, axis=1), copy=False)
    assert packed.tolist() == shared.tolist() == [[2, 1, 0], [5, 4, 3]]
    assert (packed.strides, shared.strides) == ((24, 8), (24, -8))
    assert not packed.flags.writeable
    assert np.shares_memory(np.asarray(x[::-1], copy=False), shared)
    assert np.from_dlpack(tn.from_dlpack(np.arange(3)[::-1])).strides == (8,)


def test_pytorch(run_script):
    pytest.importorskip("torch")
    script = """
        import tenure as tn, torch
        y = tn.arange(3, device="cpu") * 1
        tn.eval(y)
        earlier = y.copy()
        print(torch.tensor(tn.flip(y)).tolist())
        torch.from_dlpack(tn.broadcast_to(y, (2, 3)))[0, 0] = 7
        print(earlier.tolist())
    """
    assert run_script(script).split("\n") == ["[2, 1, 0]", "[0, 1, 2]"]
