"""Times matrix products, convolution, attention and reductions over products, in Tenure and its peers.

All run in this process, on the same values. The same plain code serves every library, and "vendor" is PyTorch's own
kernel for the job. Each result is compared with the first.
"""

import argparse
import importlib
import math
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import tenure as tn
from timing import median_seconds

Array = Any
Compute = Callable[..., Array]
PEERS = ("numpy", "torch", "torch.compile", "jax.jit", "vendor")


@dataclass(frozen=True)
class Case:
    # Takes the library's namespace, then the inputs.
    compute: Compute
    shapes: list[tuple[int, ...]]
    dtypes: tuple[str, ...]
    # Takes `torch.nn.functional`, then the inputs.
    vendor: Compute | None = None
    # Whether only a compiler has the memory for it.
    must_be_fused: bool = False


def product(_: Any, a: Array, b: Array) -> Array:
    return a @ b


def linear(_: Any, x: Array, weights: Array) -> Array:
    return x @ weights.T


def total(xp: Any, x: Array) -> Array:
    return xp.sum(x)


def gram(_: Any, a: Array) -> Array:
    return a.T @ a


def layer(xp: Any, x: Array, weights: Array, bias: Array) -> Array:
    return xp.clip(x @ weights + bias, 0, None)


def dequantised(xp: Any, x: Array, codes: Array, scales: Array) -> Array:
    return x @ (xp.asarray(codes, dtype=x.dtype) * scales).T


def softmax(xp: Any, x: Array) -> Array:
    weights = xp.exp(x - xp.amax(x, axis=-1, keepdims=True))
    return weights / xp.sum(weights, axis=-1, keepdims=True)


def attention(xp: Any, q: Array, k: Array, v: Array) -> Array:
    return softmax(xp, q @ k.mT * q.shape[-1] ** -0.5) @ v


def causal_attention(xp: Any, q: Array, k: Array, v: Array) -> Array:
    positions = xp.arange(q.shape[-2], device=getattr(q, "device", None))
    return softmax(xp, xp.where(positions[:, None] >= positions, q @ k.mT * q.shape[-1] ** -0.5, -math.inf)) @ v


def convolution(xp: Any, images: Array, weights: Array) -> Array:
    if xp.__name__ == "torch":
        windows = images.unfold(1, 3, 1).unfold(2, 3, 1)
    elif xp.__name__ == "jax.numpy":
        rows = xp.stack([images[:, i : images.shape[1] - 2 + i] for i in range(3)], axis=-1)
        windows = xp.stack([rows[:, :, j : images.shape[2] - 2 + j] for j in range(3)], axis=-1)
    else:
        windows = (tn if xp is tn else np.lib.stride_tricks).sliding_window_view(images, (3, 3), axis=(1, 2))
    return xp.tensordot(windows, weights, ((4, 5, 3), (1, 2, 3)))


def vendor_convolution(functional: Any, images: Array, weights: Array) -> Array:
    return functional.conv2d(images.permute(0, 3, 1, 2), weights.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


def vendor_attention(functional: Any, q: Array, k: Array, v: Array, is_causal: bool = False) -> Array:
    return functional.scaled_dot_product_attention(q, k, v, is_causal=is_causal)


def best_score(xp: Any, q: Array, d: Array) -> Array:
    return xp.amax(q @ d.T, axis=1)


def log_partition(xp: Any, q: Array, d: Array) -> Array:
    scores = q @ d.T
    top = xp.amax(scores, axis=1, keepdims=True)
    return top[:, 0] + xp.log(xp.sum(xp.exp(scores - top), axis=1))


def nearest(xp: Any, points: Array, centres: Array) -> Array:
    return xp.argmin(xp.sum((points[:, None, :] - centres) ** 2, axis=2), axis=1)


def top_scores(xp: Any, q: Array, d: Array) -> Array:
    if xp is np:
        return -np.sort(np.partition(-(q @ d.T), 10, axis=1)[:, :10], axis=1)
    top = importlib.import_module("jax.lax").top_k if xp.__name__ == "jax.numpy" else xp.topk
    return top(q @ d.T, 10)[0]


def gpu_cases() -> dict[str, Case]:
    half, brain, single = ("float16",), ("bfloat16",), ("float32",)
    causal = partial(vendor_attention, is_causal=True)
    return {
        "product float16": Case(product, [(6144, 6144)] * 2, half),
        "product bfloat16": Case(linear, [(8192, 8192)] * 2, brain),
        "product float32": Case(product, [(8192, 8192)] * 2, single),
        "shallow float64": Case(linear, [(16384, 128)] * 2, ("float64",)),
        "bias and ReLU": Case(layer, [(65536, 512), (512, 1024), (1024,)], half),
        "dequantised": Case(dequantised, [(64, 8192), (8192, 8192), (8192, 1)], ("float16", "int8", "float16")),
        "four rows": Case(linear, [(4, 8192), (16384, 8192)], half),
        "a.T @ a": Case(gram, [(2**21, 96)], single),
        "6 x 6": Case(product, [(3_200_000, 6, 6)] * 2, single),
        "convolution": Case(convolution, [(32, 58, 58, 64), (64, 3, 3, 64)], half, vendor_convolution),
        "attention 64": Case(attention, [(1, 32, 2048, 64)] * 3, half, vendor_attention),
        "attention 128": Case(attention, [(4, 32, 4096, 128)] * 3, brain, vendor_attention),
        "attention causal": Case(causal_attention, [(4, 32, 4096, 128)] * 3, brain, causal),
        "attention float32": Case(attention, [(1, 32, 2048, 64)] * 3, single, vendor_attention),
        "max float32": Case(best_score, [(8000, 128), (200_000, 128)], single),
        "max float16": Case(best_score, [(8000, 128), (200_000, 128)], half),
        "logsumexp": Case(log_partition, [(8000, 128), (200_000, 128)], single),
        "topk": Case(top_scores, [(8000, 128), (200_000, 128)], half),
        "nearest 17": Case(nearest, [(2**21, 17), (64, 17)], single, must_be_fused=True),
        "nearest 100": Case(nearest, [(2**17, 100), (1000, 100)], single, must_be_fused=True),
    }


def cpu_cases() -> dict[str, Case]:
    half, single, double = ("float16",), ("float32",), ("float64",)
    return {
        "product float32": Case(product, [(3000, 3000)] * 2, single),
        "product float64": Case(linear, [(2000, 2000)] * 2, double),
        "bias and ReLU": Case(layer, [(16384, 256), (256, 512), (512,)], single),
        "a.T @ a": Case(gram, [(50_000, 512)], single),
        "rows' floor": Case(total, [(16384, 4096)], single),
        **{f"rows {rows}": Case(linear, [(rows, 8192), (16384, 8192)], half) for rows in (1, 2, 8)},
        **{f"rows {rows}, by columns": Case(product, [(rows, 8192), (8192, 16384)], half) for rows in (1, 2, 8)},
        "6 x 6": Case(product, [(400_000, 6, 6)] * 2, single),
        "convolution": Case(convolution, [(32, 58, 58, 64), (64, 3, 3, 64)], single, vendor_convolution),
        "attention 64": Case(attention, [(1, 16, 2048, 64)] * 3, single, vendor_attention),
        "attention causal": Case(
            causal_attention, [(1, 16, 2048, 64)] * 3, single, partial(vendor_attention, is_causal=True)
        ),
        "max float32": Case(best_score, [(2000, 128), (50_000, 128)], single),
        "logsumexp": Case(log_partition, [(2000, 128), (50_000, 128)], single),
        "topk": Case(top_scores, [(2000, 128), (50_000, 128)], single),
        "nearest 17": Case(nearest, [(2**19, 17), (64, 17)], single, must_be_fused=True),
    }


def inputs_of(case: Case, device: str) -> list[tn.Tensor]:
    inputs = []
    for seed, shape in enumerate(case.shapes):
        dtype = getattr(tn, case.dtypes[seed % len(case.dtypes)])
        inputs.append(
            (tn.random.normal(shape, seed=seed, device=device) * (30 if dtype == tn.int8 else 1)).astype(dtype)
        )
    tn.eval(*inputs)
    return inputs


def time_tenure(case: Case, device: str) -> tuple[float, tn.Tensor]:
    inputs = inputs_of(case, device)

    def start() -> Any:
        result = case.compute(tn, *inputs)
        tn.eval(result)
        return result

    result = start()
    return median_seconds(start, lambda: tn.synchronize(device)), result


def time_peer(peer: str, case: Case, device: str) -> tuple[float, tn.Tensor] | None:
    """None where the peer has no way to do it."""
    inputs = inputs_of(case, device)
    is_compiled = peer in ("torch.compile", "jax.jit")
    # A CPU's libraries have no fast products of 16-bit floats.
    if (case.must_be_fused and not is_compiled) or (device == "cpu" and "float16" in case.dtypes):
        return None
    if peer == "numpy":
        function, arrays = partial(case.compute, np), [np.asarray(x) for x in inputs]
        return median_seconds(lambda: function(*arrays), lambda: None), tn.asarray(function(*arrays), device=device)
    library = importlib.import_module(peer.split(".")[0] if peer != "vendor" else "torch")
    if peer == "jax.jit":
        library.config.update("jax_enable_x64", "float64" in case.dtypes)
        library.config.update("jax_default_matmul_precision", "highest" if "float32" in case.dtypes else "default")
        function = library.jit(partial(case.compute, library.numpy))
        arrays = [library.numpy.from_dlpack(x) for x in inputs]
    elif peer != "vendor" or case.vendor:
        library.backends.cudnn.benchmark = True
        function = (
            partial(case.vendor, library.nn.functional)
            if peer == "vendor" and case.vendor
            else partial(case.compute, library)
        )
        if is_compiled:
            # Past a few compiles of one function, it would run in eager mode.
            library.compiler.reset()
            function = library.compile(function, dynamic=False)
        arrays = [library.from_dlpack(x) for x in inputs]
    else:
        return None
    latest = [function(*arrays)]

    def start() -> None:
        latest[0] = function(*arrays)

    def wait() -> None:
        if peer == "jax.jit":
            latest[0].block_until_ready()
        elif device != "cpu":
            library.cuda.synchronize()

    wait()
    seconds = median_seconds(start, wait)
    if device != "cpu" and peer != "jax.jit":
        library.cuda.empty_cache()
    return seconds, tn.from_dlpack(latest[0])


def try_peer(peer: str, name: str, case: Case, device: str) -> tuple[float, tn.Tensor] | None:
    try:
        return time_peer(peer, case, device)
    except Exception as error:
        print(f"{peer} failed on {name}: {type(error).__name__}: {str(error)[:300]}", file=sys.stderr)
        return None


def difference(result: tn.Tensor, reference: tn.Tensor) -> float:
    found, wanted = (x.astype(tn.float64) for x in (result.to_device(reference.device), reference))
    return float(tn.norm(found - wanted) / tn.norm(wanted))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="+", help="Tenure's; the peers run on the first, which is cpu or cuda")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=[])
    parser.add_argument("--cases", nargs="*", default=[""], help="parts of their names")
    arguments = parser.parse_args()
    first = arguments.devices[0]
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ["JAX_PLATFORMS"] = first
    columns = [*arguments.devices, *arguments.peers]
    print("| ms |", " | ".join(columns), "| largest difference |")
    print("|---" * (len(columns) + 2) + "|")
    for name, case in (cpu_cases() if first == "cpu" else gpu_cases()).items():
        if not any(part in name for part in arguments.cases):
            continue
        answers = [time_tenure(case, device) for device in arguments.devices]
        timed = answers + [try_peer(peer, name, case, first) for peer in arguments.peers]
        cells = [f"{answer[0] * 1e3:.3g}" if answer else "" for answer in timed]
        largest = max(difference(answer[1], answers[0][1]) for answer in timed if answer)
        print(f"| {name} |", " | ".join(cells), f"| {largest:.1g} |", flush=True)


if __name__ == "__main__":
    main()
