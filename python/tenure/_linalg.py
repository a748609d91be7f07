"""What the module tenure.linalg has beyond the rows of the function table."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from . import _core, _fallbacks


@functools.cache
def error_type() -> type[ValueError]:
    """NumPy's LinAlgError if NumPy is installed, so that existing handlers catch it."""
    if find_spec("numpy") is None:
        return type("LinAlgError", (ValueError,), {"__module__": "tenure.linalg"})
    from numpy.linalg import LinAlgError

    return LinAlgError


def _late_attribute(name: str) -> type[ValueError]:
    if name == "LinAlgError":
        return error_type()
    raise AttributeError(f"module 'tenure.linalg' has no attribute {name!r}")


def _announcing_host(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        for x in (*args, *kwargs.values()):
            if isinstance(x, _core.Tensor) and x.device.kind not in ("cpu", "auto"):
                message = f"linalg.{function.__name__} runs in LAPACK on the host, so its data leaves {x.device}"
                warnings.warn(message, _fallbacks.FallbackWarning, stacklevel=_fallbacks.users_frame()[1])
        return function(*args, **kwargs)

    return run


def complete_module() -> None:
    names = vars(_core.linalg)
    names["__getattr__"] = _late_attribute
    for name in ("eig", "eigvals"):
        names[name] = _announcing_host(names[name])
