"""numpy.testing, whose assertions tell arrays from scalars by their types. They get NumPy's own."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._core import Tensor
from .conversion import to_array
from .fallback import with_leaves_changed


def _on_host(value: Any) -> Any:
    if not isinstance(value, Tensor):
        return value
    return to_array(value, None, None)[()] if _core.isscalar(value) else to_array(value, None, None)


def _reading(assertion: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(assertion)
    def function(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return assertion(*with_leaves_changed(args, _on_host), **with_leaves_changed(kwargs, _on_host))

    return function


def namespace() -> dict[str, Any]:
    names = [name for name in dir(np.testing) if name.endswith(("_equal", "_allclose", "_less", "_ulp", "_nulp"))]
    return {name: _reading(getattr(np.testing, name)) for name in names}
