"""The Python in the manual's pages on files, devices and memory."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import safetensors
import tenure as tn
from manual import DATA, ROOT, SOFTMAX, page_runner


@pytest.fixture
def run(device, tmp_path, monkeypatch, capsys):
    """Runs a page, which must print what its `text` blocks show."""
    monkeypatch.chdir(tmp_path)
    run_page = page_runner(device)

    def run(page):
        variables = run_page(page)
        shown = re.findall(r"```text\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
        assert capsys.readouterr().out == "".join(shown)
        return variables

    return run


def test_files(run):
    variables = run("docs/files.md")
    np.testing.assert_array_equal(variables["embedding"], DATA)
    assert sorted(variables["weights"]) == ["bias", "wte.weight"]
    with safetensors.safe_open("out.safetensors", "numpy") as saved:
        assert saved.metadata() == {"step": "7"}
        np.testing.assert_array_equal(saved.get_tensor("y"), DATA * 2)
    assert variables["first"] == DATA[0].tolist()


def test_saving(run):
    run("docs/saving.md")
    np.testing.assert_array_equal(np.load("x.npy"), DATA * 2)
    with np.load("stats.npz") as stats:
        np.testing.assert_allclose(stats["mean"], DATA.mean(axis=0, dtype=float), atol=1e-6)
        np.testing.assert_array_equal(stats["max"], DATA.max(axis=0))


def test_formats(run):
    assert run("docs/formats.md")["series"] == [0] * 24
    assert tn.load("run.zarr").info("ocean/t").chunks == (12, 45, 90)


def test_streaming(run):
    np.testing.assert_array_equal(run("docs/streaming.md")["rows"], DATA[1000:1010])
    np.testing.assert_allclose(np.load("scaled.npy"), (DATA - DATA.min(axis=0)) / np.ptp(DATA, axis=0), rtol=1e-5)


def test_devices(run, device):
    assert run("docs/devices.md")["y"].device == tn.Device(device)


def test_auto(run):
    grid = np.zeros((200, 200))
    for _ in range(10):
        grid[1:-1] = 0.5 * (grid[:-2] + grid[2:]) + 1
    np.testing.assert_array_equal(run("docs/auto.md")["grid"], grid)
    np.testing.assert_allclose(np.load("y.npy"), DATA.std(axis=0, dtype=float), rtol=1e-5)


def test_streams(run):
    variables = run("docs/runtime.md")
    np.testing.assert_array_equal(variables["batch"], DATA)
    np.testing.assert_allclose(variables["result"], SOFTMAX, rtol=1e-5)
    np.testing.assert_allclose(variables["total"], np.exp(DATA.astype(float)).sum(), rtol=1e-4)
    assert variables["seconds"] >= 0


def test_memory(run):
    assert run("docs/memory.md")["parked"].tolist() == [0, 1, 2, 3]


def test_counters(run):
    run("docs/counters.md")
    assert json.loads(Path("run.json").read_text())["traceEvents"]


def test_the_devices_own_page(run, device):
    if device not in ("vulkan:0", "pjrt:0"):
        pytest.skip("it has no page")
    run(f"docs/{tn.Device(device).kind}.md")
