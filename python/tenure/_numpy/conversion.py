"""From tensors to NumPy's arrays, and back."""

from __future__ import annotations

import importlib
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from .. import _core
from .._core import Device, DType, Tensor
from .._dlpack import lending_device
from .._info import DTYPES

Array: TypeAlias = np.ndarray[Any, Any]
PYTHON_NUMBERS = frozenset({bool, int, float, complex})
NUMBERS = PYTHON_NUMBERS | {np.dtype(code).type for code in "?bhilqBHILQefdFD"}


def dtype_named(name: str) -> np.dtype[Any]:
    if DTYPES[name].kind == "f" and not DTYPES[name]._is_in_numpy:
        try:
            importlib.import_module("ml_dtypes")  # It registers the name with NumPy.
        except ImportError:
            raise TypeError(f"NumPy has no {name}: convert with astype(float32), or install ml_dtypes") from None
    return np.dtype(name)


def to_array(x: Tensor, dtype: Any, copy: bool | None) -> Array:
    if _core.isdtype(x.dtype, "field"):
        if copy is False:
            raise ValueError(f"copy is False, but {x.dtype} needs a copy to become NumPy's integers")
        x = _core.astype(x, f"u{_core.field_info(x.dtype).base.itemsize}")
    own = dtype_named(x.dtype.name)
    wanted = own if dtype is None else np.dtype(dtype)
    if copy is False:
        if lending_device(x).kind != "cpu" or wanted != own or not x.dtype._is_in_numpy:
            raise ValueError(f"copy is False, but {x.dtype} on {x.device} needs a copy to become NumPy's {wanted}")
        return np.from_dlpack(x, copy=False)
    if lending_device(x).kind == "cpu" or x.size == 0:
        # An array on the tensor's own memory would keep that from being freed, or assigned to in place.
        array = np.empty(x.shape, own)
        _core._read_into(x, array.reshape(-1).view(np.uint8))
        array = array.astype(wanted, copy=False)
    else:
        array = _core._host_copy(x).view(own).reshape(x.shape).astype(wanted, copy=bool(copy))
    if not copy:
        # A write would never reach the tensor.
        array.flags.writeable = False
    return array


def shared_array(x: Tensor) -> Array | None:
    """An array on the tensor's own memory, if it has some that NumPy can use."""
    if lending_device(x).kind != "cpu" or not x.dtype._is_in_numpy or _core.isscalar(x) or x.size == 0:
        return None
    try:
        return np.from_dlpack(x, copy=False) if _core._is_cheap_to_share(x) else None
    except (ValueError, MemoryError, TypeError):
        # It is in another memory space or over a memory limit, or NumPy is older than 2.1.
        return None


@cache
def _dtype_names(device: Device) -> frozenset[str]:
    return frozenset(_core._dtype_names(device))


def can_hold(device: Device, dtype: np.dtype[Any]) -> bool:
    return dtype.isnative and dtype.name in _dtype_names(device)


def to_tensor(array: Array | np.generic, device: Device) -> Tensor:
    """A tensor with the same values, and with the same order of its axes in memory if that is column-major."""
    if isinstance(array, np.generic):
        return _core.asarray(array, device=device)[()]
    if array.flags.fnc:
        return _core.asarray(_core.asarray(array.T, device=device).T, copy=True)
    return _core.asarray(array, device=device)


def beside(value: Any, *others: Any, dtype: Any = None) -> Tensor:
    """The value as a tensor. If it is none yet, it goes to the device of the first tensor among the others."""
    if isinstance(value, Tensor):
        return value if dtype is None else _core.astype(value, dtype, copy=False)
    device = next((other.device for other in others if isinstance(other, Tensor)), None)
    return _core.asarray(value, dtype=dtype, device=device)


def is_field(dtype: DType) -> bool:
    return dtype.kind == "V"
