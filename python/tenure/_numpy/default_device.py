"""The default device of tenure.numpy, which is auto."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from .. import _core, _fallbacks

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def on_auto(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Within the function, new arrays are automatic unless something names a device."""
    if _core.Device("auto").kind != "auto":
        return function

    @functools.wraps(function)
    def with_default(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        # NumPy's own functions get here too, on tensors of a program that has not asked for tenure.numpy.
        earlier = _core._set_automatic_default_of_thread(_fallbacks.is_requested)
        try:
            return function(*args, **kwargs)
        finally:
            _core._set_automatic_default_of_thread(earlier)

    return with_default
