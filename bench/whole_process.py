"""Times `tenure eval` on files in the page cache, from process start to result, on each device and with `auto`."""

import argparse
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from libraries import LIBRARIES, PLAIN_PEERS
from numpy.typing import ArrayLike, NDArray

Block = NDArray[np.float64]


@dataclass
class Job:
    program: str
    # The `float32` input is one random block, repeated downwards.
    block_shape: tuple[int, int]
    blocks: int
    reference: Callable[[Block, int], ArrayLike]


JOBS = {
    "small_sum": Job("sum(x)", (2**10, 256), 1, lambda block, blocks: block.sum() * blocks),
    "large_sum": Job("sum(x, axis=0)", (2**16, 256), 64, lambda block, blocks: block.sum(axis=0) * blocks),
    "large_std": Job("std(x, axis=0)", (2**16, 256), 64, lambda block, blocks: block.std(axis=0)),
    # Every row's sum is asked for, since a slice of the result would compute only its own rows.
    "matmul": Job(
        "sum(x @ x, axis=1)",
        (256, 2**14),
        64,
        lambda block, blocks: np.tile(block @ np.tile(block.sum(axis=1), blocks), blocks),
    ),
}


def write_input(path: Path, job: Job) -> ArrayLike:
    """Gives the expected result."""
    block = np.random.default_rng(0).random(job.block_shape, dtype=np.float32)
    header = {"descr": "<f4", "fortran_order": False, "shape": (job.blocks * block.shape[0], block.shape[1])}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for _ in range(job.blocks):
            file.write(block.data)
        # Otherwise the kernel would still be writing the file out while it is timed.
        file.flush()
        os.fsync(file.fileno())
    return job.reference(block.astype(np.float64), job.blocks)


def run(command: list[str], cache: Path) -> subprocess.CompletedProcess[str]:
    caches = {"TENURE_CACHE_DIR": str(cache), "CUDA_CACHE_PATH": str(cache / "driver")}
    environment = {**os.environ, **caches, "TENURE_DEVICE": ""}
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


def seconds_of(command: list[str], cache: Path, expected: ArrayLike, tolerance: float = 1e-5) -> float:
    start = time.perf_counter()
    output = run(command, cache).stdout
    seconds = time.perf_counter() - start
    np.testing.assert_allclose(json.loads(output), np.asarray(expected), rtol=tolerance)
    return seconds


def time_job(tenure: str, devices: list[str], job: Job, folder: Path, runs: int) -> list[dict[str, float]]:
    """The median seconds by device: with no kernel in the cache, and then with all. The devices take turns."""
    expected = write_input(folder / "x.npy", job)
    command = [tenure, "eval", job.program, f"x={folder / 'x.npy'}", "--json", "--device"]
    samples: list[dict[str, list[float]]] = [{device: [] for device in devices} for _ in range(2)]
    cache = folder / "cache"
    for _ in range(runs):
        for device in devices:
            shutil.copytree(folder / "profiles", cache)
            for by_device in samples:
                by_device[device].append(seconds_of([*command, device], cache, expected))
            shutil.rmtree(cache)
    return [{device: statistics.median(times) for device, times in by_device.items()} for by_device in samples]


def time_peers(peers: list[str], devices: list[str], folder: Path, runs: int) -> None:
    expected = write_input(folder / "x.npy", JOBS["large_std"])
    print("\n| large_std | device | seconds |\n|---|---|---|")
    for peer, device in itertools.product(peers, devices):
        if device.partition(":")[0] not in LIBRARIES[peer].device_kinds:
            continue
        command = [
            sys.executable,
            str(Path(__file__).with_name("peer_process.py")),
            peer,
            device,
            str(folder / "x.npy"),
        ]
        # NumPy adds each column's four million elements one after another, in float32.
        times = [seconds_of(command, folder / "cache", expected, tolerance=0.05) for _ in range(runs)]
        print(f"| {peer} | {device} | {statistics.median(times):.3g} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenure", help="the program")
    parser.add_argument("devices", nargs="+")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--peers", nargs="+", choices=PLAIN_PEERS, default=[], help="to time on large_std too")
    arguments = parser.parse_args()
    devices = [*arguments.devices, "auto"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for device in arguments.devices:
            print(run([arguments.tenure, "profile", "--device", device], folder / "profiles").stdout)
        print(f"| job | kernels | {' | '.join(devices)} | × the best named |\n{'|---' * (len(devices) + 3)}|")
        for job in arguments.jobs:
            medians = time_job(arguments.tenure, devices, JOBS[job], folder, arguments.runs)
            for cache, seconds in zip(("to compile", "on disk"), medians, strict=True):
                ratio = seconds["auto"] / min(seconds[device] for device in arguments.devices)
                times = " | ".join(f"{value:.3g}" for value in seconds.values())
                print(f"| {job} | {cache} | {times} | {ratio:.2f} |", flush=True)
        if arguments.peers:
            time_peers(arguments.peers, arguments.devices, folder, arguments.runs)


if __name__ == "__main__":
    main()
