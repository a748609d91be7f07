"""The README's install line and examples, in a minimal Debian that has only Python."""

import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

README = (Path(__file__).parents[2] / "README.md").read_text()
DATA = np.random.default_rng(0).standard_normal((64, 32), dtype=np.float32)
SOFTMAX = np.exp(DATA.astype(float)) / np.exp(DATA.astype(float)).sum(axis=1, keepdims=True)
# The second takes the wheel for the stable ABI.
PYTHONS = {"bookworm": "3.11", "trixie": "3.13"}


def example(language, start):
    (text,) = [each for each in re.findall(rf"```{language}\n(.*?)```", README, re.DOTALL) if each.startswith(start)]
    return text


@pytest.fixture(scope="module", params=PYTHONS)
def tree(build, run_in, request):
    """It is kept for the next run."""
    if os.geteuid() != 0 or shutil.which("debootstrap") is None:
        pytest.skip("this needs root, and debootstrap")
    path = build / "debian" / request.param
    if not path.exists():
        partial = path.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        run_in(build, "debootstrap", "--variant=minbase", "--include=python3-venv", request.param, partial)
        partial.rename(path)
    return path


@pytest.fixture(scope="module")
def home(tree):
    path = tree / "home/user"
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir()
    np.save(path / "logits.npy", DATA)
    safetensors.numpy.save_file({"wte.weight": DATA}, path / "model.safetensors")
    return path


@pytest.fixture(scope="module")
def shell(build, run_in, tree, home):
    """Runs a script in the tree, once the wheel is installed there, and gives its output."""

    def shell(script):
        variables = ["HOME=/home/user", "PATH=/home/user/venv/bin:/usr/bin", "TENURE_INTERPRET=0"]
        command = ["chroot", tree, "env", "--ignore-environment", "--chdir=/home/user", *variables, "sh", "-ec", script]
        return run_in(home, *command).stdout

    shutil.copytree(build / "dist", home / "build/wheel/dist")
    shell("python3 -m venv venv\n" + example("sh", "pip install"))
    return shell


def test_the_tree_has_no_compiler_llvm_or_blas(tree):
    names = {path.name for path in (tree / "usr").rglob("*") if not path.is_dir()}
    assert "python3" in names and names.isdisjoint({"cc", "gcc", "clang", "as", "ld"})
    assert [name for name in names if re.match("lib(LLVM|.*blas|lapack)", name)] == []


def test_the_commands(shell, home):
    assert "wte.weight" in shell(example("sh", "tenure"))
    np.testing.assert_allclose(np.load(home / "p.npy"), SOFTMAX, rtol=1e-5)
    assert "LLVM" in shell("tenure devices")


def test_python(shell, home):
    keep = "tn.save('out.npz', {'values': values, 'indices': indices, 'x': x, 'product': x @ x.T})"
    (home / "example.py").write_text(example("python", "import") + keep)
    assert "numpy" not in shell("python example.py; pip freeze")
    results = np.load(home / "out.npz")
    np.testing.assert_array_equal(results["indices"], np.argsort(-DATA)[:, :5])
    np.testing.assert_allclose(results["values"], -np.sort(-SOFTMAX)[:, :5], rtol=1e-5)
    np.testing.assert_array_equal(results["x"], DATA.clip(0))
    np.testing.assert_allclose(results["product"], DATA.clip(0) @ DATA.clip(0).T, rtol=1e-5)


def test_a_numpy_script(shell, run_in, tree, home):
    """It alone needs NumPy, so that goes into a folder of its own."""
    fitting = ["--python-version", PYTHONS[tree.name], "--only-binary=:all:", "--no-compile"]
    run_in(home, sys.executable, "-m", "pip", "install", *fitting, "--target", "packages", f"numpy=={np.__version__}")
    (home / "script.py").write_text("import numpy as np\nx = np.arange(5) * 2\nprint(x.device, x.sum())")
    assert shell("export PYTHONPATH=packages\n" + example("sh", "python -m tenure")) == "cpu 20\n"
