"""Foreign objects as arguments. The compiled part calls these for what it does not know itself."""

from __future__ import annotations

import operator
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from . import _core
from ._core import DType, Tensor
from ._dlpack import from_dlpack
from ._info import DTYPES
from ._subclasses import refuse_masked_array

_PYTHON_DTYPES = {bool: _core.bool, int: _core.int64, float: _core.float64, complex: _core.complex128}


def _numpy() -> Any:
    """Never imports it: where NumPy is not loaded, no object is NumPy's."""
    return sys.modules.get("numpy")


def _is_numpy_array(obj: object) -> bool:
    numpy = _numpy()
    return numpy is not None and isinstance(obj, (numpy.ndarray, numpy.generic))


def _dtype_name(obj: object) -> str | None:
    """The name of a Python type or a NumPy dtype."""
    if isinstance(obj, type) and obj in _PYTHON_DTYPES:
        return _PYTHON_DTYPES[obj].name
    numpy = _numpy()
    if numpy and (isinstance(obj, numpy.dtype) or (isinstance(obj, type) and issubclass(obj, numpy.generic))):
        if isinstance(obj, type) and obj.__module__ == "numpy" and obj not in numpy.sctypeDict.values():
            raise TypeError(f"numpy.{obj.__name__} is a kind of dtypes, and not one dtype")
        return str(numpy.dtype(obj).name)
    return None


def _dtype_named(name: str) -> DType:
    if name not in DTYPES:
        raise TypeError(f"Tenure has no dtype {name}")
    return DTYPES[name]


def names_dtype(obj: object, dtype: DType) -> bool:
    """Whether the object stands for the dtype, in this machine's byte order."""
    numpy = _numpy()
    if numpy and isinstance(obj, numpy.dtype) and not obj.isnative:
        return False
    # An unknown name, or an abstract type such as numpy.floating, stands for no dtype.
    with suppress(TypeError, ValueError, SyntaxError):
        if not isinstance(obj, str):
            return _dtype_name(obj) == dtype.name
        with suppress(TypeError):
            return _core.result_type(obj) is dtype
        return numpy is not None and names_dtype(numpy.dtype(obj), dtype)
    return False


def hash_of_dtype(name: str) -> int:
    """That of NumPy's dtype, which it equals. It must not change when NumPy is imported, so this imports it."""
    with suppress(ImportError, TypeError):
        from ._numpy import dtype_named

        return hash(dtype_named(name))
    return hash(name)


def simplify(obj: Any) -> DType | list[Any] | int | None:
    """The plain object that this one stands for, if any."""
    if (name := _dtype_name(obj)) is not None:
        return _dtype_named(name)
    if isinstance(obj, Sequence):
        return list(obj)
    # Another library's array has __index__ too, but it is for that library to handle.
    if hasattr(type(obj), "__index__") and not hasattr(obj, "shape"):
        return operator.index(obj)
    return None


def compare_with_unrelated(x: Tensor, other: object, answer: bool) -> Tensor:
    """x == other or x != other, for an object that neither side knows how to compare."""
    from numbers import Number

    # It may well equal some elements.
    if isinstance(other, Number) or hasattr(other, "__array__") or hasattr(other, "__dlpack__"):
        raise TypeError(f"a tensor cannot be compared with an object of type {type(other).__name__}; convert it first")
    return _core.full_like(x, answer, dtype=_core.bool)


def pack_numpy_array(obj: Any) -> tuple[object, DType] | None:
    """The bytes, in row-major order and this machine's byte order, and the dtype. None if it is not NumPy's."""
    if not _is_numpy_array(obj):
        return None
    dtype = _dtype_named(obj.dtype.name)
    return _numpy().ascontiguousarray(obj, obj.dtype.newbyteorder("=")).reshape(-1).view("uint8"), dtype


def _has_buffer(obj: Any) -> bool:
    try:
        memoryview(obj).release()
    except (TypeError, ValueError, BufferError):
        return False
    return True


def adopt(obj: Any, copy: bool | None) -> object:
    """What asarray goes on with. With copy=False it shares the memory of obj, where that can be done."""
    if type(obj) in (list, tuple, bool, int, float, complex):
        return obj
    if not _is_numpy_array(obj):
        if hasattr(obj, "__dlpack__"):
            return from_dlpack(obj, copy=copy is not False)
        if hasattr(obj, "__array__"):
            import numpy

            obj = numpy.array(obj, copy=False, subok=True) if copy is False else numpy.asanyarray(obj)
    refuse_masked_array(obj)
    return _core._share_buffer(obj) if copy is False and _has_buffer(obj) else obj
