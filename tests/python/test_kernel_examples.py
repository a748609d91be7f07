"""The programs in examples/, and the code in docs/kernels.md."""

import os
import re
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("native_device")

ROOT = Path(__file__).parents[2]
PROGRAMS = Path(os.environ.get("TENURE_BIN", ROOT / "build/bin/tenure")).parent
RUN_FILE = "import runpy, sys; del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"


def code_in_manual(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs/kernels.md").read_text(), re.DOTALL)


def run_program(name, *arguments, **environment):
    command = [PROGRAMS / name, *arguments]
    result = subprocess.run(command, env={**os.environ, **environment}, capture_output=True, text=True, timeout=300)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    return result.stdout


@pytest.mark.parametrize("name", ["matmul", "histogram", "scan", "nbody", "mandelbrot"])
def test_a_cpp_example_is_right(device, name):
    assert run_program(name, device).startswith(f"right on {device},")


def test_memory_is_shared_with_eigen(device):
    if not (PROGRAMS / "eigen").exists():
        pytest.skip("Eigen is not installed")
    assert run_program("eigen", TENURE_DEVICE=device).startswith("right,")


@pytest.mark.parametrize("name", ["matmul", "nbody"])
def test_a_python_example_is_right(device, run_script, name):
    assert run_script(RUN_FILE, ROOT / f"examples/{name}.py", device) == f"right on {device}"


def test_the_manuals_python_runs(device, run_script, tmp_path):
    (tmp_path / "manual.py").write_text("\n".join([*code_in_manual("python"), "print(y.device)"]))
    printed = run_script(RUN_FILE, "manual.py", TENURE_DEVICE=device)
    assert re.match(r"kernel 'axpy': index \d+ is out of range for axis 0 of 'y', whose extent is 10\n", printed)
    assert printed.endswith(f"\n{device}")


def test_the_manuals_cpp_runs(device):
    assert code_in_manual("cpp") == [(ROOT / "examples/axpy.cpp").read_text()]
    assert run_program("axpy", TENURE_DEVICE=device) == "1999\n"
