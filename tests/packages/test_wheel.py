"""A wheel of the checkout, in a new environment that has nothing else."""

import json
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
LOGITS = np.random.default_rng(0).standard_normal((50, 300), dtype=np.float32)


@pytest.fixture(scope="module")
def wheel(run, folder):
    # The optimiser would take half of the time, and `make test` has built the same code with it.
    unoptimised = "--config-settings=cmake.define.CMAKE_CXX_FLAGS_RELEASE=-DNDEBUG"
    run(sys.executable, "-m", "pip", "wheel", unoptimised, "--no-deps", "--wheel-dir", "wheels", ROOT)
    (path,) = (folder / "wheels").iterdir()
    return path


@pytest.fixture(scope="module")
def installed(run, folder, wheel):
    """Runs a program of the environment. Its PATH has no compiler, nor anything else of the system."""
    run(sys.executable, "-m", "venv", "environment")
    programs = folder / "environment/bin"
    run(programs / "pip", "install", "--no-index", wheel)
    np.save(folder / "logits.npy", LOGITS)
    return lambda name, *arguments: run(programs / name, *arguments, PATH=str(programs))


def assert_is_softmax(path):
    e = np.exp(LOGITS.astype(float))
    np.testing.assert_allclose(np.load(path), e / e.sum(axis=1, keepdims=True), rtol=1e-5)


def test_python_runs_the_main_job_without_numpy(installed, folder):
    job = "import tenure as tn; tn.save('python.npy', tn.softmax(tn.load('logits.npy'), axis=1))"
    installed("python", "-c", job)
    assert_is_softmax(folder / "python.npy")
    assert "numpy" not in installed("pip", "freeze")


def test_the_command_runs_the_main_job(installed, folder):
    installed("tenure", "eval", "softmax(x, axis=1)", "x=logits.npy", "-o", "command.npy")
    assert_is_softmax(folder / "command.npy")


def test_all_versions_agree(installed, wheel):
    version = wheel.name.split("-")[1]
    assert installed("tenure", "--version") == f"tenure {version}\n"
    assert installed("python", "-c", "import tenure; print(tenure.__version__)") == f"{version}\n"


def test_only_the_extras_need_other_packages(installed):
    script = "import importlib.metadata, json; print(json.dumps(importlib.metadata.requires('tenure')))"
    requirements = json.loads(installed("python", "-c", script))
    assert all("extra ==" in each for each in requirements)
    for library in ("nvidia-cuda-nvrtc", "nvidia-cublas"):
        assert any(each.startswith(library) and each.endswith('"cuda"') for each in requirements)


def test_it_holds_the_stubs_and_the_licence_and_nothing_of_the_build(wheel):
    names = [Path(name) for name in zipfile.ZipFile(wheel).namelist()]
    assert {"_core.pyi", "py.typed", "LICENSE"} <= {name.name for name in names}
    assert {".a", ".hpp", ".cmake"}.isdisjoint(name.suffix for name in names)
