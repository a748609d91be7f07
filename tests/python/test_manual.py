"""The Python in the README, the tutorial and the manual's pages on arrays."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tenure as tn
from manual import DATA, ROOT, SOFTMAX, page_runner


def blocks_in(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.fixture
def run(default_device, tmp_path, monkeypatch, capsys):
    """Runs a page, and checks that it prints its `text` blocks, in order. Other output depends on the machine."""
    monkeypatch.chdir(tmp_path)
    run_page = page_runner(default_device)

    def run(page, **variables):
        variables = run_page(page, **variables)
        rest = capsys.readouterr().out
        for shown in blocks_in(page, "text"):
            assert f"\n{shown}" in f"\n{rest}"
            rest = f"\n{rest}".partition(f"\n{shown}")[2]
        return variables

    return run


def test_readme(run):
    variables = run("README.md")
    np.testing.assert_array_equal(variables["indices"], np.argsort(-DATA)[:, :5])
    np.testing.assert_allclose(variables["values"], -np.sort(-SOFTMAX)[:, :5], rtol=1e-5)
    np.testing.assert_array_equal(variables["x"], DATA.clip(0))


def test_home_page(run):
    x = np.asarray(run("docs/index.md")["x"])
    np.testing.assert_allclose(np.load("p.npy"), np.exp(x) / np.exp(x).sum(axis=1, keepdims=True), rtol=1e-5)


def test_tutorial(run):
    found = run("docs/tutorial.md")
    samples = found["samples"]
    np.testing.assert_allclose(found["p"], np.exp(samples) / np.exp(samples).sum(axis=1, keepdims=True), rtol=1e-5)
    np.testing.assert_allclose(found["totals"], samples.sum(axis=1), atol=1e-4)

    (commands,) = blocks_in("docs/tutorial.md", "sh")
    folder = Path(ROOT, os.environ.get("TENURE_BIN", "build/bin/tenure")).parent
    environment = {**os.environ, "PATH": f"{folder}:{os.environ['PATH']}", "TENURE_DEVICE": "cpu"}
    assert "plate" in subprocess.check_output(["sh", "-ec", commands], env=environment, text=True)
    np.testing.assert_allclose(np.load("centred.npy"), samples - samples.mean(axis=0), atol=1e-5)


def test_the_tutorials_softmax_is_the_kernel_that_it_shows():
    (definition,) = [each for each in blocks_in("docs/tutorial.md", "python") if each.startswith("def softmax")]
    variables = {"tn": tn, "scores": tn.asarray(np.ones((2000, 500), np.float32), device="cpu")}
    exec(definition, variables)
    kernel = tn.explain(variables["p"]).partition("   from ")[0]
    assert kernel in (ROOT / "docs/tutorial.md").read_text()


def test_python(run):
    np.testing.assert_allclose(run("docs/python.md")["p"].sum(axis=1), np.ones(4096), rtol=1e-5)


def test_sharing(run):
    # NumPy has the one function of PyTorch that the page uses.
    variables = run("docs/sharing.md", torch=np, torch_tensor=DATA)
    assert np.shares_memory(variables["torch_tensor"], DATA)
    assert float(variables["total"]) == pytest.approx(100_000 * np.exp(2))


def test_libraries(run):
    pytest.importorskip("xarray")
    run("docs/libraries.md")


def test_numpy(run, tnp, default_device):
    variables = run("docs/numpy.md")
    assert variables["counts"].sum() == 50_000 and variables["axes"].device == default_device


def test_the_slow_script_falls_back_where_the_page_says(tmp_path):
    (script,) = blocks_in("docs/numpy.md", "py")
    (tmp_path / "job.py").write_text(script)
    command = [sys.executable, "-m", "tenure", "--device", "cpu", "--profile", tmp_path / "job.py"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    heading, *rows = map(str.split, result.stderr.splitlines())
    assert [row[heading.index("line") + 2] for row in rows if row[heading.index("fallbacks")] != "0"] == ["job.py:5"]
    assert result.stdout == "-0.0085\n"


def test_evaluation(run):
    variables = run("docs/evaluation.md")
    x = np.asarray(variables["x"])
    assert variables["largest"] == pytest.approx(np.cov(x.T).max() * (len(x) - 1), rel=1e-4)
    assert variables["seconds"] > 0
    assert sum(line.launches for line in variables["profile"].lines) > 0


def test_products(run):
    found = run("docs/products.md")
    x, codes, queries, documents, q, k, v = (
        np.asarray(found[name], dtype=float) for name in ("x", "codes", "queries", "documents", "q", "k", "v")
    )
    np.testing.assert_allclose(found["y"], np.maximum(x @ codes.T * 0.01 + 1, 0), atol=0.05)
    assert found["features"].shape == (8, 32, 32, 32)
    np.testing.assert_array_equal(found["best"], np.argmax(queries @ documents.T, axis=1))
    np.testing.assert_array_equal(found["positions"][:, 0], found["best"])
    last_weights = np.exp(k @ q[:, -1, :, None] / 8)
    np.testing.assert_allclose(found["attended"][:, -1], (last_weights * v).sum(1) / last_weights.sum(1), atol=2e-3)


def test_fft(run):
    assert run("docs/fft.md")["by_rows"].shape == (512, 511)


def test_linalg(run):
    orthogonal = np.asarray(run("docs/linalg.md")["nearest_orthogonal"])
    np.testing.assert_allclose(orthogonal @ orthogonal.mT, np.broadcast_to(np.eye(3), orthogonal.shape), atol=1e-5)


def test_proofs(run, device):
    if device.startswith("pjrt"):
        pytest.skip("XLA takes many seconds to compile the hashes")
    found = run("docs/proofs.md")
    assert found["permuted"].tolist() != tn.poseidon2(found["state"]).tolist()


def test_differences_from_numpy(run, tnp):
    run("docs/numpy-differences.md")


@pytest.mark.parametrize("page", ["operations", "random", "fields"])
def test_a_page_prints_what_it_shows(run, page):
    run(f"docs/{page}.md")
