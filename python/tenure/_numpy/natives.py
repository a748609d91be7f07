"""The native form of each of NumPy's functions that has one."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core
from .._core import Tensor
from . import arranging, creating, inquiring, printing, reducing
from .dispatch import Native

_TABLE = {
    name: getattr(_core, name)
    for row in _core._describe_functions()
    for name in (row["name"], *row["other_names"])
    if hasattr(_core, name) and name in vars(np) and not isinstance(vars(np)[name], type)
}


def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Tensor:
    count = _core.ndim(x) if axis is None else len(axis) if isinstance(axis, tuple) else 1
    is_euclidean = (ord is None and (axis is None or count == 2)) or (count == 2 and ord in ("fro", "f"))
    if not is_euclidean and count != 1:
        raise TypeError("Tenure has no such matrix norm")
    return _core.norm(x, None if is_euclidean else ord, axis, keepdims)


def _vector_norm(x: Any, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Tensor:
    return _core.norm(x, ord, axis, keepdims)


_LINALG: dict[str, Native] = {
    "norm": _norm,
    "vector_norm": _vector_norm,
    **{name: _TABLE[name] for name in ("matmul", "matrix_transpose", "tensordot", "vecdot")},
    "diagonal": lambda x, /, *, offset=0: _core.diagonal(x, offset, -2, -1),
    "trace": lambda x, /, *, offset=0, dtype=None: reducing.trace(x, offset, -2, -1, dtype),
}
# By the module's name within NumPy, and the function's.
NATIVES: dict[str, dict[str, Native]] = {
    "": {
        **_TABLE,
        **creating.NATIVES,
        **reducing.NATIVES,
        **arranging.NATIVES,
        **inquiring.NATIVES,
        **printing.NATIVES,
    },
    "lib.stride_tricks": {"sliding_window_view": arranging.sliding_window_view, "as_strided": arranging.as_strided},
    "linalg": _LINALG,
    "fft": {},
}
