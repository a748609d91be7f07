"""Times factorisations in Tenure and its peers, in this process and on the same matrices.

Each cell is in milliseconds. The last column is the largest relative residual of Tenure's results.
"""

import argparse
import importlib
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import tenure as tn
from timing import median_seconds

PEERS = ("numpy", "torch", "jax")
FUNCTIONS = ("cholesky", "solve", "qr", "eigh", "svd")
# The batch and the side.
GPU_SIZES = ((2**20, 3), (2**18, 8), (2**14, 32), (2**8, 128), (1, 512), (1, 4096))
CPU_SIZES = ((2**17, 3), (2**15, 8), (2**11, 32), (1, 512), (1, 2048))


def arguments_of(function: str, batch: int, side: int, dtype: str) -> list[np.ndarray[Any, Any]]:
    random = np.random.default_rng(0)
    shape = (batch, side, side) if batch > 1 else (side, side)
    a = random.standard_normal(shape, dtype=np.float32).astype(dtype)
    if function in ("cholesky", "eigh"):
        a = a @ a.swapaxes(-1, -2) / side + np.eye(side, dtype=dtype)
    return [a, random.standard_normal((*shape[:-1], 1)).astype(dtype)] if function == "solve" else [a]


def residual(function: str, arguments: list[tn.Tensor], results: list[tn.Tensor]) -> float:
    a, first = arguments[0], results[0]
    if function == "solve":
        return float(tn.max(tn.norm(a @ first - arguments[1], axis=(-2, -1)) / norms(a) / norms(first)))
    products: dict[str, Callable[[], tn.Tensor]] = {
        "cholesky": lambda: first @ first.mT.conj(),
        "qr": lambda: first @ results[1],
        "eigh": lambda: results[1] * first[..., None, :] @ results[1].mT.conj(),
        "svd": lambda: first * results[1][..., None, :] @ results[2],
    }
    return float(tn.max(norms(products[function]() - a) / norms(a)))


def norms(x: tn.Tensor) -> tn.Tensor:
    return tn.linalg.matrix_norm(x)


def time_tenure(function: str, given: list[np.ndarray[Any, Any]], device: str) -> tuple[float, float]:
    arguments = [tn.asarray(x, device=device) for x in given]

    def start() -> list[tn.Tensor]:
        result = getattr(tn.linalg, function)(*arguments)
        results = list(result) if isinstance(result, tuple) else [result]
        tn.eval(*results)
        return results

    error = residual(function, arguments, start())
    return median_seconds(start, lambda: tn.synchronize(device)), error


def time_peer(peer: str, function: str, given: list[np.ndarray[Any, Any]], device: str) -> float:
    library = importlib.import_module(peer)
    latest: list[Any] = [None]
    waits: dict[str, Callable[[], Any]] = {"jax": lambda: library.block_until_ready(latest)}
    if peer == "jax":
        library.config.update("jax_enable_x64", True)
        compute, arguments = library.jit(getattr(library.numpy.linalg, function)), library.device_put(given)
    elif peer == "torch":
        # The other forms wait for the GPU to see whether they must raise.
        compute = getattr(library.linalg, f"{function}_ex", getattr(library.linalg, function))
        arguments = [library.from_numpy(x).to(device) for x in given]
        waits[peer] = getattr(library, device).synchronize
    else:
        compute, arguments = getattr(library.linalg, function), given

    def start() -> None:
        latest[0] = compute(*arguments)

    wait = waits.get(peer, lambda: None)
    start()
    wait()
    return median_seconds(start, wait)


def peer_cell(peer: str, function: str, given: list[np.ndarray[Any, Any]], device: str) -> str:
    try:
        return f"{time_peer(peer, function, given, device) * 1e3:.3g}"
    except RuntimeError:
        return "fails"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="+", help="Tenure's; the peers run on the first, which is cpu or cuda")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=[])
    parser.add_argument("--functions", nargs="*", choices=FUNCTIONS, default=FUNCTIONS)
    parser.add_argument("--sides", nargs="*", type=int)
    parser.add_argument("--dtype", default="float32")
    options = parser.parse_args()
    first = options.devices[0]
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ["JAX_PLATFORMS"] = first
    columns = [*options.devices, *options.peers]
    print("| matrices | function |", " | ".join(columns), "| residual |")
    print("|---" * (len(columns) + 3) + "|")
    for batch, side in CPU_SIZES if first == "cpu" else GPU_SIZES:
        for function in options.functions if side in (options.sides or [side]) else ():
            given = arguments_of(function, batch, side, options.dtype)
            own = [time_tenure(function, given, device) for device in options.devices]
            cells = [f"{seconds * 1e3:.3g}" for seconds, _ in own]
            cells += [peer_cell(peer, function, given, first) for peer in options.peers]
            worst = np.max([error for _, error in own])
            print(f"| {batch} of {side}² | {function} |", " | ".join(cells), f"| {worst:.1g} |", flush=True)


if __name__ == "__main__":
    main()
