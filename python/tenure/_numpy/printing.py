"""Tensors as text under NumPy's print options. Only the elements that are shown are read."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core, _fallbacks
from .._core import Tensor
from .conversion import Array, to_array
from .dispatch import Native

# The options under which Tenure's own printing is NumPy's.
_DEFAULTS = {
    "edgeitems": 3,
    "threshold": 1000,
    "floatmode": "maxprec",
    "precision": 8,
    "suppress": False,
    "linewidth": 75,
    "nanstr": "nan",
    "infstr": "inf",
    "sign": "-",
    "formatter": None,
    "legacy": False,
}


def _as_shown(x: Tensor, options: dict[str, Any]) -> tuple[Array, dict[str, Any]]:
    """An array that NumPy prints as it would all of x, and the options for that."""
    chosen = {**np.get_printoptions(), **{key: value for key, value in options.items() if value is not None}}
    if x.size <= chosen["threshold"]:
        return to_array(x, None, None), options
    # One element stands for the middle of each axis, where NumPy prints dots.
    edge = chosen["edgeitems"]
    for axis, extent in enumerate(x.shape):
        if extent > 2 * edge + 1:
            before = (slice(None),) * axis
            x = _core.concat([x[(*before, slice(edge + 1))], x[(*before, slice(extent - edge, None))]], axis=axis)
    return to_array(x, None, None), {**options, "threshold": 0}


def array2string(a: Any, /, **options: Any) -> str:
    array, options = _as_shown(a, options) if isinstance(a, Tensor) else (a, options)
    return np.array2string(array, **options)


def array_str(a: Any, /, **options: Any) -> str:
    if not isinstance(a, Tensor) or a.ndim == 0:
        return np.array_str(np.asanyarray(a), **options)
    return array2string(a, **options)


def array_repr(arr: Any, /, **options: Any) -> str:
    if not isinstance(arr, Tensor):
        return np.array_repr(arr, **options)
    array, abridging = _as_shown(arr, {})
    with np.printoptions(**abridging, formatter=np.get_printoptions()["formatter"]):
        return np.array_repr(array, **options).replace(f"shape={array.shape}", f"shape={arr.shape}")


def text_by_numpy(x: Tensor, is_repr: bool) -> str | None:
    """None where Tenure's own text is right."""
    options: dict[str, Any] = dict(np.get_printoptions())
    is_plain = all(options[key] == value for key, value in _DEFAULTS.items())
    if not x.dtype._is_in_numpy or (is_plain and not (is_repr and _fallbacks.runs_script)):
        return None
    if not is_repr:
        return array_str(x)
    if _fallbacks.runs_script:
        return repr(to_array(x, None, None)[()]) if _core.isscalar(x) else array_repr(x)
    values = array2string(x, separator=", ", prefix="Tensor(", suffix=",")
    shape = f"shape={x.shape}, " if x.size > options["threshold"] or (x.size == 0 and x.ndim > 1) else ""
    return f"Tensor({values}, {shape}dtype={x.dtype}, device='{x.device}')"


NATIVES: dict[str, Native] = {function.__name__: function for function in (array2string, array_str, array_repr)}
