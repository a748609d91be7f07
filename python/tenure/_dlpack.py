"""DLPack's negotiation of streams, devices and copies."""

from __future__ import annotations

import operator
from contextlib import suppress
from typing import Any

from . import _core
from ._core import Device, Tensor
from ._subclasses import refuse_masked_array

_VERSION = (1, 0)
_CPU = (1, 0)
# The protocol's numbers for CUDA's streams. The legacy default stream has this handle in the driver too.
_NO_STREAM = -1
_LEGACY_DEFAULT_STREAM = 1


def lending_device(x: Tensor) -> Device:
    """Where another library finds the tensor's memory. An automatic array moves to the host for that."""
    return Device("cpu") if x.device.kind == "auto" else x.device


def device_of(x: Tensor) -> tuple[int, int]:
    device = lending_device(x)
    return _core._dlpack_device_type(device), device.index


def _waiting_stream(device: Device, stream: Any) -> int | None:
    """The borrower's stream that has to wait for the value."""
    number = None if stream is None else operator.index(stream)
    if number == _NO_STREAM:
        return None
    if _core._native_stream(device) is None:
        if number is not None:
            raise ValueError(f"__dlpack__: {device} has no streams, so stream must be None")
        return None
    if number is not None and not 0 < number < 2**64:
        raise ValueError(f"__dlpack__: {number} is no stream; 1 is the legacy default, and 2 the per-thread default")
    return _LEGACY_DEFAULT_STREAM if number is None else number


def lend(
    x: Tensor, stream: Any, max_version: tuple[int, int] | None, dl_device: tuple[Any, int] | None, copy: bool | None
) -> object:
    device = own = lending_device(x)
    if dl_device is not None:
        wanted = (int(getattr(dl_device[0], "value", dl_device[0])), dl_device[1])
        found = _core._dlpack_device(*wanted)
        if found is None or _core._dlpack_device_type(found) != wanted[0]:
            raise BufferError(f"DLPack: the device {wanted} is not supported")
        device = found
    is_versioned = max_version is not None and max_version[0] >= 1
    if copy is False and device != own:
        if device == Device("cpu"):
            # The host can read an integrated GPU's memory.
            with suppress(ValueError, BufferError):
                return _core._lend(x, is_versioned, is_copy=False, may_be_written=True, on_host=True, stream=None)
        raise BufferError(f"DLPack: copy is False, but the tensor is on {x.device}, not on {device}")
    waiting = _waiting_stream(device, stream)
    is_copy = bool(copy) or device != own
    # PyTorch aborts on a negative stride, and a view as another dtype has no memory of its own. The copy is
    # read-only, since a write would not reach the tensor.
    is_packed_unasked = copy is None and not is_copy and (_core._has_negative_strides(x) or _core._is_converted(x))
    if is_copy or is_packed_unasked:
        x = x.to_device(device)
    return _core._lend(
        x,
        is_versioned,
        is_copy or is_packed_unasked,
        may_be_written=not is_packed_unasked,
        on_host=False,
        stream=waiting,
    )


def _request(x: Any, target: Device | None, copy: bool | None) -> object:
    device_type, index = x.__dlpack_device__()
    source = _core._dlpack_device(int(getattr(device_type, "value", device_type)), index or 0)
    if source is None:
        if target is None:
            raise BufferError(f"DLPack: device type {device_type} is not supported; device='cpu' asks for a copy")
        return x.__dlpack__(max_version=_VERSION, dl_device=_CPU, copy=copy)
    stream = _core._native_stream(source)
    options = {} if stream is None else {"stream": stream or _LEGACY_DEFAULT_STREAM}
    try:
        return x.__dlpack__(max_version=_VERSION, **options, **({"copy": False} if copy is False else {}))
    except TypeError:
        # The producer is older than the versions.
        return x.__dlpack__(**options)


def from_dlpack(
    x: object, /, *, device: Device | str | None = None, copy: bool | None = None, frozen: bool = False
) -> Tensor:
    """A tensor on another library's memory, with no copy unless copy is True or the device differs.

    A write by either side reaches the other, so operations on the tensor launch at the call. frozen=True promises that
    the memory will not change, and lets them fuse. Assigning to a frozen tensor gives it memory of its own.
    """
    if isinstance(x, Tensor):
        return _core.asarray(x, device=device, copy=copy)
    refuse_masked_array(x)
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"from_dlpack: an object of type {type(x).__name__} has no __dlpack__")
    capsule = _request(x, None if device is None else Device(device), copy)
    shared = _core._borrow(capsule, bool(frozen) and not copy, device)
    result = _core.asarray(shared, device=device, copy=copy)
    if result is not shared:
        # The other library may write as soon as this returns.
        _core._synchronize(shared.device)
    return result
