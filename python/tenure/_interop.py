"""Foreign objects as arguments. The compiled part calls these for what it does not know itself."""

from __future__ import annotations

import operator
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

from . import _core, _cuda_interface, _fallbacks
from ._core import DType, Tensor
from ._dlpack import from_dlpack
from ._info import DTYPES
from ._layout import FlatIterator
from ._subclasses import refuse_masked_array

_PYTHON_DTYPES = {bool: _core.bool, int: _core.int64, float: _core.float64, complex: _core.complex128}


def _numpy() -> Any:
    """Never imports it: where NumPy is not loaded, no object is NumPy's."""
    return sys.modules.get("numpy")


def _is_numpy_array(obj: object) -> bool:
    numpy = _numpy()
    return numpy is not None and issubclass(type(obj), (numpy.ndarray, numpy.generic))


def _dtype_name(obj: Any) -> str | None:
    """The name of a Python type or a NumPy dtype."""
    if type(obj) is DType:
        return obj.name
    if isinstance(obj, type) and obj in _PYTHON_DTYPES:
        return _PYTHON_DTYPES[obj].name
    numpy = _numpy()
    if numpy and (isinstance(obj, numpy.dtype) or (isinstance(obj, type) and issubclass(obj, numpy.generic))):
        return _numpy_dtype_name(obj)
    return None


@lru_cache(maxsize=256, typed=True)
def _numpy_dtype_name(obj: Any) -> str:
    numpy = _numpy()
    if isinstance(obj, type) and not issubclass(obj, tuple(numpy.sctypeDict.values())):
        raise TypeError(f"numpy.{obj.__name__} is a kind of dtypes, and not one dtype")
    return str(numpy.dtype(obj).name)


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
        from ._numpy.conversion import dtype_named

        return hash(dtype_named(name))
    return hash(name)


def simplify(obj: Any) -> DType | Tensor | list[Any] | int | None:
    """The plain object that this one stands for, if any."""
    if (name := _dtype_name(obj)) is not None:
        if _fallbacks.is_requested and getattr(obj, "isnative", True) is False:
            raise TypeError(f"Tenure has no dtype {obj}")
        return _dtype_named(name)
    if isinstance(obj, Sequence):
        return list(obj)
    # Another library's array has __index__ too, but it is for that library to handle.
    if hasattr(type(obj), "__index__") and not hasattr(obj, "shape"):
        return operator.index(obj)
    return obj.copy() if isinstance(obj, FlatIterator) else None


def class_of_scalar(dtype: DType) -> type:
    """For tenure.numpy, a scalar counts as one of NumPy's, and so as a number: libraries check their parameters so.

    It is not the exact class, since float64 is a float, and json calls the methods of float on one.
    """
    kinds = {"b": "bool_", "i": "signedinteger", "u": "unsignedinteger", "f": "floating", "c": "complexfloating"}
    return getattr(_numpy(), kinds[dtype.kind]) if _fallbacks.is_requested and dtype.kind in kinds else Tensor


def with_arrays(index: Any) -> Any:
    """The index with NumPy's arrays in the place of those of other libraries."""
    if isinstance(index, tuple):
        return tuple(map(with_arrays, index))
    is_other = hasattr(index, "__array__") and not isinstance(index, Tensor) and not _is_numpy_array(index)
    return _numpy().asarray(index) if is_other and _numpy() is not None else index


def class_of_dtype(dtype: DType) -> type:
    """What isinstance also counts a dtype as. xarray and others take only NumPy's dtypes, and a dtype acts as one."""
    return type(dtype.dtype) if dtype._is_in_numpy and hasattr(_numpy(), "dtype") else DType


def dtype_attribute(dtype: DType, name: str) -> object:
    if not name.startswith("_"):
        with suppress(ImportError, TypeError, AttributeError):
            return getattr(dtype.dtype, name)
    raise AttributeError(f"{dtype!r} has no attribute {name!r}")


def retry_method(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """A method's call that Tenure's function has refused, with NumPy's meaning. Else NotImplemented."""
    if find_spec("numpy") is None:
        return NotImplemented
    from ._numpy.methods import call_method

    return call_method(name, args, kwargs)


def retry_function(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The same for a function, which takes NumPy's keywords in this way. It never falls back."""
    if find_spec("numpy") is None:
        return NotImplemented
    from ._numpy.methods import call_function

    return call_function(name, args, kwargs)


def retry_operator(name: str, a: object, b: object, target: Tensor | None) -> Any:
    """The same for an operator. `target` is the tensor of an in-place one."""
    if not _fallbacks.is_requested:
        return NotImplemented
    from ._numpy.methods import call_operator

    return call_operator(name, a, b, target)


def retry_assignment(x: Tensor, index: object, value: object) -> Any:
    if not _fallbacks.is_requested:
        return NotImplemented
    from ._numpy.methods import assign

    return assign(x, index, value)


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


def adopt(obj: Any, copy: bool | None, device: Any) -> object:
    """What asarray goes on with. With copy=False it shares the memory of obj, where that can be done."""
    if type(obj) in (list, tuple, bool, int, float, complex):
        return obj
    if not _is_numpy_array(obj):
        is_on_host = any(hasattr(obj, name) for name in ("__array__", "__array_interface__", "__array_struct__"))
        if hasattr(obj, "__dlpack__"):
            try:
                return from_dlpack(obj, device=device if copy is False else None, copy=copy is not False)
            except (BufferError, TypeError, ValueError):
                # DLPack cannot describe nulls, bits or misaligned memory, but NumPy can convert them.
                if not is_on_host or copy is False:
                    raise
        elif hasattr(obj, "__cuda_array_interface__"):
            return _cuda_interface.borrow(obj, copy is not False)
        if is_on_host:
            import numpy

            # A class of the user's own may keep a tensor where it kept NumPy's array.
            if _fallbacks.is_requested and copy is not False and hasattr(obj, "__array__"):
                obj = obj.__array__()
            if isinstance(obj, Tensor):
                return obj
            obj = numpy.array(obj, copy=False, subok=True) if copy is False else numpy.asanyarray(obj)
    refuse_masked_array(obj)
    return _core._share_buffer(obj, device) if copy is False and _has_buffer(obj) else obj
