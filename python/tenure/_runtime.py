"""Devices, counters and traces."""

from __future__ import annotations

import operator
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from . import _core, _fallbacks
from ._core import Device
from ._records import Placement


def offer_wheel_folders() -> None:
    """cuBLAS and cuSOLVER may come from NVIDIA's wheels, and LAPACK from NumPy's, wherever packages are installed."""
    for folder in sys.path:
        # A library is never taken from the current folder.
        if isinstance(folder, str) and os.path.isabs(folder):
            _core._offer_wheel_folder(os.fsencode(folder))


def devices() -> list[Device]:
    """The usable devices."""
    return _core._devices()


def synchronize(device: Device | str | None = None) -> None:
    """Waits for the work that was started on any stream of a device, by default on every device in use."""
    _core._synchronize(device)


def stats(device: Device | str | None = None) -> dict[str, int]:
    """The counters of a device, such as launches, compiles and live_bytes. By default, the sums over those in use."""
    return {**_core._stats(device), "fallbacks": _fallbacks.count(device)}


def reset_stats(device: Device | str | None = None) -> None:
    """Zeroes the counters, and lowers peak_bytes to live_bytes."""
    _core._reset_stats(device)
    _fallbacks.reset(device)


def set_memory_limit(nbytes: int | str | None, device: Device | str | None = None) -> None:
    """Caps the memory that Tenure holds on a device, at a number or at a size such as "2GiB". None lifts the cap."""
    if nbytes is not None and not isinstance(nbytes, str):
        nbytes = operator.index(nbytes)
        if not 0 <= nbytes < 2**63:
            raise ValueError(f"set_memory_limit: the limit must be from 0 to 2**63 - 1, not {nbytes}")
    _core._set_memory_limit(nbytes, device)


def profile(device: Device | str | None = None) -> dict[str, str | float]:
    """Measures a device for a few seconds, and stores the figures for choose_device and the command line's auto."""
    return _core._profile(_core._default_device() if device is None else Device(device))


def choose_device(job: Callable[[Device], object]) -> Placement:
    """The device on which a job should end soonest, and the reasons.

    The job is called once with the dry-run device, where load reads only a header, nothing is computed and save writes
    nothing. That dry run ends at an exception, or where the job first reads a value. What came before counts.
    """
    if not callable(job):
        raise TypeError(f"choose_device: the job must be a function of a device, not {type(job).__name__}")
    return Placement(*_core._choose_device(job))


@contextmanager
def trace(path: str | bytes | os.PathLike[str], *, overwrite: bool = False) -> Iterator[None]:
    """Writes the kernels, compiles, copies and file reads of a with block as a Chrome trace, which Perfetto opens.

    Without overwrite, the only file that it replaces is an earlier trace.
    """
    running = _core._Trace(os.fsencode(path), bool(overwrite))
    try:
        yield
    finally:
        running.finish()
