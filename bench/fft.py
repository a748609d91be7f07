"""Times Fourier transforms in Tenure and its peers, in this process and on the same arrays.

Each cell is in milliseconds. `ratio` is the time of the best peer over that of the first device, `first` is that
device's first call, and `error` is the largest relative difference of Tenure's results from SciPy's.
"""

import argparse
import importlib
import math
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import scipy.fft
import tenure as tn
from timing import median_seconds

sys.path.append(str(Path(__file__).parents[1] / "examples"))
import flow

Array = np.ndarray[Any, Any]
PEERS = ("numpy", "scipy", "ducc0", "torch", "jax", "cupy")
SMOOTH = (8, 16, 32, 60, 64, 100, 128, 243, 256, 360, 512, 625, 1000, 1024, 1331, 1536, 2048, 2187, 2401, 3000, 4096)
PRIMES = (7, 17, 31, 47, 97, 127, 251, 509, 761, 1009, 1531, 2039, 3001, 4093)
FRAME, HOP = 1024, 256
FLOW_STEPS = 10


@dataclass
class Case:
    label: str
    # It takes a library's namespace, and the arrays.
    compute: Callable[..., Any]
    # The shape of each array, and whether it is complex.
    arrays: tuple[tuple[tuple[int, ...], bool], ...]
    # Whether the first array's first axis is a batch, of which a little is enough to check the result.
    is_batched: bool = True


def frames_of(xp: Any, x: Any) -> Any:
    if hasattr(x, "unfold"):
        return x.unfold(-1, FRAME, HOP)
    if hasattr(xp, "lib"):
        return xp.lib.stride_tricks.sliding_window_view(x, FRAME, axis=-1)[:, ::HOP]
    return x[:, xp.arange(0, x.shape[1] - FRAME + 1, HOP)[:, None] + xp.arange(FRAME)]


def transform(name: str, shape: tuple[int, ...]) -> Case:
    label = f"`{name}`, {' × '.join(map(str, shape))}"
    arrays = ((shape, not name.startswith("r")),)
    return Case(label, lambda xp, x: getattr(xp.fft, name)(x), arrays, name[-1] == "t")


def convolution(rows: int, n: int) -> Case:
    def compute(xp: Any, x: Any, h: Any) -> Any:
        return xp.fft.irfft(xp.fft.rfft(x) * h)

    return Case(f"`irfft(rfft(x) * h)`, {rows} × {n}", compute, (((rows, n), False), ((n // 2 + 1,), True)))


def spectrogram(channels: int, samples: int) -> Case:
    def compute(xp: Any, x: Any, window: Any) -> Any:
        return xp.abs(xp.fft.rfft(frames_of(xp, x) * window)) ** 2

    return Case(f"spectrogram, {channels} × {samples}", compute, (((channels, samples), False), ((FRAME,), False)))


def cases_of(group: str, elements: int) -> list[Case]:
    side, edge = 2 ** (int(math.log2(elements)) // 2), 2 ** (int(math.log2(2 * elements)) // 3)
    if group in ("smooth", "primes"):
        return [transform("fft", (elements // n, n)) for n in (SMOOTH if group == "smooth" else PRIMES)]
    if group == "real":
        return [
            transform(name, (elements // n, n + (name == "irfft"))) for n in (128, 1024) for name in ("rfft", "irfft")
        ]
    if group == "long":
        lengths = [n for n in (2**13, 2**16, 10**6, 2**20, 2**22, 2**24) if n <= elements]
        return [
            *(transform("fft", (elements // n, n)) for n in lengths),
            transform("rfft", (elements // 2**19, 2**20)),
            transform("fft2", (side // 2, side // 2)),
            transform("rfft2", (side, side)),
            transform("rfftn", (edge, edge, edge)),
        ]
    return [convolution(2 * elements // n, n) for n in (500, 2048)] + [spectrogram(16, elements // 32)]


def threaded(module: Any, keyword: str, names: dict[str, Callable[..., Any]]) -> SimpleNamespace:
    """NumPy's namespace, with another library's transforms on all cores."""
    threads = {keyword: len(os.sched_getaffinity(0))}
    functions = {name: lambda x, run=run: run(module, x, **threads) for name, run in names.items()}
    return SimpleNamespace(fft=SimpleNamespace(**functions), abs=np.abs, lib=np.lib)


def namespace_of(peer: str) -> Any:
    if peer == "scipy":
        names = ("fft", "rfft", "irfft", "fft2", "rfft2", "irfft2", "rfftn")
        return threaded(scipy.fft, "workers", {name: lambda m, x, f=name, **k: getattr(m, f)(x, **k) for name in names})
    if peer == "ducc0":
        forms: dict[str, Callable[..., Any]] = {
            "fft": lambda m, x, **k: m.c2c(x, axes=[-1], **k),
            "rfft": lambda m, x, **k: m.r2c(x, axes=[-1], **k),
            "irfft": lambda m, x, **k: m.c2r(x, axes=[-1], lastsize=2 * x.shape[-1] - 2, forward=False, inorm=2, **k),
            "fft2": lambda m, x, **k: m.c2c(x, **k),
            "rfft2": lambda m, x, **k: m.r2c(x, **k),
            "irfft2": lambda m, x, **k: m.c2r(x, lastsize=2 * x.shape[-1] - 2, forward=False, inorm=2, **k),
            "rfftn": lambda m, x, **k: m.r2c(x, **k),
        }
        return threaded(importlib.import_module(peer).fft, "nthreads", forms)
    return importlib.import_module("jax.numpy" if peer == "jax" else peer)


def time_peer(peer: str, compute: Callable[..., Any], given: list[Array], device: str) -> float:
    xp = namespace_of(peer)
    latest: list[Any] = [None]
    arrays: list[Any] = given
    waits: dict[str, Callable[[], Any]] = {}

    def run(*arguments: Any) -> Any:
        return compute(xp, *arguments)

    function: Callable[..., Any] = run
    if peer == "jax":
        jax = importlib.import_module(peer)
        jax.config.update("jax_enable_x64", True)
        function, arrays, waits[peer] = jax.jit(run), jax.device_put(given), lambda: jax.block_until_ready(latest)
    elif peer == "torch":
        arrays, waits[peer] = [xp.from_numpy(x).to(device) for x in given], getattr(xp, device).synchronize
    elif peer == "cupy":
        arrays, waits[peer] = [xp.asarray(x) for x in given], xp.cuda.Device().synchronize

    def start() -> None:
        latest[0] = function(*arrays)

    wait = waits.get(peer, lambda: None)
    start()
    wait()
    return median_seconds(start, wait)


def time_tenure(compute: Callable[..., Any], given: list[Array], device: str) -> tuple[float, float, tn.Tensor]:
    """The seconds of a call and of the first one, and the result."""
    arrays = [tn.asarray(x, device=device) for x in given]

    def start() -> Any:
        result = compute(tn, *arrays)
        tn.eval(result)
        return result

    tn.synchronize(device)
    began = time.perf_counter()
    result = start()
    tn.synchronize(device)
    first = time.perf_counter() - began
    return median_seconds(start, lambda: tn.synchronize(device)), first, result


def print_row(case: Case, given: list[Array], options: argparse.Namespace) -> list[float]:
    """Gives the ratio of each device."""
    part = slice(-2, None) if case.is_batched else slice(None)
    expected = case.compute(namespace_of("scipy"), given[0][part], *given[1:])
    seconds, firsts, errors = [], [], []
    for device in options.devices:
        each, first, result = time_tenure(case.compute, given, device)
        seconds.append(each)
        firsts.append(first)
        errors.append(np.linalg.norm(np.asarray(result[part]) - expected) / np.linalg.norm(expected))
    peers = [time_peer(peer, case.compute, given, options.devices[0]) for peer in options.peers]
    ratios = [min(peers, default=math.nan) / each for each in seconds]
    cells = [f"{each * 1e3:.3g}" for each in seconds + peers]
    print(f"| {case.label} |", " | ".join(cells), f"| {ratios[0]:.2f} | {firsts[0] * 1e3:.0f} | {np.max(errors):.1g} |")
    return ratios


def flow_steps(xp: Any, spectrum: Any, *operators: Any) -> Any:
    for _ in range(FLOW_STEPS):
        spectrum = flow.step(xp, spectrum, flow.Operators(*operators), 1e-3)
    return spectrum


def main() -> None:
    groups = ("smooth", "primes", "real", "long", "fused", "flow")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="+", help="Tenure's; the peers run on the first, which is cpu or cuda")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=[])
    parser.add_argument("--groups", nargs="*", choices=groups, default=groups)
    parser.add_argument("--dtype", default="float32", choices=("float32", "float64"))
    parser.add_argument("--elements", type=int, help="in a batch: by default 2^26, and on the CPU 2^22")
    options = parser.parse_args()
    elements = options.elements or (2**22 if options.devices[0] == "cpu" else 2**26)
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ["JAX_PLATFORMS"] = options.devices[0]
    noise = np.random.default_rng(0).standard_normal(2 * elements + 2**20, dtype=options.dtype)
    numbers = {False: noise, True: noise.view(np.result_type(options.dtype, np.complex64))}
    columns = [*options.devices, *options.peers]
    print("| work |", " | ".join(columns), "| ratio | first | error |")
    print("|---" * (len(columns) + 4) + "|")
    for group in options.groups:
        ratios = []
        for case in cases_of(group, elements) if group != "flow" else ():
            given = [numbers[is_complex][: math.prod(shape)].reshape(shape) for shape, is_complex in case.arrays]
            ratios.append(print_row(case, given, options))
        for side in (256, 1024, 4096) if group == "flow" else ():
            if side * side <= elements // 4:
                start = np.fft.rfft2(flow.random_vorticity(side).astype(options.dtype))
                case = Case(f"flow, {FLOW_STEPS} steps at {side}²", flow_steps, (), is_batched=False)
                ratios.append(print_row(case, [start, *flow.operators(side, 1e-4, 1e-3, options.dtype)], options))
        means = [statistics.geometric_mean(column) for column in zip(*ratios, strict=True) if options.peers]
        print(
            f"| {group}, geometric mean of the ratios |", " | ".join(f"{mean:.2f}" for mean in means), "|", flush=True
        )


if __name__ == "__main__":
    main()
