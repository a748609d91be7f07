"""Times loading a 4 GiB file that is in the page cache.

Usage: python load.py DEVICE...
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tenure as tn
from whole_process import JOBS, write_input


def seconds_to_load(path: Path, device: str) -> float:
    start = time.perf_counter()
    tn.load(path, device=device)
    return time.perf_counter() - start


def main(devices: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "x.npy"
        expected = np.asarray(write_input(path, JOBS["large_sum"]))
        gigabytes = path.stat().st_size / 1e9
        for device in devices:
            tn.synchronize(device)
            first, *later = (seconds_to_load(path, device) for _ in range(6))
            np.testing.assert_allclose(np.asarray(tn.sum(tn.load(path, device=device), axis=0)), expected, rtol=1e-5)
            way = "its mapping" if tn.stats(device)["mapped_bytes"] else "reads"
            print(
                f"{device}, by {way}: {gigabytes / statistics.median(later):.1f} GB/s; at first {gigabytes / first:.1f}"
            )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1:])
