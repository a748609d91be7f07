"""The calls, operators and assignments that the compiled part has refused, with NumPy's meaning."""

from __future__ import annotations

import operator
import warnings
from contextvars import ContextVar
from typing import Any

import numpy as np

from .. import _core, _fallbacks
from .._core import Tensor
from . import creating
from .conversion import beside, is_field
from .dispatch import Native, call_natively
from .fallback import fall_back
from .natives import NATIVES

# From the name of Tenure's function to that in the module operator, where they differ.
_OPERATORS = {"subtract": "sub", "multiply": "mul", "divide": "truediv", "floor_divide": "floordiv", "remainder": "mod"}
_OPERATORS |= {"bitwise_and": "and", "bitwise_or": "or", "bitwise_xor": "xor", "equal": "eq", "not_equal": "ne"}
_OPERATORS |= {"bitwise_left_shift": "lshift", "bitwise_right_shift": "rshift", "less": "lt", "less_equal": "le"}
_OPERATORS |= {"greater": "gt", "greater_equal": "ge"}
# A native form calls the very function that has been refused.
_is_retrying = ContextVar("is_retrying", default=False)


def _real_for(x: Tensor, dtype: Any) -> Tensor:
    """Unlike Tenure, NumPy lets a complex array become a real one."""
    if not _fallbacks.is_requested or x.dtype.kind != "c" or np.dtype(dtype).kind not in "iuf":
        return x
    message = "Casting complex values to real discards the imaginary part"
    warnings.warn(message, np.exceptions.ComplexWarning, stacklevel=_fallbacks.users_frame()[1])
    return x.real


def _astype(x: Tensor, /, dtype: Any, order: str = "K", casting: Any = "unsafe", **options: Any) -> Tensor:
    return creating.astype(_real_for(x, dtype) if casting == "unsafe" else x, dtype, order, casting, **options)


def _item(x: Tensor, /, *index: Any) -> Any:
    place = index[0] if len(index) == 1 else index
    return (x[place] if isinstance(place, tuple) else x.flat[operator.index(place)]).item()


def _view(x: Tensor, /, dtype: Any = None, type: Any = None) -> Any:
    kind, dtype = (dtype, None) if dtype in (np.ndarray, Tensor) else (type, dtype)
    if kind not in (None, np.ndarray, Tensor):
        raise TypeError("a tensor has no subclasses")
    return _core._call("view", x, dtype)


def _byteswap(x: Tensor, /, inplace: bool = False) -> Any:
    swapped = _core._call("byteswap", x)
    if inplace:
        x[...] = swapped
    return x if inplace else swapped


# Where a method is not simply the function of its name.
_METHODS: dict[str, Native] = {
    "astype": _astype,
    "item": _item,
    "view": _view,
    "byteswap": _byteswap,
    "copy": lambda x, /, order="C": creating.copy(x, order),
    "flatten": lambda x, /, order="C": creating.ravel(x, order).copy(),
    "reshape": lambda x, /, *shape, **options: creating.reshape(x, shape[0] if len(shape) == 1 else shape, **options),
}


def run_in_numpy(name: str, args: tuple[Any, ...], kwargs: dict[str, Any], reason: Exception | None = None) -> Any:
    def method(array: Any, /, *rest: Any, **options: Any) -> Any:
        return getattr(array, name)(*rest, **options)

    return fall_back(f"ndarray.{name}", method, args, kwargs, reason)


def call_method(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if is_field(args[0].dtype):
        return NotImplemented
    try:
        if name in _METHODS:
            return _METHODS[name](*args, **{key: value for key, value in kwargs.items() if key != "subok"})
        return call_natively(getattr(np, name), NATIVES[""][name], args, kwargs)
    except TypeError as error:
        return run_in_numpy(name, args, kwargs, error) if _fallbacks.is_requested else NotImplemented


def call_function(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    # The ufuncs' keywords are for tenure.numpy's objects.
    if _is_retrying.get() or name not in NATIVES[""] or isinstance(getattr(np, name), np.ufunc):
        return NotImplemented
    token = _is_retrying.set(True)
    try:
        return call_natively(getattr(np, name), NATIVES[""][name], args, kwargs)
    except TypeError:
        return NotImplemented
    finally:
        _is_retrying.reset(token)


def call_operator(name: str, a: Any, b: Any, target: Tensor | None) -> Any:
    if any(isinstance(x, Tensor) and is_field(x.dtype) for x in (a, b)):
        return NotImplemented
    own = _OPERATORS.get(name, name)
    is_in_place = target is not None and not _core.isscalar(target)
    return fall_back(f"numpy.{name}", getattr(operator, f"__i{own}__" if is_in_place else f"__{own}__"), (a, b), {})


def assign(x: Tensor, index: Any, value: Any) -> Any:
    """NumPy converts the value, which may be None, text or a column of a table."""
    if is_field(x.dtype) or (isinstance(value, Tensor) and value.dtype.kind != "c"):
        return NotImplemented
    converted = _real_for(value, x.dtype) if isinstance(value, Tensor) else np.asarray(value, dtype=x.dtype.dtype)
    _core._assign(x, index, beside(converted, x))
    return None
