"""Runs the `tenure` command as a user would. TENURE_BIN names the binary."""

import json
import os
import signal
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest

BINARY = Path(os.environ.get("TENURE_BIN", Path(__file__).parents[2] / "build/bin/tenure")).resolve()


@cache
def device_reports():
    return json.loads(subprocess.run([BINARY, "devices", "--json"], capture_output=True, check=True).stdout)


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        devices = [report["name"] for report in device_reports() if report["usable"]]
        # One of a plugin's devices stands for all.
        devices = [name for name in devices if not name.startswith("pjrt") or name == "pjrt:0"]
        for report in device_reports():
            if not report["usable"]:
                # Only a GPU may be missing.
                skip = pytest.mark.skipif(report["name"] != "cpu", reason=f"no {report['name']}: see `tenure devices`")
                devices.append(pytest.param(report["name"], marks=skip))
        metafunc.parametrize("device", devices)


class Tenure:
    """The command, in a folder of its own, with one default device."""

    binary = BINARY

    def __init__(self, folder, cache_folder, device):
        self.folder = folder
        self.environment = {**os.environ, "TENURE_CACHE_DIR": str(cache_folder), "TENURE_DEVICE": device}

    def run(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8", **options}
        return subprocess.run([BINARY, *arguments], cwd=self.folder, env=self.environment, timeout=120, **options)

    def start(self, *arguments, wrapper=()):
        def hear_interrupts():
            # A shell's background job inherits them as ignored.
            signal.signal(signal.SIGINT, signal.SIG_DFL)

        options = {"stderr": subprocess.PIPE, "text": True, "preexec_fn": hear_interrupts}
        return subprocess.Popen([*wrapper, BINARY, *arguments], cwd=self.folder, env=self.environment, **options)

    def succeed(self, *arguments, **options):
        result = self.run(*arguments, **options)
        assert result.returncode == 0, result.stderr
        return result

    def fail(self, *arguments, lines=1, **options):
        """The message of a command that must fail."""
        result = self.run(*arguments, **options)
        assert result.returncode == 2, result.stderr
        assert not result.stdout
        assert result.stderr.startswith("tenure: error: ")
        assert result.stderr.count("\n") == lines, result.stderr
        return result.stderr.removeprefix("tenure: error: ").rstrip("\n")

    def inputs(self, **arrays):
        for name, array in arrays.items():
            np.save(self.folder / f"{name}.npy", array)
        return [f"{name}={name}.npy" for name in arrays]

    def printed(self, program, *options, **arrays):
        result = self.succeed("eval", program, *self.inputs(**arrays), *options)
        assert result.stderr == ""
        return result.stdout.removesuffix("\n")

    def json(self, program, **arrays):
        def refuse(constant):
            raise AssertionError(f"{constant} is not JSON")

        return json.loads(self.printed(program, "--json", **arrays), parse_constant=refuse)

    def saved(self, program, *options, **arrays):
        assert self.printed(program, "-o", "result.npy", "--force", *options, **arrays) == ""
        return np.load(self.folder / "result.npy")

    def files(self):
        return sorted(path.name for path in self.folder.iterdir())


@pytest.fixture(scope="session")
def cache_folder(tmp_path_factory):
    return os.environ.get("TENURE_CACHE_DIR") or tmp_path_factory.mktemp("kernels")


@pytest.fixture
def tenure(tmp_path, cache_folder, device):
    """Once for each device."""
    return Tenure(tmp_path, cache_folder, device)


@pytest.fixture
def vulkan(tmp_path, cache_folder):
    """On the first Vulkan device."""
    if not any(report["name"] == "vulkan:0" and report["usable"] for report in device_reports()):
        pytest.skip("no vulkan: see `tenure devices`")
    return Tenure(tmp_path, cache_folder, "vulkan:0")


@pytest.fixture
def host(tmp_path, cache_folder):
    """On the CPU alone, for what no device takes part in."""
    return Tenure(tmp_path, cache_folder, "cpu")
