"""Runs a call in NumPy on the host: on the memory of tensors that are there, and on copies of the others."""

from __future__ import annotations

import os
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .. import _core, _fallbacks
from .._core import Device, Tensor
from .._layout import FlatIterator
from .._subclasses import overrides
from .conversion import Array, can_hold, is_field, shared_array, to_array, to_tensor
from .default_device import on_auto

_warned: set[str] = set()


def is_forbidden() -> bool:
    mode = os.environ.get("TENURE_FALLBACK", "")
    if mode not in ("", "error"):
        raise ValueError(f"TENURE_FALLBACK must be 'error' or empty, not {mode!r}")
    return mode == "error"


def with_leaves_changed(value: Any, change: Callable[[Any], Any], depth: int = 0) -> Any:
    """The value with each leaf changed. It is the same object if no leaf is."""
    # NumPy allows 64 axes. This also ends a list that holds itself.
    if not isinstance(value, (list, tuple, dict)) or depth > 64:
        return change(value)
    old = list(value.values()) if isinstance(value, dict) else value
    new = [with_leaves_changed(item, change, depth + 1) for item in old]
    if all(a is b for a, b in zip(new, old, strict=True)):
        return value
    if isinstance(value, dict):
        return dict(zip(value, new, strict=True))
    return value._make(new) if hasattr(value, "_make") else tuple(new) if isinstance(value, tuple) else new


def _changed_elements(before: Array, after: Array) -> Array:
    """By their bytes, so that a NaN is unchanged and the sign of a zero counts."""
    word = f"u{min(before.itemsize, 8)}"
    old, new = (np.ascontiguousarray(array).reshape(-1, 1).view(word) for array in (before, after))
    changed: Array = (old != new).any(axis=1).reshape(before.shape)
    return changed


class _Call:
    """One fallback: its tensors, and the arrays that stand for them."""

    def __init__(self, name: str, reason: Exception | None, device: Device | None) -> None:
        self.name, self.reason, self.device = name, reason, device
        self.arrays: dict[int, tuple[Tensor, Any]] = {}
        # For each array that is a writable copy: its tensor, and the values that both had at the call.
        self.copies: list[tuple[Tensor, Array, Array]] = []
        self.given_arrays: list[Array] = []
        self.is_counted = False

    def count(self, device: Device) -> None:
        if self.is_counted:
            return
        if is_forbidden():
            cause = f" ({self.reason})" if self.reason else ""
            raise TypeError(f"{self.name} would fall back to NumPy{cause}, but TENURE_FALLBACK is 'error'")
        self.is_counted = True
        self.device = device

    def to_host(self, value: Any) -> Any:
        if isinstance(value, FlatIterator):
            return self.to_host(value.base).flat
        if isinstance(value, np.ndarray):
            self.given_arrays.append(value)
        if not isinstance(value, Tensor):
            return value
        if id(value) not in self.arrays:
            self.check(value)
            self.arrays[id(value)] = value, self.array_for(value)
        return self.arrays[id(value)][1]

    def array_for(self, x: Tensor) -> Any:
        if (shared := shared_array(x)) is not None:
            self.given_arrays.append(shared)
            return shared
        before = to_array(x, None, None)
        if _core.isscalar(x) or not x.flags.writeable:
            return before[()] if _core.isscalar(x) else before
        array = before.copy("F" if _core.isfortran(x) else "C")
        self.copies.append((x, array, before))
        return array

    def check(self, x: Tensor) -> None:
        if is_field(x.dtype):
            raise self.reason or TypeError(f"{self.name}: not defined for {x.dtype}")
        self.count(x.device)
        if self.device is not None and self.device.kind == "auto":
            self.device = x.device
        if x.device != self.device and x.device.kind != "auto":
            raise RuntimeError(f"{self.name}: the tensors are on {self.device} and {x.device}; move one with to_device")

    def warn(self) -> None:
        leaves = self.device is not None and self.device.kind not in ("cpu", "auto")
        leaves = leaves and any(x.ndim for x, _ in self.arrays.values())
        if leaves and self.name not in _warned:
            _warned.add(self.name)
            message = f"{self.name} ran in NumPy, so its tensors were copied from {self.device} to the host"
            warnings.warn(message, _fallbacks.FallbackWarning, stacklevel=_fallbacks.users_frame()[1])

    def write_back(self) -> None:
        """Only what NumPy has changed, since another thread or a callback may have written to the rest."""
        for x, array, before in self.copies:
            if (changed := _changed_elements(before, array)).any():
                _core.copyto(x, array, where=changed)

    def to_device(self, value: Any) -> Any:
        is_scalar = issubclass(type(value), np.generic)
        if not isinstance(value, np.ndarray) and not (is_scalar and self.arrays):
            return value
        for x, array in self.arrays.values():
            if array is value:
                return x
        # A write to a view has to reach what it views, so the view stays NumPy's. That of a copy refuses writes.
        if not is_scalar and any(np.may_share_memory(value, given) for given in self.given_arrays):
            return value
        if not is_scalar and any(np.may_share_memory(value, array) for _, array, _ in self.copies):
            value.flags.writeable = False
            return value
        if not is_scalar and type(value) is not np.ndarray:
            return value
        device = self.device or _core._default_device()
        if not can_hold(device, value.dtype):
            return value
        self.count(device)
        return to_tensor(value, device)


@on_auto
def fall_back(
    name: str,
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    reason: Exception | None = None,
    device: Device | None = None,
) -> Any:
    """Numeric results become tensors, and what the function changes in place is written back.

    `reason` is why the native form refused. `device` is for the results of a call without tensors.
    """
    call = _Call(name, reason, device)
    host_args = [with_leaves_changed(value, call.to_host) for value in args]
    host_kwargs = {key: with_leaves_changed(value, call.to_host) for key, value in kwargs.items()}
    start = time.perf_counter()
    result = function(*host_args, **host_kwargs)
    seconds = time.perf_counter() - start
    call.write_back()
    # What is computed from a table's columns alone goes back into the table, which takes only NumPy's arrays.
    if call.arrays or not any(overrides(type(value), "__array_ufunc__") for value in args):
        result = with_leaves_changed(result, call.to_device)
    if call.is_counted and call.device is not None:
        _fallbacks.record(call.device, seconds)
        call.warn()
    return result
