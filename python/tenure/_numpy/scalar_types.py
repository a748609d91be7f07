"""NumPy's classes, as subclasses that count tensors among their instances."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._core import Tensor
from .conversion import can_hold, to_array, to_tensor
from .creating import in_order
from .default_device import on_auto

# From each class of this file to NumPy's.
_ORIGINALS: dict[int, type] = {}


def plain_type(value: Any) -> Any:
    """NumPy's own class for one of this file, and anything else as it is."""
    return _ORIGINALS.get(id(value), value)


class _StandsForNumPys(type):
    """A class of this file equals NumPy's. One that a user derives from it is an ordinary subclass of NumPy's."""

    def __new__(cls, name: str, bases: tuple[type, ...], members: dict[str, Any], **options: Any) -> Any:
        originals = tuple(map(plain_type, bases))
        if any(a is not b for a, b in zip(originals, bases, strict=True)):
            return type(name, originals, members, **options)
        return super().__new__(cls, name, bases, members)

    def __instancecheck__(cls, obj: object) -> bool:
        original = plain_type(cls)
        if type(obj) is not Tensor:
            return isinstance(obj, original)
        if not _core.isscalar(obj):
            return original is np.ndarray
        return obj.dtype._is_in_numpy and issubclass(obj.dtype.type, original)

    def __subclasscheck__(cls, other: type) -> bool:
        return issubclass(np.ndarray if other is Tensor else other, plain_type(cls))

    def __eq__(cls, other: object) -> Any:
        original = plain_type(cls)
        if plain_type(other) is original or (other is Tensor and original is np.ndarray):
            return True
        return NotImplemented

    def __hash__(cls) -> int:
        return hash(plain_type(cls))

    def __repr__(cls) -> str:
        return repr(plain_type(cls))

    @on_auto
    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        original = plain_type(cls)
        if original is np.ndarray:
            return _new_array(*args, **kwargs)
        if len(args) == 1 and type(args[0]) is Tensor:
            x = args[0]
            try:
                return x.astype(original)[()] if x.ndim == 0 else x.astype(original)
            except TypeError:
                args = (to_array(x, None, None),)
        result, device = original(*args, **kwargs), _core._default_device()
        return to_tensor(result, device) if type(result) is np.ndarray and can_hold(device, result.dtype) else result


def _new_array(
    shape: Any, dtype: Any = float, buffer: Any = None, offset: int = 0, strides: Any = None, order: Any = None
) -> Any:
    if buffer is None and strides is None and can_hold(_core._default_device(), np.dtype(dtype)):
        return in_order(_core.empty(shape, dtype=np.dtype(dtype)), order)
    return np.ndarray(shape, dtype, buffer, offset, strides, order)


def _standing_for(original: Any) -> type:
    members = {"__module__": "tenure.numpy", "__doc__": original.__doc__, "__slots__": ()}
    made: type = _StandsForNumPys(original.__name__, (original,), members)
    _ORIGINALS[id(made)] = original
    return made


class _MakesDTypes(type):
    def __instancecheck__(cls, obj: object) -> bool:
        # From 2.6 on, NumPy's own check ignores `__class__`.
        return isinstance(obj, np.dtype) or issubclass(obj.__class__, np.dtype)

    def __call__(cls, dtype: Any, *args: Any, **kwargs: Any) -> Any:
        return np.dtype(plain_type(dtype), *args, **kwargs)

    def __getitem__(cls, item: Any) -> Any:
        return np.dtype[item]


class dtype(metaclass=_MakesDTypes):
    """Makes one of NumPy's dtypes. A tensor's dtype counts as an instance."""

    __module__ = "tenure.numpy"


def issubdtype(arg1: Any, arg2: Any) -> bool:
    """As NumPy's."""
    return np.issubdtype(plain_type(arg1), plain_type(arg2))


_CONCRETE = {np.dtype(code).type for code in "?bhilqBHILQefdFD"}
_ABSTRACT = {
    np.generic,
    np.number,
    np.integer,
    np.signedinteger,
    np.unsignedinteger,
    np.inexact,
    np.floating,
    np.complexfloating,
}
_STAND_INS = {original: _standing_for(original) for original in (np.ndarray, *_CONCRETE, *_ABSTRACT)}

CLASSES: dict[str, Any] = {
    **{name: _STAND_INS[value] for name, value in vars(np).items() if isinstance(value, type) and value in _STAND_INS},
    "dtype": dtype,
    "issubdtype": issubdtype,
}
