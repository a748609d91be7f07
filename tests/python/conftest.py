"""The Python package's tests import it from wherever Python finds it; `make test` points at build/python."""

import importlib
import os
import subprocess
import sys
import tempfile
import textwrap

import numpy as np
import pytest

# Before the first kernel: the user's own cache is neither read nor filled.
if "TENURE_CACHE_DIR" not in os.environ:
    CACHE = tempfile.TemporaryDirectory(prefix="tenure-kernels-")
    os.environ["TENURE_CACHE_DIR"] = CACHE.name

import oracle
import tenure as tn
from tenure import _fallbacks

# One of a plugin's devices stands for all.
PRESENT = [str(device) for device in tn.devices() if device.kind != "pjrt" or device.index == 0]
REQUIRED = ["cpu", *filter(None, os.environ.get("TENURE_REQUIRE_DEVICES", "").split(","))]


def require(name):
    if tn.Device(name) not in tn.devices():
        (pytest.fail if name in REQUIRED else pytest.skip)(f"no {name}: see `tenure devices`")
    return name


@pytest.fixture(
    scope="session",
    params=PRESENT + [kind for kind in ("cpu", "cuda", "vulkan", "pjrt") if tn.Device(kind) not in PRESENT],
)
def device(request):
    """The name of each device. A missing GPU is a visible skip."""
    require(request.param)
    half_of_normal = tn.asarray(2.0**-126, dtype=tn.float32, device=request.param) / 2
    # No other kind of device is allowed to.
    allowed = {"vulkan": ("float32", "bfloat16"), "pjrt": ("float32", "bfloat16", "float64")}
    oracle.flushes = () if half_of_normal > 0 else allowed.get(half_of_normal.device.kind, ())
    if half_of_normal.device.kind == "pjrt":
        a = np.arange(1000, dtype=np.float32)
        oracle.division_ulps = 0 if np.array_equal(tn.asarray(a, device=request.param) / (a + 7), a / (a + 7)) else 3
    yield request.param
    oracle.flushes, oracle.division_ulps = (), 0


@pytest.fixture(autouse=True)
def share_of_examples(sampled_share):
    oracle.share = sampled_share


@pytest.fixture
def default_device(device, monkeypatch):
    """Each device, as the one that new tensors go to."""
    monkeypatch.setenv("TENURE_DEVICE", device)
    return device


@pytest.fixture
def tnp(monkeypatch):
    """tenure.numpy. Importing it makes operators and methods fall back, which other tests must not see."""
    monkeypatch.setattr(_fallbacks, "is_requested", True)
    return importlib.import_module("tenure.numpy")


@pytest.fixture(scope="session")
def native_device(device):
    """Each device that has addresses, and runs users' kernels."""
    if device.startswith("pjrt"):
        pytest.skip("pjrt has no addresses, and runs no user's kernel")
    return device


@pytest.fixture(scope="session")
def cuda():
    """The name of the first GPU."""
    return str(tn.Device(require("cuda")))


@pytest.fixture(scope="session")
def pjrt():
    """The name of the plugin's first device."""
    return str(tn.Device(require("pjrt")))


@pytest.fixture
def run_script(tmp_path):
    """Runs Python source in a new process, which must succeed silently on stderr, and gives its output."""

    def run(source, *arguments, **environment):
        paths = os.pathsep.join(filter(None, [os.path.dirname(tn.__path__[0]), os.environ.get("PYTHONPATH")]))
        environment = {**os.environ, "PYTHONPATH": paths, **environment}
        command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", textwrap.dedent(source), *arguments]
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120)
        assert (result.returncode, result.stderr) == (0, ""), result.stdout
        return result.stdout.strip()

    return run
