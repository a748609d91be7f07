"""Each step of a loop over streamed tensors costs the same, however many came before it."""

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
