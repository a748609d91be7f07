"""What NumPy's own functions and ufuncs do when they are called on tensors."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from .._core import Tensor
from .._subclasses import overrides
from .dispatch import Native, call, has_rival
from .natives import NATIVES
from .ufuncs import ufunc_for

# NumPy hands these over for their argument like=, which it leaves out of the call.
_CREATORS = {"arange", "array", "asanyarray", "asarray", "ascontiguousarray", "asfortranarray", "empty", "eye", "full"}
_CREATORS |= {"frombuffer", "fromfile", "fromfunction", "fromiter", "fromstring", "genfromtxt", "identity", "loadtxt"}
_CREATORS |= {"ones", "require", "tri", "zeros"}


@functools.cache
def _natives() -> dict[Native, Native]:
    found: dict[Native, Native] = {}
    for path, natives in NATIVES.items():
        module = functools.reduce(getattr, filter(None, path.split(".")), np)
        found |= {getattr(module, name): native for name, native in natives.items() if hasattr(module, name)}
    return found


def call_ufunc(reference: np.ufunc, method: str, /, *inputs: Any, **kwargs: Any) -> Any:
    if has_rival((*inputs, *kwargs.get("out", ()), kwargs.get("where")), "__array_ufunc__"):
        return NotImplemented
    return getattr(ufunc_for(reference), method)(*inputs, **kwargs)


def call_function(
    x: Tensor, function: Callable[..., Any], types: Collection[type], args: tuple[Any, ...], kwargs: Mapping[str, Any]
) -> Any:
    if any(kind is not Tensor and overrides(kind, "__array_function__") for kind in types):
        return NotImplemented
    name = function.__name__
    if name in _CREATORS and getattr(np, name) is function:
        kwargs = {**kwargs, "like": x}
    return call(f"{function.__module__}.{name}", function, _natives().get(function), args, kwargs)
