"""Times `tenure eval 'std(x, axis=0)'` on a 4 GiB file in the page cache, from process start to result.

Usage: python whole_process.py TENURE DEVICE...
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

BLOCK_SHAPE = (2**16, 256)
BLOCKS = 64


def write_input(path: Path) -> NDArray[np.float64]:
    """Repeats one random block, whose column deviations are then those of the whole file."""
    block = np.random.default_rng(0).standard_normal(BLOCK_SHAPE, dtype=np.float32)
    header = {"descr": "<f4", "fortran_order": False, "shape": (BLOCKS * BLOCK_SHAPE[0], BLOCK_SHAPE[1])}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for _ in range(BLOCKS):
            file.write(block.data)
        # Otherwise the kernel would still be writing the file out while it is timed.
        file.flush()
        os.fsync(file.fileno())
    return np.asarray(np.std(block, axis=0, dtype=np.float64))


def seconds_of(command: list[str], cache: Path, expected: NDArray[np.float64]) -> float:
    environment = {**os.environ, "TENURE_CACHE_DIR": str(cache)}
    start = time.perf_counter()
    output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    seconds = time.perf_counter() - start
    np.testing.assert_allclose(json.loads(output), expected, rtol=1e-5)
    return seconds


def main(tenure: str, devices: list[str]) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        expected = write_input(folder / "x.npy")
        for device in devices:
            command = [tenure, "eval", "std(x, axis=0)", f"x={folder / 'x.npy'}", "--device", device, "--json"]
            cold = [seconds_of(command, folder / f"{device}-{run}", expected) for run in range(3)]
            warm = [seconds_of(command, folder / f"{device}-0", expected) for _ in range(5)]
            for title, runs in (("empty kernel cache", cold), ("kernels on disk", warm)):
                print(f"{device}, {title}: {statistics.median(runs):.2f} s ({min(runs):.2f} to {max(runs):.2f})")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:])
