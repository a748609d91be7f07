"""Files, devices and counters."""

from __future__ import annotations

import errno
import os

from . import _core
from ._core import Device, Tensor


def load(path: str | bytes | os.PathLike[str], *, device: Device | str | None = None) -> Tensor:
    """Reads a .npy file. Later changes to the file do not matter."""
    name = os.fsencode(path)
    os.stat(path)  # Raises the specific kind of OSError.
    return _core._load(name, device)


def save(path: str | bytes | os.PathLike[str], tensor: Tensor, *, overwrite: bool = True) -> None:
    """Writes a .npy file. The path holds the whole old file or the whole new one at every moment."""
    name = os.fsencode(path)
    if b"\0" in name:
        raise ValueError("save: the path has a null character")
    os.stat(os.path.dirname(os.fsdecode(name)) or os.curdir)  # Raises the specific kind of OSError.
    if not overwrite and os.path.lexists(name):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), os.fspath(path))
    _core._save(name, tensor, bool(overwrite))


def devices() -> list[Device]:
    """The usable devices."""
    return _core._devices()


def synchronize(device: Device | str | None = None) -> None:
    """Waits for the work that was started on a device, by default on every device in use."""
    _core._synchronize(device)


def stats(device: Device | str | None = None) -> dict[str, int]:
    """The counters of a device, such as launches, compiles and live_bytes. By default, the sums over those in use."""
    return _core._stats(device)


def reset_stats(device: Device | str | None = None) -> None:
    """Zeroes the counters, and lowers peak_bytes to live_bytes."""
    _core._reset_stats(device)
