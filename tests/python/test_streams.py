"""Streams and events."""

import queue
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tenure as tn


def test_a_block_makes_its_stream_current(device):
    outside = tn.Stream.current(device)
    with tn.Stream(device) as stream:
        assert stream.device == device
        assert tn.Stream.current(device) == stream != outside
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(tn.Stream.current, device).result() == outside
        with stream:
            assert tn.Stream.current(device) == stream
        assert tn.Stream.current(device) == stream
    assert tn.Stream.current(device) == outside
    assert (stream.native_handle is not None) == device.startswith("cuda")
    assert len({stream, outside, tn.Stream.current(device)}) == 2


def test_leaving_a_block_starts_its_results_unless_it_raised(device):
    x = tn.asarray([1, 2, 3], device=device)
    tn.reset_stats(device)
    with tn.Stream(device):
        started, filled = x * 2 + 1, tn.zeros(10**11, device=device)
    assert tn.stats(device)["launches"] == 1
    with pytest.raises(KeyError), tn.Stream(device):
        pending = x * 3
        raise KeyError
    assert [y.buffer_info().is_resident for y in (started, filled, pending)] == [True, False, False]
    assert (started.tolist(), pending.tolist()) == ([3, 5, 7], [3, 6, 9])


def test_children_fork_and_join(device):
    a = np.arange(2**18).reshape(4, -1)
    with tn.Stream(device):
        x = tn.asarray(a, device=device) + 1
        rows = []
        for row in x:
            with tn.Stream(device):
                rows.append(tn.cumulative_sum(row))
        total = tn.stack(rows)
    np.testing.assert_array_equal(np.asarray(total), np.cumsum(a + 1, axis=1))


def test_threads_pass_tensors_between_streams(device):
    streams = [tn.Stream(device) for _ in range(3)]
    a = np.arange(50_000)
    shelf = queue.SimpleQueue()
    for _ in range(8):
        shelf.put(tn.asarray(a, device=device))

    def work(turn):
        x = shelf.get()
        with streams[turn % 3]:
            x = x.to_memory_space(["device", "pinned_host", "host"][turn // 3 % 3], blocking=False) + 1
            x[0] -= 1
        shelf.put(x)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(200)))
    total = sum(np.asarray(shelf.get()) for _ in range(8))
    np.testing.assert_array_equal(total, 8 * a + 200 * (a > 0))


def test_events_are_waited_for_and_timed(device):
    x = tn.asarray(np.ones(2**20), device=device)
    with tn.Stream(device) as stream:
        start = tn.Event(device)
        y = tn.cumulative_sum(x)
        end = stream.record()
    follower = tn.Stream(device)
    follower.wait(end)
    follower.synchronize()
    assert end.is_done() and y.ready_event().is_done()
    assert end.seconds_since(start) > 0
    assert (end.device, repr(end)) == (device, f"<tenure.Event on {device}, done>")
    with pytest.raises(ValueError, match="a tensor's has none"):
        y.ready_event().seconds_since(start)


def test_an_event_carries_its_error_to_a_wait_and_a_callback(device):
    x = tn.arange(5, device=device)
    outcomes = queue.SimpleQueue()
    x[x].ready_event().add_callback(outcomes.put)
    assert outcomes.get(timeout=60) is None
    event = x[x + 1].ready_event()
    event.add_callback(outcomes.put)
    assert isinstance(outcomes.get(timeout=60), IndexError)
    with pytest.raises(IndexError):
        event.wait()


CALLBACKS = """
import sys
import tenure as tn

sys.unraisablehook = lambda raised: print("reported", raised.exc_type.__name__)
x = tn.ones(2**24, dtype=tn.int32, device=sys.argv[1])

def start_copy():
    return x.to_memory_space("host", blocking=False).ready_event()

def again(error):
    start_copy().add_callback(lambda error: print("second", int(tn.sum(x))))

start_copy().add_callback(lambda error: 1 / 0)
start_copy().add_callback(again)
"""


def test_callbacks_may_raise_and_use_tenure_and_run_before_exit(device, run_script):
    assert sorted(run_script(CALLBACKS, device).splitlines()) == ["reported ZeroDivisionError", f"second {2**24}"]


EXIT = """
import atexit, os, signal, sys, threading, time
import tenure as tn

x = tn.asarray(bytearray(2**24), device="cpu")

def add(callback):
    x.to_memory_space("host", blocking=False).ready_event().add_callback(callback)
"""


def test_a_daemon_that_adds_callbacks_does_not_hold_up_the_exit(run_script):
    script = """
def keep_adding():
    while True:
        add(lambda error: (started.set(), time.sleep(0.02)))

started = threading.Event()
threading.Thread(target=keep_adding, daemon=True).start()
started.wait()
print("ended")
"""
    assert run_script(EXIT + script) == "ended"


def test_ctrl_c_ends_an_exit_that_a_callback_holds_up(run_script):
    script = """
def block(error):
    if threading.current_thread() is not threading.main_thread():
        is_blocked.set()
        is_exiting.wait()
        while not time.sleep(0.2):
            os.kill(os.getpid(), signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
is_blocked, is_exiting = threading.Event(), threading.Event()
atexit.register(is_exiting.set)
while not is_blocked.wait(0.05):
    add(block)
print("kept")
"""
    parent = """
        import subprocess, sys
        child = subprocess.run([sys.executable, "-c", sys.argv[1]], capture_output=True, text=True, timeout=60)
        print(child.returncode, child.stdout)
    """
    assert run_script(parent, EXIT + script) == "-2 kept"


FORK = """
import os
import tenure as tn

x = tn.arange(1000, device="cpu")
with tn.Stream("cpu") as stream:
    parked = x.to_memory_space("host", blocking=False)
    stream.synchronize()
    if os.fork() == 0:
        print(int(tn.sum(parked.to_device("cpu", blocking=False))), flush=True)
        os._exit(0)
print(os.wait()[1])
"""


def test_a_forked_child_copies_in_the_background_too(run_script):
    assert run_script(FORK).split() == ["499500", "0"]


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: tn.Stream("tpu"), ValueError),
        (lambda: tn.Stream("cuda:99"), RuntimeError),
        (lambda: tn.Stream("cpu").wait(None), TypeError),
        (lambda: tn.Stream("cpu").__exit__(None, None, None), RuntimeError),
        (lambda: tn.Event("cpu").add_callback(3), TypeError),
        (lambda: tn.Event("cpu").seconds_since(3), TypeError),
        (lambda: tn.ones(1, device="cpu").to_device("cpu", stream=7), TypeError),
    ],
)
def test_mistakes(call, error):
    with pytest.raises(error):
        call()
