"""Times an upload on one stream and kernels on another: each alone, then both at once.

Usage: python overlap.py DEVICE [MEBIBYTES]
"""

import statistics
import sys
import time
from collections.abc import Callable

import numpy as np
import tenure as tn

Work = Callable[[], tn.Tensor]


def timed(device: str, *works: Work) -> tuple[float, list[tn.Tensor]]:
    """The median time from starting each on a stream of its own until all are done, and the last results."""
    streams = [tn.Stream(device) for _ in works]
    results: list[tn.Tensor] = []
    samples = []
    for _ in range(9):
        results.clear()
        start = time.perf_counter()
        for stream, work in zip(streams, works, strict=True):
            with stream:
                results.append(work())
        for stream in streams:
            stream.synchronize()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples[2:]), results


def add_ones(x: tn.Tensor, kernels: int) -> tn.Tensor:
    for _ in range(kernels):
        x = x + 1
        tn.eval(x)
    return x


def compare(device: str, source: tn.Tensor, expected: tn.Tensor) -> str:
    """There are as many kernels as take about as long as the upload, which is the hardest case to overlap."""

    def upload() -> tn.Tensor:
        return source.to_device(device, blocking=False)

    upload_seconds, _ = timed(device, upload)
    kernels = max(1, round(8 * upload_seconds / timed(device, lambda: add_ones(expected, 8))[0]))
    compute_seconds, _ = timed(device, lambda: add_ones(expected, kernels))
    both_seconds, (uploaded, computed) = timed(device, upload, lambda: add_ones(expected, kernels))
    if not (tn.all(uploaded == expected) and tn.all(computed == expected + kernels)):
        sys.exit("wrong result")
    times = " | ".join(f"{1e3 * seconds:.1f}" for seconds in (upload_seconds, compute_seconds, both_seconds))
    return f"{times} | {both_seconds / max(upload_seconds, compute_seconds):.2f}"


def main(device: str, mebibytes: str = "1024") -> None:
    on_host = tn.asarray(np.arange(int(mebibytes) * 2**18, dtype=np.int32), device="cpu")
    expected = tn.arange(on_host.size, dtype=tn.int32, device=device)
    tn.eval(expected)
    print("| source | upload, ms | kernels, ms | both, ms | × the longer |\n|---|---|---|---|---|")
    for space in ("pinned_host", "host"):
        print(f"| `{space}` | {compare(device, on_host.to_device(device, memory_space=space), expected)} |")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
