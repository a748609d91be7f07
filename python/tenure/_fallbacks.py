"""How far the user has asked for NumPy's ways, and the count of the calls that NumPy ran. It never imports NumPy."""

from __future__ import annotations

import os
import sys
import threading
from collections import Counter
from types import FrameType

from ._core import Device

# Importing tenure.numpy asks for operators and methods to fall back too.
is_requested = False
# With `python -m tenure`, the program was not written with Tenure in mind.
runs_script = False

_PACKAGE_FOLDER = os.path.dirname(__file__) + os.sep
_lock = threading.Lock()
_by_device: Counter[Device] = Counter()
# While a line profile runs: the seconds of each fallback, by file and line.
by_line: dict[tuple[str, int], list[float]] | None = None


class FallbackWarning(UserWarning):
    """Data leaves a GPU, because NumPy or LAPACK runs a call that Tenure has no code for."""


def users_frame() -> tuple[FrameType, int]:
    """The innermost frame outside the package, and its level for warnings.warn in the caller."""
    frame, level = sys._getframe(1), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE_FOLDER):
        frame, level = frame.f_back, level + 1
    return frame, level


def record(device: Device, seconds: float) -> None:
    with _lock:
        _by_device[device] += 1
    if (lines := by_line) is not None:
        frame, _ = users_frame()
        lines.setdefault((frame.f_code.co_filename, frame.f_lineno), []).append(seconds)


def count(device: Device | str | None) -> int:
    with _lock:
        return _by_device.total() if device is None else _by_device[Device(device)]


def reset(device: Device | str | None) -> None:
    with _lock:
        for counted in list(_by_device) if device is None else [Device(device)]:
            del _by_device[counted]


os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)
