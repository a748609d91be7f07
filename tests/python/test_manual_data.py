"""The Python in the manual's pages on files, devices and memory."""

import json
from pathlib import Path

import numpy as np
import pytest
import safetensors
import tenure as tn
from manual import DATA, SOFTMAX, page_runner


@pytest.fixture
def run(device, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return page_runner(device)


def test_files(run):
    variables = run("docs/files.md")
    np.testing.assert_array_equal(variables["embedding"], DATA)
    assert sorted(variables["weights"]) == ["bias", "wte.weight"]
    with safetensors.safe_open("out.safetensors", "numpy") as saved:
        assert saved.metadata() == {"step": "7"}
        np.testing.assert_array_equal(saved.get_tensor("y"), DATA * 2)


def test_streaming(run):
    np.testing.assert_array_equal(run("docs/streaming.md")["rows"], DATA[1000:1010])
    np.testing.assert_allclose(np.load("scaled.npy"), (DATA - DATA.min(axis=0)) / np.ptp(DATA, axis=0), rtol=1e-5)


def test_runtime(run, device):
    previous = tn.asarray(DATA, device=device)
    variables = run("docs/runtime.md", previous=previous, pinned=previous.to_memory_space("pinned_host"))
    np.testing.assert_array_equal(variables["batch"], DATA)
    np.testing.assert_allclose(variables["result"], SOFTMAX, rtol=1e-5)
    np.testing.assert_allclose(np.load("y.npy"), DATA.std(axis=0, dtype=float), rtol=1e-5)
    assert "traceEvents" in json.loads(Path("run.json").read_text())
