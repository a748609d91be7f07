"""Arrays that describe themselves with __cuda_array_interface__, as Numba's do."""

from __future__ import annotations

import ctypes
import math
from typing import Any

from . import _core
from ._core import Device, Tensor

# CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
_DEVICE_ORDINAL = 9


def _call_driver(name: str, *arguments: object) -> None:
    if (status := getattr(ctypes.CDLL("libcuda.so.1"), name)(*arguments)) != 0:
        raise RuntimeError(f"__cuda_array_interface__: {name} failed with CUDA's error {status}")


def _wait_for(stream: int, ordinal: int) -> None:
    """The default streams belong to the current context, which this thread may lack."""
    context = ctypes.c_void_p()
    _call_driver("cuDevicePrimaryCtxRetain", ctypes.byref(context), ordinal)
    _call_driver("cuCtxPushCurrent_v2", context)
    try:
        _call_driver("cuStreamSynchronize", ctypes.c_void_p(stream))
    finally:
        _call_driver("cuCtxPopCurrent_v2", ctypes.byref(context))
        _call_driver("cuDevicePrimaryCtxRelease_v2", ordinal)


def borrow(obj: Any, copy: bool) -> Tensor:
    interface = obj.__cuda_array_interface__
    if interface.get("mask") is not None:
        raise TypeError("a tensor has no mask, so it cannot take a masked array")
    dtype, shape = _core.result_type(interface["typestr"]), tuple(interface["shape"])
    address, is_read_only = interface["data"]
    # This also starts the driver, or says why there is none.
    empty = _core.empty(shape if 0 in shape else 0, dtype=dtype, device="cuda")
    if 0 in shape:
        return empty
    strides = interface.get("strides") or [dtype.itemsize * math.prod(shape[at + 1 :]) for at in range(len(shape))]
    if any(stride % dtype.itemsize for stride in strides):
        raise ValueError(f"asarray: the strides {tuple(strides)} are not whole elements of {dtype}")

    ordinal = ctypes.c_int()
    _call_driver("cuPointerGetAttribute", ctypes.byref(ordinal), _DEVICE_ORDINAL, ctypes.c_uint64(address))
    if interface.get("stream") is not None:
        _wait_for(interface["stream"], ordinal.value)
    device = Device(f"cuda:{ordinal.value}")
    shared = _core._borrow_address(obj, address, dtype, shape, [step // dtype.itemsize for step in strides], device)
    if not copy:
        _core._set_writable(shared, shared.flags.writeable and not is_read_only)
        return shared
    result = shared.copy()
    # The other library may write as soon as this returns.
    _core._synchronize(device)
    return result
