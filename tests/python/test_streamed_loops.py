"""Each step of a loop over streamed tensors costs the same, however many came before it."""

import random
from itertools import accumulate
from pathlib import Path

import numpy as np
import pytest
import tenure as tn


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    array = np.random.default_rng(0).random((4096, 96), dtype=np.float32)
    np.save(tmp_path / "x.npy", array)
    return array, tmp_path / "x.npy"


def test_gradient_descent_over_batches_keeps_a_short_graph(device, data):
    def descend(x, w, steps):
        for step in steps:
            batch = x[32 * step : 32 * (step + 1)]
            w = w - 1e-4 * (batch.T @ (batch @ w))
        return w

    array, path = data
    x = tn.load(path, mode="stream", device=device)
    w = descend(x, tn.ones(96, dtype=tn.float32, device=device), range(100))
    # Only the last few batches are left to read.
    before = tn.stats(device)["file_read_bytes"]
    np.testing.assert_allclose(w, descend(array, np.ones(96), range(100)), rtol=1e-3)
    assert tn.stats(device)["file_read_bytes"] - before <= 16 * array[:32].nbytes


def descend_step(x, w, first, rows):
    batch = x[first : first + rows]
    errors = batch @ w
    return w - 1e-5 * (batch.T @ errors), (errors * errors).mean()


# Weights of 2,800 columns are not a small result.
@pytest.mark.parametrize(("rows", "columns"), [(128, 1), (500, 1), (100, 300), (20, 2800)])
def test_a_loop_over_batches_reads_each_only_a_few_times(device, data, rows, columns):
    array, path = data
    x = tn.load(path, mode="stream", device=device)
    w, expected = tn.ones((96, columns), dtype=tn.float32, device=device), np.ones((96, columns))
    losses, expected_losses = [], []
    before = tn.stats(device)["file_read_bytes"]
    for step in range(32):
        first = step * rows % (len(array) - rows)
        w, loss = descend_step(x, w, first, rows)
        expected, expected_loss = descend_step(array, expected, first, rows)
        losses.append(loss)
        expected_losses.append(expected_loss)
    assert "a checkpoint" not in tn.explain(w)
    np.testing.assert_allclose(w, expected, rtol=1e-3, atol=1e-4)
    np.testing.assert_allclose([float(loss) for loss in losses], expected_losses, rtol=1e-3)
    assert tn.stats(device)["file_read_bytes"] - before <= 2.5 * 32 * array[:rows].nbytes


def test_a_running_total_reads_each_batch_once(device, data):
    array, path = data
    x = tn.load(path, mode="stream", device=device)
    before = tn.stats(device)["file_read_bytes"]
    total = sum(x[first : first + 32].sum(axis=0) for first in range(0, 4096, 32))
    np.testing.assert_allclose(total, array.sum(axis=0, dtype=np.float64), rtol=1e-5)
    assert tn.stats(device)["file_read_bytes"] - before == array.nbytes


def test_a_running_total_of_large_products_keeps_a_short_graph(device, data):
    array, path = data
    rows = array.reshape(-1, 768)
    x = tn.load(path, mode="stream", device=device).reshape(rows.shape)
    total = sum(x[first : first + 8].T @ x[first : first + 8] for first in range(0, 256, 8))
    before = tn.stats(device)["file_read_bytes"]
    np.testing.assert_allclose(total, rows[:256].T.astype(np.float64) @ rows[:256], rtol=1e-4)
    assert tn.stats(device)["file_read_bytes"] - before <= 16 * rows[:8].nbytes


@pytest.mark.parametrize("evaluates_weights", [False, True])
def test_a_log_does_not_keep_each_steps_weights(data, evaluates_weights):
    array, path = data
    x = tn.load(path, mode="stream", device="cpu")
    w, expected = tn.ones((96, 2048), dtype=tn.float32, device="cpu"), np.ones((96, 2048))
    log, expected_log = [], []
    before = tn.stats("cpu")["live_bytes"]
    for first in range(0, 4000, 25):
        w, expected = descend_step(x, w, first, 25)[0], descend_step(array, expected, first, 25)[0]
        if evaluates_weights:
            tn.eval(w)
        log.append((x[-8:] @ w).mean())
        expected_log.append((array[-8:] @ expected).mean())
        assert tn.stats("cpu")["live_bytes"] - before < 32 << 20
    np.testing.assert_allclose([float(entry) for entry in log], expected_log, rtol=1e-3)


def test_weights_that_are_updated_in_memory_need_no_new_kernel_at_each_step(device, data):
    x = tn.load(data[1], mode="stream", device=device)
    w = tn.ones(96, dtype=tn.float32, device=device)
    for step in range(40):
        if step == 10:
            before = tn.stats(device)["plans"]
        batch = x[32 * step : 32 * (step + 1)]
        gradient = batch.T @ (batch @ w)
        tn.eval(gradient)
        w = w - 1e-4 * gradient
    assert tn.stats(device)["plans"] == before


@pytest.fixture
def limit():
    """Leaves this many MiB free on cpu."""
    yield lambda mebibytes: tn.set_memory_limit(tn.stats("cpu")["live_bytes"] + (mebibytes << 20), device="cpu")
    tn.set_memory_limit(None, device="cpu")


def test_a_running_top_k_reads_each_batch_once(device, data):
    array, path = data
    x = tn.load(path, mode="stream", device=device)
    best = tn.zeros(20, dtype=tn.float32, device=device)
    before = tn.stats(device)["file_read_bytes"]
    for first in range(0, 4096, 128):
        best = tn.topk(tn.concat([best, x[first : first + 128].max(axis=1) + x[first : first + 128, 0]]), 20)[0]
    np.testing.assert_array_equal(best, np.sort(array.max(axis=1) + array[:, 0])[:-21:-1])
    assert tn.stats(device)["file_read_bytes"] - before <= 1.5 * array.nbytes


def test_a_deep_network_on_each_batch_still_streams(data, tmp_path):
    array, path = data
    weights = np.random.default_rng(1).standard_normal((96, 96), dtype=np.float32) / 20

    def network(xp, h, w):
        for _ in range(12):
            h = h + xp.tanh((h - h.mean(axis=1, keepdims=True)) @ w)
        return h

    x, w = tn.load(path, mode="stream", device="cpu"), tn.asarray(weights, device="cpu")
    before = tn.stats("cpu")["file_read_bytes"]
    outputs = [network(tn, x[first : first + 512], w) for first in range(0, 4096, 512)]
    assert tn.stats("cpu")["file_read_bytes"] == before
    tn.save(tmp_path / "y.npy", tn.concat(outputs))
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), network(np, array.astype(np.float64), weights), atol=1e-3)


def test_a_running_total_needs_room_for_only_a_few_terms(data, limit):
    array, path = data
    rows = array.reshape(-1, 256)
    x = tn.load(path, mode="stream", device="cpu").reshape(rows.shape)
    limit(4)
    total = sum(x[first : first + 16].T @ x[first : first + 16] for first in range(0, len(rows), 16))
    np.testing.assert_allclose(total, rows.T.astype(np.float64) @ rows, rtol=1e-4)


def test_results_that_are_held_and_never_read_do_not_stop_a_loop(data, limit):
    array, path = data
    x = tn.load(path, mode="stream", device="cpu")
    w, expected = tn.ones(96, dtype=tn.float32, device="cpu"), np.ones(96)
    limit(2)
    held = []
    for first in range(0, 2000, 50):
        w, expected = descend_step(x, w, first, 50)[0], descend_step(array, expected, first, 50)[0]
        held.append(tn.sort((x * w).reshape(-1))[-5:].mean())
    np.testing.assert_allclose(w, expected, rtol=1e-3)
    with pytest.raises(MemoryError, match="sort cannot be streamed"):
        float(held[3])


def test_states_that_are_all_held_leave_room_to_compute(data, limit):
    array, path = data
    rows = array.reshape(-1, 768)
    x = tn.load(path, mode="stream", device="cpu").reshape(rows.shape)
    limit(40)
    totals = list(accumulate(x[first : first + 8].T @ x[first : first + 8] for first in range(0, 192, 8)))
    for count in (3, 24):
        np.testing.assert_allclose(totals[count - 1], rows[: 8 * count].T @ rows[: 8 * count], rtol=1e-4)


def test_a_small_state_that_is_read_at_each_step_is_not_computed_again(device, data):
    array, path = data
    x = tn.load(path, mode="stream", device=device)
    average, expected = tn.zeros((32, 96), dtype=tn.float32, device=device), np.zeros((32, 96), np.float32)
    before = tn.stats(device)["file_read_bytes"]
    for first in range(0, 32 * 40, 32):
        average, expected = 0.5 * average + x[first : first + 32], 0.5 * expected + array[first : first + 32]
        assert float(average.max()) == expected.max()
    assert tn.stats(device)["file_read_bytes"] - before <= 42 * array[:32].nbytes


def smooth(xp, u):
    u[1:-1] = 0.5 * (u[2:] + u[:-2])
    return u


STEPS = {
    "stencil": smooth,
    "roll": lambda xp, u: 0.5 * (xp.roll(u, 1, axis=0) + xp.roll(u, -1, axis=1)),
    "shift within rows": lambda xp, u: 0.5 * (xp.roll(u, 1, axis=1) + u),
    "shrink": lambda xp, u: 0.5 * (u[2:] + u[:-2]),
}


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_a_loop_of_shifted_slices_goes_on_from_a_checkpoint(device, data, step):
    array, path = data
    u, expected = tn.load(path, mode="stream", device=device) * 1, array.copy()
    for _ in range(20):
        u, expected = step(tn, u), step(np, expected)
    plan = tn.explain(u)
    assert "a checkpoint" in plan
    assert "x.npy" not in plan
    assert [entry.name for entry in path.parent.iterdir()] == ["x.npy"]
    np.testing.assert_array_equal(u, expected)


@pytest.mark.parametrize("entry", [lambda u: u.mean(), lambda u: u[5, 5]], ids=["mean", "element"])
def test_a_log_does_not_keep_each_checkpoint(data, entry):
    array, path = data
    u, expected = tn.load(path, mode="stream", device="cpu") * 1, array.astype(np.float64)
    log, expected_log = [], []
    before = len(list(Path("/proc/self/fd").iterdir()))
    for _ in range(120):
        u, expected = smooth(tn, u), smooth(np, expected)
        log.append(entry(u))
        expected_log.append(entry(expected))
    assert len(list(Path("/proc/self/fd").iterdir())) - before <= 5
    np.testing.assert_allclose([float(value) for value in log], expected_log, rtol=1e-5)


@pytest.mark.parametrize(
    "read", [None, lambda m: m, lambda m: m[0], lambda m: m[:2]], ids=["none", "all", "one", "two"]
)
def test_a_state_that_each_pass_would_compute_again_goes_on_from_a_checkpoint(data, read):
    array, path = data
    u, expected = tn.load(path, mode="stream", device="cpu"), array.astype(np.float64)
    for _ in range(60):
        mean = u.mean(axis=0)
        if read:
            np.testing.assert_allclose(read(mean), read(expected.mean(axis=0)), rtol=1e-4)
        u, expected = u - 0.01 * mean, expected - 0.01 * expected.mean(axis=0)
    assert "x.npy" not in tn.explain(u)
    np.testing.assert_allclose(u, expected, atol=1e-5)


def test_prepared_data_that_a_loop_only_reads_is_not_written_to_a_checkpoint(data):
    array, path = data
    z, expected = tn.tanh(tn.exp(tn.load(path, mode="stream", device="cpu"))), np.tanh(np.exp(array))
    for step in range(30):
        distances = abs(z - step)
        assert float(distances.max()) == pytest.approx(abs(expected - step).max())
        assert "a checkpoint" not in tn.explain(distances)


def test_large_weights_stay_in_memory_when_the_loss_is_read_at_each_step(data):
    x = tn.load(data[1], mode="stream", device="cpu")
    w = tn.ones((96, 2800), dtype=tn.float32, device="cpu")
    before = tn.stats("cpu")["live_bytes"]
    for first in range(0, 1000, 20):
        w, loss = descend_step(x, w, first, 20)
        float(loss)
        assert tn.stats("cpu")["live_bytes"] - before <= 6 * w.nbytes
    assert "a checkpoint" not in tn.explain(w)


def test_a_loop_goes_on_without_a_folder_for_checkpoints(data, monkeypatch):
    array, path = data
    monkeypatch.setenv("TMPDIR", str(path.parent / "missing"))
    u, expected = tn.load(path, mode="stream", device="cpu") * 1, array.copy()
    for _ in range(20):
        u, expected = smooth(tn, u), smooth(np, expected)
    assert "x.npy" in tn.explain(u)
    np.testing.assert_array_equal(u, expected)


@pytest.mark.parametrize("axis", [0, 1])
def test_an_element_of_a_streamed_sum_is_found_in_the_whole(native_device, data, axis):
    total = tn.load(data[1], mode="stream", device=native_device).sum(axis=axis)
    elements = [float(total[position]) for position in range(3, 20)]
    assert total.tolist()[3:20] == elements


def random_loop(xp, x, seed):
    """Mixes the kinds of state that loops have: weights, a batch's rows, a field, a running top and a log."""
    choices = random.Random(seed)
    rows, columns = choices.choice([1, 8, 96, 700]), choices.choice([1, 96, 1400])
    w, h, u, top = (
        xp.full((96, columns), 0.01, dtype=x.dtype, device=x.device),
        x[:rows] * 0,
        x[:2048] * 1,
        x[0, :7] * 0,
    )
    log = []
    kinds = choices.sample(range(7), 3)
    for step in range(14):
        first = choices.randrange(len(x) - rows)
        batch = x[first : first + rows]
        for kind in kinds:
            if kind == 0:
                errors = batch @ w
                w = w - 1e-3 / rows * (batch.T @ errors)
                log.append((errors * errors).mean())
            elif kind == 1:
                h = xp.tanh(0.5 * h + batch - h.mean(axis=1, keepdims=True))
            elif kind == 2:
                u = u - 0.1 * u.mean(axis=0)
            elif kind == 3:
                log.append(smooth(xp, u)[3, 3])
            elif kind == 4:
                top = xp.sort(xp.concat([top, batch.sum(axis=1)]))[-7:]
            elif kind == 5:
                log.append((batch @ w).max())
                h[0] = batch[-1]
            elif step % 3 == 0:
                log.append(float(w.sum() + u[5].sum() + h[0, 0]))
    return [w, h, u, top, [float(entry) for entry in log]]


@pytest.mark.parametrize("seed", range(12))
def test_a_random_loop_gives_numpys_results(tmp_path, monkeypatch, seed):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    array = np.random.default_rng(seed).random((4096, 96))
    np.save(tmp_path / "x.npy", array)
    results = random_loop(tn, tn.load(tmp_path / "x.npy", mode="stream", device="cpu"), seed)
    for result, expected in zip(results, random_loop(np, array, seed), strict=True):
        np.testing.assert_allclose(result, expected, rtol=1e-9, atol=1e-12)
