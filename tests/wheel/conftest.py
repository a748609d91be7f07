"""These tests take the wheels that `make wheel` left in TENURE_WHEEL_DIR. `make test-wheel` runs them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def build():
    """The folder of tools/build_wheel.sh."""
    if "TENURE_WHEEL_DIR" not in os.environ:
        pytest.skip("TENURE_WHEEL_DIR is not set: run `make test-wheel`")
    return Path(os.environ["TENURE_WHEEL_DIR"]).resolve()


@pytest.fixture(scope="session")
def run_in():
    """Runs a command in a folder, with none of Tenure's variables. It must succeed."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith(("TENURE_", "PYTHON"))}

    def run_in(folder, *command, **variables):
        # Small kernels would otherwise be interpreted, with no LLVM.
        own = {"TENURE_CACHE_DIR": str(folder / "cache"), "TENURE_INTERPRET": "0", "TENURE_DEVICE": "cpu"}
        options = {"capture_output": True, "text": True, "timeout": 900}
        result = subprocess.run(command, cwd=folder, env={**clean, **own, **variables}, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    return run_in


@pytest.fixture
def run(run_in, tmp_path):
    return lambda *command, **variables: run_in(tmp_path, *command, **variables)


@pytest.fixture(scope="session")
def install(build):
    """The arguments of Python that install the wheel that fits it."""
    return ["-m", "pip", "install", "--no-index", "--no-compile", "--find-links", build / "dist", "tenure"]


@pytest.fixture(scope="session")
def target(run_in, install, tmp_path_factory):
    """A folder that has the wheel for the Python that runs the tests, by `pip install --target`."""
    folder = tmp_path_factory.mktemp("target")
    run_in(folder, sys.executable, *install, "--target", folder)
    return folder
