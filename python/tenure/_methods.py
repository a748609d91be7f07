"""The tensor's methods that only speak Python's protocols."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Any

from . import _buffers, _core, _dask_hooks, _dlpack, _pickling
from ._core import Tensor
from ._info import API_VERSIONS

if TYPE_CHECKING:
    import numpy


def restore(version: int, *state: Any) -> Tensor:
    """Pickles name this function, so it must stay here."""
    return _pickling.rebuild(version, *state)


def __reduce__(self: Tensor, /) -> _pickling.Reduced:
    return __reduce_ex__(self, 2)


def __reduce_ex__(self: Tensor, protocol: int, /) -> _pickling.Reduced:
    state = _pickling.state_of(self, protocol)
    if protocol >= 5 and _dask_hooks.is_message(sys._getframe().f_back):
        return _dask_hooks.reduce_for_message(self, state)
    return restore, state


def __copy__(self: Tensor, /) -> Tensor:
    return self.copy()


def __deepcopy__(self: Tensor, memo: object, /) -> Tensor:
    return self.copy()


def __complex__(self: Tensor, /) -> complex:
    if self.size != 1:
        raise TypeError(f"only a tensor of one element can become a complex, not one of shape {self.shape}")
    return complex(self.item())


def __bytes__(self: Tensor, /) -> bytes:
    """The elements' memory, in row-major order. As in NumPy, an integer of rank 0 is a count of zeros instead."""
    if self.ndim == 0 and self.dtype.kind in "iu":
        return bytes(int(self))
    return bytes(_pickling.bytes_of(self))


def __format__(self: Tensor, spec: str, /) -> str:
    if spec and self.ndim > 0:
        raise TypeError(f"only a tensor of rank 0 takes a format, not one of shape {self.shape}")
    return format(self.item(), spec) if spec else str(self)


def __contains__(self: Tensor, value: Any, /) -> bool:
    matches = self == value
    return isinstance(matches, Tensor) and bool(matches.any())


def __round__(self: Tensor, ndigits: int | None = None, /) -> Tensor | int:
    return round(self.item()) if ndigits is None else _core.round(self, decimals=ndigits)


def fill(self: Tensor, value: Any, /) -> None:
    """Gives every element this value."""
    self[...] = value


def sort(self: Tensor, /, axis: int = -1) -> None:
    """Sorts along an axis in place, as NumPy's method does."""
    self[...] = _core.sort(self, axis=axis)


def __array_namespace__(self: Tensor, /, *, api_version: str | None = None) -> ModuleType:
    """The module tenure."""
    if api_version is not None and api_version not in API_VERSIONS:
        raise ValueError(f"the array API version {api_version!r} is not one of {', '.join(API_VERSIONS)}")
    return sys.modules["tenure"]


def __dlpack__(
    self: Tensor,
    /,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[Any, int] | None = None,
    copy: bool | None = None,
) -> object:
    """Evaluates the tensor, and lends its memory. On CUDA, the borrower's stream waits for the value."""
    return _dlpack.lend(self, stream, max_version, dl_device, copy)


def __dlpack_device__(self: Tensor, /) -> tuple[int, int]:
    """DLPack's device type and the device's number."""
    return _dlpack.device_of(self)


# A short cut for NumPy's commonest calls, as when one of its scalars multiplies a tensor. _numpy fills both.
PLAIN_TYPES: set[type] = set()
OWN_FUNCTIONS: dict[object, Callable[..., Any]] = {}


def __array__(self: Tensor, /, dtype: Any = None, copy: bool | None = None) -> numpy.ndarray[Any, Any]:
    """The elements, read back from any device. The array is read-only unless copy is given."""
    from ._numpy import to_array

    return to_array(self, dtype, copy)


def __array_ufunc__(self: Tensor, ufunc: numpy.ufunc, method: str, /, *inputs: Any, **kwargs: Any) -> Any:
    """Runs one of NumPy's ufuncs on the tensor's device."""
    if method == "__call__" and not kwargs and type(inputs[0]) in PLAIN_TYPES and type(inputs[-1]) in PLAIN_TYPES:
        own = OWN_FUNCTIONS.get(ufunc)
        if own is not None:
            return own(*inputs)
    from ._numpy import call_ufunc

    return call_ufunc(self, ufunc, method, inputs, kwargs)


def __array_function__(
    self: Tensor,
    function: Callable[..., Any],
    types: Collection[type],
    args: tuple[Any, ...],
    kwargs: Mapping[str, Any],
    /,
) -> Any:
    """Runs one of NumPy's functions on the tensor's device."""
    if not kwargs and len(types) == 1 and args and args[0] is self:
        own = OWN_FUNCTIONS.get(function)
        if own is not None:
            return own(*args)
    from ._numpy import call_function

    return call_function(self, function, types, args, kwargs)


def attach() -> None:
    copies = (__reduce__, __reduce_ex__, __copy__, __deepcopy__)
    python = (__complex__, __bytes__, __format__, __contains__, __round__, fill, sort)
    arrays = (__array_namespace__, __dlpack__, __dlpack_device__, __array__, __array_ufunc__, __array_function__)
    dask = (_dask_hooks.__sizeof__, _dask_hooks.__dask_tokenize__)
    for method in (*copies, *python, *arrays, *dask, *_buffers.METHODS):
        method.__qualname__ = f"Tensor.{method.__name__}"
        setattr(Tensor, method.__name__, method)
    # Dask picks the library for a product by this.
    Tensor.__array_priority__ = 100.0
