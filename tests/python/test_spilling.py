"""Under a memory limit, a GPU's tensors move to the host and come back."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tenure as tn
import tenure.lang as tl
from limits import MIB, room_for

ARRAYS = [np.arange(MIB // 4, dtype=np.int32) * (number + 1) for number in range(8)]


@pytest.fixture
def gpu(device):
    """Each device with memory of its own. It starts with nothing there that could be moved out."""
    if device == "cpu":
        pytest.skip("the host has nowhere to spill to")
    tn.set_memory_limit(0, device)
    tn.set_memory_limit(None, device)
    return device


def resident(tensors):
    return [number for number, x in enumerate(tensors) if x.buffer_info().is_resident]


def test_the_least_recently_used_move_out_and_come_back(gpu):
    with room_for(3 * MIB + MIB // 2, gpu):
        tensors = [tn.asarray(a, device=gpu) for a in ARRAYS[:3]]
        assert int(tn.max(tensors[0])) == ARRAYS[0].max()
        tensors.append(tn.asarray(ARRAYS[3], device=gpu))
        assert (resident(tensors), tn.stats(gpu)["evictions"]) == ([0, 2, 3], 1)
        assert (tensors[1].device, tensors[1].memory_space) == (tn.Device(gpu), "device")
        # Reading needs no device.
        np.testing.assert_array_equal(tensors[1], ARRAYS[1])
        assert resident(tensors) == [0, 2, 3]
        assert int(tn.max(tensors[1])) == ARRAYS[1].max()
        assert (resident(tensors), tn.stats(gpu)["evictions"]) == ([0, 1, 3], 2)


def test_nothing_moves_without_a_limit_and_a_new_limit_acts_at_once(gpu):
    before = tn.stats(gpu)
    tensors = [tn.asarray(a, device=gpu) for a in ARRAYS]
    assert tn.stats(gpu)["evictions"] == before["evictions"]
    with room_for(-6 * MIB, gpu):
        assert (resident(tensors), tn.stats(gpu)["live_bytes"]) == ([6, 7], before["live_bytes"] + 2 * MIB)


def test_one_expression_over_more_than_fits(gpu):
    with room_for(3 * MIB + MIB // 2, gpu):
        tensors = [tn.asarray(a, device=gpu) for a in ARRAYS]
        np.testing.assert_array_equal(sum(x * 3 for x in tensors), sum(a * 3 for a in ARRAYS))
        assert int(sum(tn.sum(x) for x in tensors)) == sum(a.sum() for a in ARRAYS)
        doubled = [x + x for x in tensors]
        tn.eval(*doubled)
        np.testing.assert_array_equal(doubled, np.multiply(ARRAYS, 2))


@tn.kernel
def add_to(x, y: tl.Output):
    y[tl.global_id()] += x[tl.global_id()]


def test_pending_kernels_of_your_own_over_more_than_fits(gpu, native_device):
    with room_for(5 * MIB + MIB // 2, gpu):
        tensors = [tn.asarray(a, device=gpu) for a in ARRAYS + ARRAYS[:4]]
        total = sum(add_to(x, x, groups=x.size // 128, items=128) for x in tensors)
        np.testing.assert_array_equal(total, 2 * sum(ARRAYS + ARRAYS[:4]))


def test_a_spilled_tensor_is_assigned_to_and_saved(gpu, tmp_path):
    with room_for(2 * MIB + MIB // 2, gpu):
        tensors = [tn.asarray(a, device=gpu) for a in ARRAYS[:4]]
        snapshot = tn.asarray(tensors[0], copy=True)
        tensors[0][:2] = -1
        tn.save(tmp_path / "all.npz", {"old": snapshot, "new": tensors[0], "strided": tensors[1][::3]})
    with np.load(tmp_path / "all.npz") as found:
        np.testing.assert_array_equal(found["old"], ARRAYS[0])
        np.testing.assert_array_equal(found["new"], [-1, -1, *ARRAYS[0][2:]])
        np.testing.assert_array_equal(found["strided"], ARRAYS[1][::3])


def test_what_one_operation_needs_must_fit(gpu):
    with room_for(2 * MIB + MIB // 2, gpu):
        a, b = (tn.asarray(a, device=gpu) for a in ARRAYS[:2])
        with pytest.raises(MemoryError, match="allowed by the memory limit"):
            tn.eval(a + b)
        assert int(tn.sum(a + b)) == np.sum(ARRAYS[0] + ARRAYS[1])


def test_memory_that_is_lent_stays(gpu, native_device):
    with room_for(2 * MIB + MIB // 2, gpu):
        tensors = [tn.asarray(a, device=gpu) for a in ARRAYS[:3]]
        loan = tensors[0].__dlpack__()
        tensors += [tn.asarray(a, device=gpu) for a in ARRAYS[3:]]
        assert resident(tensors) == [0, 7]
        del loan
        tensors.append(tn.asarray(ARRAYS[0], device=gpu))
        assert resident(tensors) == [7, 8]


def test_streaming_makes_room_for_itself(gpu, tmp_path):
    np.save(tmp_path / "all.npy", ARRAYS)
    with room_for(2 * MIB, gpu):
        tensors = [tn.asarray(a, device=gpu) for a in ARRAYS[:2]]
        rows = tn.load(tmp_path / "all.npy", device=gpu, mode="stream")
        assert tn.sum(rows - tensors[0], axis=1).tolist() == np.sum(ARRAYS - ARRAYS[0], axis=1).tolist()
        assert resident(tensors) == [0]


def test_threads_spill_each_others_tensors(gpu):
    results = {}

    def work(number):
        own = [tn.asarray(a[: MIB // 16], device=gpu) for a in ARRAYS]
        for _ in range(3):
            own = [x + number for x in own]
            tn.eval(*own)
        results[number] = [int(x[-1]) for x in own]

    with room_for(3 * MIB, gpu):
        threads = [threading.Thread(target=work, args=(number,)) for number in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert tn.stats(gpu)["evictions"] > 0
    assert results == {number: [a[MIB // 16 - 1] + 3 * number for a in ARRAYS] for number in range(4)}


def test_threads_take_turns_at_memory_that_holds_the_work_of_only_one(gpu, tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, ARRAYS[1])
    on_host = tn.asarray(ARRAYS[1], device="cpu")
    makers = [
        lambda: tn.asarray(ARRAYS[1], device=gpu),
        lambda: tn.load(path, device=gpu),
        lambda: on_host.to_device(gpu),
        lambda: on_host.to_device(gpu, blocking=False),
    ]

    def work(make):
        return [(int(tn.max(make() + step)), np.asarray(make())[-1]) for step in range(40)]

    with room_for(MIB + MIB // 2, gpu), ThreadPoolExecutor(len(makers)) as pool:
        results = list(pool.map(work, makers))
    assert results == [[(ARRAYS[1][-1] + step, ARRAYS[1][-1]) for step in range(40)]] * len(makers)
