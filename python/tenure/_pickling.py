"""A tensor as bytes and back."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from . import _core
from ._core import Tensor
from ._info import DTYPES

Reduced = tuple[Callable[..., object], tuple[object, ...]]

VERSION = 1


def _copy_of_bytes(x: Tensor) -> bytearray:
    data = bytearray(x.nbytes)
    _core._read_into(x, data)
    return data


def bytes_of(x: Tensor) -> Any:
    """A buffer of the elements, little-endian and in row-major order. Assigning to the tensor does not change it."""
    # On cpu the host copy is the tensor's own memory, as a NumPy array. A GPU's tensor would keep it for life.
    can_lend = x.device.kind == "cpu" and x.size > 0 and sys.modules.get("numpy") is not None
    return _core._host_copy(x) if can_lend else _copy_of_bytes(x)


def state_of(x: Tensor, protocol: int) -> tuple[object, ...]:
    """The arguments of rebuild."""
    from pickle import PickleBuffer  # Whoever asks has imported it, and other programs need not.

    data = PickleBuffer(bytes_of(x)) if protocol >= 5 else _copy_of_bytes(x)
    return VERSION, x.dtype.name, x.shape, str(x.device), data


def rebuild(version: int, *state: Any) -> Tensor:
    """The tensor of a state. It has memory of its own, since the caller may use the buffer again."""
    if version != VERSION:
        raise ValueError(f"the tensor was pickled in format {version}, but this Tenure reads {VERSION}")
    dtype, shape, device, data = state
    if dtype not in DTYPES:
        raise ValueError(f"the pickled tensor has the unknown dtype {dtype!r}")
    try:
        return _core._from_buffer(data, DTYPES[dtype], shape, device)
    except RuntimeError as error:
        raise RuntimeError(f"the tensor was pickled on {device}, which this process cannot use: {error}") from None
