"""Times NumPy on the benchmark's CPU workloads: python numpy_peer.py [WORKLOAD]..."""

import statistics
import sys
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]

FLAT = (2**25,)
TALL = (2**17, 256)
WIDE = (8192, 4096)


def chain(a: Array, b: Array, c: Array) -> object:
    return a * b + np.sin(c) * 2


def softmax(x: Array) -> object:
    e = np.exp(x - np.max(x, axis=1, keepdims=True))
    return e / np.sum(e, axis=1, keepdims=True)


def standardize(x: Array) -> object:
    d = x - np.mean(x, axis=0)
    return d / np.sqrt(np.mean(d * d, axis=0))


def stencil(x: Array) -> object:
    return 0.25 * (x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:])


def nearest(p: Array, c: Array) -> object:
    return np.argmin(np.sum((p[:, None, :] - c[None]) ** 2, axis=2), axis=1)


WORKLOADS: dict[str, tuple[Callable[..., object], list[Shape]]] = {
    "chain": (chain, [FLAT] * 3),
    "softmax": (softmax, [WIDE]),
    "standardize": (standardize, [TALL]),
    "sum": (np.sum, [FLAT]),
    "sum_axis0": (lambda x: np.sum(x, axis=0), [TALL]),
    "sum_short": (lambda x: np.sum(x, axis=1), [(2**23, 4)]),
    "rowdot": (lambda x, w: np.sum(x * w, axis=1), [TALL, (256,)]),
    "transpose": (lambda x: np.ascontiguousarray(x.T), [WIDE]),
    "cumsum": (np.cumsum, [FLAT]),
    "stencil": (stencil, [WIDE]),
    "nearest": (nearest, [(2**17, 16), (64, 16)]),
    "matmul": (np.matmul, [(2048, 2048)] * 2),
    "tiny": (chain, [(1024,)] * 3),
}


def median_seconds(call: Callable[[], object]) -> float:
    call()
    calls = max(1, int(0.02 / timeit.timeit(call, number=1)))
    return statistics.median(timeit.repeat(call, number=calls, repeat=5)) / calls


def main(chosen: list[str]) -> None:
    generator = np.random.default_rng(0)
    print(f"NumPy {np.__version__}\n{'workload':12} {'ms':>10}")
    for name in chosen or WORKLOADS:
        if name not in WORKLOADS:
            sys.exit(f"there is no workload '{name}'")
        function, shapes = WORKLOADS[name]
        inputs = [generator.standard_normal(shape, dtype=np.float32) for shape in shapes]
        print(f"{name:12} {median_seconds(partial(function, *inputs)) * 1e3:10.4f}")


if __name__ == "__main__":
    main(sys.argv[1:])
