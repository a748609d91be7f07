"""Each step of a loop over streamed tensors costs the same, however many came before it."""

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


# Weights of 4,096 columns are not a small result.
@pytest.mark.parametrize(("rows", "columns"), [(128, 1), (500, 1), (100, 300), (100, 4096)])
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
