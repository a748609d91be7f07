"""Tensors as Dask's chunks, locally and on a cluster of two worker processes.

Functions that run on a worker are local ones, which are pickled by value. So no worker imports this module.
"""

import os
import re
import signal
import time
import uuid
from pathlib import Path

import numpy as np
import pytest
import tenure as tn

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

import dask.array as da  # noqa: E402
from dask.base import tokenize  # noqa: E402
from dask.sizeof import sizeof  # noqa: E402
from tenure.dask import from_npy  # noqa: E402

# Only a failing test waits this long.
PATIENCE_SECONDS = 120
A = np.random.default_rng(0).normal(3, 2, (2048, 48)).astype(np.float32)
# What the oracle computes on.
EXACT = A.astype(np.float64)
CHUNKS = (256, 48)
PROGRAMS = {
    "standardize": lambda x: (x - x.mean(axis=0)) / x.std(axis=0),
    "matmul": lambda x: x.T @ x,
    "reduction": lambda x: np.sqrt(x * x + 1).sum(axis=0),
}


@pytest.fixture
def path(tmp_path):
    np.save(tmp_path / "x.npy", A)
    return tmp_path / "x.npy"


@pytest.fixture(scope="module")
def cluster():
    loopback = "127.0.0.1"
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host=loopback,
        # With no dashboard there is still a server for health checks.
        dashboard_address=f"{loopback}:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit="4GiB",
    ) as running:
        yield running


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as connected:
        connected.wait_for_workers(2, timeout=PATIENCE_SECONDS)
        yield connected


def result_of(future):
    return future.result(timeout=PATIENCE_SECONDS)


def run_on(client, worker, function, *arguments):
    return client.submit(function, *arguments, workers=[worker], pure=False)


def assert_equal(actual, expected, device):
    assert isinstance(actual, tn.Tensor)
    assert actual.device == device
    np.testing.assert_array_equal(np.asarray(actual), expected, strict=True)


def assert_close(actual, exact, device):
    """To the rounding of float32."""
    assert isinstance(actual, tn.Tensor)
    assert (actual.device, actual.dtype) == (device, tn.float32)
    np.testing.assert_allclose(np.asarray(actual, np.float64), exact, rtol=1e-5, atol=1e-5, strict=True)


# Opening a file


@pytest.mark.parametrize(
    ("a", "chunks"),
    [
        (A[:7, :5], (3, 2)),
        (np.asfortranarray(A[:7, :5]), (3, 2)),
        (A[:7, :5].astype(">i2"), {0: 4}),
        (np.array(2.5), "auto"),
        (np.zeros((0, 3), bool), "auto"),
        (np.zeros((4, 0), np.complex64), 2),
    ],
    ids=["C order", "Fortran order", "big-endian", "rank 0", "no rows", "no columns"],
)
def test_from_npy_reads_what_numpy_wrote(device, tmp_path, a, chunks):
    np.save(tmp_path / "a.npy", a)
    x = from_npy(tmp_path / "a.npy", chunks=chunks, device=device)
    expected = a.astype(a.dtype.name)
    assert (x.shape, x.dtype) == (expected.shape, expected.dtype)
    assert_equal(x.compute(), expected, device)


def test_a_chunk_reads_only_its_own_bytes(device, path):
    x = from_npy(path, chunks=CHUNKS, device=device)
    tn.reset_stats(device)
    assert_equal(x.blocks[3].compute(), A[768:1024], device)
    assert tn.stats(device)["file_read_bytes"] == A[768:1024].nbytes


@pytest.mark.parametrize(
    ("order", "limit", "expected"),
    [("C", 200, (2, 8, 10)), ("F", 200, (6, 8, 4)), ("C", 35, (1, 3, 10)), ("C", 1000, (6, 8, 10))],
)
def test_automatic_chunks_are_runs_of_the_file(tmp_path, order, limit, expected):
    np.save(tmp_path / "a.npy", np.zeros((6, 8, 10), np.uint8, order))
    for setting in ("array.chunk-size", "distributed.comm.shard"):
        with dask.config.set({setting: limit}):
            assert from_npy(tmp_path / "a.npy").chunksize == expected


def test_a_relative_path_is_resolved_at_the_call(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    x = from_npy(b"x.npy", device="cpu")
    monkeypatch.chdir(path.parent.parent)
    assert_equal(x.compute(), A, "cpu")


def test_names_follow_the_file_and_the_arguments(path):
    name = from_npy(path, device="cpu").name
    assert from_npy(path, device="cpu").name == name
    others = [from_npy(path, chunks=5, device="cpu").name, from_npy(path, device="cuda:99").name]
    os.utime(path, (0, 0))
    assert len({name, *others, from_npy(path, device="cpu").name}) == 4


def test_the_default_device_is_the_callers(path):
    assert from_npy(path).name == from_npy(path, device=tn.ones(1).device).name


def test_a_changed_file_is_an_error(path):
    os.utime(path, (0, 0))
    x = from_npy(path, device="cpu")
    np.save(path, -A)
    with pytest.raises(OSError, match="x.npy: it has changed"):
        x.compute()
    np.save(path, A.view(np.int32))
    os.utime(path, (0, 0))
    with pytest.raises(OSError, match="no longer holds the float32"):
        x.compute()
    path.unlink()
    with pytest.raises(FileNotFoundError):
        x.compute()


def test_bad_arguments_are_refused_at_the_call(path, tmp_path):
    np.savez(tmp_path / "a.npz", a=A)
    np.save(tmp_path / "text.npy", np.array(["a"]))
    with pytest.raises(ValueError, match="not a .npy"):
        from_npy(tmp_path / "a.npz")
    with pytest.raises(OSError, match="text.npy"):
        from_npy(tmp_path / "text.npy")
    with pytest.raises(FileNotFoundError):
        from_npy(tmp_path / "missing.npy")
    with pytest.raises(ValueError, match="abacus"):
        from_npy(path, device="abacus")
    os.truncate(path, 1000)
    with pytest.raises(OSError, match="truncated"):
        from_npy(path)


def test_tenure_imports_no_dask_and_a_graph_starts_no_device(path, run_script):
    script = """
        import sys, tenure as tn
        assert not {"dask", "distributed", "numpy"} & sys.modules.keys()
        sys.modules["cupy"] = None  # Dask would import it, and it loads the driver.
        from tenure.dask import from_npy
        x = from_npy("x.npy", device="cuda:99")
        graph = ((x - x.mean(axis=0)).T @ x).sum()
        maps = open("/proc/self/maps").read()
        print([name for name in ("LLVM", "libcuda", "libvulkan") if name in maps])
    """
    assert run_script(script) == "[]"


# Dask's protocols


def test_tokens_follow_the_value(device):
    x = tn.asarray(A[:4, :4], device=device)
    assert tokenize(x, ensure_deterministic=True) == tokenize(tn.contiguous(x.T).T) == tokenize(x * 1)
    zeros = tn.zeros(4, dtype=tn.int32, device=device)
    different = [x, x.T, x.reshape(16), zeros, zeros.astype(tn.float32), zeros.astype(tn.koalabear), zeros[:0]]
    assert len({tokenize(tensor) for tensor in different}) == len(different)
    before = tokenize(x)
    x[0, 0] = 0
    assert tokenize(x) != before


def test_the_size_counts_the_elements_and_outside_a_task_runs_nothing(device):
    y = tn.asarray(A, device=device) + 1
    assert A.nbytes < sizeof(y) < A.nbytes + 1000
    assert y.buffer_info().allocation_id is None
    y.delete()
    assert sizeof(y) < 1000


def test_a_tensor_is_an_operand_of_a_dask_array(device, path):
    x, row = from_npy(path, chunks=CHUNKS, device=device), tn.asarray(A[0], device=device)
    assert_close((row - x * row).compute(), EXACT[0] - EXACT * EXACT[0], device)


# A cluster


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_cluster_gives_numpys_answers(client, device, path, name):
    result = PROGRAMS[name](from_npy(path, chunks=CHUNKS, device=device))
    assert_close(result_of(client.compute(result)), PROGRAMS[name](EXACT), device)


def test_a_cluster_gives_numpys_answers_when_a_worker_is_killed(client, device, path, tmp_path):
    pids = client.run(os.getpid)
    stalled = distributed.Queue()

    def stall_once(chunk):
        """The first worker to reach its second chunk reports, and waits to be killed."""
        (tmp_path / f"{os.getpid()}-{uuid.uuid4()}").touch()
        if len(list(tmp_path.glob(f"{os.getpid()}-*"))) < 2:
            return chunk
        try:
            (tmp_path / "stalled").touch(exist_ok=False)
        except FileExistsError:
            return chunk
        stalled.put(os.getpid())
        time.sleep(PATIENCE_SECONDS)
        raise TimeoutError("the worker was not killed")

    chunks = from_npy(path, chunks=CHUNKS, device=device).persist()
    distributed.wait(chunks, timeout=PATIENCE_SECONDS)
    x = chunks.map_blocks(stall_once, meta=chunks._meta)
    futures = client.compute([program(x) for program in PROGRAMS.values()])

    pid = stalled.get(timeout=PATIENCE_SECONDS)
    (victim,) = (worker for worker in pids if pids[worker] == pid)
    held, was_done = client.has_what()[victim], [future.done() for future in futures]
    os.kill(pid, signal.SIGKILL)
    assert held and not any(was_done)
    for future, program in zip(futures, PROGRAMS.values(), strict=True):
        assert_close(result_of(future), program(EXACT), device)
    assert victim not in client.nthreads()


def test_workers_join_and_contract_tensors(client, device, path):
    def programs(xp, x):
        return xp.concatenate([x, x[:5]]), xp.tensordot(x, x, (0, 0)), xp.cumsum(x, axis=0)

    x = from_npy(path, chunks=(1024, 24), device=device)
    for future, expected in zip(client.compute(programs(da, x)), programs(np, EXACT), strict=True):
        assert_close(result_of(future), expected, device)


def test_a_task_fuses_and_has_run_when_it_ends(client, device, path):
    x = from_npy(path, chunks=CHUNKS, device=device).persist()
    distributed.wait(x, timeout=PATIENCE_SECONDS)
    client.run(tn.reset_stats, device)
    y = (np.tanh(x * 2 + 1) - x / 3).persist()
    distributed.wait(y, timeout=PATIENCE_SECONDS)
    assert sum(stats["launches"] for stats in client.run(tn.stats, device).values()) == x.npartitions
    assert_close(result_of(client.compute(y)), np.tanh(EXACT * 2 + 1) - EXACT / 3, device)


def test_a_result_lets_go_of_its_inputs(client, device):
    def live_bytes():
        return tn.stats(device)["live_bytes"]

    worker = min(client.nthreads())
    before = result_of(run_on(client, worker, live_bytes))
    total = run_on(client, worker, lambda: {"total": tn.asarray(np.ones(1 << 20), device=device).sum()})
    distributed.wait(total, timeout=PATIENCE_SECONDS)
    assert result_of(run_on(client, worker, live_bytes)) < before + (1 << 20)
    assert result_of(total)["total"].item() == 1 << 20


def test_tensors_cross_between_workers_without_extra_copies(client, device):
    count = 1 << 21
    size_bytes = 8 * count

    def start_measuring():
        import tracemalloc

        tn.reset_stats(device)
        tracemalloc.start()

    def measure():
        import tracemalloc

        _, host_peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return {**tn.stats(device), "host_copies": round(host_peak_bytes / size_bytes)}

    sender, receiver = client.nthreads()
    # Each name has another length, and so the headers end at every alignment.
    for length in range(8):
        x = client.submit(tn.arange, float(count), device=device, workers=[sender], key="x" * (length + 1) + device)
        distributed.wait(x, timeout=PATIENCE_SECONDS)
        client.run(start_measuring)
        assert result_of(run_on(client, receiver, len, x)) == count
        measured = client.run(measure)
        sent, received = measured[sender], measured[receiver]
        copies = 0 if device == "cpu" else 1
        assert (sent["host_copies"], sent["downloaded_bytes"], sent["launches"]) == (copies, size_bytes, 0)
        assert (received["host_copies"], received["uploaded_bytes"]) == (1, copies * size_bytes)
        assert received["launches"] == 0
    assert result_of(run_on(client, receiver, lambda x: x.sum().item(), x)) == count * (count - 1) / 2


@pytest.mark.parametrize("dtype", [tn.float32, tn.bfloat16, tn.koalabear], ids=str)
def test_a_worker_spills_a_tensor_and_another_fetches_it(client, device, dtype):
    def make():
        return (tn.arange(1 << 16, device=device) % 100).astype(dtype)

    def spill(key, dask_worker):
        """The size that the worker counted, and the size on disk."""
        before = dask_worker.data.spilled_total
        while key in dask_worker.data.fast:
            assert dask_worker.data.evict() >= 0
        return dask_worker.data.spilled_total - before

    holder, other = client.nthreads()
    x = run_on(client, holder, make)
    distributed.wait(x, timeout=PATIENCE_SECONDS)
    for size_bytes in client.run(spill, x.key, workers=[holder])[holder]:
        assert size_bytes == pytest.approx(dtype.itemsize << 16, abs=2000)
    restored = result_of(run_on(client, other, lambda x: x + 1, x))
    assert (restored.dtype, restored.device, restored.tolist()) == (dtype, device, (make() + 1).tolist())


def test_a_worker_without_the_device_fails_the_read(client, path):
    with pytest.raises(RuntimeError, match="cuda:99 is not available"):
        result_of(client.compute(from_npy(path, device="cuda:99").sum()))


def test_a_tensor_from_a_device_that_the_receiver_lacks_fails_the_task(client):
    def from_a_missing_device():
        class Foreign:
            """Pickles as a tensor does that is on cuda:99."""

            def __reduce_ex__(self, protocol):
                # What distributed's own call gives, with the other device's name.
                namespace = {"__name__": "distributed.protocol.pickle", "x": tn.arange(4, device="cpu")}
                restore, state = eval("x.__reduce_ex__(5)", namespace)
                return restore, tuple("cuda:99" if each == "cpu" else each for each in state)

        return Foreign()

    sender, receiver = client.scheduler_info()["workers"]
    sent = run_on(client, sender, from_a_missing_device)
    for use in (lambda x: x.sum(), lambda x: 2 * x, np.sqrt, tn.exp):
        with pytest.raises(RuntimeError, match="pickled on cuda:99, which this process cannot use"):
            result_of(run_on(client, receiver, use, sent))


@pytest.mark.long
def test_a_climatology_in_xarray(client, device, tmp_path, monkeypatch):
    xr = pytest.importorskip("xarray")
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    from climatology import labelled, made_up, summarise

    values = made_up(400, 4, 5)
    np.save(tmp_path / "t.npy", values)
    before = client.run(lambda: tn.stats()["fallbacks"])
    found = summarise(labelled(from_npy(tmp_path / "t.npy", chunks=(200, -1, -1), device=device))).compute()
    assert {variable.data.device for variable in found.values()} == {tn.Device(device)}
    assert client.run(lambda: tn.stats()["fallbacks"]) == before
    xr.testing.assert_allclose(found.as_numpy(), summarise(labelled(values.astype(float))), atol=1e-4)


def test_the_manuals_example(client, path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "dask.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    monkeypatch.chdir(path.parent)
    variables = {}
    exec(example, variables)
    assert isinstance(variables["correlation"], np.ndarray)
    np.testing.assert_allclose(variables["correlation"], np.corrcoef(EXACT.T), atol=1e-5)
