"""That the benchmark runs and refuses wrong results. No time is judged."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import tenure as tn

BENCH = Path(__file__).parents[2] / "bench"


def run_script(name, *arguments, folder):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(folder), os.path.dirname(tn.__path__[0])])}
    command = [sys.executable, BENCH / name, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)


def run_benchmark(*arguments, folder):
    return run_script("run.py", "--sizes", "small", *arguments, folder=folder)


@pytest.mark.long
def test_every_workload_passes_its_check(device, tmp_path):
    result = run_benchmark("--device", device, "--peers", "none", folder=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert "| chain " in result.stdout and "| set_row " in result.stdout


def test_the_sweep_passes_its_checks(tmp_path):
    result = run_benchmark("--device", "cpu", "--peers", "none", "--sweep", folder=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.count("\n| ") > 100


FAULTY_PEER = """
import os
import numpy
from numpy import *

cumsum = lambda x, axis: numpy.cumsum(x[::-1])
sort = lambda x: os._exit(3)
"""


def test_a_wrong_or_crashing_peer_does_not_end_the_run(tmp_path):
    (tmp_path / "jax").mkdir()
    (tmp_path / "jax/numpy.py").write_text(FAULTY_PEER)
    (tmp_path / "jax/__init__.py").write_text(
        "from unittest.mock import Mock\n"
        "__version__, config, devices, block_until_ready = 'faulty', Mock(), lambda: [Mock()], id\n"
        "device_put = jit = lambda first, *rest, **options: first\n"
    )
    result = run_benchmark("--device", "cpu", "--peers", "jax.jit", "cumsum", "sort", "tiny", folder=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "jax.jit failed on cumsum: ValueError: wrong result" in result.stderr
    assert "jax.jit failed on sort: its process ended with status 3" in result.stderr
    assert result.stdout.count("failed") == 2 and "The lead from tiny to tiny" in result.stdout


@pytest.mark.long
def test_the_whole_jobs_pass_their_checks(device, tmp_path):
    peers = ["numpy"] if device == "cpu" else []
    result = run_script("jobs.py", device, "--sizes", "small", "--peers", *peers, folder=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert [line.split()[1] for line in result.stdout.splitlines()[-5:]] == [
        "kmeans",
        "options32",
        "options64",
        "heat",
        "gpt2",
    ]


def test_the_chart_shows_the_manuals_figures(tmp_path):
    result = run_script("chart.py", "--output", tmp_path / "chart.svg", folder=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert (tmp_path / "chart.svg").read_text() == (BENCH.parent / "docs/performance.svg").read_text()


def test_overlap_passes_its_check(device, tmp_path):
    result = run_script("overlap.py", device, "1", folder=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert "| `pinned_host` |" in result.stdout and "| `host` |" in result.stdout


@pytest.mark.long
def test_the_kernel_benchmark_passes_its_checks(native_device, tmp_path):
    result = run_script("kernels.py", native_device, "--sizes", "small", "--no-peers", folder=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.count("| matmul ") == 3 and result.stdout.count(" bodies, ") == 2
