"""Laziness never shows: in memory, in the cost of a loop, in errors, or in what other threads wait for."""

import inspect
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tenure as tn

MIB = 2**20


class Growth:
    """The counters of a with block. peak_bytes counts from what was in use before it."""

    def __init__(self, device):
        self.device = device

    def __enter__(self):
        tn.synchronize(self.device)
        tn.reset_stats(self.device)
        self.live_bytes = tn.stats(self.device)["live_bytes"]
        return self

    def __exit__(self, *error):
        vars(self).update(tn.stats(self.device), peak_bytes=tn.stats(self.device)["peak_bytes"] - self.live_bytes)


def noise(device, *shape):
    return tn.asarray(np.random.default_rng(0).random(shape, dtype=np.float32), device=device)


@pytest.mark.parametrize(
    "sample", [lambda u: u.mean(), lambda u: u[5, 5], lambda u: u[5] * 2], ids="mean item row".split()
)
@pytest.mark.parametrize("in_place", [False, True])
def test_a_log_of_small_results_does_not_keep_the_fields(device, sample, in_place):
    def simulate(u, steps):
        log = []
        for _ in range(steps):
            if in_place:
                u[1:-1] += 0.1 * (u[2:] + u[:-2] - 2 * u[1:-1])
            else:
                u = 0.999 * u + 0.001
            log.append(sample(u))
        return log

    start = noise(device, 256, 256)
    expected = simulate(np.array(start), 600)
    with Growth(device) as growth:
        log = simulate(start, 600)
    # All the fields take 150 MiB.
    assert growth.peak_bytes < 24 * MIB
    assert growth.plans < 20
    for step in (0, 300, 599):
        np.testing.assert_allclose(log[step], expected[step], rtol=1e-3)


@pytest.mark.parametrize("limit_mib", [None, 72])
def test_a_list_of_masks_does_not_keep_its_files(device, tmp_path, limit_mib):
    a = np.random.default_rng(0).random(MIB, dtype=np.float32)
    np.save(tmp_path / "a.npy", a)
    try:
        with Growth(device) as growth:
            if limit_mib:
                tn.set_memory_limit(growth.live_bytes + limit_mib * MIB, device)
            masks = [tn.load(tmp_path / "a.npy", device=device) > 0.5 for _ in range(60)]
    finally:
        tn.set_memory_limit(None, device)
    # The files take 240 MiB, and the masks 60.
    assert growth.peak_bytes < 100 * MIB
    np.testing.assert_array_equal(masks[31], a > 0.5)


def test_what_can_be_freed_is_freed_before_an_allocation_is_refused():
    with Growth("cpu") as growth:
        totals = [noise("cpu", MIB).sum() for _ in range(3)]
        try:
            tn.set_memory_limit(growth.live_bytes + 13 * MIB, "cpu")
            uploaded = noise("cpu", 2 * MIB)
            del uploaded
            totals += [noise("cpu", MIB).sum() for _ in range(3)]
            tn.eval(tn.ones(MIB, device="cpu") + 1)
        finally:
            tn.set_memory_limit(None, "cpu")
    assert len({float(total) for total in totals}) == 1


def test_large_results_that_cost_nothing_to_keep_stay_pending(device):
    x = noise(device, MIB)
    with Growth(device) as growth:
        scaled = [x * k for k in range(500)]
        table = x[:2000, None] * x[:20000]
        for _ in range(1000):
            x = x + 0
    assert growth.peak_bytes < 16 * MIB
    assert float(scaled[3][7]) == np.float32(3) * float(x[7])
    assert float(table[1, 2]) == np.float32(float(x[1])) * np.float32(float(x[2]))


@pytest.mark.parametrize("product", [lambda x, w: x @ w.T, lambda x, w: (x * w).sum(axis=1)], ids=["matmul", "sum"])
def test_no_cut_falls_between_a_product_and_its_sum(device, product):
    w, row = noise(device, 2048, 512), noise(device, 1, 512)
    lengths = range(340, 420) if device == "cpu" else range(362, 392, 4)
    for length in lengths:
        with Growth(device) as growth:
            x = row
            for _ in range(length):
                x = -x
            tn.eval(tn.max(product(x, w)))
        assert growth.peak_bytes < MIB, length


@pytest.mark.parametrize("name", ["sum", "mean", "std", "max", "prod"])
@pytest.mark.parametrize("axis", [None, (1, 2), (0, 2)])
def test_a_reduction_over_short_separate_lines_is_right_and_stores_no_terms(device, name, axis):
    table = noise(device, 1500, 5)
    tn.eval(table)

    def reduced(x):
        return getattr(1 + (x[:600, None, 2:] - x[None, 600:, :3]) / 1024, name)(axis=axis)

    with Growth(device) as growth:
        found = np.asarray(reduced(table))
    # A product of a million float32 factors gathers the rounding of each.
    np.testing.assert_allclose(
        found, reduced(np.asarray(table).astype(np.float64)), rtol=1e-2 if name == "prod" else 1e-4
    )
    assert growth.peak_bytes < MIB


@pytest.mark.parametrize("size", [1000, 20000])
def test_a_loop_settles_into_one_plan(device, size):
    def integrate(state, steps):
        # In place, since arguments that the caller still held would be stored by a plan of their own.
        for _ in range(steps):
            x, y = state
            state[:] = x + 0.01 * y, y + 0.01 * ((1 - x * x) * y - x)

    start = noise(device, size)
    state, expected = [start, start], [np.asarray(start)] * 2
    integrate(state, 200)
    with Growth(device) as growth:
        integrate(state, 1000)
    assert growth.plans == 0
    assert growth.launches < 150
    integrate(expected, 1200)
    np.testing.assert_allclose(state[0], expected[0], atol=1e-3)


@pytest.mark.parametrize("holds_previous", [False, True])
def test_a_loop_that_reads_at_each_step_computes_each_step_once(device, holds_previous):
    u = noise(device, 200, 200)
    for _ in range(6):
        previous, u = u if holds_previous else None, tn.sin(u) * 0.9
        float(abs(u if previous is None else u - previous).max())
    assert tn.explain(u) == tn.explain(noise(device, 1))
    # Reading one element of the next step is no reason to compute all of it.
    u = tn.sin(u) * 0.9
    with Growth(device) as growth:
        float(u[5, 5])
    assert growth.peak_bytes < u.nbytes


def test_a_log_of_changes_does_not_need_many_steps_at_once(native_device):
    u, log = noise(native_device, 2**20), []
    with Growth(native_device) as growth:
        for _ in range(40):
            new = tn.tanh(u) + 0.1
            log.append(abs(new - u).max())
            u = new
        tn.eval(*log)
    assert growth.peak_bytes <= 5 * u.nbytes


@pytest.mark.parametrize("tasks_per_pool", [1, 60])
def test_results_that_threads_leave_pending_do_not_keep_their_inputs(tasks_per_pool):
    def task(number):
        return tn.asarray(np.full(2**19, float(number)), device="cpu").mean()

    log = []
    with Growth("cpu") as growth:
        for first in range(0, 60, tasks_per_pool):
            with ThreadPoolExecutor(4) as pool:
                log += pool.map(task, range(first, first + tasks_per_pool))
    # All the inputs take 240 MiB.
    assert growth.peak_bytes <= 4 * 28 * MIB
    assert [float(mean) for mean in log] == list(range(60))


def test_threads_that_take_turns_at_a_loop_keep_it_bounded(device):
    state = [noise(device, 100), noise(device, 20000)]

    def step():
        state[:] = [x + 1 for x in state]

    with Growth(device) as growth:
        for _ in range(700):
            thread = threading.Thread(target=step)
            thread.start()
            thread.join()
    assert growth.launches >= 2
    assert all(700 <= float(x.min()) <= float(x.max()) <= 701 for x in state)


def test_equal_subexpressions_are_computed_once(device):
    x = noise(device, 30000)

    def launches(work):
        with Growth(device) as growth:
            work()
        return growth.launches

    def read_both():
        first, second = tn.sort(x * 2), tn.sort(x * 2)
        np.testing.assert_array_equal(first, second)

    once = launches(lambda: np.asarray(tn.sort(x * 2)))
    assert launches(read_both) <= once + 1
    assert launches(lambda: tn.eval(tn.sort(x * 2)[1:] - tn.sort(x * 2)[:-1])) <= once + 1


def test_equal_results_are_still_separate_arrays(device):
    x = noise(device, 30000)
    a, b = x * 2, x * 2
    a[0] = -1
    b[1] = -2
    assert (a[:2].tolist(), b[:2].tolist()) == ([-1, 2 * float(x[1])], [2 * float(x[0]), -2])


def test_an_abridged_print_computes_only_what_it_shows(device):
    line = tn.arange(3000, dtype=tn.int32, device=device)
    table = line[:, None] * line + 1
    with Growth(device) as growth:
        texts = [str(table) for _ in range(5)]
    assert growth.peak_bytes < MIB
    assert texts == [str(np.outer(np.arange(3000), np.arange(3000)) + 1)] * 5


def this_line():
    return inspect.currentframe().f_back.f_lineno


@pytest.mark.parametrize("size", [10, 20000])
@pytest.mark.parametrize("notice", [lambda other: tn.synchronize(), float, np.asarray], ids=["sync", "float", "array"])
def test_a_bad_index_in_an_assignment_is_raised_by_the_next_read(device, size, notice):
    x, other = tn.zeros(size, device=device), noise(device, 5)[2]
    good, bad = (tn.asarray(indices, device=device) for indices in ([1, 2], [1, size]))
    for step in range(30):
        x[good] = step
        x[bad if step == 3 else good] = 1
        line = this_line() - 1
    del x
    with pytest.raises(IndexError, match=rf"{size} is out of range .*\s+indexed at {re.escape(__file__)}:{line}\b"):
        notice(other)
    notice(other)


def test_a_bad_index_in_a_read_names_its_line_and_spoils_nothing_else(device):
    x = noise(device, 10)
    picked, line = x[tn.asarray([10], device=device)], this_line()
    tn.synchronize()
    assert float(x.sum()) > 0
    with pytest.raises(IndexError, match=rf"test_laziness.py:{line}\b"):
        picked.tolist()


def test_small_work_does_not_wait_for_another_threads_kernel(run_script):
    script = """
        import os, threading
        import numpy as np, tenure as tn
        x, y = (tn.asarray(np.ones(size), device="cpu") for size in (10, 100000))
        endless = tn.sum(tn.sin(tn.arange(2**40, device="cpu") * 0.5))
        tn.reset_stats()
        live_bytes = tn.stats("cpu")["live_bytes"]
        threading.Thread(target=tn.eval, args=[endless]).start()
        while tn.stats("cpu")["live_bytes"] == live_bytes:
            pass
        print(float((x + 1).sum()), float((y + 1).sum()), flush=True)
        os._exit(0)
    """
    assert run_script(script) == "20.0 200000.0"


def test_threads_that_need_one_result_compute_it_once(device):
    x = noise(device, 200000)
    with Growth(device) as alone:
        tn.eval(tn.sort(x))
    shared = tn.sort(x + 1)
    with Growth(device) as growth:
        threads = [threading.Thread(target=tn.eval, args=[shared]) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert growth.launches == alone.launches


@pytest.mark.parametrize("size", [10, 20000])
@pytest.mark.parametrize("statement", ["x[ix] = -1", "x[ix] += 1", "x[ix] = x[: len(ix)] * 2", "x[ix[1]] = 0"])
def test_an_assignment_with_a_bad_index_writes_nothing(device, size, statement):
    expected = np.arange(size, dtype=np.float32)
    x, good = tn.asarray(expected, device=device), np.arange(size // 2)[::-1]
    for step in range(12):
        exec(
            statement,
            {"x": x, "ix": tn.asarray(np.where(good == good[1], size, good) if step == 2 else good, device=device)},
        )
        if step != 2:
            exec(statement, {"x": expected, "ix": good})
    with pytest.raises(IndexError, match=f"{size} is out of range"):
        np.asarray(x)
    np.testing.assert_array_equal(x, expected)


def test_a_bad_index_in_another_threads_assignment_is_raised(device):
    x = tn.zeros(5, dtype=tn.float32, device=device)
    with ThreadPoolExecutor(1) as threads:
        threads.submit(x.__setitem__, tn.asarray([1, 5], device=device), 1).result()
    with pytest.raises(IndexError, match="5 is out of range"):
        np.asarray(x)
    assert x.tolist() == [0] * 5
