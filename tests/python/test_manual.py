"""The Python in the README, the tutorial and the manual's pages on arrays."""

import numpy as np
import pytest
import tenure as tn
from manual import DATA, SOFTMAX, examples_in, page_runner


@pytest.fixture
def run(device, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return page_runner(device)


def test_readme(run, default_device):
    variables = run("README.md")
    np.testing.assert_array_equal(variables["indices"], np.argsort(-DATA)[:, :5])
    np.testing.assert_allclose(variables["values"], -np.sort(-SOFTMAX)[:, :5], rtol=1e-5)
    np.testing.assert_array_equal(variables["x"], DATA.clip(0))


def test_python(run):
    # NumPy has the one function of PyTorch that the page uses.
    variables = run("docs/python.md", torch=np, torch_tensor=DATA)
    np.testing.assert_allclose(variables["p"].sum(axis=1), np.ones(4096), rtol=1e-5)
    assert np.shares_memory(variables["torch_tensor"], DATA)


def test_numpy(run, tnp, default_device):
    variables = run("docs/numpy.md")
    assert variables["counts"].sum() == 50_000 and variables["axes"].device == default_device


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


def test_fft(run, default_device, capsys):
    assert run("docs/fft.md")["by_rows"].shape == (512, 511)
    assert capsys.readouterr().out == "3000.0\n"


def test_linalg(run, default_device, capsys):
    orthogonal = np.asarray(run("docs/linalg.md")["nearest_orthogonal"])
    np.testing.assert_allclose(orthogonal @ orthogonal.mT, np.broadcast_to(np.eye(3), orthogonal.shape), atol=1e-5)
    assert capsys.readouterr().out.startswith("inv: Singular matrix at position 1 of the batch\n")


def test_operations(device):
    (example,) = examples_in("docs/operations.md")
    drawn = [eval(line.replace('"cuda"', repr(device)), {"tn": tn}) for line in example.splitlines()]
    assert {tensor.shape for tensor in drawn} == {(3, 4)}
    np.testing.assert_array_equal(drawn[-2], drawn[-1])
