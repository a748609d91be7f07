"""Threads, signals and forks."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tenure as tn

# Work that takes minutes on a CPU and no memory, for a wait that must be cut short.
ENDLESS = """
import signal, sys, threading
import tenure as tn

def endless():
    return tn.sum(tn.sin(tn.arange(2**40, device="cpu") * 0.5))

def wait_for_launch():
    while tn.stats("cpu")["peak_bytes"] == 0:
        pass
"""


def test_threads_share_tensors(device):
    a = np.arange(1000.0)
    shared = tn.sqrt(tn.asarray(a, device=device)) + 1
    with ThreadPoolExecutor(4) as pool:
        totals = list(pool.map(lambda k: float((shared * k).sum()), range(200)))
    np.testing.assert_allclose(totals, (np.sqrt(a) + 1).sum() * np.arange(200), rtol=1e-13)


def test_assignments_are_atomic(device):
    x = tn.zeros((4, 64), dtype=tn.int64, device=device)
    total = tn.zeros(64, dtype=tn.int64, device=device)

    def work(row):
        nonlocal total
        for step in range(1, 201):
            x[row] = step
            total += 1
            if step % 10 == 0:
                assert len(set(total.tolist())) == 1
                assert x[row].tolist() == [step] * 64

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert (x.tolist(), total.tolist()) == ([[200] * 64] * 4, [800] * 64)


@pytest.mark.parametrize("wait", ["float(endless())", "tn.eval(endless())", "tn.save('x.npy', endless())"])
def test_a_wait_lets_threads_run_and_answers_ctrl_c(run_script, tmp_path, wait):
    # The other thread can send the signal only if the wait has released the GIL.
    script = f"""
def interrupt():
    wait_for_launch()
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=interrupt).start()
try:
    {wait}
except KeyboardInterrupt:
    print("interrupted", int(tn.arange(5, device="cpu").sum()))
"""
    assert run_script(ENDLESS + script) == "interrupted 10"
    assert list(tmp_path.iterdir()) == []


def test_a_wait_for_a_gpu_answers_ctrl_c(run_script, cuda):
    script = """
        import signal, sys, threading
        import tenure as tn

        def interrupt():
            while tn.stats(sys.argv[1])["launches"] == 0:
                pass
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        count = 2**38  # Seconds of work, which the GPU finishes even after the wait has ended.
        total = tn.sum(tn.sin(tn.arange(count, device=sys.argv[1]) * 0.5))
        threading.Thread(target=interrupt).start()
        try:
            float(total)
        except KeyboardInterrupt:
            print("interrupted", abs(float(total)) < 10)
    """
    assert run_script(script, cuda) == "interrupted True"


def test_a_signal_handler_that_evaluates_gets_an_error(run_script):
    script = """
def interrupt():
    wait_for_launch()
    signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

signal.signal(signal.SIGUSR1, lambda *_: float(tn.arange(3, device="cpu").sum()))
threading.Thread(target=interrupt).start()
try:
    float(endless())
except RuntimeError:
    print("refused")
"""
    assert run_script(ENDLESS + script) == "refused"


@pytest.mark.parametrize("work", ["float(endless())", "while True: float(tn.arange(9, device='cpu').sum())"])
def test_exit_while_a_daemon_thread_works(run_script, work):
    script = f"""
def work():
    {work}

threading.Thread(target=work, daemon=True).start()
wait_for_launch()
print("done")
"""
    assert run_script(ENDLESS + script) == "done"


FORK = """
import os, signal, sys
import tenure as tn

def in_child(work):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        try:
            print(work(), flush=True)
        except RuntimeError as error:
            print("fork" if "fork" in str(error) else error, flush=True)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
"""


def test_a_child_forked_before_any_work_works(run_script, device):
    assert run_script(FORK + "in_child(lambda: int(tn.arange(5, device=sys.argv[1]).sum()))", device) == "10"


def test_a_child_forked_after_work_works_or_says_why_not(run_script, device):
    script = """
x = tn.arange(2**22, device=sys.argv[1]) % 2
tn.eval(x)
assert int(x.sum()) == 2**21
in_child(lambda: int(x.sum()))
in_child(lambda: int((x * 2).max()) * 2**20)
print(int(x.sum()))
"""
    *children, parent = run_script(FORK + script, device).split("\n")
    assert parent == str(2**21)
    assert children == [parent if device == "cpu" else "fork"] * 2


def test_a_fork_waits_for_threads_that_work(run_script):
    script = """
import threading
x = tn.arange(2**22, device="cpu") % 2

def work():
    while True:
        assert int(tn.sum(x * 2)) == 2**22
        x.to_device("cpu", memory_space="host", blocking=False)

for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
for _ in range(10):
    in_child(lambda: int(x.sum()))
os._exit(0)
"""
    assert run_script(FORK + script).split() == [str(2**21)] * 10


def test_a_pool_that_forks_while_it_pickles(run_script):
    script = """
        import multiprocessing, signal
        import tenure as tn

        def total(x):
            return int(x.sum())

        signal.alarm(60)
        tensors = [tn.arange(2**20, device="cpu") % 2 * scale for scale in range(24)]
        with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
            print(pool.map(total, tensors, chunksize=1) == [2**19 * scale for scale in range(24)])
    """
    assert run_script(script) == "True"


def test_tensors_travel_between_processes(run_script, tmp_path, device):
    script = """
        import multiprocessing, sys
        import tenure as tn

        with multiprocessing.get_context("spawn").Pool(1) as pool:
            result = pool.apply(tn.cumulative_sum, (tn.arange(4, device=sys.argv[1]),))
            pool.close()
            pool.join()
        print(result.tolist(), result.device)
    """
    assert run_script(script, device) == f"[0, 1, 3, 6] {device}"


def test_daemon_threads_may_be_compiling_at_the_exit(run_script, device, tmp_path):
    script = """
        import random, sys, threading
        import tenure as tn

        def work(seed):
            generator = random.Random(seed)
            while True:
                x = tn.arange(5000, dtype=tn.float32, device=sys.argv[1])
                for function in generator.choices([tn.sin, tn.exp, tn.tanh, tn.sqrt, tn.atan], k=4):
                    x = function(x)
                float(tn.sum(x))
                has_worked.set()

        has_worked = threading.Event()
        for seed in range(3):
            threading.Thread(target=work, args=(seed,), daemon=True).start()
        has_worked.wait()
        print("ended")
    """
    for run in range(3):
        assert run_script(script, device, TENURE_CACHE_DIR=str(tmp_path / str(run))) == "ended"
