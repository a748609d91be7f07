"""The checkout, built by pip from a Git URL, in a new environment that has nothing else."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
LOGITS = np.random.default_rng(0).standard_normal((50, 300), dtype=np.float32)


@pytest.fixture(scope="module")
def repository(run, folder):
    """pip takes only what is committed, so this has the checkout's files as they are now, in one commit."""
    path = folder / "repository"
    run("git", "init", path)
    git = ["git", f"--git-dir={path}/.git", f"--work-tree={ROOT}", "-c", "user.name=test", "-c", "user.email=test"]
    run(*git, "add", "--all")
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message=The checkout")
    return path


@pytest.fixture(scope="module")
def installed(run, folder, repository):
    """Runs a program of the environment. Its PATH has no compiler, nor anything else of the system."""
    run(sys.executable, "-m", "venv", "environment")
    programs = folder / "environment/bin"
    # The optimiser would take half of the time, and `make test` has built the same code with it.
    unoptimised = "--config-settings=cmake.define.CMAKE_CXX_FLAGS_RELEASE=-DNDEBUG"
    run(programs / "pip", "install", "--no-cache-dir", unoptimised, f"git+{repository.as_uri()}")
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


def metadata(installed, expression):
    script = f"import json; from importlib.metadata import *; print(json.dumps({expression}))"
    return json.loads(installed("python", "-c", script))


def test_all_versions_agree(installed):
    version = metadata(installed, "version('tenure')")
    assert installed("tenure", "--version") == f"tenure {version}\n"
    assert installed("python", "-c", "import tenure; print(tenure.__version__)") == f"{version}\n"


def test_only_the_extras_need_other_packages(installed):
    requirements = metadata(installed, "requires('tenure')")
    extras = [re.fullmatch(r'([\w-]+).*; extra == "(\w+)"', each).groups() for each in requirements]
    assert extras == [
        ("nvidia-cublas", "cuda"),
        ("nvidia-cusolver", "cuda"),
        ("nvidia-cublas-cu12", "cuda12"),
        ("nvidia-cusolver-cu12", "cuda12"),
    ]


def test_it_holds_the_stubs_and_the_licence_and_nothing_of_the_build(installed):
    names = [Path(name) for name in metadata(installed, "list(map(str, files('tenure')))")]
    assert {"_core.pyi", "py.typed", "LICENSE"} <= {name.name for name in names}
    assert {".a", ".hpp", ".cmake"}.isdisjoint(name.suffix for name in names)


def test_it_uses_the_systems_llvm(installed):
    job = "import tenure as tn; tn.arange(10**7, device='cpu').std().item()"
    script = f"{job}; print(open('/proc/self/maps').read())"
    libraries = re.findall(r"\S*libLLVM\S*", installed("python", "-c", script))
    assert libraries and not any("site-packages" in path for path in libraries)
