"""How a time is taken, and the copy bandwidth that the floors come from."""

import ctypes
import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

SAMPLE_SECONDS = 0.015
# A call that takes longer is timed once.
LONG_SECONDS = 2


def seconds_per_call(start: Callable[[], object], wait: Callable[[], object], calls: int) -> float:
    began = time.perf_counter()
    for _ in range(calls):
        start()
    wait()
    return (time.perf_counter() - began) / calls


def median_seconds(start: Callable[[], object], wait: Callable[[], object]) -> float:
    """Each sample is many calls and one wait. Finding their number is the warm-up."""
    calls = 1
    # The second call can still allocate, because the first result is alive.
    if (seconds := seconds_per_call(start, wait, 1)) > LONG_SECONDS:
        return seconds
    while (seconds := seconds_per_call(start, wait, calls)) * calls < SAMPLE_SECONDS:
        calls *= 2
    return statistics.median(seconds_per_call(start, wait, calls) for _ in range(7 if seconds < 0.1 else 3))


def host_bandwidth() -> float:
    cores = len(os.sched_getaffinity(0))
    source = np.ones((cores, 2**29 // cores), dtype=np.uint8)
    destination = source.copy()
    with ThreadPoolExecutor(cores) as threads:
        return 2 * source.size / median_seconds(lambda: list(threads.map(np.copyto, destination, source)), lambda: None)


def cuda_bandwidth(index: int) -> float:
    driver = ctypes.CDLL("libcuda.so.1")

    def call(name: str, *arguments: object) -> None:
        if (status := getattr(driver, name)(*arguments)) != 0:
            raise OSError(f"{name} failed with status {status}")

    size_bytes = ctypes.c_size_t(2**30)
    device, context, source, destination = ctypes.c_int(), ctypes.c_void_p(), ctypes.c_uint64(), ctypes.c_uint64()
    call("cuInit", 0)
    call("cuDeviceGet", ctypes.byref(device), index)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    call("cuCtxSetCurrent", context)
    call("cuMemAlloc_v2", ctypes.byref(source), size_bytes)
    call("cuMemAlloc_v2", ctypes.byref(destination), size_bytes)
    call("cuMemsetD32_v2", source, ctypes.c_uint(0x9E3779B9), ctypes.c_size_t(size_bytes.value // 4))
    seconds = median_seconds(
        lambda: call("cuMemcpyDtoD_v2", destination, source, size_bytes), lambda: call("cuCtxSynchronize")
    )
    call("cuMemFree_v2", source)
    call("cuMemFree_v2", destination)
    call("cuDevicePrimaryCtxRelease_v2", device)
    return 2 * size_bytes.value / seconds


def copy_bandwidth(kind: str, index: int) -> float:
    """The bytes read plus the bytes written each second by a large plain copy, made without Tenure.

    For a Vulkan device it is CUDA's, so it is known only on NVIDIA's GPUs.
    """
    if kind == "pjrt":
        raise OSError("a plugin has no plain copy")
    return host_bandwidth() if kind == "cpu" else cuda_bandwidth(index)
