"""The tensor's methods that concern its memory."""

from __future__ import annotations

from . import _core
from ._core import Device, Event, Stream, Tensor
from ._records import BufferInfo, PluginBufferInfo


def to_device(
    self: Tensor,
    device: Device | str,
    /,
    *,
    stream: Stream | None = None,
    memory_space: str = "device",
    blocking: bool = True,
) -> Tensor:
    """A copy on a device, in one of its memory spaces. That of a tensor which is there already costs nothing.

    With blocking=False the copy is only queued, on the given or the current stream. The result can be used at once.
    """
    if stream is not None:
        if not isinstance(stream, Stream):
            raise TypeError(f"to_device: stream must be a tenure.Stream or None, not {type(stream).__name__}")
        if stream.device not in (self.device, device):
            raise ValueError(f"to_device: the stream is of {stream.device}, and the copy does not touch that device")
        with stream:
            return to_device(self, device, memory_space=memory_space, blocking=blocking)
    moved: Tensor = _core._call("to_device", self, device, memory_space=memory_space, blocking=blocking)
    return moved


def to_memory_space(self: Tensor, memory_space: str, /, *, blocking: bool = True) -> Tensor:
    """A copy in the 'device', 'pinned_host' or 'host' memory of this tensor's device."""
    return to_device(self, self.device, memory_space=memory_space, blocking=blocking)


def copy_to_host_async(self: Tensor, /) -> Event:
    """Starts the download that the first read would make."""
    return _core._copy_to_host_async(self)


def buffer_info(self: Tensor, /) -> BufferInfo:
    """Where the value is, and what made it. The strides count elements. It evaluates nothing."""
    info = BufferInfo(*_core._buffer_info(self))
    return info if info.plugin is None else info._replace(plugin=PluginBufferInfo(*info.plugin))


def ready_event(self: Tensor, /) -> Event:
    """Starts the pending work, and gives an event for it."""
    return _core._ready_event(self)


def delete(self: Tensor, /) -> None:
    """Frees the memory, once the work that reads it is done. Using the tensor or an alias is then a ValueError."""
    _core._delete(self)


def is_deleted(self: Tensor, /) -> bool:
    """Whether delete was called on this tensor or on an alias."""
    return _core._is_deleted(self)


METHODS = (to_device, to_memory_space, copy_to_host_async, buffer_info, ready_event, delete, is_deleted)
